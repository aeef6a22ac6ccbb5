import type { ComponentChildren, JSX } from "preact";

interface Props {
  by?: string;
  /** It is to be read whole, and so has more room before it scrolls. */
  long?: boolean;
  children: ComponentChildren;
}

/** Sets apart words that the farm did not write, under a line that says who did. */
export function Untrusted({ by = "From a device: untrusted", long, children }: Props): JSX.Element {
  return (
    <div class={long ? "untrusted long" : "untrusted"}>
      <span class="source">{by}</span>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls */}
      <div tabIndex={0}>{children}</div>
    </div>
  );
}
