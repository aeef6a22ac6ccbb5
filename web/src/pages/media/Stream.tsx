import { Eye, Play, RotateCw } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { openPlay } from "../../actions/camera";
import { api } from "../../api/client";
import { useQuery } from "../../api/query";
import { can } from "../../api/session";
import { Status } from "../../ui/Badge";
import { Button, Copyable } from "../../ui/Button";
import { confirm } from "../../ui/Dialog";
import { Card, Facts } from "../../ui/Page";
import { Loaded, Notice } from "../../ui/State";

export function Stream(): JSX.Element {
  const query = useQuery(() => api.get("/api/camera"), { topics: ["camera", "config"] });
  const [key, setKey] = useState<string>();
  const rotate = (): void =>
    confirm("Replace the stream key?", "Whoever publishes with the old one is cut off.", "Replace", async () =>
      setKey((await api.post("/api/camera/key/rotate")).key),
    );
  const keyRow = (
    <div class="row">
      {key ? (
        <Copyable text={key} what="the stream key" />
      ) : (
        <Button icon={Eye} label="Show the key" onClick={async () => setKey((await api.get("/api/camera/key")).key)} />
      )}
      <Button icon={RotateCw} label="Replace the key" onClick={rotate} />
    </div>
  );
  return (
    <Card
      title="A live stream"
      note="Publish from OBS or ffmpeg over RTMP. The farm listens only while an Android plays the stream."
      actions={<Button kind="primary" needs="farm" icon={Play} label="Play the stream" onClick={() => openPlay({ source: "rtmp" })} />}
    >
      <Loaded query={query}>
        {({ rtmp: { url, listening, publishing, refused, problem } }) => (
          <>
            {problem && <Notice tone="warn" text={problem} />}
            <Facts
              rows={[
                ["State", <Status key="state" state={publishing ? "playing" : listening ? "waiting" : "not_listening"} />],
                ["Server", <Copyable key="url" text={url} what="the server's address" />],
                ["Stream key", can("admin") ? keyRow : "An admin has it."],
                ["Turned away", refused > 0 && refused],
              ]}
            />
          </>
        )}
      </Loaded>
    </Card>
  );
}
