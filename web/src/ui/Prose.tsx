import type { JSX } from "preact";
import { sentence } from "../lib/format";

/** A message of the daemon's, with what it puts in backticks set as code. All of it stays text. */
export function Prose({ text }: { text: string }): JSX.Element {
  return (
    <>
      {sentence(text)
        .split(/`([^`]+)`/)
        .map((part, i) => (i % 2 ? <code key={part}>{part}</code> : part))}
    </>
  );
}
