import { KeyRound, Plus, Trash2 } from "lucide-preact";
import type { JSX } from "preact";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import type { ADBKey, Grant, TokenRequest, TrustRequest } from "../../api/schema";
import { selectorOf } from "../../lib/selector";
import { Status, Tag, When } from "../../ui/Badge";
import { Button, Copyable } from "../../ui/Button";
import { ask, confirm, Dialog, openDialog } from "../../ui/Dialog";
import { type Entries, Field, FieldRow } from "../../ui/Form";
import { Card } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { type Column, Table, Titled } from "../../ui/Table";

const scopes = [
  ["read", "read: looks"],
  ["operate", "operate: also acts on its Androids"],
  ["assistant", "assistant: for AI agents"],
  ["admin", "admin: everything"],
] as const;

export const reachColumns: Column<Grant>[] = [
  { title: "Androids", kind: "extra", cell: (grant) => (grant.all_androids ? "All" : selectorOf(grant.androids) || "None") },
  {
    title: "Expires",
    cell: ({ expires, expired }) => (expired ? <Status state="expired" /> : expires ? <When time={expires} /> : "Never"),
  },
];

const grantColumns: Column<Grant>[] = [{ title: "Scope", cell: ({ scope }) => <Tag>{scope}</Tag> }, ...reachColumns];

const reachFields = (life: string): JSX.Element => (
  <FieldRow>
    <Field name="androids" label="Androids" placeholder="all" hint="A selector, read once, now." />
    <Field name="ttl" label="Lives for" placeholder={life} hint="Such as 12h, 30d or never." />
  </FieldRow>
);

const reachOf = (entries: Entries) => ({ androids: entries.optional("androids"), ttl: entries.optional("ttl") });

function askToken(): void {
  async function create(entries: Entries): Promise<void> {
    const { name, token } = await api.post("/api/tokens", {
      body: { name: entries.text("name"), scope: entries.text("scope") as TokenRequest["scope"], ...reachOf(entries) },
    });
    openDialog(
      <Dialog title={`The token ${name}`}>
        <p>Copy it now. It is not shown again.</p>
        <Copyable text={token} what="the token" />
      </Dialog>,
    );
  }
  ask(
    { title: "Make a token", submit: "Make", onSubmit: create },
    <>
      <FieldRow>
        <Field name="name" label="Name" required placeholder="ci" />
        <Field name="scope" label="Scope" choices={scopes} />
      </FieldRow>
      {reachFields("90d")}
    </>,
  );
}

export function Tokens(): JSX.Element {
  const query = useQuery(() => api.get("/api/tokens"), { topics: ["tokens"] });
  const revoke = (name: string): void =>
    confirm(`Revoke ${name}?`, "Whoever uses it is cut off at once, in browsers too.", "Revoke", () =>
      api.delete("/api/tokens/{name}", at({ name })),
    );
  return (
    <Card title="Tokens" actions={<Button icon={Plus} label="Make a token" onClick={askToken} />}>
      <Loaded query={query}>
        {({ tokens }) => (
          <Table
            label="Tokens"
            rows={tokens}
            keyOf={({ name }) => name}
            empty={
              <Empty icon={KeyRound} title="No named tokens" next="Make one for each person and each CI job, with no more than it needs." />
            }
            columns={[
              { title: "Name", cell: ({ name }) => name },
              ...grantColumns,
              {
                title: "Actions",
                kind: "actions",
                cell: ({ name }) => <Button bare kind="quiet" icon={Trash2} label={`Revoke ${name}`} onClick={() => revoke(name)} />,
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

function askKey(): void {
  const trust = (entries: Entries) =>
    api.post("/api/adb/keys", {
      body: {
        key: entries.text("key"),
        name: entries.optional("name"),
        scope: entries.text("scope") as TrustRequest["scope"],
        ...reachOf(entries),
      },
    });
  ask(
    { title: "Trust an ADB key", submit: "Trust", onSubmit: trust },
    <>
      <Field name="key" label="Public key" rows={4} mono required hint="What `~/.android/adbkey.pub` holds." />
      <FieldRow>
        <Field name="name" label="Name" placeholder="The key's comment" />
        <Field name="scope" label="Scope" choices={["operate", ["admin", "admin: may use root"]]} />
      </FieldRow>
      {reachFields("never")}
    </>,
  );
}

export function ADBKeys(): JSX.Element {
  const query = useQuery(() => api.get("/api/adb/keys"), { topics: ["tokens"] });
  const remove = (name: string): void =>
    confirm(`Remove the key ${name}?`, "Its adb connections end at once.", "Remove", () =>
      api.delete("/api/adb/keys/{name}", at({ name })),
    );
  return (
    <Card
      title="ADB keys"
      note="Who may reach the Androids with stock adb."
      actions={<Button icon={Plus} label="Trust a key" onClick={askKey} />}
    >
      <Loaded query={query}>
        {({ keys }) => (
          <Table<ADBKey>
            label="ADB keys"
            rows={keys}
            keyOf={({ fingerprint }) => fingerprint}
            empty={<Empty title="No keys" next="Trust a colleague's key, and their Android Studio can use the farm." />}
            columns={[
              { title: "Name", cell: ({ name, fingerprint }) => <Titled note={fingerprint}>{name}</Titled> },
              ...grantColumns,
              {
                title: "Actions",
                kind: "actions",
                cell: ({ name, owner }) =>
                  !owner && <Button bare kind="quiet" icon={Trash2} label={`Remove ${name}`} onClick={() => remove(name)} />,
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
