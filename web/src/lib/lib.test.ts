import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { diffLines, hunksOf } from "./diff";
import { bytes, duration, formatPairs, parsePairs, relative, sentence } from "./format";
import { nest, replacing, valueAt } from "./nested";
import { parseRoute } from "./route";
import { isSelector, selectorOf } from "./selector";

fc.configureGlobal({ seed: Number(process.env.RAPID_SEED ?? 1), numRuns: 300 });

describe("selectors", () => {
  test("ids are written as ranges that pick the same ids", () => {
    expect(selectorOf([7, 2, 1, 3, 3])).toBe("1-3,7");
    fc.assert(
      fc.property(fc.uniqueArray(fc.integer({ min: 1, max: 60 }), { minLength: 1 }), (ids) => {
        const picked = selectorOf(ids)
          .split(",")
          .flatMap((part) => {
            const [from = 0, to = from] = part.split("-").map(Number);
            return Array.from({ length: to - from + 1 }, (_, i) => from + i);
          });
        expect(picked).toEqual(ids.toSorted((a, b) => a - b));
        expect(isSelector(selectorOf(ids))).toBe(true);
      }),
    );
  });

  test.each(["all", " Running ,!3", "TAG : qa", "tag:", "!", "12", "1 - 4"])("%j goes to the daemon", (text) =>
    expect(isSelector(text)).toBe(true),
  );
  test.each(["", "pixel-3", "allan", "7a", "tagged", "running shoes"])("%j is part of a name", (text) =>
    expect(isSelector(text)).toBe(false),
  );
});

describe("addresses", () => {
  test("any text is some route", () => {
    fc.assert(fc.property(fc.string({ unit: "binary" }), (hash) => !parseRoute(hash).parts.includes("")));
    expect(parseRoute("#/android/%E0%A4/").parts).toEqual(["android", "%E0%A4"]);
  });

  test("parts and values come back as they were written", () => {
    const text = fc.string({ unit: "grapheme", minLength: 1 });
    fc.assert(
      fc.property(fc.array(text), text, (parts, path) => {
        const route = parseRoute(`#/${parts.map(encodeURIComponent).join("/")}?${new URLSearchParams({ path })}`);
        expect([route.parts, route.query.get("path")]).toEqual([parts, path]);
      }),
    );
  });
});

describe("lines of NAME=VALUE", () => {
  test("their ordinary variants read like the clean form", () => {
    const pairs = fc.dictionary(fc.stringMatching(/^[a-z]\w{0,8}$/), fc.stringMatching(/^([!-~]([ -~]{0,8}[!-~])?)?$/), {
      noNullPrototype: true,
    });
    fc.assert(
      fc.property(pairs, fc.constantFrom("\n", "\r\n", "\r", " \n\n\t"), fc.constantFrom("", "\uFEFF"), (given, between, mark) => {
        expect(parsePairs(mark + formatPairs(given).replaceAll("\n", between) + between)).toEqual(given);
      }),
    );
  });

  test.each(["title", "=Milk"])("%j is refused by name", (line) =>
    expect(() => parsePairs(`a=b\n${line}`)).toThrow(`"${line}" is not NAME=VALUE`),
  );
});

test("dotted keys", () => {
  const nested = nest({ "a.b": 1, "a.c": null, d: [] });
  expect(nested).toEqual({ a: { b: 1, c: null }, d: [] });
  expect([valueAt(nested, "a.b"), valueAt(nested, "a.c.x"), valueAt(nested, "x.y")]).toEqual([1, undefined, undefined]);
  expect(replacing({ "ro.a": "1", "ro.b": "2" }, { "ro.b": "3" })).toEqual({ "ro.a": null, "ro.b": "3" });
});

test("figures", () => {
  expect([0, 1023, 1024, 150 << 20].map(bytes)).toEqual(["0 B", "1023 B", "1.0 KiB", "150 MiB"]);
  expect([7, 1000, 59_990, 61_000, 3_600_000].map(duration)).toEqual(["7 ms", "1 s", "1 min", "1 min 1 s", "1 h"]);
  expect([-10, -3590, 30, 86_400].map((seconds) => relative(seconds * 1000, 0))).toEqual([
    "just now",
    "1 h ago",
    "in a moment",
    "in 1 day",
  ]);
  expect(["it failed", "config.yaml is wrong", "android-1: gone"].map(sentence)).toEqual([
    "It failed",
    "config.yaml is wrong",
    "android-1: gone",
  ]);
});

describe("diffs", () => {
  const diff = "--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n steps:\n-- tap: A\n+- tap: B\n";

  test("only the lines of a hunk are changes", () => {
    const kinds = diffLines(`- a list\n${diff}- more of it\n@@ -0,0 +1 @@\n+new\n\\ No newline at end of file\n+ after`).map(
      ({ kind }) => kind,
    );
    expect(kinds.join(" ")).toBe("text text text hunk same removed added text hunk added text text");
  });

  test("no line is lost", () => {
    const line = fc.oneof(fc.string(), fc.constantFrom("@@ -1,2 +1,2 @@", "@@ -1 +0,0 @@", "+a", "-b", " c"));
    fc.assert(
      fc.property(fc.array(line, { minLength: 1 }), (all) => {
        expect(diffLines(`${all.join("\n")}\n`).map(({ text }) => text)).toEqual(all);
      }),
    );
  });

  test("the names of the files can be left out", () => {
    expect(hunksOf(diff)).toBe("@@ -1,2 +1,2 @@\n steps:\n-- tap: A\n+- tap: B\n");
    expect(hunksOf("no hunk")).toBe("no hunk");
  });
});
