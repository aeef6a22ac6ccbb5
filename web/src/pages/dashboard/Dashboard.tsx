import { CircleCheck, CirclePlay, Plus } from "lucide-preact";
import type { JSX } from "preact";
import { openCreate } from "../../actions/create";
import { openRun } from "../../actions/run";
import { pending } from "../../api/approvals";
import { api } from "../../api/client";
import { androids, ended, tasks } from "../../api/farm";
import { useQuery } from "../../api/query";
import type { Instance } from "../../api/schema";
import { can } from "../../api/session";
import { count } from "../../lib/format";
import { href } from "../../lib/router";
import { Thumbnail } from "../../live/Thumbnail";
import { pageOfTask, stateOf, waiting } from "../../tasks/state";
import { selecting } from "../../ui/Android";
import { Status } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Card, Page } from "../../ui/Page";
import { Prose } from "../../ui/Prose";
import { Empty, Loaded } from "../../ui/State";
import { useMore } from "../../ui/Table";
import { NoAndroids } from "../androids/NoAndroids";
import { RunTable, useRuns } from "../automation/Runs";
import { UsageCharts } from "../system/Usage";

const mostScreens = 8;
const mostRuns = 6;
const judgedRuns = 20;

const listing = (some: Instance[]): string => href("androids") + (some.length > 0 ? `?filter=${selecting(some)}` : "");

export function DashboardPage(): JSX.Element {
  const all = androids.value;
  const runs = useRuns(judgedRuns);
  const backups = useQuery(can("host") && (() => api.get("/api/backups", { params: { query: { kind: "farm" } } })), {
    topics: ["backups"],
    gap: 2000,
  });
  if (all.length === 0) {
    return (
      <Page title="Dashboard">
        <NoAndroids />
      </Page>
    );
  }
  const booted = all.filter(({ state }) => state === "booted");
  const busy = all.filter((android) => android.busy);
  const judged = (runs.data ?? []).filter((run) => ended(run) && run.state !== "cancelled");
  const active = tasks.value.filter((task) => !ended(task)).length;
  const simulated = all.filter((android) => android.simulated).length;
  const alerts = alertsOf(all, backups.data?.schedule?.failures);
  const actions = (
    <>
      <Button needs="operate" icon={CirclePlay} label="Run a flow" onClick={() => openRun()} />
      <Button kind="primary" needs="farm" icon={Plus} label="Create" onClick={openCreate} />
    </>
  );
  return (
    <Page title="Dashboard" actions={actions}>
      <div class="stats">
        <Stat
          label="Androids"
          value={all.length}
          note={simulated === 0 ? "" : `${simulated === all.length ? "all" : simulated} simulated`}
          to={href("androids")}
        />
        <Stat label="Booted" value={booted.length} note={`of ${all.length}`} to={listing(booted)} />
        <Stat label="Busy" value={busy.length} note={active > 0 ? `with ${count(active, "task")}` : ""} to={listing(busy)} />
        <Stat
          label="Runs passed"
          value={judged.filter((run) => stateOf(run) === "passed").length}
          note={judged.length > 0 ? `of the last ${judged.length}` : runs.data ? "none has run" : ""}
          to={href("automation", "runs")}
        />
      </div>
      <Card title="Screens" actions={booted.length > 0 && <Button kind="quiet" label="Open the wall" href={href("control")} />}>
        {booted.length === 0 ? (
          <Empty title="None is booted" next="Screens show here once Androids are started.">
            <Button label="Go to the Androids" href={href("androids")} />
          </Empty>
        ) : (
          <div class="strip">
            {booted.slice(0, mostScreens).map((android) => (
              <a key={android.uid} href={href("android", android.id)}>
                <Thumbnail android={android} />
                <span>{android.name}</span>
              </a>
            ))}
          </div>
        )}
      </Card>
      <div class="columns">
        <Card title="Latest runs" actions={<Button kind="quiet" label="All runs" href={href("automation", "runs")} />}>
          <Loaded query={runs}>{(list) => <RunTable runs={list.slice(0, mostRuns)} brief />}</Loaded>
        </Card>
        <Alerts alerts={alerts} />
      </div>
      {can("host") && <UsageCharts />}
    </Page>
  );
}

function Stat({ label, value, note, to }: { label: string; value: number; note: string; to: string }): JSX.Element {
  return (
    <a class="card stat" href={to}>
      <span>{label}</span>
      <strong>{value.toLocaleString("en")}</strong>
      <span class="hint">{note}</span>
    </a>
  );
}

interface Alert {
  state: string;
  name: string;
  text: string;
  to: string;
}

/** A lease's reason may be its holder's words, so only its own page shows that, marked as such. */
function leaseAlerts(all: Instance[]): Alert[] {
  const alerts = new Map<string, Alert>();
  for (const { uid, name, lease } of all) {
    const { state, lease: id = "", owner, reason = "" } = lease ?? {};
    if (state === "set_aside") alerts.set(uid, { state, name: `The reset of ${name}`, text: reason, to: href("leases") });
    if (state === "needs_attention")
      alerts.set(id, { state, name: `The lease ${id} of ${owner}`, text: "It waits until you resume it.", to: href("leases", id) });
  }
  return [...alerts.values()];
}

function alertsOf(all: Instance[], backupFailures: string[] = []): Alert[] {
  const stuck = tasks.value.flatMap((task) =>
    waiting(task).map((id) => ({
      state: "needs_attention",
      name: `${task.title} on Android ${id}`,
      text: task.progress?.[id]?.attention?.message ?? task.progress?.[id]?.message ?? "",
      to: pageOfTask(task)?.href ?? "",
    })),
  );
  const broken = all
    .filter(({ state }) => state === "error")
    .map(({ id, name, last_error: text }) => ({ state: "error", name, text, to: href("android", id, "overview") }));
  const cut = all
    .filter(({ state, net }) => state === "booted" && net?.tunnel?.state === "down")
    .map(({ id, name, net }) => ({
      state: "down",
      name: `The tunnel of ${name}`,
      text: net?.tunnel?.detail ?? "",
      to: href("android", id, "network"),
    }));
  const warned = all.flatMap(({ id, name, warnings }) =>
    warnings.map((text) => ({ state: "warn", name, text, to: href("android", id, "overview") })),
  );
  const unsaved = backupFailures.map((text) => ({ state: "failed", name: "A scheduled backup", text, to: href("backups") }));
  const asked = pending.value.map(({ id, token, summary }) => ({
    state: "needs_attention",
    name: `A request from ${token}`,
    text: summary,
    to: href("approvals", id),
  }));
  return [...asked, ...(can("admin") ? leaseAlerts(all) : []), ...stuck, ...broken, ...cut, ...unsaved, ...warned];
}

function Alerts({ alerts }: { alerts: Alert[] }): JSX.Element {
  const [shown, more] = useMore(alerts, mostRuns);
  return (
    <Card title="Needs a look">
      {alerts.length === 0 ? (
        <Empty
          icon={CircleCheck}
          title="Nothing waits for you"
          next="A stuck run, a failed boot or a tunnel that is down would show here."
        />
      ) : (
        <ul class="checks">
          {shown.map(({ state, name, text, to }) => (
            <li key={to + name + text}>
              <Status state={state} />
              <div class="titled">
                <a href={to}>{name}</a>
                <span class="hint">
                  <Prose text={text} />
                </span>
              </div>
            </li>
          ))}
        </ul>
      )}
      {more}
    </Card>
  );
}
