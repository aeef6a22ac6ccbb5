/** Says whether text is meant as a selector, which only the daemon reads, and not as part of a name. */
export const isSelector = (text: string): boolean => /^\s*(?:!|tag\s*:|(?:\d+|all|running|stopped)\s*(?:$|[,-]))/i.test(text);

/** Writes ids as a selector, with ranges: 1-3,7. */
export function selectorOf(ids: Iterable<number>): string {
  const runs: [number, number][] = [];
  for (const id of [...new Set(ids)].sort((a, b) => a - b)) {
    const last = runs.at(-1);
    if (last?.[1] === id - 1) last[1] = id;
    else runs.push([id, id]);
  }
  return runs.map(([from, to]) => (from === to ? from : `${from}-${to}`)).join(",");
}
