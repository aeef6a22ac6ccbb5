import { Archive, ArchiveRestore, Download, Plus, Scissors, ShieldCheck, Trash2, Upload } from "lucide-preact";
import type { JSX } from "preact";
import { askBackup } from "../../actions/backups";
import { eachFile } from "../../actions/files";
import { address, api, upload } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Backup, BackupList, BackupSchedule } from "../../api/schema";
import { can } from "../../api/session";
import { bytes, count } from "../../lib/format";
import { href } from "../../lib/router";
import { AndroidLink } from "../../ui/Android";
import { Status, When } from "../../ui/Badge";
import { Button, FileButton } from "../../ui/Button";
import { confirm } from "../../ui/Dialog";
import { type Action, Menu } from "../../ui/Menu";
import { Card } from "../../ui/Page";
import { Empty, Loaded, Notice } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";
import { done } from "../../ui/toast";
import { askRestore } from "./restore";
import { askFarmBackup, askPrune, verify } from "./upkeep";

const reasons: Record<string, string> = {
  manual: "By hand",
  scheduled: "On schedule",
  "before-delete": "Before a delete",
  "before-restore": "Before a restore",
  "before-version-change": "Before a new version",
};

const bringIn = (files: File[]): Promise<void> =>
  eachFile(files, async (file, onProgress) => done(`Added ${(await upload("/api/backups/upload", file, { onProgress })).archive}.`));

const summary = ({ backups, size, free }: BackupList): string | undefined =>
  backups.length > 0 ? `${count(backups.length, "backup")}, ${bytes(size)}${free ? `; ${bytes(free)} free` : ""}` : undefined;

export function Archives({ kind }: { kind: Backup["kind"] }): JSX.Element {
  const query = useQuery(() => api.get("/api/backups", { params: { query: { kind } } }), { topics: ["backups", "config"] });
  const ofFarm = kind === "farm";
  const actions = (
    <>
      <FileButton needs="admin" icon={Upload} label="Upload" accept=".tar" onFiles={bringIn} />
      <Button needs="admin" icon={Scissors} label="Prune" onClick={() => askPrune(query.data?.keep)} />
      <Button kind="primary" needs="operate" icon={Plus} label="Back up" onClick={ofFarm ? askFarmBackup : () => askBackup("all")} />
    </>
  );
  const next = ofFarm
    ? "One holds the Androids' settings, the flows and all else that was made here, but not the Androids' data."
    : "Back an Android up to keep its apps and their data. The farm also does so before a delete or a restore.";
  return (
    <Card title={ofFarm ? "Backups of the farm" : "Backups of Androids"} note={query.data && summary(query.data)} actions={actions}>
      <Loaded query={query}>
        {({ backups, schedule }) => (
          <>
            {!ofFarm && <Schedule schedule={schedule} />}
            <Table
              label="Backups"
              rows={backups}
              keyOf={({ archive }) => archive}
              empty={<Empty icon={Archive} title="No backups yet" next={next} />}
              columns={[
                { title: "Of", cell: (backup) => <Titled note={backup.archive}>{subjectOf(backup)}</Titled> },
                {
                  title: "Made",
                  kind: "extra",
                  cell: ({ created, reason }) => (
                    <Titled note={reasons[reason] ?? reason}>
                      <When time={created} />
                    </Titled>
                  ),
                },
                { title: "State", cell: (backup) => <Verdict backup={backup} /> },
                { title: "Size", kind: "extra", cell: ({ size }) => bytes(size) },
                {
                  title: "Actions",
                  kind: "actions",
                  cell: (backup) => <Menu bare label={`Actions for ${backup.archive}`} actions={actionsFor(backup)} />,
                },
              ]}
            />
          </>
        )}
      </Loaded>
    </Card>
  );
}

function subjectOf({ android, encrypted, sealed, kind }: Backup): JSX.Element | string {
  if (kind === "farm") return `${sealed ? "This farm" : "Another farm"}${encrypted ? ", with its secrets" : ""}`;
  if (!android) return "An Android";
  return android.exists ? <AndroidLink id={android.id} /> : `${android.name} (${sealed ? "deleted" : "from elsewhere"})`;
}

function Verdict({ backup: { check, problem } }: { backup: Backup }): JSX.Element {
  const damage = problem || (check?.ok === false && check.detail);
  return (
    <Titled note={damage || (check && <When time={check.time} />)}>
      <Status state={damage ? "damaged" : check ? "verified" : "not_verified"} />
    </Titled>
  );
}

function Schedule({ schedule }: { schedule?: BackupSchedule }): JSX.Element | null {
  if (!schedule) {
    return can("admin") ? (
      <p class="hint">
        None is scheduled. Set <code>backup.schedule</code> in <a href={href("settings", "farm")}>the settings</a>.
      </p>
    ) : null;
  }
  const { cron, selector, next, failures } = schedule;
  return (
    <>
      <p class="hint">
        Scheduled for <code>{selector}</code> at <code>{cron}</code>; next <When time={next} />.
      </p>
      {failures.length > 0 && <Notice tone="bad" text={`The last scheduled round had failures:\n${failures.slice(0, 5).join("\n")}`} />}
    </>
  );
}

function actionsFor(backup: Backup): (Action | false)[] {
  const { archive, encrypted, android } = backup;
  const remove = (): void =>
    confirm(`Remove the backup ${archive}?`, "This cannot be undone.", "Remove", () =>
      api.delete("/api/backups", { params: { query: { archive } } }),
    );
  const download = (): void =>
    Object.assign(document.createElement("a"), { href: address("/api/backups/download", { archive }), download: "" }).click();
  return [
    { label: "Restore…", icon: ArchiveRestore, needs: android?.exists ? "operate" : "admin", run: () => askRestore(backup) },
    { label: encrypted ? "Verify…" : "Verify", icon: ShieldCheck, needs: "operate", run: () => verify(backup) },
    !encrypted && { label: "Download", icon: Download, needs: "admin", run: download },
    { label: "Remove…", icon: Trash2, needs: "admin", danger: true, run: remove },
  ];
}
