/** The keys that can begin a line, each with what it is for. */
export interface Keys {
  top: [string, string?][];
  step: [string, string?][];
}

interface Schema {
  description?: string;
  properties?: Record<string, Schema>;
  definitions?: Record<string, Schema>;
  items?: Schema;
  anyOf?: Schema[];
}

const propertiesOf = (schema: Schema = {}): [string, string?][] => [
  ...Object.entries(schema.properties ?? {}).map(([name, { description }]): [string, string?] => [name, description]),
  ...(schema.anyOf ?? []).flatMap(propertiesOf),
];

/** Reads the keys out of the daemon's JSON Schema, so that the editor knows what this version's flows can say. */
export function keysOf(document: unknown): Keys {
  const schema = document as Schema;
  return { top: propertiesOf(schema), step: [...new Map(propertiesOf(schema.definitions?.steps?.items) as [string, string][])] };
}

/** What could complete the start of a line. */
export function keysAt(keys: Keys, before: string): { typed: string; keys: Keys["top"] } | undefined {
  const [, dash, typed] = /^(\s*-\s+)?(\w*)$/.exec(before) ?? [];
  return typed === undefined ? undefined : { typed, keys: dash ? keys.step : keys.top };
}

/** The part of a line that a mistake is about: the word or quoted text at its column, which counts characters from 1. */
export function rangeOf(line: string, column?: number): [number, number] {
  if (!column) return [line.length - line.trimStart().length, line.trimEnd().length];
  const from = [...line].slice(0, column - 1).join("").length;
  const word = /^(?:"[^"]*"|'[^']*'|[^\s:,\]}]+|\S)/.exec(line.slice(from))?.[0] ?? "";
  return [from, from + word.length];
}
