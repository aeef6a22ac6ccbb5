import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type Entries, Field } from "../../ui/Form";

/** The kinds of check, each with its label and an example. */
const kinds: Record<string, [string, string]> = {
  text: ["A text shows", "Set time automatically"],
  id: ["An id shows", "order_number"],
  desc: ["A description shows", "Sent"],
  regex: ["A text matches", "Order \\d+"],
  package: ["An app is in front", "com.example.shop"],
  activity: ["An activity is in front", ".ReceiptActivity"],
};

interface Props {
  /** The check that it holds at first, such as `text:`. Without one, `none` is chosen. */
  value?: string;
  /** The choice of giving no check, and what then stands in for one. */
  none: { label: string; hint: string };
}

/** The success check, as a kind and a value. */
export function CheckFields({ value = "", none }: Props): JSX.Element {
  const [, first = "", text] = /^(\w+):(.*)$/s.exec(value) ?? [];
  const [kind, setKind] = useState(first);
  const choices = Object.entries(kinds).map(([key, [label]]) => [key, label] as const);
  return (
    <>
      <div class="whole">
        <Field name="kind" label="It is reached when" value={first} choices={[...choices, ["", none.label]]} onChange={setKind} />
      </div>
      <div class="whole rest">
        {kind ? (
          <Field
            name="check"
            label="Success check"
            value={text}
            required
            placeholder={kinds[kind]?.[1]}
            hint="Choose what only the last screen has. A run ends as soon as it holds."
          />
        ) : (
          <p class="hint">{none.hint}</p>
        )}
      </div>
    </>
  );
}

export const checkOf = (entries: Entries): string | undefined =>
  entries.text("kind") ? `${entries.text("kind")}:${entries.text("check")}` : undefined;
