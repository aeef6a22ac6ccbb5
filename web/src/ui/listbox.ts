/** The place that a key moves a list's highlight to, or undefined if it is no such key. */
export function stepped(key: string, now: number, length: number): number | undefined {
  const next = { ArrowDown: now + 1, ArrowUp: now - 1 }[key];
  return next === undefined || length === 0 ? undefined : (Math.max(next, -1) + length) % length;
}

/** A ref that keeps the highlighted option in view of its list. */
export const reveal = (option: Element | null): void => option?.scrollIntoView({ block: "nearest" });
