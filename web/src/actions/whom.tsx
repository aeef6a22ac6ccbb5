import type { JSX } from "preact";
import type { Instance } from "../api/schema";
import { Named, stillSelecting } from "../ui/Android";
import { type Entries, Field } from "../ui/Form";

export const selectorHint = "A selector: `running`, `tag:qa`, `1-8,!3`.";

/** The Androids of a form: those that were chosen before it opened, or a selector to begin its field with. */
export type Whom = Instance[] | string;

export function WhomField({ androids = "running" }: { androids?: Whom }): JSX.Element {
  return typeof androids === "string" ? (
    <Field name="selector" label="Androids" value={androids} required hint={selectorHint} />
  ) : (
    <Named androids={androids} />
  );
}

/** The selector of a form that has a WhomField. */
export const whomOf = (entries: Entries, androids?: Whom): string =>
  Array.isArray(androids) ? stillSelecting(androids) : entries.text("selector");
