import type { JSX } from "preact";
import { DropZone } from "../../ui/Drop";
import { Page, type Tab, Tabs } from "../../ui/Page";
import { addApps, Library } from "./Library";
import { Matrix } from "./Matrix";

export const appsTabs: Tab[] = [
  { id: "library", label: "Library", view: () => <Library /> },
  { id: "matrix", label: "Matrix", view: () => <Matrix /> },
];

export function AppsPage({ parts: [tab] }: { parts: string[] }): JSX.Element {
  return (
    <Page title="Apps">
      <DropZone text="Drop to add to the library." needs="farm" onFiles={addApps}>
        <Tabs base={["apps"]} current={tab} tabs={appsTabs} />
      </DropZone>
    </Page>
  );
}
