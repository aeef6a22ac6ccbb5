import { Eye, LockKeyhole, Pencil, Plus, Trash2 } from "lucide-preact";
import type { JSX } from "preact";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Secret } from "../../api/schema";
import { Tag, When } from "../../ui/Badge";
import { Button, Copyable } from "../../ui/Button";
import { ask, confirm, Dialog, openDialog } from "../../ui/Dialog";
import { Check, type Entries, Field } from "../../ui/Form";
import { Card } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";

function askSecret(taken: Secret[], old?: Secret): void {
  function store(entries: Entries): Promise<unknown> {
    const name = old?.name ?? entries.text("name");
    if (!old && taken.some((other) => other.name.toLowerCase() === name.toLowerCase()))
      throw new Error(`There is a secret ${name} already. Change that one, or choose another name.`);
    return api.put("/api/secrets/{name}", {
      ...at({ name }),
      body: {
        value: entries.raw("value") || undefined,
        hosts: entries.words("hosts"),
        packages: entries.words("packages"),
        resolvable: entries.has("resolvable"),
      },
    });
  }
  ask(
    { title: old ? `Change ${old.name}` : "Store a secret", submit: "Store", onSubmit: store },
    <>
      {!old && <Field name="name" label="Name" required placeholder="shop-password" />}
      <Field name="value" label="Value" type="password" required={!old} hint={old && "Leave it empty only to take bindings away."} />
      <Field name="packages" label="Apps" mono value={old?.packages?.join(" ")} hint="It is typed only into these packages." />
      <Field name="hosts" label="Hosts" mono value={old?.hosts?.join(" ")} hint="A flow's `http` step sends it only to these." />
      <Check name="resolvable" label="An admin may read it back" checked={old?.resolvable} hint="Each reading is audited." />
    </>,
  );
}

async function reveal(name: string): Promise<void> {
  const { value } = await api.post("/api/secrets/{name}/resolve", at({ name }));
  openDialog(
    <Dialog title={`The secret ${name}`}>
      <Copyable text={value} what="the secret" />
    </Dialog>,
  );
}

function remove(name: string): void {
  confirm(`Remove ${name}?`, "Whatever names it fails until it is stored again.", "Remove", () =>
    api.delete("/api/secrets/{name}", at({ name })),
  );
}

function Actions({ secret, all }: { secret: Secret; all: Secret[] }): JSX.Element {
  const { name } = secret;
  return (
    <div class="buttons">
      {secret.resolvable && <Button bare kind="quiet" icon={Eye} label={`Read ${name}`} onClick={() => reveal(name)} />}
      {secret.kind === "secret" && (
        <Button bare kind="quiet" icon={Pencil} label={`Change ${name}`} onClick={() => askSecret(all, secret)} />
      )}
      <Button bare kind="quiet" icon={Trash2} label={`Remove ${name}`} onClick={() => remove(name)} />
    </div>
  );
}

function bound({ packages = [], hosts = [] }: Secret): JSX.Element | JSX.Element[] {
  const places = [...packages, ...hosts];
  return places.length > 0 ? places.map((place) => <Tag key={place}>{place}</Tag>) : <span class="hint">Nowhere</span>;
}

export function Secrets(): JSX.Element {
  const query = useQuery(() => api.get("/api/secrets"), { topics: ["secrets", "config"] });
  return (
    <Card
      title="Secrets"
      note="Flows and agents use one by its name, and never see its value."
      actions={<Button icon={Plus} label="Store a secret" onClick={() => askSecret(query.data?.secrets ?? [])} />}
    >
      <Loaded query={query}>
        {({ secrets }) => (
          <Table
            label="Secrets"
            rows={secrets}
            keyOf={({ name }) => name}
            empty={<Empty icon={LockKeyhole} title="No secrets" next="Store a password, and name the app that it may be typed into." />}
            columns={[
              {
                title: "Name",
                cell: ({ name, kind, profiles, problem }) => (
                  <Titled note={problem ?? (kind === "model_key" && `The key of ${profiles.join(", ") || "no profile"}`)}>{name}</Titled>
                ),
              },
              { title: "May go to", cell: bound },
              { title: "Set", kind: "extra", cell: ({ updated_at: time }) => <When time={time} /> },
              { title: "Actions", kind: "actions", cell: (secret) => <Actions secret={secret} all={secrets} /> },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
