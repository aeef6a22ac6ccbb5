import { CircleDot, GraduationCap, Trash2 } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { askTraining } from "../../actions/train";
import { api, at } from "../../api/client";
import { androids, androidsById } from "../../api/farm";
import { useQuery } from "../../api/query";
import type { Dataset, RecordingInfo } from "../../api/schema";
import { can, isMe, owns } from "../../api/session";
import { count } from "../../lib/format";
import { go, href, route } from "../../lib/router";
import { track } from "../../tasks/track";
import { Status, When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { confirm } from "../../ui/Dialog";
import { type Entries, Field, Form } from "../../ui/Form";
import { Card, Missing, Page } from "../../ui/Page";
import { Empty, Loaded, Notice } from "../../ui/State";
import { RecordedSteps } from "./RecordedSteps";
import { Recorder } from "./Recorder";

const parent = { label: "Record", href: href("automation", "record") };
/** So many recordings tell a path from a detour. */
const enough = 3;

export function DatasetPage({ name: slug }: { name: string }): JSX.Element {
  const query = useQuery(() => api.get("/api/automation/datasets/{slug}", at({ slug })), { topics: ["datasets", "recordings"] });
  if (query.code === "not_found") return <Missing what="dataset" />;
  const dataset = query.data;
  const mine = dataset?.recordings.find(({ state, owner }) => state === "recording" && can("operate") && isMe(owner));
  const android = mine && androidsById.value.get(mine.android);
  const kept = dataset?.recordings.filter(({ state }) => state === "done").length ?? 0;
  const remove = (): void =>
    confirm(
      `Remove ${dataset?.name}?`,
      `Its ${count(dataset?.recordings.length ?? 0, "recording")} go with it. A program that was trained from it stays.`,
      "Remove",
      async () => {
        go(parent.href);
        await api.delete("/api/automation/datasets/{slug}", at({ slug }));
      },
    );
  const actions = dataset && !mine && (
    <>
      {owns(dataset.owner) && <Button icon={Trash2} label="Remove" onClick={remove} />}
      {kept > 0 && (
        <Button
          kind={kept >= enough ? "primary" : undefined}
          needs="operate"
          icon={GraduationCap}
          label="Train"
          onClick={() => train(dataset)}
        />
      )}
    </>
  );
  return (
    <Page title={dataset?.name ?? slug} parent={parent} status={mine && <Status state="recording" />} actions={actions}>
      <Loaded query={query}>
        {(data) =>
          mine && android ? (
            <Recorder key={mine.id} dataset={data} info={mine} android={android} />
          ) : (
            <Recordings dataset={data} kept={kept} />
          )
        }
      </Loaded>
    </Page>
  );
}

function train({ slug, name }: Dataset): void {
  askTraining({ name }, async (body) => {
    const here = route.peek();
    void track(await api.post("/api/automation/datasets/{slug}/train", { ...at({ slug }), body })).then(({ state, failed }) => {
      if (!body.no_store && state === "done" && failed.length === 0 && route.peek() === here) go(href("automation", "programs", slug));
    });
  });
}

function Recordings({ dataset, kept }: { dataset: Dataset; kept: number }): JSX.Element {
  const free = androids.value.filter(({ state, busy }) => state === "booted" && !busy);
  const start = (entries: Entries) =>
    api.post("/api/automation/record/start", { body: { dataset: dataset.slug, id: entries.number("id") ?? 0 } });
  const advice =
    kept >= enough ? "That is enough to train." : `${kept} of ${enough} are done. Do it the same way each time; a slip in one is left out.`;
  return (
    <>
      {dataset.problem && <Notice tone="bad" text={dataset.problem} />}
      {can("operate") && (
        <Card title="Record it" note={advice}>
          {free.length === 0 ? (
            <Empty title="No Android is free" next="Start one, or wait for a run to end.">
              <Button label="Go to the Androids" href={href("androids")} />
            </Empty>
          ) : (
            <Form inline submit="Start recording" onSubmit={start}>
              <Field
                name="id"
                label="On"
                value={dataset.recordings.at(-1)?.android}
                choices={free.map(({ id, name }) => [String(id), name] as const)}
              />
            </Form>
          )}
        </Card>
      )}
      <Card title="Recordings" note={[dataset.package, dataset.description].filter(Boolean).join(" · ")}>
        {dataset.recordings.length === 0 && (
          <Empty icon={CircleDot} title="No recordings yet" next="Start one, and do the task on the Android's screen." />
        )}
        <div class="flush">
          {dataset.recordings.map((recording, i) => (
            <Entry key={recording.id} recording={recording} title={`Recording ${i + 1}`} />
          ))}
        </div>
      </Card>
    </>
  );
}

function Entry({ recording, title }: { recording: RecordingInfo; title: string }): JSX.Element {
  const [open, setOpen] = useState(false);
  const { dataset: slug, id: rid, android, owner, state, problem } = recording;
  const query = useQuery(open && (() => api.get("/api/automation/datasets/{slug}/recordings/{rid}", at({ slug, rid }))), {
    version: recording.step_count,
  });
  const remove = (): void =>
    confirm(`Remove ${title.toLowerCase()}?`, "This cannot be undone.", "Remove", () =>
      api.delete("/api/automation/datasets/{slug}/recordings/{rid}", at({ slug, rid })),
    );
  const discard = (): void =>
    confirm(
      `Discard the recording of ${owner} on Android ${android}?`,
      "Its steps are deleted, and the Android is free again.",
      "Discard",
      () => api.post("/api/automation/record/{id}/cancel", at({ id: android })),
    );
  return (
    <details class="task" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span class="titled">
          <span>{title}</span>
          <span class="hint">
            {count(recording.step_count, "step")} on Android {android}, by {owner}, <When time={recording.started} />
          </span>
        </span>
        <Status state={state} />
      </summary>
      {open && (
        <div class="stack tight">
          {problem && <Notice tone="warn" text={problem} />}
          <Loaded query={query}>
            {({ steps }) => <RecordedSteps steps={steps} shots={`/api/automation/datasets/${slug}/recordings/${rid}/shots`} />}
          </Loaded>
          <div class="row">
            {owns(owner) && (
              <Button kind="danger" icon={Trash2} label="Remove this recording" onClick={state === "recording" ? discard : remove} />
            )}
          </div>
        </div>
      )}
    </details>
  );
}
