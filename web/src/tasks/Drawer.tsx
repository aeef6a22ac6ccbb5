import { ListChecks } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { FixButton } from "../actions/agent";
import { api, at } from "../api/client";
import { ended, tasks } from "../api/farm";
import { useQuery } from "../api/query";
import type { Output, Task } from "../api/schema";
import { count } from "../lib/format";
import { selectorOf } from "../lib/selector";
import { AndroidLink } from "../ui/Android";
import { Status, When } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Checks } from "../ui/Checks";
import { Dialog, openDialog } from "../ui/Dialog";
import { Printed } from "../ui/Page";
import { Prose } from "../ui/Prose";
import { Empty } from "../ui/State";
import { useMore } from "../ui/Table";
import { askCancel } from "./cancel";
import { Restored } from "./Restored";
import { isRun, pageOfTask, stateOf } from "./state";

/** Opens the drawer of tasks, with one of them unfolded. */
export function openTasks(unfolded?: string): void {
  openDialog(<Drawer unfolded={unfolded} />);
}

function Drawer({ unfolded }: { unfolded?: string }): JSX.Element {
  return (
    <Dialog title="Tasks" kind="drawer">
      {tasks.value.length === 0 && (
        <Empty icon={ListChecks} title="No tasks yet" next="Start an Android or run a flow, and follow it here." />
      )}
      {tasks.value.map((task) => (
        <Entry key={task.id} task={task} unfolded={task.id === unfolded} />
      ))}
    </Dialog>
  );
}

function targetsOf({ targets }: Task): string {
  const ids = selectorOf(targets);
  return ids.length > 16 ? count(targets.length, "Android") : `Android${targets.length > 1 ? "s" : ""} ${ids}`;
}

function Entry({ task, unfolded }: { task: Task; unfolded: boolean }): JSX.Element {
  const [open, setOpen] = useState(unfolded);
  return (
    <details class="task" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span class="titled">
          <span>
            <Prose text={task.title} />
          </span>
          <span class="hint">
            {task.id} · {task.targets.length > 0 && `${targetsOf(task)} · `}
            {task.owner} · <When time={task.created} />
            {task.message && ` · ${task.message}`}
          </span>
          {!ended(task) && task.total > 1 && <progress max={task.total} value={task.current} aria-label="Androids done" />}
        </span>
        <Status state={stateOf(task)} />
      </summary>
      {open && <Results task={task} />}
    </details>
  );
}

function Results({ task }: { task: Task }): JSX.Element {
  const { id } = task;
  const whole = useQuery(!isRun(task) && (task.current > 0 || ended(task)) && (() => api.get("/api/tasks/{id}", at({ id }))), {
    version: `${task.current} ${task.state}`,
    gap: 1000,
  }).data?.task;
  const page = pageOfTask(task);
  const failures = new Set(task.failed);
  const [targets, more] = useMore([...task.failed, ...task.targets.filter((target) => !failures.has(target))], 30);
  return (
    <div class="stack tight">
      {task.error && (
        <p class="bad">
          <Prose text={task.error} />
        </p>
      )}
      {targets.map((target) => {
        const result = task.results[target];
        return (
          <div key={target} class="stack tight">
            <div class="result">
              <AndroidLink id={target} />
              <span class={result?.ok === false ? "bad" : "hint"}>
                <Prose text={result?.detail ?? task.progress?.[target]?.message ?? "waiting"} />
              </span>
            </div>
            <Produced output={whole?.output?.[target]} />
          </div>
        );
      })}
      {more}
      <Produced output={whole?.outcome} />
      <div class="row">
        {page && <Button needs="member" {...page} />}
        <FixButton run={task} />
        {!ended(task) && (
          <Button kind="danger" needs="operate" label="Cancel the task" onClick={() => askCancel(task, () => openTasks(id))} />
        )}
      </div>
    </div>
  );
}

function Produced({ output }: { output?: Output }): JSX.Element | null {
  if (output?.selftest) return <Checks checks={output.selftest.checks} />;
  if (output?.backup?.things) return <Restored output={output.backup} />;
  const text = output?.shell && output.shell.stdout + output.shell.stderr + (output.shell.truncated ? "\n[cut short]" : "");
  return text ? <Printed text={text} /> : null;
}
