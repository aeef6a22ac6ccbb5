import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, upload } from "../api/client";
import { noteTasks } from "../api/farm";
import { useQuery } from "../api/query";
import type { RunRequest, Task } from "../api/schema";
import { can } from "../api/session";
import { go, href, leaving } from "../lib/router";
import { track } from "../tasks/track";
import { ask, FormDialog, openDialog } from "../ui/Dialog";
import { Check, type Entries, Field, FieldRow } from "../ui/Form";
import { Loading, Notice } from "../ui/State";
import { sending } from "./files";

import { FromField } from "./snapshots";
import { PairsField, VariableFields, variablesOf } from "./variables";
import { selectorHint } from "./whom";

/** What a form's list calls a flow or a program, and back. */
export const targetValue = (kind: string | undefined, name: string): string => `${kind ?? "flow"}:${name}`;
export const targetOf = (value: string): { kind: "flow" | "program"; name: string } => ({
  kind: value.startsWith("program:") ? "program" : "flow",
  name: value.slice(value.indexOf(":") + 1),
});

/** What can be run, with the variables that a program asks for. */
export function useTargets(): { choices?: [string, string][]; variables: Record<string, string[]>; error?: string } {
  const { data, error } = useQuery(
    can("member") && (() => Promise.all([api.get("/api/automation/programs"), api.get("/api/automation/flows")])),
    {
      topics: ["programs", "flows"],
    },
  );
  if (!data) return { variables: {}, error };
  const [{ programs }, { flows }] = data;
  return {
    choices: [
      ...programs.map(({ slug, name }): [string, string] => [targetValue("program", slug), `${name} (program)`]),
      ...flows.map(({ name }): [string, string] => [targetValue("flow", name), name]),
    ],
    variables: Object.fromEntries(programs.map(({ slug, variables }) => [targetValue("program", slug), variables])),
  };
}

/** Goes to the page of a run that has just begun. */
export function started(answer: { task: Task }): void {
  // A page with unsaved work stays, and is told how the run ends.
  if (leaving.guard) return void track(answer);
  noteTasks([answer.task]);
  go(href("automation", "runs", answer.task.id));
}

export const DryField = (): JSX.Element => <Check name="dry" label="Dry run: list the steps, and take none" />;

type Preset = Partial<Pick<RunRequest, "kind" | "name" | "text" | "selector">>;

export const openRun = (preset: Preset = {}): void => openDialog(<Run preset={preset} />);

function Run({ preset }: { preset: Preset }): JSX.Element {
  const { choices, variables, error } = useTargets();
  const [chosen, setChosen] = useState(preset.name && targetValue(preset.kind, preset.name));
  const asked = variables[chosen ?? choices?.[0]?.[0] ?? ""] ?? [];

  async function run(entries: Entries): Promise<void> {
    const body: RunRequest = {
      ...(preset.name ? preset : targetOf(entries.text("target"))),
      selector: entries.text("selector"),
      variables: variablesOf(entries, asked),
      retries: entries.number("retries"),
      video: entries.has("video") || undefined,
      attend: entries.has("attend") || undefined,
      from: entries.optional("from"),
      dry_run: entries.has("dry"),
    };
    started(await api.post("/api/automation/runs", { body }));
  }

  return (
    <FormDialog title={preset.name ? `Run ${preset.name}` : "Run a flow"} submit="Run" onSubmit={run}>
      <FieldRow>
        <Field name="selector" label="Androids" value={preset.selector ?? "running"} required hint={selectorHint} />
        <Field name="retries" label="Retries" type="number" min={0} value={0} />
      </FieldRow>
      {error && <Notice tone="bad" text={error} />}
      {!preset.name &&
        (choices ? <Field name="target" label="Flow or program" choices={choices} onChange={setChosen} /> : !error && <Loading />)}
      <VariableFields names={asked} />
      {asked.length === 0 && <PairsField />}
      <FromField />
      <Check name="video" label="Keep a video of a failure" />
      <Check name="attend" label="Wait for me when a step is stuck" />
      <DryField />
    </FormDialog>
  );
}

async function uploaded(file?: File): Promise<string | undefined> {
  return file && (await sending(file, (onProgress) => upload("/api/automation/uploads", file, { onProgress }))).sha256;
}

export function openTests(): void {
  async function run(entries: Entries): Promise<void> {
    const body = {
      selector: entries.text("selector"),
      app: await uploaded(entries.file("app")),
      test_apk: (await uploaded(entries.file("tests"))) ?? "",
      classes: entries.words("classes"),
      retries: entries.number("retries"),
      video: entries.has("video") || undefined,
    };
    started(await api.post("/api/automation/tests", { body }));
  }
  ask(
    { title: "Run instrumentation tests", submit: "Run", onSubmit: run },
    <>
      <Field name="tests" label="Test APK" type="file" accept=".apk" required />
      <Field name="app" label="App APK" type="file" accept=".apk" hint="Leave it out if the app is installed." />
      <FieldRow>
        <Field name="selector" label="Androids" value="running" required hint={selectorHint} />
        <Field name="retries" label="Retries" type="number" min={0} value={0} />
      </FieldRow>
      <Field name="classes" label="Only these classes" placeholder="com.example.LoginTest#valid" />
      <Check name="video" label="Keep a video of a failure" />
    </>,
  );
}
