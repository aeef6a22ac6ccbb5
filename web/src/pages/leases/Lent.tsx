import { Plus } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, at } from "../../api/client";
import { androids } from "../../api/farm";
import { useQuery } from "../../api/query";
import type { AppSession } from "../../api/schema";
import { can } from "../../api/session";
import { AndroidLink } from "../../ui/Android";
import { Button } from "../../ui/Button";
import { confirm, FormDialog, openDialog } from "../../ui/Dialog";
import { type Entries, Field, FieldRow } from "../../ui/Form";
import { Card } from "../../ui/Page";
import { Empty, Loaded, Notice } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";

function Lend(): JSX.Element {
  const free = androids.value.filter(({ state, lease }) => state === "booted" && (!lease || lease.state === "brokered"));
  const [chosen, setChosen] = useState<number>();
  const id = (free.find((one) => one.id === chosen) ?? free[0])?.id;
  const apps = useQuery(id !== undefined && (() => api.get("/api/instances/{id}/apps", at({ id }))), { key: id }).data?.apps;
  const lend = (entries: Entries) =>
    api.post("/api/broker", {
      body: {
        name: entries.text("name"),
        android: Number(entries.text("android")),
        package: entries.text("package"),
        tokens: entries.words("tokens"),
      },
    });
  return (
    <FormDialog title="Lend an app" submit="Lend" onSubmit={lend}>
      <p>Sign in to the app first. A holder then acts as you in it, and only admins use that Android directly.</p>
      {free.length === 0 && <Notice tone="info" text="No Android is both booted and free. Start one, or wait for a lease to end." />}
      <FieldRow>
        <Field name="name" label="Name" required placeholder="shop" />
        <Field
          name="android"
          label="Android"
          required
          choices={free.map((one) => [String(one.id), one.name] as const)}
          onChange={(value) => setChosen(Number(value))}
        />
      </FieldRow>
      <Field name="package" label="Package" required mono suggestions={apps?.map((app) => app.package) ?? []} />
      <Field name="tokens" label="Tokens" placeholder="ci, agent" hint="The names of those that may lease it, besides admins." />
    </FormDialog>
  );
}

const withdraw = ({ name, package: pkg, android }: AppSession): void =>
  confirm(
    `Stop lending ${name}?`,
    `Its leases are revoked. ${pkg} stays signed in on Android ${android}, for whoever uses or leases that next: sign out of it first if that is not what you want.`,
    "Stop lending",
    () => api.delete("/api/broker/{name}", at({ name })),
  );

export function Lent(): JSX.Element {
  const query = useQuery(() => api.get("/api/broker"), { topics: ["leases"], gap: 1000 });
  return (
    <Card
      title="Lent apps"
      note="Signed-in apps that a lease may use, without the password."
      actions={<Button needs="admin" icon={Plus} label="Lend an app" onClick={() => openDialog(<Lend />)} />}
    >
      <Loaded query={query}>
        {({ sessions }) => (
          <Table
            label="Lent apps"
            rows={sessions}
            keyOf={({ name }) => name}
            empty={
              <Empty
                title="None is lent"
                next={can("admin") ? "Sign in to an app on an Android, and lend it." : "An admin can lend one to your token."}
              />
            }
            columns={[
              { title: "Name", cell: ({ name, package: pkg }) => <Titled note={pkg}>{name}</Titled> },
              { title: "On", cell: ({ android }) => <AndroidLink id={android} /> },
              { title: "To", kind: "extra", cell: ({ tokens }) => tokens.join(", ") || "Admins" },
              {
                title: "Actions",
                kind: "actions",
                cell: (one) => <Button kind="quiet" needs="admin" label="Stop lending" onClick={() => withdraw(one)} />,
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
