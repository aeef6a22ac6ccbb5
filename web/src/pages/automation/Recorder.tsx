import { Check as CheckIcon, Eye, Hourglass, MousePointerClick, Rocket, Trash2, Type, Undo2 } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { api, at, messageOf } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Dataset, Instance, Recording, RecordingInfo } from "../../api/schema";
import { useLatest } from "../../lib/hooks";
import { NavigationKeys } from "../../live/Buttons";
import { Inspector } from "../../live/Inspector";
import type { Sink } from "../../live/input";
import { useInspection } from "../../live/inspect";
import { Screen } from "../../live/Screen";
import { type Gesture, gestures } from "../../live/touch";
import { Status } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { ask, confirm } from "../../ui/Dialog";
import { Check, type Entries, Field, FieldRow } from "../../ui/Form";
import { Card } from "../../ui/Page";
import { Empty, Loaded, Notice } from "../../ui/State";
import { RecordedSteps } from "./RecordedSteps";

/** Records by what is done to the screen. Each action goes to the daemon, which makes it and notes its element. */
export function Recorder({ dataset, info, android }: { dataset: Dataset; info: RecordingInfo; android: Instance }): JSX.Element {
  const { id } = android;
  const { dataset: slug, id: rid, step_count: stepCount } = info;
  const here = at({ id });
  const [over, setOver] = useState(false);
  const [answer, setAnswer] = useState<Recording>();
  // Steps also come from `sf auto record` and from other tabs.
  const query = useQuery(!over && (() => api.get("/api/automation/datasets/{slug}/recordings/{rid}", at({ slug, rid }))), {
    version: stepCount,
  });
  useEffect(() => setAnswer(query.data), [query.data]);
  const [state, setState] = useState<{ busy?: boolean; problem?: string }>({});
  const [asserting, setAsserting] = useState(false);
  const inspection = useInspection(android, true);
  const queue = useRef(Promise.resolve());

  /** Sends one action after those before it. */
  function record(send: () => Promise<Recording>): Promise<void> {
    const turn = queue.current.then(async () => {
      setState({ busy: true });
      setAnswer(await send().finally(() => setState({})));
    });
    queue.current = turn.catch(() => {});
    return turn;
  }
  const act = (send: () => Promise<Recording>): void => void record(send).catch((error) => setState({ problem: messageOf(error) }));

  function onGesture(gesture: Gesture): void {
    const body = gesture.at;
    if (gesture.kind === "swipe")
      act(() =>
        api.post("/api/automation/record/{id}/swipe", {
          ...here,
          body: { x1: body.x, y1: body.y, x2: gesture.to.x, y2: gesture.to.y, ms: gesture.ms },
        }),
      );
    else if (asserting) act(() => api.post("/api/automation/record/{id}/assert-visible", { ...here, body }));
    else if (gesture.kind === "tap") act(() => api.post("/api/automation/record/{id}/tap", { ...here, body }));
    else act(() => api.post("/api/automation/record/{id}/long-press", { ...here, body: { ...body, ms: gesture.ms } }));
    setAsserting(false);
  }
  const latest = useLatest(onGesture);
  const touches = useMemo(() => gestures((gesture) => latest.current(gesture)), []);
  const sink: Sink = (input) => {
    const { type, key = "", text, meta } = input;
    if (type === "key" && !meta) act(() => api.post("/api/automation/record/{id}/key", { ...here, body: { name: key } }));
    else if (type === "text" || type === "paste") askText(text);
    else if (type === "scroll") setState({ problem: "A wheel is not recorded. Drag on the screen to scroll." });
    else touches(input);
  };

  function askText(begun?: string): void {
    const type = (entries: Entries) =>
      record(() =>
        api.post("/api/automation/record/{id}/text", {
          ...here,
          body: {
            value: entries.raw("value") || undefined,
            name: entries.optional("name"),
            literal: entries.has("literal"),
            clear: entries.has("clear"),
            enter: entries.has("enter"),
          },
        }),
      );
    ask(
      { title: "Type into the focused field", submit: "Type", onSubmit: type },
      <>
        <Field
          name="value"
          label="Text"
          value={begun}
          type={inspection.screen.data?.elements.some(({ focused, password }) => focused && password) ? "password" : undefined}
        />
        <Field
          name="name"
          label="Variable"
          placeholder="Named after the field"
          hint="The recording keeps a variable, not the text, so each run can type its own."
        />
        <Check name="literal" label="Keep the text itself" />
        <Check name="clear" label="Replace what the field holds" />
        <Check name="enter" label="Press Enter afterwards" />
      </>,
    );
  }

  async function launch(): Promise<void> {
    const open = (name?: string) => () => api.post("/api/automation/record/{id}/launch", { ...here, body: { package: name } });
    if (dataset.package && recording?.steps.length === 0) return act(open());
    const { apps } = await api.get("/api/instances/{id}/apps", here);
    ask(
      { title: "Launch an app", submit: "Launch", onSubmit: (entries) => record(open(entries.text("app"))) },
      <Field name="app" label="App" value={dataset.package} choices={apps.map((app) => app.package)} />,
    );
  }

  function askWait(): void {
    const wait = (entries: Entries) =>
      record(() =>
        api.post("/api/automation/record/{id}/wait", {
          ...here,
          body: { seconds: entries.number("seconds"), element: entries.optional("element") },
        }),
      );
    ask(
      { title: "Wait", submit: "Wait", onSubmit: wait },
      <FieldRow>
        <Field name="seconds" label="Seconds" type="number" min={0} placeholder="1" />
        <Field name="element" label="Or for an element" placeholder="id:result" />
      </FieldRow>,
    );
  }

  const end = (how: "stop" | "cancel") => record(() => api.post(`/api/automation/record/{id}/${how}`, here)).then(() => setOver(true));
  const recording = answer ?? query.data;
  const actions = (
    <>
      <Button
        icon={Trash2}
        label="Discard"
        onClick={() => confirm(`Discard this recording on ${android.name}?`, "Its steps are deleted.", "Discard", () => end("cancel"))}
      />
      <Button kind="primary" icon={CheckIcon} label="Finish" disabled={!recording?.steps.length} onClick={() => end("stop")} />
    </>
  );
  return (
    <div class="stage">
      <div class="stage-screen">
        <Screen android={android} sink={sink} inspection={inspection}>
          <div class="screen-buttons">
            <NavigationKeys sink={sink} />
            <span class="gap" />
            <span role="status">{state.busy && <Status state="recording" />}</span>
          </div>
        </Screen>
      </div>
      <div class="stack">
        <Card title={`Recording on ${android.name}`} actions={actions}>
          <div class="row">
            <Button icon={Rocket} label="Launch" onClick={launch} />
            <Button icon={Type} label="Type" onClick={() => askText()} />
            <Button icon={Eye} label="Must be visible" pressed={asserting} onClick={() => setAsserting(!asserting)} />
            <Button icon={Hourglass} label="Wait" onClick={askWait} />
            <Button
              bare
              icon={Undo2}
              label="Forget the last step"
              disabled={!recording?.steps.length}
              onClick={() => act(() => api.post("/api/automation/record/{id}/undo", here))}
            />
          </div>
          {asserting && <Notice tone="info" text="Click what every run must see. It is not tapped." />}
          {state.problem && <Notice tone="bad" text={state.problem} />}
          <Loaded query={recording ? { data: recording, reload: query.reload } : query}>
            {({ steps }) =>
              steps.length === 0 ? (
                <Empty
                  icon={MousePointerClick}
                  title="Begin with Launch"
                  next="Then click and drag on the screen as a user would. End with what must be visible."
                />
              ) : (
                <RecordedSteps steps={steps} shots={`/api/automation/datasets/${slug}/recordings/${rid}/shots`} />
              )
            }
          </Loaded>
        </Card>
        <Inspector inspection={inspection} sink={sink} brief />
      </div>
    </div>
  );
}
