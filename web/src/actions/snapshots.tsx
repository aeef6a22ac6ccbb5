import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, at } from "../api/client";
import { androids as all } from "../api/farm";
import { type Query, useQuery } from "../api/query";
import type { Instance, Snapshot, SnapshotList } from "../api/schema";
import { track } from "../tasks/track";
import { called, Named, stillSelecting } from "../ui/Android";
import { ask, FormDialog, openDialog } from "../ui/Dialog";
import { Check, type Entries, Field } from "../ui/Form";
import { Loaded, Notice } from "../ui/State";
import { WhomField } from "./whom";

export const useSnapshots = (): Query<SnapshotList> => useQuery(() => api.get("/api/snapshots"), { topics: ["snapshots"] });

/** The field "from" of a run or a schedule, on a farm that has snapshots. */
export function FromField({ value = "" }: { value?: string }): JSX.Element | null {
  const listed = useSnapshots().data?.snapshots.map((one) => one.name) ?? [];
  const names = [...new Set([value, ...listed])].filter(Boolean);
  const [name, setName] = useState(value);
  return names.length === 0 ? null : (
    <>
      <Field
        name="from"
        label="Start from"
        value={value}
        onChange={setName}
        choices={[["", "What each Android has"], ...names.map((one) => [one, `The snapshot ${one}`] as const)]}
      />
      {name && <Notice tone="warn" text={`All apps and data of these Androids are replaced by ${name} before each flow.`} />}
    </>
  );
}

export const openSave = (android?: Instance): void => openDialog(<Save android={android} />);

function Save({ android }: { android?: Instance }): JSX.Element {
  const [choices] = useState(() =>
    android ? [android] : all.peek().filter(({ runtime, state }) => runtime !== "phone" && state !== "missing"),
  );
  const [name, setName] = useState("");
  const taken = useSnapshots().data?.snapshots.some((snapshot) => snapshot.name === name.trim().toLowerCase());
  async function save(entries: Entries): Promise<void> {
    const selector = stillSelecting(choices.filter(({ uid }) => uid === entries.text("android")));
    void track(await api.post("/api/snapshots", { body: { selector, name: entries.text("name") } }));
  }
  return (
    <FormDialog title="Save a snapshot" submit={taken ? "Replace" : "Save"} danger={taken} onSubmit={save}>
      <Field name="name" label="Name" required placeholder="signed-in" onChange={setName} />
      <Field
        name="android"
        label="Android"
        required
        choices={choices.map((one) => [one.uid, `${one.name} (${one.id})`] as const)}
        hint="One that runs is stopped meanwhile, and started again."
      />
      {taken && <Notice tone="warn" text="A snapshot has this name, and is replaced." />}
    </FormDialog>
  );
}

/** Asks which Androids get a snapshot, and then names them. */
export function askWhomToRestore({ name }: Snapshot): void {
  async function next(entries: Entries): Promise<void> {
    const { instances } = await api.get("/api/instances", { params: { query: { selector: entries.text("selector") } } });
    if (instances.length === 0) throw new Error("That selector matches no Android.");
    openRestore(instances, name);
  }
  ask({ title: `Restore ${name}`, submit: "Next", onSubmit: next }, <WhomField androids="" />);
}

export const openRestore = (androids: Instance[], name?: string): void => openDialog(<Restore androids={androids} name={name} />);

function Restore({ androids, name }: { androids: Instance[]; name?: string }): JSX.Element {
  const query = useSnapshots();
  async function restore(entries: Entries): Promise<void> {
    const body = { selector: stillSelecting(androids), force: entries.has("force") };
    if (!name && !entries.text("name")) throw new Error("Save a snapshot first.");
    void track(await api.post("/api/snapshots/{name}/restore", { ...at({ name: name ?? entries.text("name") }), body }));
  }
  return (
    <FormDialog title={`Restore ${name ?? "a snapshot"} on ${called(androids)}?`} submit="Replace the data" danger onSubmit={restore}>
      {!name && (
        <Loaded query={query}>
          {({ snapshots }) => <Field name="name" label="Snapshot" choices={snapshots.map((one) => one.name)} />}
        </Loaded>
      )}
      <p>Their apps and data are replaced by the snapshot's, logins too. Each keeps its serial and its Android id.</p>
      <Named androids={androids} />
      <Check name="force" label="Go on if a safety backup fails" />
    </FormDialog>
  );
}
