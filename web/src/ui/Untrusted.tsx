import type { ComponentChildren, JSX } from "preact";

/** Sets apart words that the farm did not write, under a line that says who did. */
export function Untrusted({ by = "From a device: untrusted", children }: { by?: string; children: ComponentChildren }): JSX.Element {
  return (
    <div class="untrusted">
      <span class="source">{by}</span>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls */}
      <div tabIndex={0}>{children}</div>
    </div>
  );
}
