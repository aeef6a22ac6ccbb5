import { CircleStop, Eraser, KeyRound, Play, Trash2 } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import { type Query, useQuery } from "../api/query";
import type { Instance, Library, LibraryApp } from "../api/schema";
import { can } from "../api/session";
import { mayUse } from "../api/tenancy";
import { track } from "../tasks/track";
import { called, Named, stillSelecting } from "../ui/Android";
import { ask, FormDialog, openDialog } from "../ui/Dialog";
import { Check, type Entries, Field } from "../ui/Form";
import type { Action } from "../ui/Menu";
import { Loaded, Notice } from "../ui/State";
import { type Whom, WhomField, whomOf } from "./whom";

export const useLibrary = (): Query<Library> => useQuery(can("member") && (() => api.get("/api/apps/library")), { topics: ["apps"] });

export const appName = ({ label, package: pkg }: { label?: string; package: string }): string => label || pkg;

export const versionOf = ({ version_name: name, version_code: code }: { version_name?: string; version_code: number }): string =>
  name ? `${name} (${code})` : String(code);

const release = (app: LibraryApp): string => `${appName(app)} ${versionOf(app)}`;

/** Asks where to install an app of the library, or which of them to install on some Androids. */
export const openInstall = (preset: { app?: LibraryApp; androids?: Whom }): void => openDialog(<Install {...preset} />);

function Install({ app, androids }: { app?: LibraryApp; androids?: Whom }): JSX.Element {
  const library = useLibrary();
  const [always, setAlways] = useState(false);
  async function install(entries: Entries): Promise<void> {
    const body = { selector: whomOf(entries, androids), app_id: app?.id ?? entries.text("app"), grant: entries.has("grant") };
    const answer = always
      ? api.post("/api/apps/install", { body: { ...body, downgrade: entries.has("downgrade") } })
      : api.post("/api/apps/ensure", { body });
    void track(await answer);
  }
  return (
    <FormDialog title={app ? `Install ${release(app)}` : "Install an app"} submit="Install" onSubmit={install}>
      {!app && (
        <Loaded query={library}>
          {({ apps }) =>
            apps.length > 0 ? (
              <Field name="app" label="App" choices={apps.map((one) => [one.id, release(one)] as const)} />
            ) : (
              <Notice tone="info" text="The library is empty. Add an app on the page Apps, or send a file to install it once." />
            )
          }
        </Loaded>
      )}
      <WhomField androids={androids} />
      <Check name="grant" label="Grant its permissions" checked />
      <Check label="Also where this build or a newer one is installed" checked={always} onChange={setAlways} />
      {always && <Check name="downgrade" label="Allow a downgrade" hint="Android allows it for debuggable apps and builds." />}
    </FormDialog>
  );
}

type Verb = "launch" | "stop" | "clear" | "uninstall" | "enable" | "disable" | "grant" | "revoke";

export async function actOnApp(verb: Verb, pkg: string, androids: Instance[], more?: object): Promise<void> {
  void track(await api.post(`/api/apps/${verb}`, { body: { selector: stillSelecting(androids), package: pkg, ...more } }));
}

/** What can be done to an app on the Androids that have it. */
export function appActions(app: { package: string; label?: string; system?: boolean }, all: Instance[]): Action[] {
  const androids = all.filter(mayUse);
  if (androids.length === 0) return [];
  const name = appName(app);
  const danger = (title: string, submit: string, text: string, onSubmit: (entries: Entries) => unknown, field?: JSX.Element): void =>
    ask(
      { title, submit, danger: true, onSubmit },
      <>
        <p>{text}</p>
        <Named androids={androids} />
        {field}
      </>,
    );
  const clear = (): void =>
    danger(`Clear the data of ${name} on ${called(androids)}?`, "Clear", "Its logins and files are lost. This cannot be undone.", () =>
      actOnApp("clear", app.package, androids),
    );
  const uninstall = (): void =>
    danger(
      `Uninstall ${name} from ${called(androids)}?`,
      "Uninstall",
      "Its data goes with it, unless that is kept.",
      (entries) => actOnApp("uninstall", app.package, androids, { keep_data: entries.has("keep") }),
      <Check name="keep" label="Keep its data" />,
    );
  const actions: Action[] = [
    { label: "Launch", icon: Play, run: () => actOnApp("launch", app.package, androids) },
    { label: "Stop", icon: CircleStop, run: () => actOnApp("stop", app.package, androids) },
    { label: "Grant all permissions", icon: KeyRound, run: () => actOnApp("grant", app.package, androids) },
    { label: "Clear its data…", icon: Eraser, danger: true, run: clear },
    ...(app.system ? [] : [{ label: "Uninstall…", icon: Trash2, danger: true, run: uninstall }]),
  ];
  return actions.map((action) => ({ needs: "operate", ...action }));
}
