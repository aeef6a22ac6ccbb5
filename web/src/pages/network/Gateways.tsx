import { CircleStop, Pencil, Play, Plus, Router, Trash2 } from "lucide-preact";
import type { JSX } from "preact";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Gateway } from "../../api/schema";
import { Status } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { ask } from "../../ui/Dialog";
import { type Entries, Field, FieldRow } from "../../ui/Form";
import { type Action, Menu } from "../../ui/Menu";
import { Card } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";
import { confirmLoss, usedBy } from "./users";

async function define(gateway?: Gateway): Promise<void> {
  const { profiles } = await api.get("/api/net/profiles");
  if (profiles.length === 0) throw new Error("A gateway needs a VPN profile. Import one first.");
  const save = (entries: Entries) =>
    api.put("/api/net/gateways/{name}", {
      ...at({ name: entries.text("name") }),
      body: { profile: entries.text("profile"), credentials: entries.optional("credentials"), subnet: entries.optional("subnet") },
    });
  ask(
    { title: gateway ? `Change ${gateway.name}` : "Add a gateway", submit: "Save", onSubmit: save },
    <>
      <FieldRow>
        <Field name="name" label="Name" required value={gateway?.name} readOnly={!!gateway} />
        <Field name="profile" label="VPN profile" value={gateway?.profile} choices={profiles.map(({ name }) => name)} />
      </FieldRow>
      <FieldRow>
        <Field name="credentials" label="Stored login" value={gateway?.credentials} placeholder="default" />
        <Field name="subnet" label="Subnet" value={gateway?.subnet} placeholder="Any free one" />
      </FieldRow>
    </>,
  );
}

function actionsOn(gateway: Gateway): (Action | false)[] {
  const { name, running, used_by: users } = gateway;
  const forced = (force: boolean) => ({ params: { path: { name }, query: { force } } });
  const what = `the gateway ${name}`;
  return [
    {
      needs: "admin",
      icon: Play,
      label: running ? "Apply its settings" : "Start",
      run: () => api.post("/api/net/gateways/{name}/up", at({ name })),
    },
    running && {
      needs: "admin",
      icon: CircleStop,
      label: "Stop…",
      run: () => confirmLoss("Stop", what, users, (force) => api.post("/api/net/gateways/{name}/down", forced(force))),
    },
    { needs: "admin", icon: Pencil, label: "Change…", run: () => define(gateway) },
    {
      needs: "admin",
      icon: Trash2,
      danger: true,
      label: "Remove…",
      run: () => confirmLoss("Remove", what, users, (force) => api.delete("/api/net/gateways/{name}", forced(force))),
    },
  ];
}

export function Gateways(): JSX.Element {
  const query = useQuery(() => api.get("/api/net/gateways"), { topics: ["network", "config"] });
  return (
    <Card
      title="Gateways"
      note="One tunnel that many Androids share."
      actions={<Button needs="admin" icon={Plus} label="Add a gateway" onClick={() => define()} />}
    >
      <Loaded query={query}>
        {({ gateways }) => (
          <Table
            label="Gateways"
            rows={gateways}
            keyOf={({ name }) => name}
            empty={
              <Empty
                icon={Router}
                title="No gateways"
                next="An admin adds one with a VPN profile. It helps where a provider allows few connections."
              />
            }
            columns={[
              {
                title: "Name",
                cell: ({ name, profile, subnet }) => <Titled note={[profile, subnet].filter(Boolean).join(" · ")}>{name}</Titled>,
              },
              {
                title: "Tunnel",
                cell: ({ running, tunnel, warning }) => (
                  <Titled note={warning ?? tunnel?.detail ?? tunnel?.server}>
                    <Status state={running ? (tunnel?.state ?? "connecting") : "stopped"} />
                  </Titled>
                ),
              },
              { title: "Used by", kind: "extra", cell: (gateway) => usedBy(gateway.used_by) },
              {
                title: "Actions",
                kind: "actions",
                cell: (gateway) => <Menu bare label={`Actions for ${gateway.name}`} actions={actionsOn(gateway)} />,
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
