// The ways to give a coding agent a task.
import { Bot } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, at } from "../api/client";
import { noteTasks } from "../api/farm";
import type { AgentRequest, BridgeAgent, FlowPlaceList, Task, Workdir } from "../api/schema";
import { can } from "../api/session";
import { addWorkdir } from "../api/workdirs";
import { inOrder } from "../lib/format";
import { go } from "../lib/router";
import { agentTaskHref, isFlowRun, stateOf } from "../tasks/state";
import { Button } from "../ui/Button";
import { ask, Dialog, FormDialog, openDialog } from "../ui/Dialog";
import { type Entries, Field, FieldRow } from "../ui/Form";
import { Notice } from "../ui/State";
import { PairsField, variablesOf } from "./variables";

/** What a task takes: an agent, and a workdir that it may change. */
interface Means {
  agents: BridgeAgent[];
  workdirs: Workdir[];
}

/** Gives the means, or else opens a dialog that says which of them the farm lacks. */
async function meansFor(title: string): Promise<Means | undefined> {
  const [bridge, list] = await Promise.all([api.get("/api/bridge"), api.get("/api/workdirs")]);
  const writable = list.workdirs.filter(({ write }) => write);
  const workdirs = writable.filter(({ problem }) => !problem);
  if (bridge.running && workdirs.length > 0) return { agents: bridge.agents, workdirs };
  const none = `This token has no workdir that may be changed. In a shell on the farm's machine, add your project's folder with \`${addWorkdir}\`.`;
  const lacks = [bridge.problem, workdirs.length === 0 && (writable[0]?.problem ?? none)];
  openDialog(
    <Dialog title={title}>
      <div class="stack">
        <p>This takes a running bridge to a coding agent, and a workdir that the agent may change.</p>
        {lacks.map((text) => text && <Notice key={text} tone="warn" text={text} />)}
      </div>
    </Dialog>,
  );
  return undefined;
}

function AgentField({ agents }: Means): JSX.Element {
  const choices = agents.map(({ name, confined }) => [name, confined ? name : `${name} (not confined)`] as const);
  return <Field name="agent" label="Agent" choices={choices} />;
}

function WorkdirField({ workdirs, value }: Means & { value?: string }): JSX.Element {
  const choices = workdirs.map(({ name, writer }) => [name, writer ? `${name} (busy with ${writer})` : name] as const);
  return <Field name="workdir" label="Workdir" choices={choices} value={value} />;
}

async function give(entries: Entries, rest: AgentRequest): Promise<void> {
  const body = { agent: entries.text("agent"), prompt: entries.optional("prompt"), ...rest };
  const { task } = await api.post("/api/bridge/tasks", { body });
  noteTasks([task]);
  go(agentTaskHref(task.id));
}

export async function openAgentTask(preset: Pick<AgentRequest, "workdir" | "folder"> = {}): Promise<void> {
  const title = "Give an agent a task";
  const means = await meansFor(title);
  if (!means) return;
  const onSubmit = (entries: Entries) => give(entries, { workdir: entries.text("workdir"), folder: entries.optional("folder") });
  ask(
    { title, submit: "Start", onSubmit },
    <>
      <Field
        name="prompt"
        label="Prompt"
        rows={5}
        required
        hint="The agent works on a copy of the text files. Its changes reach the workdir when it has finished."
      />
      <FieldRow>
        <AgentField {...means} />
        <WorkdirField {...means} value={preset.workdir} />
      </FieldRow>
      <Field name="folder" label="Folder" mono value={preset.folder} placeholder="The whole workdir" />
    </>,
  );
}

const fixTitle = "Ask an agent to fix";

async function openFix(run: string): Promise<void> {
  const found = await api.get("/api/bridge/runs/{task}", at({ task: run }));
  const means = await meansFor(fixTitle);
  if (means) openDialog(<Fix run={run} found={found} means={means} />);
}

const typed = "typed";

// Of several files none is chosen at first, since the wrong one would be changed.
const firstChoice = (places: readonly unknown[]): string => (places.length > 1 ? "" : places.length === 1 ? "0" : typed);

function Fix({ run, found, means }: { run: string; found: FlowPlaceList; means: Means }): JSX.Element {
  const [{ failed, places }, setMeant] = useState(found.flows[0] ?? found);
  const [chosen, setChosen] = useState(firstChoice(places));
  function mean(index: string): void {
    const flow = found.flows[Number(index)] ?? found;
    setMeant(flow);
    setChosen(firstChoice(flow.places));
  }
  const choices: (readonly [string, string])[] = [
    ...(places.length > 1 ? [["", `Choose one of ${places.length}`] as const] : []),
    ...places.map(({ workdir, flow }, i) => [String(i), `${workdir}: ${inOrder(flow)}`] as const),
    [typed, "Another file…"],
  ];
  function fix(entries: Entries): Promise<void> {
    const place = chosen === typed ? { workdir: entries.text("workdir"), flow: entries.text("flow") } : places[Number(chosen)];
    return give(entries, { run, ...place, variables: variablesOf(entries) });
  }
  return (
    <FormDialog title={fixTitle} submit="Ask the agent" onSubmit={fix}>
      {found.flows.length > 1 && (
        <Field
          name="failure"
          label="Failure"
          choices={found.flows.map((flow, i) => [String(i), inOrder(flow.failed)] as const)}
          onChange={mean}
        />
      )}
      <p>
        The agent gets the evidence of how <code>{inOrder(failed)}</code> failed in {run}, and a copy of its files. Once it has changed
        them, the flow is run again on the same Android.
      </p>
      {places.length > 0 ? (
        <Field key={failed} name="place" label="Flow" required choices={choices} value={chosen} onChange={setChosen} />
      ) : (
        <Notice
          tone="info"
          text={`No workdir that may be changed has a file of that name. Say where it is, or add its folder on the farm's machine with \`${addWorkdir}\`.`}
        />
      )}
      {chosen === typed && (
        <FieldRow>
          <WorkdirField {...means} />
          <Field name="flow" label="The flow's path" mono required placeholder="flows/login.yaml" />
        </FieldRow>
      )}
      <AgentField {...means} />
      <Field name="prompt" label="Note" rows={2} placeholder="Optional: what you know of the cause" />
      <PairsField hint="They are for the new run, which has none of the old one's." />
    </FormDialog>
  );
}

/** Says whether a task is a run of flows that has failed, and this token may have it mended. */
export const mayFix = (task: Task): boolean => isFlowRun(task) && stateOf(task) === "failed" && can("operate") && can("member");

export function FixButton({ run, bare }: { run: Task; bare?: boolean }): JSX.Element | null {
  if (!mayFix(run)) return null;
  const label = bare ? `${fixTitle} ${run.id}` : fixTitle;
  return <Button bare={bare} kind={bare ? "quiet" : undefined} icon={Bot} label={label} onClick={() => openFix(run.id)} />;
}
