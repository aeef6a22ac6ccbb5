import type { JSX } from "preact";
import { Page, type Tab, Tabs } from "../../ui/Page";
import { DatasetPage } from "./Dataset";
import { Datasets } from "./Datasets";
import { FlowPage, Flows } from "./Flows";
import { Fixes, ProfilePage, Profiles } from "./Profiles";
import { ProgramPage, Programs } from "./Programs";
import { RunPage } from "./Run";
import { Runs } from "./Runs";
import { Schedules } from "./Schedules";
import { Values } from "./Values";

export const automationTabs: Tab[] = [
  { id: "runs", label: "Runs", view: () => <Runs /> },
  { id: "record", label: "Record", view: () => <Datasets /> },
  { id: "programs", label: "Programs", view: () => <Programs /> },
  { id: "flows", label: "Flows", view: () => <Flows /> },
  { id: "values", label: "Values", needs: "operate", view: () => <Values /> },
  { id: "schedules", label: "Schedules", view: () => <Schedules /> },
  { id: "apps", label: "App profiles", view: () => [<Profiles key="profiles" />, <Fixes key="fixes" />] },
];

/** The page of one thing under a tab. */
const details = new Map([
  ["runs", RunPage],
  ["record", DatasetPage],
  ["programs", ProgramPage],
  ["flows", FlowPage],
  ["apps", ProfilePage],
]);

export function AutomationPage({ parts: [tab, ...rest] }: { parts: string[] }): JSX.Element {
  const name = rest.join("/");
  const Detail = name && details.get(tab ?? "");
  if (Detail) return <Detail key={name} name={name} />;
  return (
    <Page title="Automation">
      <Tabs base={["automation"]} current={tab} tabs={automationTabs} />
    </Page>
  );
}
