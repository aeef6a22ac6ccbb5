// Settings and specs are nested objects, which forms name by dotted keys.
type Nested = Record<string, unknown>;

export const valueAt = (from: unknown, key: string): unknown =>
  key.split(".").reduce((inner, part) => (inner as Nested | undefined)?.[part], from);

/** Turns {"a.b": 1} into {a: {b: 1}}. */
export function nest(flat: Nested): Nested {
  const root: Nested = {};
  for (const [key, value] of Object.entries(flat)) {
    const parts = key.split(".");
    const leaf = parts.pop() as string;
    let inner = root;
    for (const part of parts) {
      inner[part] ??= {};
      inner = inner[part] as Nested;
    }
    inner[leaf] = value;
  }
  return root;
}

/** The merge patch that makes one map into another: what is gone has to be named, with null. */
export const replacing = (old: unknown, next: Nested): Nested => ({
  ...Object.fromEntries(Object.keys(old ?? {}).map((name) => [name, null])),
  ...next,
});
