import { Film, Play, Trash2, Upload } from "lucide-preact";
import type { JSX } from "preact";
import { openPlay, useMedia } from "../../actions/camera";
import { eachFile } from "../../actions/files";
import { api, at, upload } from "../../api/client";
import type { MediaFile } from "../../api/schema";
import { bytes, duration, sentence } from "../../lib/format";
import { selectorOf } from "../../lib/selector";
import { Button, FileButton } from "../../ui/Button";
import { confirm } from "../../ui/Dialog";
import { Card } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";
import { done } from "../../ui/toast";

export const addMedia = (files: File[]): Promise<void> =>
  eachFile(files, async (file, onProgress) => done(`Added ${(await upload("/api/media", file, { onProgress })).name}.`));

const describe = ({ problem, kind, width, height, seconds, has_sound: sound }: MediaFile): string =>
  problem ??
  [sentence(kind ?? ""), width && `${width} × ${height}`, seconds && duration(seconds * 1000), kind === "video" && !sound && "silent"]
    .filter(Boolean)
    .join(" · ");

export function MediaFiles(): JSX.Element {
  const query = useMedia();
  const remove = ({ name }: MediaFile): void =>
    confirm(`Remove ${name}?`, "This cannot be undone.", "Remove", () => api.delete("/api/media/{name}", at({ name })));
  return (
    <Card title="Files to play" actions={<FileButton kind="primary" needs="operate" icon={Upload} label="Add" onFiles={addMedia} />}>
      <Loaded query={query}>
        {({ files }) => (
          <Table
            label="Media files"
            rows={files}
            keyOf={({ name }) => name}
            empty={<Empty icon={Film} title="No files yet" next="Drop a video, a sound or a picture here, such as a QR code." />}
            columns={[
              { title: "Name", cell: (file) => <Titled note={describe(file)}>{file.name}</Titled> },
              { title: "Plays on", kind: "extra", cell: ({ playing }) => selectorOf(playing) },
              { title: "Size", kind: "number", cell: ({ size }) => bytes(size) },
              {
                title: "Actions",
                kind: "actions",
                cell: (file) => (
                  <div class="buttons">
                    {file.kind && (
                      <Button
                        bare
                        kind="quiet"
                        needs="operate"
                        icon={Play}
                        label={`Play ${file.name}`}
                        onClick={() => openPlay({ source: file.name })}
                      />
                    )}
                    <Button bare kind="quiet" needs="farm" icon={Trash2} label={`Remove ${file.name}`} onClick={() => remove(file)} />
                  </div>
                ),
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
