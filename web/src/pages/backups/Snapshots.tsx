import { Copy, History, Layers, Plus, Trash2 } from "lucide-preact";
import type { JSX } from "preact";
import { askWhomToRestore, openSave, useSnapshots } from "../../actions/snapshots";
import { api, at } from "../../api/client";
import type { Snapshot } from "../../api/schema";
import { bytes } from "../../lib/format";
import { go, href } from "../../lib/router";
import { track } from "../../tasks/track";
import { When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { ask, confirm } from "../../ui/Dialog";
import { type Entries, Field, FieldRow } from "../../ui/Form";
import { type Action, Menu } from "../../ui/Menu";
import { Card } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";

export function Snapshots(): JSX.Element {
  const query = useSnapshots();
  return (
    <Card
      title="Snapshots"
      note="They lie beside the Androids' own data, so they are quick, and no stand-in for a backup."
      actions={<Button kind="primary" needs="operate" icon={Plus} label="Save" onClick={() => openSave()} />}
    >
      <Loaded query={query}>
        {({ snapshots }) => (
          <Table
            label="Snapshots"
            rows={snapshots}
            keyOf={({ name }) => name}
            empty={<Empty icon={Layers} title="No snapshots yet" next="Set one Android up and save it, then give others the same state." />}
            columns={[
              {
                title: "Name",
                cell: ({ name, source_name: source, android_version: version }) => (
                  <Titled note={`Of ${source}, Android ${version}`}>{name}</Titled>
                ),
              },
              {
                title: "Saved",
                kind: "extra",
                cell: ({ created, owner }) => (
                  <Titled note={owner}>
                    <When time={created} />
                  </Titled>
                ),
              },
              { title: "Size", kind: "number", cell: (one) => <Titled note={one.reflinked && "Reflinked"}>{bytes(one.bytes)}</Titled> },
              {
                title: "Actions",
                kind: "actions",
                cell: (one) => <Menu bare label={`Actions for ${one.name}`} actions={actionsFor(one)} />,
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

function actionsFor(snapshot: Snapshot): Action[] {
  const { name } = snapshot;
  const remove = (): void =>
    confirm(`Remove the snapshot ${name}?`, "Androids that were given it keep their data.", "Remove", () =>
      api.delete("/api/snapshots/{name}", at({ name })),
    );
  return [
    { label: "Restore…", icon: History, needs: "operate", run: () => askWhomToRestore(snapshot) },
    { label: "Create Androids from it…", icon: Copy, needs: "farm", run: () => askCreate(name) },
    { label: "Remove…", icon: Trash2, needs: "operate", danger: true, run: remove },
  ];
}

function askCreate(name: string): void {
  async function create(entries: Entries): Promise<void> {
    const body = { count: entries.number("count"), name: entries.optional("name"), template: { tags: entries.words("tags") } };
    void track(await api.post("/api/snapshots/{name}/create", { ...at({ name }), body }));
    go(href("androids"));
  }
  ask(
    { title: `Create Androids from ${name}`, submit: "Create", onSubmit: create },
    <>
      <p>Each gets a new serial and Android id. Logins, and the ids that apps made for themselves, are copied.</p>
      <FieldRow>
        <Field name="count" label="How many" type="number" min={1} value={1} required />
        <Field name="name" label="Name" placeholder="android" />
      </FieldRow>
      <Field name="tags" label="Tags" placeholder="qa, checkout" />
    </>,
  );
}
