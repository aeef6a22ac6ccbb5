import { Ban, CircleCheck, ListChecks, Package, PackagePlus, Upload } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { actOnApp, appActions, appName, openInstall, useLibrary } from "../../actions/apps";
import { sideload } from "../../actions/files";
import { api, at } from "../../api/client";
import { ended, tasks } from "../../api/farm";
import { useQuery } from "../../api/query";
import type { App, Instance } from "../../api/schema";
import { can } from "../../api/session";
import { mayManage, mayUse } from "../../api/tenancy";
import { Status } from "../../ui/Badge";
import { Button, FileButton } from "../../ui/Button";
import { Dialog, openDialog } from "../../ui/Dialog";
import { Check, Search } from "../../ui/Form";
import { type Action, Menu } from "../../ui/Menu";
import { Empty, Loaded } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";

export function AndroidApps({ android }: { android: Instance }): JSX.Element {
  const { id } = android;
  const [search, setSearch] = useState("");
  const [system, setSystem] = useState(false);
  const query = useQuery(() => api.get("/api/instances/{id}/apps", { params: { path: { id }, query: { third_party: false } } }), {
    topics: ["apps"],
    // A lease's token hears of its tasks, but of no topic.
    version:
      !can("member") &&
      tasks.value
        .filter(ended)
        .map((task) => task.id)
        .join(),
    gap: 1000,
  });
  const labels = new Map(useLibrary().data?.apps.map((app) => [app.package, app.label]));
  const listed = (app: App & { label?: string }): boolean =>
    (system || !app.system) && `${app.package} ${app.label ?? ""}`.toLowerCase().includes(search.trim().toLowerCase());

  const actions = (app: App): Action[] => [
    { label: "Permissions…", icon: ListChecks, needs: "operate", run: () => openDialog(<Permissions android={android} app={app} />) },
    app.disabled
      ? { label: "Enable", icon: CircleCheck, needs: "operate", run: () => actOnApp("enable", app.package, [android]) }
      : { label: "Disable", icon: Ban, needs: "operate", run: () => actOnApp("disable", app.package, [android]) },
    ...appActions(app, [android]),
  ];
  return (
    <div class="card">
      <div class="toolbar">
        <Search label="Filter the apps" value={search} onChange={setSearch} />
        <Check label="System apps" checked={system} onChange={setSystem} />
        <div class="row end">
          {mayUse(android) && (
            <FileButton needs="operate" icon={Upload} label="Install a file" onFiles={(files) => sideload(String(id), files)} />
          )}
          {mayManage(android) && (
            <Button needs="operate" icon={PackagePlus} label="From the library" onClick={() => openInstall({ androids: [android] })} />
          )}
        </div>
      </div>
      <Loaded query={query}>
        {({ apps }) => (
          <Table
            label="Apps"
            rows={apps.map((app) => ({ ...app, label: labels.get(app.package) })).filter(listed)}
            keyOf={(app) => app.package}
            empty={<Empty icon={Package} title="No such app" next="Install one, or look among the system's apps." />}
            columns={[
              {
                title: "App",
                cell: (app) => (
                  <Titled note={[app.label && app.package, app.system && "System", app.disabled && "Disabled"].filter(Boolean).join(" · ")}>
                    {appName(app)}
                  </Titled>
                ),
              },
              { title: "Version code", kind: "number", cell: (app) => app.version_code },
              {
                title: "Actions",
                kind: "actions",
                cell: (app) => mayUse(android) && <Menu bare label={`Actions for ${appName(app)}`} actions={actions(app)} />,
              },
            ]}
          />
        )}
      </Loaded>
    </div>
  );
}

function Permissions({ android, app }: { android: Instance; app: App }): JSX.Element {
  const query = useQuery(() => api.get("/api/instances/{id}/apps/{package}/permissions", at({ id: android.id, package: app.package })), {
    topics: ["apps"],
  });
  const short = (name: string): string => name.replace("android.permission.", "");
  return (
    <Dialog title={`Permissions of ${appName(app)}`} kind="wide">
      <Loaded query={query}>
        {({ permissions }) => (
          <Table
            label="Permissions"
            rows={permissions.toSorted((a, b) => Number(b.runtime) - Number(a.runtime))}
            keyOf={({ name }) => name}
            empty={<Empty title="It asks for none" next="There is nothing to grant." />}
            columns={[
              { title: "Permission", cell: ({ name }) => short(name) },
              { title: "State", cell: ({ granted }) => <Status state={granted ? "granted" : "not_granted"} /> },
              {
                title: "Actions",
                kind: "actions",
                cell: ({ name, granted, runtime }) =>
                  runtime && (
                    <Button
                      bare
                      kind="quiet"
                      icon={granted ? Ban : CircleCheck}
                      label={`${granted ? "Revoke" : "Grant"} ${short(name)}`}
                      onClick={() => actOnApp(granted ? "revoke" : "grant", app.package, [android], { permission: name })}
                    />
                  ),
              },
            ]}
          />
        )}
      </Loaded>
    </Dialog>
  );
}
