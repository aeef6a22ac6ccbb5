import type { JSX } from "preact";
import { Page, type Tab, Tabs } from "../../ui/Page";
import { Audit } from "./Audit";
import { Config } from "./Config";
import { ADBKeys, Tokens } from "./Tokens";

export const settingsTabs: Tab[] = [
  { id: "farm", label: "The farm", view: () => <Config /> },
  { id: "tokens", label: "Tokens and keys", view: () => [<Tokens key="tokens" />, <ADBKeys key="keys" />] },
  { id: "audit", label: "Audit log", view: () => <Audit /> },
];

export function SettingsPage({ parts: [tab] }: { parts: string[] }): JSX.Element {
  return (
    <Page title="Settings">
      <Tabs base={["settings"]} current={tab} tabs={settingsTabs} />
    </Page>
  );
}
