import { CirclePlay, FlaskConical } from "lucide-preact";
import type { JSX } from "preact";
import { FixButton, mayFix } from "../../actions/agent";
import { openRun, openTests } from "../../actions/run";
import { api } from "../../api/client";
import type { Query } from "../../api/query";
import type { Task } from "../../api/schema";
import { duration } from "../../lib/format";
import { href } from "../../lib/router";
import { useTaskList } from "../../tasks/list";
import { elapsed, isRun, runName, stateOf } from "../../tasks/state";
import { Status, When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Card } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { type Column, Table, Titled } from "../../ui/Table";

export const useRuns = (limit: number): Query<Task[]> =>
  useTaskList(isRun, () => api.get("/api/automation/runs", { params: { query: { limit } } }));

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
  const fix: Column<Task> = { title: "Actions", kind: "actions", cell: (run) => <FixButton bare run={run} /> };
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
        ...(runs.some(mayFix) ? [fix] : []),
      ]}
    />
  );
}
