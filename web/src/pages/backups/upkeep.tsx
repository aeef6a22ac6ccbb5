import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../api/client";
import type { Backup } from "../../api/schema";
import { bytes, count } from "../../lib/format";
import { track } from "../../tasks/track";
import { ask, FormDialog, openDialog } from "../../ui/Dialog";
import { Check, type Entries, Field, FieldRow } from "../../ui/Form";
import { Printed } from "../../ui/Page";
import { Notice } from "../../ui/State";
import { dismiss, done, failed, toast } from "../../ui/toast";

export const askFarmBackup = (): void => openDialog(<FarmBackup />);

function FarmBackup(): JSX.Element {
  const [secrets, setSecrets] = useState(false);
  async function backUp(entries: Entries): Promise<void> {
    if (entries.raw("passphrase") !== entries.raw("again")) throw new Error("The two passphrases differ. Type both again.");
    const body = { include_secrets: secrets, passphrase: entries.raw("passphrase") || undefined };
    void track(await api.post("/api/backups/farm", { body }));
  }
  return (
    <FormDialog title="Back up the farm" submit="Back up" onSubmit={backUp}>
      <p>It holds the Androids' settings, the flows and all else that was made here, but not the Androids' data.</p>
      <Check
        label="Include secrets and VPN profiles"
        hint="It is then encrypted, and cannot be downloaded."
        checked={secrets}
        onChange={setSecrets}
      />
      {secrets && (
        <FieldRow>
          <Field name="passphrase" label="Passphrase" type="password" required hint="It is not stored. Without it the backup is lost." />
          <Field name="again" label="Passphrase again" type="password" required />
        </FieldRow>
      )}
    </FormDialog>
  );
}

/** Reads a backup as a restore would, and says whether it is whole. */
export async function verify({ archive, encrypted }: Backup): Promise<void> {
  async function read(passphrase?: string): Promise<void> {
    const id = toast({ tone: "busy", text: `Reading ${archive}…` });
    const { check } = await api.post("/api/backups/verify", { body: { archive, deep: true, passphrase } }).finally(() => dismiss(id));
    if (check?.ok) done(`${archive} is whole.`);
    else failed(`${archive} is damaged: ${check?.detail}`);
  }
  if (!encrypted) return read();
  ask(
    { title: `Verify ${archive}`, submit: "Verify", onSubmit: (entries) => read(entries.raw("passphrase")) },
    <Field name="passphrase" label="Passphrase" type="password" required />,
  );
}

/** Shows what pruning would remove, and then asks. */
export function askPrune(keep?: number): void {
  async function preview(entries: Entries): Promise<void> {
    const body = { keep: entries.number("keep"), deleted_days: entries.number("days") };
    const { removed, freed, notes } = await api.post("/api/backups/prune", { body: { ...body, dry_run: true } });
    if (removed.length === 0) throw new Error(["There is nothing to remove.", ...notes].join("\n"));
    async function prune(): Promise<void> {
      const pruned = await api.post("/api/backups/prune", { body });
      done(`Removed ${count(pruned.removed.length, "backup")}, ${bytes(pruned.freed)}.`);
    }
    ask(
      { title: `Remove ${count(removed.length, "backup")}, ${bytes(freed)}?`, submit: "Remove", danger: true, onSubmit: prune },
      <>
        {notes.length > 0 && <Notice tone="warn" text={notes.join("\n")} />}
        <Printed text={removed.map(({ archive }) => archive).join("\n")} />
      </>,
    );
  }
  ask(
    { title: "Prune old backups", submit: "Show what would go", onSubmit: preview },
    <>
      <Field name="keep" label="Keep of each" type="number" min={1} value={keep || undefined} hint="The last good one always stays." />
      <Field name="days" label="Days to keep those of deleted Androids" type="number" min={0} placeholder="For ever" />
    </>,
  );
}
