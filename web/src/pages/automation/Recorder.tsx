import { Check as CheckIcon, MousePointerClick, Rocket, Trash2, Undo2 } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Dataset, Instance, Recording, RecordingInfo } from "../../api/schema";
import { Inspector } from "../../live/Inspector";
import { useRecorder } from "../../live/recording";
import { Button } from "../../ui/Button";
import { ask, confirm } from "../../ui/Dialog";
import { Field } from "../../ui/Form";
import { Card } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { RecordedSteps } from "./RecordedSteps";

/** Records by what is done to the screen. */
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
  const { screen, tools, notices, sink, inspection, record, act } = useRecorder(android, setAnswer);

  async function launch(): Promise<void> {
    const open = (name?: string) => () => api.post("/api/automation/record/{id}/launch", { ...here, body: { package: name } });
    if (dataset.package && recording?.steps.length === 0) return act(open());
    const { apps } = await api.get("/api/instances/{id}/apps", here);
    ask(
      { title: "Launch an app", submit: "Launch", onSubmit: (entries) => record(open(entries.text("app"))) },
      <Field name="app" label="App" value={dataset.package} choices={apps.map((app) => app.package)} />,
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
      <div class="stage-screen">{screen}</div>
      <div class="stack">
        <Card title={`Recording on ${android.name}`} actions={actions}>
          <div class="row">
            <Button icon={Rocket} label="Launch" onClick={launch} />
            {tools}
            <Button
              bare
              icon={Undo2}
              label="Forget the last step"
              disabled={!recording?.steps.length}
              onClick={() => act(() => api.post("/api/automation/record/{id}/undo", here))}
            />
          </div>
          {notices}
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
