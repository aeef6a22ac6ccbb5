import { Link, Package, PackagePlus, Trash2, Upload } from "lucide-preact";
import type { JSX } from "preact";
import { appName, openInstall, useLibrary, versionOf } from "../../actions/apps";
import { eachFile } from "../../actions/files";
import { address, api, at, upload } from "../../api/client";
import type { AddedApp, LibraryApp } from "../../api/schema";
import { can } from "../../api/session";
import { useWorkdirs } from "../../api/workdirs";
import { bytes, count } from "../../lib/format";
import { href, route } from "../../lib/router";
import { When } from "../../ui/Badge";
import { Button, FileButton } from "../../ui/Button";
import { ask, confirm } from "../../ui/Dialog";
import { type Entries, Field } from "../../ui/Form";
import { Card, Facts } from "../../ui/Page";
import { Empty, Loaded, Notice } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";
import { done } from "../../ui/toast";

const sayAdded = ({ app, replaced }: AddedApp): void =>
  done(`${replaced ? "Replaced the build of" : "Added"} ${appName(app)} ${versionOf(app)}.`);

export const addApps = (files: File[]): Promise<void> =>
  eachFile(files, (file, onProgress) => upload("/api/apps/library", file, { onProgress }).then(sayAdded));

function askURL(): void {
  const add = (entries: Entries) => api.post("/api/apps/library/fetch", { body: { url: entries.text("url") } }).then(sayAdded);
  ask(
    { title: "Add an app by URL", submit: "Add", onSubmit: add },
    <Field
      name="url"
      label="URL"
      type="url"
      required
      placeholder="https://builds.example.com/shop.apk"
      hint="The farm downloads it, from a host that the settings under `ingress` allow."
    />,
  );
}

function RemoveApp({ id }: { id: string }): JSX.Element {
  const remove = (): void =>
    confirm(`Remove ${id} from the library?`, "It stays on the Androids that have it.", "Remove", () =>
      api.delete("/api/apps/library/{app_id}", at({ app_id: id })),
    );
  return <Button bare kind="quiet" needs="farm" icon={Trash2} label={`Remove ${id}`} onClick={remove} />;
}

const processors = ({ abis }: LibraryApp): string => abis.join(", ") || "Any processor";

export function Library(): JSX.Element {
  const query = useLibrary();
  const ingress = useWorkdirs(can("farm")).data?.ingress;
  const chosen = query.data?.apps.find(({ id }) => id === route.value.query.get("app"));
  const { apps = [], size = 0 } = query.data ?? {};
  return (
    <>
      {chosen && <Details app={chosen} />}
      <Card
        title="The library"
        note={apps.length > 0 ? `${count(apps.length, "build")}, ${bytes(size)}` : undefined}
        actions={
          <>
            {ingress && <Button icon={Link} label="Add by URL" onClick={askURL} />}
            <FileButton kind="primary" needs="farm" icon={Upload} label="Add" onFiles={addApps} />
          </>
        }
      >
        <Loaded query={query}>
          {({ damaged }) => (
            <>
              {damaged.map(({ id, error }) => (
                <Notice key={id} tone="warn" text={`${id}: ${error}`}>
                  <RemoveApp id={id} />
                </Notice>
              ))}
              <Builds apps={apps} />
            </>
          )}
        </Loaded>
      </Card>
    </>
  );
}

function Builds({ apps }: { apps: LibraryApp[] }): JSX.Element {
  return (
    <Table
      label="Library"
      rows={apps}
      keyOf={({ id }) => id}
      empty={<Empty icon={Package} title="No apps yet" next="Drop an APK, XAPK, APKS or APKM here, then install it on any Androids." />}
      columns={[
        {
          title: "App",
          cell: (app) => (
            <div class="app">
              {app.icon ? (
                <img key={app.build} alt="" loading="lazy" src={`/api/apps/library/${encodeURIComponent(app.id)}/icon`} />
              ) : (
                <Package />
              )}
              <Titled note={app.label && app.package}>
                <a href={address(href("apps", "library"), { app: app.id })}>{appName(app)}</a>
              </Titled>
            </div>
          ),
        },
        {
          title: "Version",
          cell: (app) => (
            <Titled note={app.warnings.length > 0 && <span class="warn">{count(app.warnings.length, "warning")}</span>}>
              {versionOf(app)}
            </Titled>
          ),
        },
        { title: "Runs on", kind: "extra", cell: (app) => <Titled note={processors(app)}>API {app.min_sdk} and later</Titled> },
        { title: "Size", kind: "extra", cell: (app) => <Titled note={app.format.toUpperCase()}>{bytes(app.size)}</Titled> },
        { title: "Added", kind: "extra", cell: ({ added }) => <When time={added} /> },
        {
          title: "Actions",
          kind: "actions",
          cell: (app) => (
            <div class="buttons">
              <Button
                bare
                kind="quiet"
                needs="operate"
                icon={PackagePlus}
                label={`Install ${app.id}`}
                onClick={() => openInstall({ app })}
              />
              <RemoveApp id={app.id} />
            </div>
          ),
        },
      ]}
    />
  );
}

function Details({ app }: { app: LibraryApp }): JSX.Element {
  const { signer } = app;
  const actions = (
    <>
      <Button needs="operate" icon={PackagePlus} label="Install" onClick={() => openInstall({ app })} />
      <Button kind="quiet" label="Close" href={href("apps", "library")} />
    </>
  );
  return (
    <Card title={`${appName(app)} ${versionOf(app)}`} actions={actions}>
      {app.warnings.map((text) => (
        <Notice key={text} tone="warn" text={text} />
      ))}
      <Facts
        rows={[
          ["Id", app.id],
          ["API level", `From ${app.min_sdk}, built for ${app.target_sdk}${app.debuggable ? ", debuggable" : ""}`],
          ["Processors", processors(app)],
          [
            "Signer",
            signer && (
              <Titled key="signer" note={`SHA-256 ${signer.sha256}`}>
                {signer.subject}
              </Titled>
            ),
          ],
          ["Parts", app.parts.map(({ name, size }) => `${name} (${bytes(size)})`).join(", ")],
          ["Permissions", app.permissions.map((name) => name.replace("android.permission.", "")).join(", ")],
        ]}
      />
    </Card>
  );
}
