import type { JSX } from "preact";
import { Page, type Tab, Tabs } from "../../ui/Page";
import { Clients } from "./Clients";
import { Models } from "./Models";
import { Policy } from "./Policy";
import { Secrets } from "./Secrets";

export const accessTabs: Tab[] = [
  { id: "policy", label: "Policy and tools", view: () => <Policy /> },
  { id: "models", label: "Models", view: () => <Models /> },
  { id: "secrets", label: "Secrets", view: () => <Secrets /> },
  { id: "oauth", label: "OAuth", view: () => <Clients /> },
];

export function AccessPage({ parts: [tab] }: { parts: string[] }): JSX.Element {
  return (
    <Page title="AI access">
      <Tabs base={["access"]} current={tab} tabs={accessTabs} />
    </Page>
  );
}
