export interface DiffLine {
  /** "text" is whatever stands outside a hunk: the names of the files, or words around the diff. */
  kind: "text" | "hunk" | "same" | "added" | "removed";
  text: string;
}

/** Reads a text that may hold unified diffs. A hunk ends where its head says, so that a list after it is not taken for changes. */
export function diffLines(whole: string): DiffLine[] {
  let [old, fresh] = [0, 0];
  function kindOf(line: string): DiffLine["kind"] {
    const head = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/.exec(line);
    if (head) {
      [old, fresh] = [Number(head[1] ?? 1), Number(head[2] ?? 1)];
      return "hunk";
    }
    const [takesOld, takesFresh] = [/^[ -]/.test(line), /^[ +]/.test(line)];
    if ((!takesOld && !takesFresh) || (takesOld && old === 0) || (takesFresh && fresh === 0)) return "text";
    old -= Number(takesOld);
    fresh -= Number(takesFresh);
    return takesOld && takesFresh ? "same" : takesOld ? "removed" : "added";
  }
  return whole
    .replace(/\n$/, "")
    .split("\n")
    .map((text) => ({ kind: kindOf(text), text }));
}

/** The diff of one file, from its first hunk on. */
export const hunksOf = (diff: string): string => diff.slice(Math.max(diff.search(/^@@/m), 0));
