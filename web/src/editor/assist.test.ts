import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { keysAt, keysOf, rangeOf } from "./assist";

test("completion offers each key of the real schema once, where a key can stand", () => {
  const keys = keysOf(JSON.parse(readFileSync("../docs/schema/flow.json", "utf8")));
  const offered = (before: string): string[] | undefined => keysAt(keys, before)?.keys.map(([name]) => name);
  expect(offered("pa")).toContain("package");
  expect(offered("  - t")?.filter((name) => name === "tap" || name === "label")).toEqual(["label", "tap"]);
  expect(offered("  - tap: Sa")).toBeUndefined();
});

test.each([
  ["  - tpa: Save", 5, "tpa"],
  ['  - tap: {text: "😀", ix: 1}', 22, "ix"],
  ['  - tap: "a: b"', 10, '"a: b"'],
  ["  - tap: ", undefined, "- tap:"],
  ["x", 99, ""],
])("the mistake in %j at %s is about %j", (line, column, word) => expect(line.slice(...rangeOf(line, column))).toBe(word));
