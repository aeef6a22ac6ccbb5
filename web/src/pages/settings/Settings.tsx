import type { JSX } from "preact";
import { Lazy } from "../../ui/Lazy";
import { Page, type Tab, Tabs } from "../../ui/Page";
import { Audit } from "./Audit";
import { Config } from "./Config";
import { ADBKeys, Tokens } from "./Tokens";

const loadChannels = async () => (await import("./Channels")).Channels;

export const settingsTabs: Tab[] = [
  { id: "farm", label: "The farm", view: () => <Config /> },
  { id: "tokens", label: "Tokens and keys", view: () => [<Tokens key="tokens" />, <ADBKeys key="keys" />] },
  { id: "channels", label: "Channels", view: () => <Lazy load={loadChannels} props={{}} /> },
  { id: "audit", label: "Audit log", view: () => <Audit /> },
];

export function SettingsPage({ parts: [tab] }: { parts: string[] }): JSX.Element {
  return (
    <Page title="Settings">
      <Tabs base={["settings"]} current={tab} tabs={settingsTabs} />
    </Page>
  );
}
