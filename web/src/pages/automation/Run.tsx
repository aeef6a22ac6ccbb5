import { CircleStop, FileCode, FileText, Play, SkipForward } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { FixButton } from "../../actions/agent";
import { api, at } from "../../api/client";
import { androidsById, ended, tasksById } from "../../api/farm";
import { useQuery } from "../../api/query";
import type { Case, ResolveRequest, SuiteReport, Task } from "../../api/schema";
import { duration } from "../../lib/format";
import { href } from "../../lib/router";
import { ScreenButtons } from "../../live/Buttons";
import { useInput } from "../../live/input";
import { Screen } from "../../live/Screen";
import { Thumbnail } from "../../live/Thumbnail";
import { askCancel } from "../../tasks/cancel";
import { elapsed, runName, stateOf, waiting } from "../../tasks/state";
import { AndroidLink } from "../../ui/Android";
import { Status, Tag, When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { confirm } from "../../ui/Dialog";
import { Card, Missing, Page } from "../../ui/Page";
import { Prose } from "../../ui/Prose";
import { Empty, Loaded, Notice } from "../../ui/State";
import { useMore } from "../../ui/Table";
import { Evidence, Failure } from "./Evidence";

const parent = { label: "Runs", href: href("automation", "runs") };
/** Each has a live screen, and a step that is stuck on one Android is often stuck on all. */
const mostAttended = 3;

export function RunPage({ name: id }: { name: string }): JSX.Element {
  const known = tasksById.value.get(id);
  const read = useQuery(!known && (() => api.get("/api/automation/runs/{task}", at({ task: id }))));
  const task = known ?? read.data?.task;
  if (task) return <Run task={task} />;
  if (read.code === "not_found") return <Missing what="run" />;
  return (
    <Page title={`Run ${id}`} parent={parent}>
      <Loaded query={read}>{() => null}</Loaded>
    </Page>
  );
}

const failedAtStep = ({ state, attempts }: Case): boolean => state === "failed" && !!attempts.at(-1)?.run?.failure;

function Run({ task }: { task: Task }): JSX.Element {
  const { id } = task;
  const over = ended(task);
  const progress = Object.values(task.progress ?? {}).map((one) => one.case);
  const report = useQuery(() => api.get("/api/automation/runs/{task}/report", at({ task: id })), {
    version: `${task.state} ${task.current} ${progress}`,
    // It holds every step on every Android.
    gap: Math.min(200 + 40 * task.targets.length, 2000),
  });
  // The longest wait comes first, so that a newcomer does not push away the one in hand.
  const deadline = (android: number): number => Date.parse(task.progress?.[android]?.until ?? "");
  const [stuck, moreStuck] = useMore(
    waiting(task).sort((a, b) => deadline(a) - deadline(b)),
    mostAttended,
  );
  const actions = over ? (
    <>
      {report.data?.cases.some(failedAtStep) && <FixButton run={task} />}
      <Button icon={FileText} label="Report" href={`/api/automation/runs/${id}/report.html`} download={`run-${id}.html`} />
      <Button icon={FileCode} label="JUnit" href={`/api/automation/runs/${id}/junit.xml`} download={`run-${id}.xml`} />
    </>
  ) : (
    <Button kind="danger" needs="operate" icon={CircleStop} label="Cancel" onClick={() => askCancel(task)} />
  );
  return (
    <Page title={runName(task)} parent={parent} status={<Status state={stateOf(task)} />} actions={actions}>
      <p class="hint" role="status">
        {id} · {task.message} · by {task.owner}, <When time={task.created} />
        {task.finished && ` · took ${duration(elapsed(task) ?? 0)}`}
      </p>
      {task.error && <Notice tone="bad" text={task.error} />}
      {stuck.map((android) => (
        <Attention key={android} task={task} id={android} />
      ))}
      {moreStuck}
      {!over && <UnderWay task={task} />}
      {(over || report.data) && <Loaded query={report}>{(data) => <Cases report={data} over={over} />}</Loaded>}
    </Page>
  );
}

/** A step that is stuck, beside the screen on which a person can set it right. */
function Attention({ task, id }: { task: Task; id: number }): JSX.Element {
  const android = androidsById.value.get(id);
  const { attention, until } = task.progress?.[id] ?? {};
  const { sink, reach } = useInput(String(id), id);
  const name = android?.name ?? `Android ${id}`;
  const answer = (action: ResolveRequest["action"]) => () =>
    api.post("/api/automation/runs/{task}/resolve", { ...at({ task: task.id }), body: { id, action } });
  const actions = (
    <>
      <Button kind="primary" needs="operate" icon={Play} label="Resume" onClick={answer("resume")} />
      {!attention?.summary.startsWith("assert") && (
        <Button needs="operate" icon={SkipForward} label="Skip the step" onClick={answer("skip")} />
      )}
      <Button
        kind="danger"
        needs="operate"
        icon={CircleStop}
        label="Abort"
        onClick={() => confirm(`Abort the run on ${name}?`, "It fails there, and goes on elsewhere.", "Abort", answer("abort"))}
      />
    </>
  );
  return (
    <Card title={`${name} needs you`} note="Set the screen right, and resume. An assertion cannot be skipped." actions={actions}>
      <div class="evidence">
        {android && (
          <Screen android={android} sink={sink} reach={reach[id]}>
            <ScreenButtons android={android} sink={sink} />
          </Screen>
        )}
        <div class="stack">
          {attention && <Failure failure={attention} />}
          <p class="hint">
            It stops waiting <When time={until} />.
          </p>
        </div>
      </div>
    </Card>
  );
}

function UnderWay({ task }: { task: Task }): JSX.Element | null {
  const stuck = waiting(task);
  const [shown, more] = useMore(
    task.targets.filter((id) => !task.results[id] && !stuck.includes(id)),
    24,
  );
  if (shown.length === 0) return null;
  return (
    <Card title="Under way">
      <ul class="wall medium">
        {shown.map((id) => {
          const android = androidsById.value.get(id);
          const { step = 0, steps = 1, message = "waiting" } = task.progress?.[id] ?? {};
          return (
            <li key={id} class="tile">
              <div class="tile-head">
                <AndroidLink id={id} />
              </div>
              {android && <Thumbnail android={android} quality="wall" />}
              <progress max={steps} value={step} aria-label={`Steps on Android ${id}`} />
              <div class="tile-foot hint">
                <span>{message}</span>
              </div>
            </li>
          );
        })}
      </ul>
      {more}
    </Card>
  );
}

const worstFirst = ["failed", "flaky", "not_run", "skipped", "passed"];

function Cases({ report, over }: { report: SuiteReport; over: boolean }): JSX.Element | null {
  const cases = report.cases.map((one, n) => ({ ...one, n })).filter((one) => over || one.attempts.length > 0);
  const [shown, more] = useMore(
    cases.sort((a, b) => worstFirst.indexOf(a.state) - worstFirst.indexOf(b.state)),
    50,
  );
  if (!over && cases.length === 0) return null;
  const tally = worstFirst.map((state) => [cases.filter((one) => one.state === state).length, state.replace("_", " ")]).filter(([n]) => n);
  const problems = [
    ...(report.errors ?? []),
    ...report.androids.flatMap(({ id, set_aside: why }) => (why ? [`Android ${id} was set aside: ${why}`] : [])),
  ];
  return (
    <Card title="Results" note={tally.map((pair) => pair.join(" ")).join(", ")} actions={report.dry_run && <Tag>Dry run</Tag>}>
      {problems.map((text) => (
        <Notice key={text} tone="bad" text={text} />
      ))}
      {cases.length === 0 && <Empty title="Nothing was run" next="Check the run's selector and its tags." />}
      <div class="flush">
        {shown.map((one, i) => (
          <CaseEntry key={one.n} run={report.task} one={one} unfolded={i === 0 && (one.state === "failed" || cases.length === 1)} />
        ))}
      </div>
      {more}
    </Card>
  );
}

function CaseEntry({ run, one, unfolded }: { run: string; one: Case; unfolded: boolean }): JSX.Element {
  const [open, setOpen] = useState(unfolded);
  const last = one.attempts.at(-1);
  const id = one.android ?? last?.android;
  const where = id && (androidsById.value.get(id)?.name ?? `Android ${id}`);
  return (
    <details class="task" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span class="titled">
          <span>{[one.android && where, one.class !== one.name && one.class, one.name].filter(Boolean).join(" · ")}</span>
          <span class="hint clipped">
            {[!one.android && where, last && duration(last.ms), one.message ?? last?.message].filter(Boolean).join(" · ")}
          </span>
        </span>
        <Status state={one.state} />
      </summary>
      {open && (
        <div class="stack">
          {one.message && (
            <p>
              <Prose text={one.message} />
            </p>
          )}
          {one.attempts.map((attempt, i) => (
            <div key={attempt.started} class="stack tight">
              {one.attempts.length > 1 && (
                <h3>
                  Attempt {i + 1}, on Android {attempt.android}: {attempt.state}
                </h3>
              )}
              <Evidence run={run} attempt={attempt} />
            </div>
          ))}
        </div>
      )}
    </details>
  );
}
