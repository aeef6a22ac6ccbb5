import type { JSX } from "preact";
import { sentence } from "../lib/format";

/** Sets what a text puts in backticks as code. All of it stays text. */
export function Coded({ text }: { text: string }): JSX.Element {
  return <>{text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? <code key={part}>{part}</code> : part))}</>;
}

/** A message of the daemon's, as a sentence. */
export const Prose = ({ text }: { text: string }): JSX.Element => <Coded text={sentence(text)} />;
