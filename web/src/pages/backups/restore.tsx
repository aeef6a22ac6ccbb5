import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../api/client";
import { androids } from "../../api/farm";
import type { Backup, RestoreRequest } from "../../api/schema";
import { isUp } from "../../api/select";
import { can } from "../../api/session";
import { openTasks } from "../../tasks/Drawer";
import { track } from "../../tasks/track";
import { stillSelecting } from "../../ui/Android";
import { FormDialog, openDialog } from "../../ui/Dialog";
import { Check, type Entries, Field } from "../../ui/Form";
import { Notice } from "../../ui/State";

export const askRestore = (backup: Backup): void =>
  openDialog(backup.kind === "farm" ? <RestoreFarm backup={backup} /> : <RestoreAndroid backup={backup} />);

/** The task's drawer says what became of each thing in the backup. */
async function restore(body: RestoreRequest): Promise<void> {
  const answer = await api.post("/api/backups/restore", { body });
  void track(answer);
  openTasks(answer.task.id);
}

function SafeMode({ drops }: { drops: string }): JSX.Element {
  return (
    <>
      <Notice tone="warn" text={`This farm did not make this backup, so it is restored in safe mode: without ${drops}.`} />
      <Check name="trust" label="Trust it, and take those too" hint="Whoever made it can then run anything on this machine." />
    </>
  );
}

function RestoreAndroid({ backup: { archive, android: of, sealed } }: { backup: Backup }): JSX.Element {
  const admin = can("admin");
  const [targets] = useState(() => androids.peek().filter(({ uid, runtime }) => uid === of?.uid || (admin && runtime === of?.runtime)));
  const [uid, setUID] = useState(admin ? "" : of?.uid);
  const over = targets.find((android) => android.uid === uid);
  const runs = androids.value.some((android) => android.uid === uid && isUp(android));
  const submit = (entries: Entries): Promise<void> =>
    restore({
      archive,
      id: over && Number(stillSelecting([over])),
      force: entries.has("force"),
      keep_network: entries.has("network"),
      trust: entries.has("trust"),
    });
  return (
    <FormDialog title={`Restore ${archive}`} submit={over ? "Replace the data" : "Restore"} danger={!!over} onSubmit={submit}>
      <Field
        name="over"
        label="Restore it"
        value={uid}
        onChange={setUID}
        choices={[
          ...(admin ? [["", "As a new Android"] as const] : []),
          ...targets.map((one) => [one.uid, `Over ${one.name} (${one.id})`] as const),
        ]}
      />
      {over && <p>The apps and data of {over.name} are replaced, once the backup has been read whole.</p>}
      {runs && <Notice tone="warn" text={`${over?.name} runs. Stop it first.`} />}
      {over && <Check name="force" label="Go on if its safety backup fails, or its version differs" />}
      {!over && of?.exists && (
        <Check
          name="network"
          label="Keep its network"
          hint="Otherwise it starts offline, so that the copy does not sign the original out."
        />
      )}
      {!over && !sealed && <SafeMode drops="an image that is not here, an adopted volume, boot arguments, properties and autostart" />}
    </FormDialog>
  );
}

function RestoreFarm({ backup: { archive, encrypted, sealed } }: { backup: Backup }): JSX.Element {
  const submit = (entries: Entries): Promise<void> =>
    restore({
      archive,
      passphrase: entries.raw("passphrase") || undefined,
      trust: entries.has("trust"),
      restore_config: entries.has("config"),
      restore_secrets: entries.has("secrets"),
      with_data: entries.has("data"),
    });
  return (
    <FormDialog title={`Restore ${archive}`} submit="Restore" onSubmit={submit}>
      <p>What the farm lacks is added. Nothing that it has is overwritten.</p>
      {encrypted && <Field name="passphrase" label="Passphrase" type="password" required />}
      <Check name="data" label="Bring the Androids' data" hint="Each that has none here gets that of its newest backup." />
      {!sealed && (
        <>
          <SafeMode drops="images that are not here, adopted volumes, boot arguments, properties, autostart and schedules" />
          <Check name="config" label="Take its settings" hint="Those for images, overlays, proxies and pruning also take trust." />
          {encrypted && <Check name="secrets" label="Take its secrets and VPN profiles" />}
        </>
      )}
    </FormDialog>
  );
}
