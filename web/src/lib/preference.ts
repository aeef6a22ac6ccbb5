import { type Signal, signal } from "@preact/signals";

/** A choice that this browser remembers. The first of the choices is the default. */
export function preference<const T extends string>(name: string, choices: readonly [T, ...T[]]): Signal<T> {
  const key = `sf.${name}`;
  const stored = attempt(() => localStorage.getItem(key));
  const chosen = signal(choices.find((choice) => choice === stored) ?? choices[0]);
  chosen.subscribe((value) => attempt(() => localStorage.setItem(key, value)));
  return chosen;
}

/** A browser may refuse storage; the choice then lasts as long as the page. */
function attempt<T>(use: () => T): T | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}

export const theme = preference("theme", ["auto", "light", "dark"]);
/** Whether single keys are shortcuts, which speech input can set off by mistake. */
export const singleKeys = preference("keys", ["on", "off"]);
