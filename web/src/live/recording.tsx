// Acting on a screen through the recorder. Each action goes to the daemon, which makes it and notes its element.
import { Eye, Hourglass, Type } from "lucide-preact";
import type { JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { api, at, messageOf } from "../api/client";
import type { Instance, Recording } from "../api/schema";
import { useLatest } from "../lib/hooks";
import { Status } from "../ui/Badge";
import { Button } from "../ui/Button";
import { ask } from "../ui/Dialog";
import { Check, type Entries, Field, FieldRow } from "../ui/Form";
import { Notice } from "../ui/State";
import { NavigationKeys } from "./Buttons";
import type { Sink } from "./input";
import { type Inspection, useInspection } from "./inspect";
import { Screen } from "./Screen";
import { type Gesture, gestures } from "./touch";

export interface Recorder {
  screen: JSX.Element;
  /** The buttons for what cannot be done on the screen. */
  tools: JSX.Element;
  notices: JSX.Element;
  sink: Sink;
  inspection: Inspection;
  /** Sends one action after those before it. */
  record: (send: () => Promise<Recording>) => Promise<void>;
  /** Likewise, but its failure goes to the notices. */
  act: (send: () => Promise<Recording>) => void;
}

/** The controls of the recording that is open on an Android. */
export function useRecorder(android: Instance, onAnswer?: (recording: Recording) => void): Recorder {
  const here = at({ id: android.id });
  const [state, setState] = useState<{ busy?: boolean; problem?: string }>({});
  const [asserting, setAsserting] = useState(false);
  const inspection = useInspection(android, true);
  const queue = useRef(Promise.resolve());

  function record(send: () => Promise<Recording>): Promise<void> {
    const turn = queue.current.then(async () => {
      setState({ busy: true });
      const recording = await send().finally(() => setState({}));
      onAnswer?.(recording);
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

  const screen = (
    <Screen android={android} sink={sink} inspection={inspection}>
      <div class="screen-buttons">
        <NavigationKeys sink={sink} />
        <span class="gap" />
        <span role="status">{state.busy && <Status state="recording" />}</span>
      </div>
    </Screen>
  );
  const tools = (
    <>
      <Button icon={Type} label="Type" onClick={() => askText()} />
      <Button icon={Eye} label="Must be visible" pressed={asserting} onClick={() => setAsserting(!asserting)} />
      <Button icon={Hourglass} label="Wait" onClick={askWait} />
    </>
  );
  const notices = (
    <>
      {asserting && <Notice tone="info" text="Click what every run must see. It is not tapped." />}
      {state.problem && <Notice tone="bad" text={state.problem} />}
    </>
  );
  return { screen, tools, notices, sink, inspection, record, act };
}
