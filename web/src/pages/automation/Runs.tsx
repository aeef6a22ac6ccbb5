import { CirclePlay, FlaskConical } from "lucide-preact";
import type { JSX } from "preact";
import { openRun, openTests } from "../../actions/run";
import { api } from "../../api/client";
import { ended, tasks, tasksById } from "../../api/farm";
import { type Query, useQuery } from "../../api/query";
import type { Task } from "../../api/schema";
import { duration } from "../../lib/format";
import { href } from "../../lib/router";
import { elapsed, isRun, runName, stateOf } from "../../tasks/state";
import { Status, When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Card } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { type Column, Table, Titled } from "../../ui/Table";

/** The latest runs. The event socket keeps only the newest tasks of every kind, so they are read. */
export function useRuns(limit: number): Query<Task[]> {
  const known = tasks.value.filter(isRun);
  const query = useQuery(async () => (await api.get("/api/automation/runs", { params: { query: { limit } } })).tasks, {
    version: `${known[0]?.id} ${known.filter((run) => !ended(run)).length}`,
    gap: 1000,
  });
  return { ...query, data: query.data?.map((run) => tasksById.value.get(run.id) ?? run) };
}

export function Runs(): JSX.Element {
  const query = useRuns(200);
  const actions = (
    <>
      <Button needs="operate" icon={FlaskConical} label="Run a test APK" onClick={openTests} />
      <Button kind="primary" needs="operate" icon={CirclePlay} label="Run a flow" onClick={() => openRun()} />
    </>
  );
  return (
    <Card title="Runs" actions={actions}>
      <Loaded query={query}>{(runs) => <RunTable runs={runs} />}</Loaded>
    </Card>
  );
}

export function RunTable({ runs, brief }: { runs: Task[]; brief?: boolean }): JSX.Element {
  const more: Column<Task>[] = [
    { title: "By", kind: "extra", cell: ({ owner }) => owner },
    { title: "Took", kind: "extra", cell: (run) => run.finished && duration(elapsed(run) ?? 0) },
  ];
  return (
    <Table
      label="Runs"
      rows={runs}
      keyOf={({ id }) => id}
      empty={<Empty icon={CirclePlay} title="No runs yet" next="Run a built-in flow such as `examples/open-app`, or record your own." />}
      columns={[
        {
          title: "Run",
          cell: (run) => (
            <Titled note={`${run.id} · ${run.error || run.message}`}>
              <a href={href("automation", "runs", run.id)}>{runName(run)}</a>
            </Titled>
          ),
        },
        { title: "State", cell: (run) => <Status state={stateOf(run)} /> },
        ...(brief ? [] : more),
        { title: "When", kind: "number", cell: ({ created }) => <When time={created} /> },
      ]}
    />
  );
}
