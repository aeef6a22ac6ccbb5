import type { JSX } from "preact";
import { Page, type Tab, Tabs } from "../../ui/Page";
import { Archives } from "./Archives";
import { Snapshots } from "./Snapshots";

export const backupsTabs: Tab[] = [
  { id: "androids", label: "Of Androids", view: () => <Archives kind="android" /> },
  { id: "farm", label: "Of the farm", needs: "admin", view: () => <Archives kind="farm" /> },
  { id: "snapshots", label: "Snapshots", view: () => <Snapshots /> },
];

export function BackupsPage({ parts: [tab] }: { parts: string[] }): JSX.Element {
  return (
    <Page title="Backups">
      <Tabs base={["backups"]} current={tab} tabs={backupsTabs} />
    </Page>
  );
}
