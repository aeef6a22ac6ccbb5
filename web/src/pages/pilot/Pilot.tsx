import type { ComponentChildren, JSX } from "preact";
import { Page, Tabs } from "../../ui/Page";
import { Benches } from "./Bench";
import { pilotTabs } from "./lazy";
import { Repairs } from "./Repair";
import { SessionPage } from "./Session";
import { Sessions } from "./Sessions";
import "./pilot.css";

export function Pilot({ parts: [tab, id] }: { parts: string[] }): JSX.Element {
  if (tab === "sessions" && id) return <SessionPage id={id} />;
  const views: Record<string, ComponentChildren> = { sessions: <Sessions />, repair: <Repairs />, bench: <Benches /> };
  return (
    <Page title="Pilot">
      <Tabs base={["pilot"]} current={tab} tabs={pilotTabs.map((one) => ({ ...one, view: () => views[one.id] }))} />
    </Page>
  );
}
