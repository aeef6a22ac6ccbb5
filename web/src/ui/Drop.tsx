import { Upload } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { can, type Need } from "../api/session";
import { failed } from "./toast";

type Handlers = Record<"onDragOver" | "onDragLeave" | "onDrop", (event: DragEvent) => void>;

/** Gives the handlers of an element that takes dropped files, and a veil with `text` while some are held over it. */
export function useDrop(text: string, onFiles?: false | ((files: File[]) => Promise<unknown>)): [Handlers, JSX.Element | false] {
  const [dropping, setDropping] = useState(false);
  const takes = (event: DragEvent): boolean => !!onFiles && !!event.dataTransfer?.types.includes("Files");
  const handlers: Handlers = {
    onDragOver: (event) => takes(event) && [event.preventDefault(), setDropping(true)],
    onDragLeave: () => setDropping(false),
    onDrop(event) {
      setDropping(false);
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault(); // or the browser would leave the panel to show the file
      if (onFiles) onFiles([...event.dataTransfer.files]).catch(failed);
    },
  };
  const veil = dropping && (
    <div class="veil drop">
      <Upload />
      <p>{text}</p>
    </div>
  );
  return [handlers, veil];
}

/** A part of a page that takes dropped files. A FileButton in it does the same by keyboard. */
export function DropZone(props: {
  text: string;
  needs: Need;
  onFiles: (files: File[]) => Promise<unknown>;
  children: ComponentChildren;
}): JSX.Element {
  const [handlers, veil] = useDrop(props.text, can(props.needs) && props.onFiles);
  return (
    <div class="stack drop-zone" {...handlers}>
      {props.children}
      {veil}
    </div>
  );
}
