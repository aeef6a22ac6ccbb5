import type { JSX } from "preact";
import { DropZone } from "../../ui/Drop";
import { Page, type Tab, Tabs } from "../../ui/Page";
import { Cameras } from "./Cameras";
import { addMedia, MediaFiles } from "./Files";
import { Stream } from "./Stream";

export const mediaTabs: Tab[] = [
  { id: "cameras", label: "Cameras", view: () => <Cameras /> },
  { id: "files", label: "Files", view: () => <MediaFiles /> },
  { id: "stream", label: "Live stream", view: () => <Stream /> },
];

export function MediaPage({ parts: [tab] }: { parts: string[] }): JSX.Element {
  return (
    <Page title="Media">
      <DropZone text="Drop to add a video, a picture or a sound." needs="operate" onFiles={addMedia}>
        <Tabs base={["media"]} current={tab} tabs={mediaTabs} />
      </DropZone>
    </Page>
  );
}
