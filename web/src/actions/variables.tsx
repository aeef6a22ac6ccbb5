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

/** One field for any variables. */
export function PairsField({ hint = "Others come from the farm's values." }: { hint?: string }): JSX.Element {
  return <Field name="variables" label="Variables" rows={2} mono placeholder="title=Milk" hint={`NAME=VALUE, one on each line. ${hint}`} />;
}

/** What was entered in those fields. */
export const variablesOf = (entries: Entries, names: string[] = []): Record<string, string> => ({
  ...parsePairs(entries.raw("variables")),
  ...Object.fromEntries(names.map((name) => [name, entries.raw(`var ${name}`)]).filter(([, value]) => value)),
});
