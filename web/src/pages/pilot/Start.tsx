import { Plus, X } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { selectorHint } from "../../actions/whom";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import type { PilotRequest, PilotSession } from "../../api/schema";
import { useFilter } from "../../api/select";
import { can } from "../../api/session";
import { useSettled } from "../../lib/hooks";
import { go, href } from "../../lib/router";
import { selecting } from "../../ui/Android";
import { Button } from "../../ui/Button";
import { Check, type Entries, Field, FieldRow, Form } from "../../ui/Form";
import { CheckFields, checkOf } from "./Check";
import { ModelField, type Ready } from "./Ready";

const evidence = {
  label: "The model names evidence",
  hint: "That must be on the screen then, and not when the app opens. It proves less than a check of yours.",
};

/** A line of the values. Its key names its fields. */
interface Line {
  key: number;
  name?: string;
  secret?: boolean;
}

function valuesOf(entries: Entries, lines: Line[]): Pick<PilotRequest, "values" | "secrets"> {
  const given = lines
    .map(({ key, secret }) => ({ name: entries.text(`name ${key}`), value: entries.raw(`value ${key}`), secret }))
    .filter(({ name, value }) => name || value);
  for (const [i, { name, value, secret }] of given.entries()) {
    if (!name) throw new Error("A value has no name. The model knows it only by that, so give it one under More.");
    if (!value && !secret) throw new Error(`The value "${name}" is empty. Fill it in under More, or remove it.`);
    if (given.findIndex((one) => one.name === name) < i) throw new Error(`Two values are named "${name}". Rename one under More.`);
  }
  return {
    values: Object.fromEntries(given.filter(({ value }) => value).map(({ name, value }) => [name, value])),
    secrets: given.filter(({ secret }) => secret).map(({ name }) => name),
  };
}

function Values({ lines, onChange }: { lines: Line[]; onChange: (lines: Line[]) => void }): JSX.Element {
  return (
    <div class="stack tight">
      <div>
        <h3>Values to type</h3>
        <p class="hint">The model learns only their names. Each becomes a variable of the program.</p>
      </div>
      {lines.map((line, i) => (
        <fieldset key={line.key} class="named-value" aria-label={`Value ${i + 1}`}>
          <Field name={`name ${line.key}`} label="Name" value={line.name} placeholder="city" />
          <Field
            name={`value ${line.key}`}
            label="Value"
            type={line.secret ? "password" : undefined}
            placeholder={line.secret ? "The vault's secret of that name" : "Berlin"}
          />
          <Check label="Secret" checked={!!line.secret} onChange={(secret) => onChange(lines.with(i, { ...line, secret }))} />
          <Button bare kind="quiet" icon={X} label={`Remove value ${i + 1}`} onClick={() => onChange(lines.toSpliced(i, 1))} />
        </fieldset>
      ))}
      <div class="row">
        <Button icon={Plus} label="Add a value" onClick={() => onChange([...lines, { key: (lines.at(-1)?.key ?? 0) + 1 }])} />
      </div>
    </div>
  );
}

/** The packages on the first running Android of a selector. */
function useApps(selector: string): string[] {
  const first = useFilter(useSettled(selector, 300)).shown?.find(({ state }) => state === "booted");
  const { data } = useQuery(first && (() => api.get("/api/instances/{id}/apps", at({ id: first.id }))), {
    key: first?.uid,
    topics: ["apps"],
  });
  return data?.apps.map((app) => app.package) ?? [];
}

/** The form that starts a session. It begins as `like` was started, but for the values, which are not kept. */
export function Start({ ready, like }: { ready: Ready; like?: PilotSession }): JSX.Element {
  const [firstSelector] = useState(like ? selecting(like.androids) : ready.selector);
  const [selector, setSelector] = useState(firstSelector);
  const [lines, setLines] = useState<Line[]>(like?.values.map((name, key) => ({ key, name, secret: like.secrets.includes(name) })) ?? []);
  const apps = useApps(selector);

  async function start(entries: Entries): Promise<void> {
    const body: PilotRequest = {
      goal: entries.text("goal"),
      selector: entries.text("selector"),
      package: entries.text("package"),
      model: entries.text("model"),
      runs: entries.number("runs"),
      success: checkOf(entries),
      max_steps: entries.number("steps"),
      allowed_packages: entries.words("others"),
      dataset: entries.optional("dataset"),
      ...valuesOf(entries, lines),
      clear_data: entries.has("clear"),
      train: entries.has("train"),
    };
    go(href("pilot", "sessions", (await api.post("/api/ai/pilot", { body })).id));
  }

  return (
    <Form submit="Start the session" onSubmit={start}>
      <Field name="goal" label="Goal" value={like?.goal} required placeholder="Open the Date & time settings" />
      <div class="pilot-fields">
        <div class="whole">
          <Field name="selector" label="Androids" value={firstSelector} required hint={selectorHint} onChange={setSelector} />
        </div>
        <div class="whole">
          <Field name="package" label="App" value={like?.package} required placeholder="com.android.settings" suggestions={apps} />
        </div>
        <ModelField ready={ready} value={like?.model} />
        <Field name="runs" label="Runs on each" type="number" min={1} max={10} value={like?.runs ?? 3} />
        <CheckFields value={like?.verified_by === "model" ? "" : (like?.success ?? "text:")} none={evidence} />
      </div>
      <details class="more-fields" open={!!like && (like.values.length > 0 || like.clear_data)}>
        <summary>More: limits, the dataset and values to type</summary>
        <div class="form">
          <FieldRow>
            <Field name="steps" label="Most steps" type="number" value={like?.max_steps} placeholder="The farm's limit" />
            <Field name="others" label="Other apps allowed" value={like?.allowed_packages.join(", ")} placeholder="None" />
            <Field name="dataset" label="Dataset" value={like?.dataset} placeholder="Named after the goal" />
          </FieldRow>
          <Values lines={lines} onChange={setLines} />
          <Check name="clear" label="Delete the app's data before each run and each replay" checked={like?.clear_data} />
          {can("admin") && <Check name="train" label="Train the program when the runs have ended" checked={like?.train} />}
        </div>
      </details>
    </Form>
  );
}
