import { ArrowDown, Check as CheckIcon, CircleStop, Hand, Navigation, Play, Rocket, SkipForward } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { api, at } from "../../api/client";
import { androidsById } from "../../api/farm";
import type { Instance, PilotAndroid, PilotResolveRequest, PilotRun, PilotSession } from "../../api/schema";
import { owns } from "../../api/session";
import { count, duration } from "../../lib/format";
import { Inspector } from "../../live/Inspector";
import { useRecorder } from "../../live/recording";
import { Thumbnail } from "../../live/Thumbnail";
import { AndroidLink } from "../../ui/Android";
import { Status, When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { ask, confirm } from "../../ui/Dialog";
import { Prose } from "../../ui/Prose";
import { Notice } from "../../ui/State";
import { Actions } from "./Actions";
import { costOf, isKept, isOver, needsPerson, wordOf } from "./state";

interface Props {
  session: PilotSession;
  part: PilotAndroid;
}

const cardOf = (android: number): string => `piloted-${android}`;

/** Leads to the card of an Android, which may lie far down the page. */
export function CardButton({ id }: { id: number }): JSX.Element {
  function show(): void {
    const card = document.getElementById(cardOf(id));
    card?.scrollIntoView();
    card?.focus({ preventScroll: true });
  }
  return <Button icon={ArrowDown} label={androidsById.value.get(id)?.name ?? `Android ${id}`} onClick={show} />;
}

/** One Android's part of a session. */
export function AndroidCard({ session, part }: Props): JSX.Element {
  const { id, state, message, until } = part;
  const android = androidsById.value.get(id);
  const name = android?.name ?? `Android ${id}`;
  const mine = owns(session.owner);
  const verified = part.runs.filter((run) => run.state === "done").length;
  const runs = <Runs session={session} part={part} />;
  return (
    <section id={cardOf(id)} tabIndex={-1} class={needsPerson(part) ? "card piloted waits" : "card piloted"} aria-label={name}>
      <div class="card-head">
        <div class="row">
          <h2>
            <AndroidLink id={id} />
          </h2>
          <Status state={wordOf(state)} />
        </div>
        <div class="row end">{mine && !isOver(state) && <Controls session={session} part={part} name={name} />}</div>
      </div>
      {android && mine && state === "taken_over" ? (
        <TakenOver android={android} app={session.package} until={until}>
          {runs}
        </TakenOver>
      ) : (
        <div class="watched">
          {android && <Thumbnail android={android} quality="wall" />}
          <div class="stack tight">
            <div role="status">
              {state === "needs_attention" ? (
                <Notice tone="warn" text={message} />
              ) : (
                <p class="current">
                  {isOver(state) && !session.repair ? (
                    `${verified} of ${count(part.runs.length, "run")} verified`
                  ) : (
                    <Prose text={message} />
                  )}
                </p>
              )}
            </div>
            {until && (
              <p class="hint">
                It stops waiting <When time={until} />.
              </p>
            )}
          </div>
          {runs}
        </div>
      )}
    </section>
  );
}

function Controls({ session, part: { id, state }, name }: Props & { name: string }): JSX.Element {
  const here = at({ id: session.id, instance: id });
  const answer = (action: PilotResolveRequest["action"]) => () =>
    api.post("/api/ai/pilot/sessions/{id}/devices/{instance}/resolve", { ...here, body: { action } });
  const stop = () => api.post("/api/ai/pilot/sessions/{id}/cancel", { ...at({ id: session.id }), body: { instance: id } });
  const consequence = "The run under way is dropped, and its later ones are not made. Verified runs are kept, and other Androids go on.";
  const stuck = state === "needs_attention";
  return (
    <>
      {stuck && <Button kind="primary" icon={Play} label="Resume" onClick={answer("resume")} />}
      {state === "taken_over" ? (
        <Button
          key="back"
          kind="primary"
          icon={Navigation}
          label="Hand back"
          onClick={() => api.post("/api/ai/pilot/sessions/{id}/devices/{instance}/handback", here)}
        />
      ) : (
        <Button
          key="over"
          icon={Hand}
          label="Take over"
          disabled={!stuck && state !== "running"}
          onClick={() => api.post("/api/ai/pilot/sessions/{id}/devices/{instance}/takeover", here)}
        />
      )}
      {stuck && <Button icon={SkipForward} label="Skip this run" onClick={answer("skip")} />}
      <Button
        kind="danger"
        icon={CircleStop}
        label={stuck ? "Abort" : "Stop this Android"}
        onClick={() =>
          stuck
            ? confirm(`Abort on ${name}?`, consequence, "Abort", answer("abort"))
            : confirm(`Stop on ${name}?`, consequence, "Stop", stop)
        }
      />
    </>
  );
}

/** The screen of a run that a person drives. */
function TakenOver(props: { android: Instance; app: string; until?: string; children: ComponentChildren }): JSX.Element {
  const { android, app, until, children } = props;
  const { screen, tools, notices, sink, inspection, act } = useRecorder(android);
  const launch = () => api.post("/api/automation/record/{id}/launch", { ...at({ id: android.id }), body: { package: app } });
  return (
    <div class="stage">
      <div class="stage-screen">{screen}</div>
      <div class="stack">
        <p>
          What you do on the screen becomes steps of this run, which ends by itself if its check holds.
          {until && (
            <span class="hint">
              {" "}
              It stops waiting <When time={until} />.
            </span>
          )}
        </p>
        <div class="row">
          <Button icon={Rocket} label="Launch" onClick={() => act(launch)} />
          {tools}
        </div>
        {notices}
        {children}
        <Inspector inspection={inspection} sink={sink} brief />
      </div>
    </div>
  );
}

function Runs({ session, part }: Props): JSX.Element {
  const latest = part.runs.findLast(({ started }) => started);
  return (
    <div class="runs">
      {part.runs.map((run) => (
        <Run key={run.n} session={session} part={part} run={run} unfolded={run === latest || run.state === "unverified"} />
      ))}
    </div>
  );
}

const verifiers = { operator: "by the check", model: "by the model's evidence", person: "by a person" };

function figuresOf(run: PilotRun): string {
  const { started, finished, steps, kept, replays, usage, verified_by: by } = run;
  if (!started) return "";
  return [
    count(steps, "action") + (isKept(run) && kept < steps ? `, ${kept} kept` : ""),
    costOf(usage),
    replays > 0 && count(replays, "replay"),
    finished && duration(Date.parse(finished) - Date.parse(started)),
    by && `verified ${verifiers[by]}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function askConfirm({ session, part, run }: Props & { run: PilotRun }): void {
  const body = { instance: part.id, recording: run.recording };
  ask(
    {
      title: `Did run ${run.n} reach the goal?`,
      submit: "Confirm",
      onSubmit: () => api.post("/api/ai/pilot/sessions/{id}/confirm", { ...at({ id: session.id }), body }),
    },
    <p>The farm could not prove that it did. On your word its recording joins the dataset, and programs are trained from it.</p>,
  );
}

function Run({ session, part, run, unfolded }: Props & { run: PilotRun; unfolded: boolean }): JSX.Element {
  // It folds away when the next run begins, unless the person has chosen.
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? unfolded;
  return (
    <details class="task" open={open} onToggle={({ currentTarget }) => currentTarget.open !== open && setChosen(currentTarget.open)}>
      <summary>
        <span class="titled">
          <span>Run {run.n}</span>
          <span class="hint">{figuresOf(run)}</span>
        </span>
        <Status state={wordOf(run.state)} />
      </summary>
      {open && (
        <div class="stack tight">
          {run.actions?.length ? (
            <Actions run={run} />
          ) : (
            <p class="hint">{isOver(run.state) ? "No action was chosen." : "No action yet."}</p>
          )}
          {isOver(run.state) && run.state !== "done" && run.reason && (
            <Notice tone={run.state === "cancelled" ? "info" : "warn"} text={run.reason}>
              {run.state === "unverified" && run.recording && owns(session.owner) && (
                <Button icon={CheckIcon} label="Confirm this run" onClick={() => askConfirm({ session, part, run })} />
              )}
            </Notice>
          )}
        </div>
      )}
    </details>
  );
}
