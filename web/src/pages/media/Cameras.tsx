import { CircleStop, Mic, MicOff, MicVocal, Play, Video } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { allTook, askAttach, askInstallHAL, openPlay } from "../../actions/camera";
import { api } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Camera, CameraStatus, MicRequest } from "../../api/schema";
import { count } from "../../lib/format";
import { useOnScreen } from "../../lib/hooks";
import { AndroidLink, called, withIds } from "../../ui/Android";
import { Status } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Menu } from "../../ui/Menu";
import { Card } from "../../ui/Page";
import { Prose } from "../../ui/Prose";
import { Empty, Loaded, Notice } from "../../ui/State";
import { useMore } from "../../ui/Table";

const refreshMs = 1000;

const stop = (ids: number[]): Promise<void> => allTook(api.post("/api/camera/stop", { body: { ids } }));

export function Cameras(): JSX.Element {
  const list = useRef<HTMLDivElement>(null);
  const [beat, setBeat] = useState(0);
  const query = useQuery(() => api.get("/api/camera"), { topics: ["camera", "config"], version: beat });
  const fed = query.data?.cameras.filter(({ source }) => source) ?? [];
  // Pictures and counters raise no event.
  const watched = useOnScreen(list) && fed.length > 0;
  useEffect(() => {
    const timer = watched ? setInterval(() => setBeat((n) => n + 1), refreshMs) : undefined;
    return () => clearInterval(timer);
  }, [watched]);
  const actions = (
    <>
      <Menu
        label="Set up"
        actions={[
          { label: "Add your camera driver…", needs: "admin", run: askInstallHAL },
          { label: "Attach the cameras again…", needs: "operate", run: askAttach },
        ]}
      />
      {fed.length > 1 && <Button needs="operate" icon={CircleStop} label="Stop all" onClick={() => stop(fed.map(({ id }) => id))} />}
      <Button kind="primary" needs="operate" icon={Play} label="Play" onClick={() => openPlay({})} />
    </>
  );
  return (
    <Card
      title="What the farm feeds"
      note="Apps see it only on an image with a camera driver, which stock redroid lacks."
      actions={actions}
    >
      <div ref={list} class="stack">
        <Loaded query={query}>{(status) => <Feeds status={status} fed={fed} />}</Loaded>
      </div>
    </Card>
  );
}

function Feeds({ status: { reason, width, height }, fed }: { status: CameraStatus; fed: Camera[] }): JSX.Element {
  const [shown, more] = useMore(fed, 12);
  return (
    <>
      {reason && <Notice tone="warn" text={reason} />}
      {fed.length === 0 && <Empty icon={Video} title="Nothing plays" next="Add a file, then play it or a live stream to any Androids." />}
      <ul class="cameras" style={{ "--ratio": width / height }}>
        {shown.map((camera) => (
          <One key={camera.id} camera={camera} />
        ))}
      </ul>
      {more}
    </>
  );
}

/** The last picture that was fed. It stays until the next has come. */
function Fed({ camera: { id, source, mirror, frames }, name }: { camera: Camera; name: string }): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  async function draw(): Promise<void> {
    const picture = await createImageBitmap(await (await fetch(`/api/instances/${id}/camera.jpg`)).blob());
    if (canvas.current)
      Object.assign(canvas.current, { width: picture.width, height: picture.height }).getContext("2d")?.drawImage(picture, 0, 0);
    picture.close();
  }
  useQuery(draw, { version: `${source} ${mirror} ${frames}` });
  return <canvas ref={canvas} role="img" aria-label={`Fed to ${name}`} />;
}

function One({ camera }: { camera: Camera }): JSX.Element {
  const { id, source, state, detail, unseen, muted, frames } = camera;
  const name = called(withIds([id]));
  const mic = (mode: MicRequest["mode"]) => () => allTook(api.post("/api/camera/mic", { body: { ids: [id], mode } }));
  return (
    <li class="stack tight">
      <div class="preview">
        {state === "playing" && frames > 0 ? (
          <Fed camera={camera} name={name} />
        ) : (
          <p>
            <Prose text={detail ?? ""} />
          </p>
        )}
      </div>
      <div class="row spread">
        <AndroidLink id={id} />
        <Status state={state ?? "waiting"} />
      </div>
      <div class="row spread">
        <span class="hint">
          {source} · {count(frames, "picture")}
          {muted && " · muted"}
        </span>
        <div class="buttons">
          <Button
            bare
            kind="quiet"
            needs="operate"
            icon={muted ? MicOff : Mic}
            label={`Mute ${name}`}
            pressed={muted}
            onClick={mic(muted ? "unmute" : "mute")}
          />
          <Button bare kind="quiet" needs="operate" icon={MicVocal} label={`Mute all but ${name}`} onClick={mic("solo")} />
          <Button bare kind="quiet" needs="operate" icon={CircleStop} label={`Stop feeding ${name}`} onClick={() => stop([id])} />
        </div>
      </div>
      {unseen && (
        <p class="hint">
          <Prose text={unseen} />
        </p>
      )}
    </li>
  );
}
