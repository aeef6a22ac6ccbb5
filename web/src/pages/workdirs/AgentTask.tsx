import { CirclePlay, CircleStop } from "lucide-preact";
import type { JSX } from "preact";
import { pending } from "../../api/approvals";
import { api, at } from "../../api/client";
import { ended, tasksById } from "../../api/farm";
import { useQuery } from "../../api/query";
import type { AgentChange, AgentEvent, AgentReport, AgentTask } from "../../api/schema";
import { can, owns } from "../../api/session";
import { hunksOf } from "../../lib/diff";
import { count, duration, inOrder } from "../../lib/format";
import { href } from "../../lib/router";
import { askCancel } from "../../tasks/cancel";
import { elapsed, stateOf } from "../../tasks/state";
import { Status, Tag, When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Diff } from "../../ui/Diff";
import { Card, Facts, Missing, Page } from "../../ui/Page";
import { Prose } from "../../ui/Prose";
import { Loaded, Notice } from "../../ui/State";
import { useMore } from "../../ui/Table";
import { Untrusted } from "../../ui/Untrusted";
import { FileName, top, WorkdirLink } from "../../ui/Workdir";
import { RequestCard } from "../approvals/Request";

const parent = { label: "Coding agents", href: href("workdirs", "agents") };
const runHref = (id: string): string => href("automation", "runs", id);

export function AgentTaskPage({ id }: { id: string }): JSX.Element {
  const known = tasksById.value.get(id);
  const query = useQuery(() => api.get("/api/bridge/tasks/{task}", at({ task: id })), { version: `${known?.state} ${known?.revision}` });
  if (query.code === "not_found") return <Missing what="task" />;
  const { task, report } = query.data ?? {};
  const actions = (
    <>
      {report?.rerun && <Button icon={CirclePlay} label="Open the new run" href={runHref(report.rerun)} />}
      {task && !ended(task) && <Button kind="danger" needs="operate" icon={CircleStop} label="Cancel" onClick={() => askCancel(task)} />}
    </>
  );
  return (
    <Page title={task?.title ?? `Task ${id}`} parent={parent} status={task && <Status state={stateOf(task)} />} actions={actions}>
      <Loaded query={query}>{(data) => <Progress {...data} />}</Loaded>
    </Page>
  );
}

function Progress({ task, report }: AgentTask): JSX.Element {
  const { id, owner, message, error, created, finished } = task;
  const unreported = owns(owner)
    ? "The farm has no report of this task. It keeps none if the daemon is killed under one."
    : `Only ${owner} and admins see what the agent said and changed.`;
  return (
    <>
      <p class="hint" role="status">
        {id} · {message && message !== error && `${message} · `}by {owner}, <When time={created} />
        {finished && ` · took ${duration(elapsed(task) ?? 0)}`}
      </p>
      {error && <Notice tone={task.state === "cancelled" ? "info" : "bad"} text={error} />}
      {report ? <Report report={report} over={ended(task)} /> : (ended(task) || !owns(owner)) && <Notice tone="info" text={unreported} />}
    </>
  );
}

function Report({ report, over }: { report: AgentReport; over: boolean }): JSX.Element {
  const { agent, workdir, folder, flow, prompt, run, rerun, events, changes } = report;
  return (
    <>
      <div class="card brief-facts">
        <Facts
          rows={[
            ["Agent", agent],
            ["Workdir", <WorkdirLink key="workdir" name={workdir} />],
            ["Folder", folder !== top && <WorkdirLink name={workdir} path={folder} />],
            ["Flow", flow && <WorkdirLink name={workdir} path={flow} />],
            ["Failed in", run && <a href={runHref(run)}>{run}</a>],
            ["Run again as", rerun && <a href={runHref(rerun)}>{rerun}</a>],
          ]}
        />
      </div>
      <Card title="What the agent did">
        <div class="transcript" role="log" aria-label="Transcript">
          {prompt && <p class="asked">{prompt}</p>}
          {events.map((event, n) => (
            <Event key={n} event={event} />
          ))}
          {events.length === 0 && <p class="hint">{over ? "It said nothing." : "It has said nothing yet."}</p>}
        </div>
      </Card>
      {changes.length > 0 && <Changes workdir={workdir} changes={changes} />}
    </>
  );
}

function Event({ event: { kind, text, approval } }: { event: AgentEvent }): JSX.Element {
  if (kind === "message") {
    return (
      <Untrusted long by="The agent's own words: untrusted">
        {inOrder(text)}
      </Untrusted>
    );
  }
  if (kind === "note") {
    return (
      <p class="record">
        <Prose text={text} />
      </p>
    );
  }
  const request = pending.value.find(({ id }) => id === approval);
  return (
    <div class="stack tight">
      <p class="deed">
        <Tag>{kind === "tool" ? "Tool" : "Asks"}</Tag>
        <span class="reason" title="The agent's own words: untrusted">
          {inOrder(text)}
        </span>
        {approval &&
          (can("admin") ? (
            <a href={href("approvals", approval)}>Request {approval}</a>
          ) : (
            <span class="hint">Request {approval}, for an admin to answer</span>
          ))}
      </p>
      {request && <RequestCard request={request} />}
    </div>
  );
}

function Changes({ workdir, changes }: { workdir: string; changes: AgentChange[] }): JSX.Element {
  const [shown, more] = useMore(changes, 20);
  const applied = changes.filter((change) => change.applied).length;
  return (
    <Card
      title="Changes"
      note={`${count(changes.length, "file")}, ${applied === changes.length ? "" : `${applied} of them `}written to the workdir`}
    >
      {shown.map(({ path, kind, diff, applied: written }) => (
        <div key={path} class="stack tight">
          <div class="row changed">
            <h3>
              {kind === "deleted" || (kind === "created" && !written) ? <FileName of={path} /> : <WorkdirLink name={workdir} path={path} />}
            </h3>
            <Tag>{kind}</Tag>
            <Status state={written ? "applied" : "not_applied"} />
          </div>
          {diff && <Diff text={hunksOf(diff)} />}
        </div>
      ))}
      {more}
    </Card>
  );
}
