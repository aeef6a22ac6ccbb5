import type { JSX } from "preact";
import { parsePairs } from "../lib/format";
import { type Entries, Field } from "../ui/Form";

export const looksSecret = (name: string): boolean => /pass|secret|token/i.test(name);

interface Props {
  names: string[];
  /** Those that are hidden as they are typed, besides any that is named like a secret. */
  secrets?: string[];
  /** What stands in for one that is left empty. */
  placeholder?: string;
}

/** A field for each variable of a program. */
export function VariableFields({ names, secrets = [], placeholder = "The farm's value" }: Props): JSX.Element {
  return (
    <>
      {names.map((name) => (
        <Field
          key={name}
          name={`var ${name}`}
          label={name}
          type={secrets.includes(name) || looksSecret(name) ? "password" : undefined}
          placeholder={placeholder}
        />
      ))}
    </>
  );
}

/** What was entered in those fields, and as lines of NAME=VALUE in one that is named `variables`. */
export const variablesOf = (entries: Entries, names: string[]): Record<string, string> => ({
  ...parsePairs(entries.raw("variables")),
  ...Object.fromEntries(names.map((name) => [name, entries.raw(`var ${name}`)]).filter(([, value]) => value)),
});
