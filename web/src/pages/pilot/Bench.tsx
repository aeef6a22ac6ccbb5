import { CircleStop, Gauge } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, upload } from "../../api/client";
import { ended, noteTasks, tasks, tasksById } from "../../api/farm";
import { useQuery } from "../../api/query";
import type { Bench, BenchFigures, Task } from "../../api/schema";
import { count, duration } from "../../lib/format";
import { askCancel } from "../../tasks/cancel";
import { Status, When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { type Entries, Field, Form } from "../../ui/Form";
import { Card } from "../../ui/Page";
import { Prose } from "../../ui/Prose";
import { Empty, Loaded, Notice } from "../../ui/State";
import { Table, Titled, useMore } from "../../ui/Table";
import { modelChoices, useProfiles } from "./Ready";

const isBench = ({ kind }: Task): boolean => kind === "bench";

export function Benches(): JSX.Element {
  const known = tasks.value.filter(isBench);
  const query = useQuery(() => api.get("/api/tasks", { params: { query: { kind: "bench" } } }), {
    version: `${known[0]?.id} ${known.filter(ended).length}`,
  });
  const [shown, more] = useMore(query.data?.tasks ?? [], 10);
  return (
    <>
      <Card
        title="Measure a model"
        note="It has to open Date & time in a simulated Settings app. Your Androids are not touched. The runs of a session share what they learn."
      >
        <StartBench />
      </Card>
      <Card title="Results">
        <Loaded query={query}>
          {() =>
            shown.length === 0 ? (
              <Empty
                icon={Gauge}
                title="No bench has run"
                next="Run one for each model that you could use. `sf ai bench` takes recorded apps too."
              />
            ) : (
              <div class="flush">
                {shown.map((task, i) => (
                  <Entry key={task.id} task={tasksById.value.get(task.id) ?? task} unfolded={i === 0} />
                ))}
              </div>
            )
          }
        </Loaded>
        {more}
      </Card>
    </>
  );
}

const noRecordings = new File([], "The request");

function StartBench(): JSX.Element {
  const profiles = useProfiles();
  async function start(entries: Entries): Promise<void> {
    const query = {
      model: entries.optional("model"),
      runs: entries.number("runs"),
      sessions: entries.number("sessions"),
      contenders: entries.optional("contenders"),
    };
    noteTasks([(await upload("/api/ai/bench", noRecordings, { query })).task]);
  }
  return (
    <Loaded query={profiles}>
      {(all) => (
        <Form inline submit="Run the bench" onSubmit={start}>
          <div class="wide-field">
            <Field
              name="model"
              label="Model"
              value={all.default}
              choices={all.models.length > 0 ? modelChoices(all) : [["", "None: only stand-ins"]]}
            />
          </div>
          {all.models.length > 0 && (
            <div class="wide-field">
              <Field
                name="contenders"
                label="Compare it with"
                choices={[
                  ["", "A plain loop, chance and a script"],
                  ["pilot,plain", "A plain loop"],
                  ["pilot", "Nothing"],
                ]}
              />
            </div>
          )}
          <Field name="sessions" label="Sessions" type="number" min={1} value={1} />
          <Field name="runs" label="Runs in each" type="number" min={1} max={10} value={3} />
        </Form>
      )}
    </Loaded>
  );
}

function Entry({ task, unfolded }: { task: Task; unfolded: boolean }): JSX.Element {
  const { id } = task;
  const [open, setOpen] = useState(unfolded);
  // Only the figures are shown, so every run is left out.
  const query = useQuery(() => api.get("/api/ai/bench/{id}", { params: { path: { id }, query: { from: 2 ** 30 } } }), {
    version: `${task.state} ${task.message}`,
    gap: 1000,
  });
  const bench = query.data;
  return (
    <details class="task" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span class="titled">
          <span>{bench ? (bench.model ?? "Only stand-ins") : <Prose text={task.title} />}</span>
          <span class="hint">
            {id} · {task.message} · by {task.owner}, <When time={task.created} />
          </span>
        </span>
        <Status state={task.state} />
      </summary>
      {open && (
        <div class="stack">
          {task.error && <Notice tone="bad" text={task.error} />}
          <Loaded query={query}>{(data) => <Figures bench={data} over={ended(task)} />}</Loaded>
          {!ended(task) && (
            <div class="row">
              <Button kind="danger" icon={CircleStop} label="Cancel" onClick={() => askCancel(task)} />
            </div>
          )}
        </div>
      )}
    </details>
  );
}

const contenders: Record<BenchFigures["contender"], [name: string, standIn?: string]> = {
  pilot: ["The Pilot"],
  plain: ["A plain loop"],
  "pilot-random": ["The Pilot", "Picks at random"],
  "plain-random": ["A plain loop", "Picks at random"],
  scripted: ["The Pilot", "Scripted to err"],
};

const share = (part: number, whole: number): string => (whole > 0 ? `${Math.round((100 * part) / whole)}%` : "");

function Figures({ bench, over }: { bench: Bench; over: boolean }): JSX.Element {
  const rows = bench.figures.filter(({ app, of }) => !app && of === "all");
  const asked = ({ contender, calls }: BenchFigures): boolean => !contenders[contender][1] && calls > 0;
  const nameOf = ({ contender }: BenchFigures): string =>
    `${contenders[contender][0]} (${contenders[contender][1]?.toLowerCase() ?? bench.model})`;
  return (
    <>
      {!over && <progress max={bench.planned} value={bench.ended} aria-label="Runs that have ended" />}
      <div class="figures">
        <Table
          label="Figures"
          rows={rows}
          keyOf={({ contender }) => contender}
          columns={[
            {
              title: "Steered by",
              cell: ({ contender }) => <Titled note={contenders[contender][1] ?? bench.model}>{contenders[contender][0]}</Titled>,
            },
            {
              title: "Verified",
              cell: ({ verified, runs, wrongly }) => (
                <div class="titled">
                  <span>
                    {verified} of {runs}
                    {wrongly > 0 && <b class="bad">, {wrongly} wrongly</b>}
                  </span>
                  <progress max={runs} value={verified} aria-hidden="true" />
                </div>
              ),
            },
            { title: "Right at the first try", cell: ({ first_try: right, faced }) => share(right, faced) },
            { title: "Actions a run", kind: "extra", cell: ({ actions, runs }) => runs > 0 && (actions / runs).toFixed(1) },
            {
              title: "Tokens a call",
              kind: "extra",
              cell: (row) => asked(row) && row.input_tokens > 0 && Math.round(row.input_tokens / row.calls),
            },
            { title: "Time a call", kind: "extra", cell: (row) => asked(row) && duration((1000 * row.model_seconds) / row.calls) },
            { title: "Programs that replay", kind: "extra", cell: ({ replayed, trained }) => trained > 0 && `${replayed} of ${trained}` },
          ]}
        />
      </div>
      <ul class="stack tight hint">
        {rows.map((row) => {
          const causes = Object.entries(row.failures).map(([cause, n]) => `${cause} (${count(n, "run")})`);
          return (
            causes.length > 0 && (
              <li key={row.contender}>
                {nameOf(row)} failed: {causes.join(", ")}.
              </li>
            )
          );
        })}
        {bench.notes.map((text) => (
          <li key={text}>
            <Prose text={text} />
          </li>
        ))}
      </ul>
    </>
  );
}
