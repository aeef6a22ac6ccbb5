import { CirclePlay, GraduationCap } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { openRun } from "../../actions/run";
import { askTraining } from "../../actions/train";
import { api, at } from "../../api/client";
import { ended, noteTasks, tasksById } from "../../api/farm";
import { useQuery } from "../../api/query";
import type { PilotSession, PilotSummary, Task } from "../../api/schema";
import { can } from "../../api/session";
import { count } from "../../lib/format";
import { href } from "../../lib/router";
import { outcomeOf } from "../../tasks/state";
import { Status, Tag, When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Card } from "../../ui/Page";
import { Prose } from "../../ui/Prose";
import { Loaded, Notice } from "../../ui/State";

/** What the verified runs of a session's dataset agree on, and the way from them to a program that runs. */
export function Program({ session }: { session: PilotSession }): JSX.Element | null {
  const { dataset, secrets } = session;
  const stored = useQuery(() => Promise.all([api.get("/api/automation/datasets"), api.get("/api/automation/programs")]), {
    topics: ["datasets", "recordings", "programs"],
  }).data;
  const recorded = stored?.[0].datasets.find(({ slug }) => slug === dataset)?.recordings.filter(({ state }) => state === "done");
  const program = stored?.[1].programs.find(({ slug }) => slug === dataset);
  const summary = useQuery(!!recorded?.length && (() => api.get("/api/ai/pilot/{dataset}/summary", at({ dataset }))), {
    version: recorded?.map(({ id }) => id).join(),
  });
  const [started, setStarted] = useState<string>();
  const training = tasksById.value.get(started ?? session.train_task ?? "");
  const busy = training && !ended(training);
  const fresh = program && Date.parse(program.trained ?? "") >= Date.parse(session.created);

  const train = (): void =>
    askTraining({ name: dataset, variables: summary.data?.variables, secrets }, async (body) => {
      const { task } = await api.post("/api/ai/pilot/{dataset}/train", { ...at({ dataset }), body });
      noteTasks([task]);
      setStarted(task.id);
    });
  const actions = (
    <>
      {!!recorded?.length && (
        <Button
          kind={fresh ? undefined : "primary"}
          needs="operate"
          icon={GraduationCap}
          label={program ? "Train it again" : "Train a program"}
          disabled={busy || !(summary.data || summary.error)}
          onClick={train}
        />
      )}
      {program && (
        <Button
          kind={fresh ? "primary" : undefined}
          needs="operate"
          icon={CirclePlay}
          label="Run this program"
          disabled={busy}
          onClick={() => openRun({ kind: "program", name: dataset })}
        />
      )}
    </>
  );
  return (
    <Card title="Program" note="It repeats what the verified runs agree on, with no model." actions={actions}>
      {!started && session.train_problem && <Notice tone="bad" text={session.train_problem} />}
      <div role="status" class="stack tight">
        {training && <Training task={training} stored={!started || can("admin")} />}
        {program && !busy && (
          <p>
            <a href={href("automation", "programs", dataset)}>{program.name}</a> was trained <When time={program.trained} />
            {fresh ? "." : ", before this session."}
          </p>
        )}
      </div>
      {recorded?.length === 0 || (stored && !recorded) ? (
        <p class="hint">The recordings of this session have been removed.</p>
      ) : (
        <Loaded query={summary}>{(data) => <Summary summary={data} />}</Loaded>
      )}
    </Card>
  );
}

function Training({ task, stored }: { task: Task; stored: boolean }): JSX.Element | null {
  if (!ended(task)) return <Status state="replaying" />;
  if (task.state !== "done" || task.failed.length > 0) return <Notice tone="bad" text={`It was not stored: ${outcomeOf(task)}`} />;
  return stored ? null : <Notice tone="info" text="Its replay has passed. Only an admin can store it." />;
}

function Summary({ summary: { dataset, recordings, common, partial, variables, warnings } }: { summary: PilotSummary }): JSX.Element {
  return (
    <>
      {warnings.map((text) => (
        <Notice key={text} tone="warn" text={text} />
      ))}
      <div class="columns even">
        <div class="stack tight">
          <h3>Made in every recording</h3>
          <ol class="recorded chosen-actions" aria-label="Made in every recording">
            {common.map((words, i) => (
              <li key={i}>
                <b>{i + 1}</b>
                <span class="titled">
                  <span>
                    <Prose text={words} />
                  </span>
                </span>
              </li>
            ))}
          </ol>
        </div>
        <div class="stack tight">
          <h3>Made in only some</h3>
          {partial.length === 0 ? (
            <p class="hint">{recordings.length > 1 ? "None: the recordings agree." : "None: there is one recording."}</p>
          ) : (
            <ul class="recorded chosen-actions" aria-label="Made in only some">
              {partial.map(({ words, seen_in: seen, kept }, i) => (
                <li key={i}>
                  <span class="titled">
                    <span>
                      <Prose text={words} />
                    </span>
                    <span class="hint">
                      In {seen.length} of {recordings.length}
                    </span>
                  </span>
                  <Tag>{kept ? "Kept" : "Outvoted"}</Tag>
                </li>
              ))}
            </ul>
          )}
        </div>
      </div>
      <p class="hint">
        From <a href={href("automation", "record", dataset)}>{count(recordings.length, "recording")}</a>
        {variables.length > 0 && `, with the ${variables.length > 1 ? "variables" : "variable"} ${variables.join(", ")}`}.
      </p>
    </>
  );
}
