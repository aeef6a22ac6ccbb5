import type { TrainRequest } from "../api/schema";
import { can } from "../api/session";
import { ask } from "../ui/Dialog";
import { Check, type Entries, Field } from "../ui/Form";
import { VariableFields, variablesOf } from "./variables";
import { selectorHint } from "./whom";

interface Trainee {
  name: string;
  /** Left out, they are asked for as lines. */
  variables?: string[];
  secrets?: string[];
}

/** Asks how the program of a dataset is to be replayed before it is stored. */
export function askTraining({ name, variables, secrets }: Trainee, send: (body: TrainRequest) => Promise<void>): void {
  const stores = can("admin");
  function train(entries: Entries): Promise<void> {
    const body = {
      selector: entries.optional("selector"),
      variables: variablesOf(entries, variables ?? []),
      clear_data: entries.has("clear"),
      force: entries.has("force"),
      no_store: !stores,
    };
    if (body.clear_data && !body.selector) throw new Error("Under Replay on, name the Android whose data may be deleted.");
    return send(body);
  }
  ask(
    { title: `Train ${name}`, submit: "Train", onSubmit: train },
    <>
      <p>
        The steps that the recordings share become a program, which is replayed once
        {stores ? " and stored if that passes." : ". Only an admin can store it."}
      </p>
      <Field name="selector" label="Replay on" placeholder="An Android that recorded it" hint={selectorHint} />
      {variables ? (
        <VariableFields names={variables} secrets={secrets} placeholder="What was typed, or the farm's value" />
      ) : (
        <Field
          name="variables"
          label="Variables for the replay"
          rows={2}
          mono
          placeholder="title=Milk"
          hint="Left out, what you typed while recording."
        />
      )}
      <Check name="clear" label="Delete the app's data on that Android first" />
      {stores && <Check name="force" label="Replace the program even if it was edited by hand" />}
    </>,
  );
}
