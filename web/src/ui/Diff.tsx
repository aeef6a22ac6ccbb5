import type { JSX } from "preact";
import { diffLines } from "../lib/diff";
import { inOrder } from "../lib/format";

/** Every line of a text, with the changes of its unified diffs marked. */
export function DiffLines({ text }: { text: string }): JSX.Element {
  return (
    <span class="diff">
      {diffLines(text).map(({ kind, text: line }, i) => {
        const Line = kind === "added" ? "ins" : kind === "removed" ? "del" : "span";
        return <Line key={i} class={kind === "hunk" ? kind : undefined}>{`${inOrder(line)}\n`}</Line>;
      })}
    </span>
  );
}

/** Those lines, in a box of their own. */
export function Diff({ text }: { text: string }): JSX.Element {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
    <pre class="printed" tabIndex={0}>
      <DiffLines text={text} />
    </pre>
  );
}
