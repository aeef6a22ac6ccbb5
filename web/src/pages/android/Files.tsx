import { CornerLeftUp, Download, File as FileIcon, Folder, RefreshCw, Upload } from "lucide-preact";
import type { JSX } from "preact";
import { sendFiles } from "../../actions/files";
import { address, api } from "../../api/client";
import { ended, tasks } from "../../api/farm";
import { useQuery } from "../../api/query";
import { bytes } from "../../lib/format";
import { go, href, route } from "../../lib/router";
import { When } from "../../ui/Badge";
import { Button, FileButton } from "../../ui/Button";
import { Empty, Loaded } from "../../ui/State";
import { Table } from "../../ui/Table";

export function Files({ id }: { id: number }): JSX.Element {
  const path = route.value.query.get("path") || "/sdcard";
  const pushed = tasks.value.find((task) => task.kind === "push" && ended(task))?.id;
  const listing = useQuery(() => api.get("/api/instances/{id}/files", { params: { path: { id }, query: { path } } }), {
    key: path,
    version: pushed,
  });
  const link = (folder: string): string => address(href("android", id, "files"), { path: folder });
  const inside = (name: string): string => `${path.replace(/\/+$/, "")}/${name}`;
  return (
    <div class="card">
      <form class="toolbar" onSubmit={(event) => [event.preventDefault(), go(link(String(new FormData(event.currentTarget).get("path"))))]}>
        <Button bare icon={CornerLeftUp} label="Up one folder" href={link(path.replace(/\/+[^/]*\/*$/, "") || "/")} />
        <input key={path} class="mono grow" name="path" aria-label="Folder" defaultValue={path} spellcheck={false} />
        <Button bare icon={RefreshCw} label="Read the folder again" onClick={listing.reload} />
        <FileButton icon={Upload} label="Upload" onFiles={(files) => sendFiles(String(id), files, path)} />
      </form>
      <Loaded query={listing}>
        {({ files }) => (
          <Table
            label="Files"
            rows={files.toSorted((a, b) => Number(b.dir) - Number(a.dir) || a.name.localeCompare(b.name))}
            keyOf={({ name }) => name}
            empty={
              <Empty
                icon={Folder}
                title="This folder is empty"
                next="Upload a file here, or drop one on the screen to put it in Download."
              />
            }
            columns={[
              {
                title: "Name",
                cell: ({ name, dir, mode }) => (
                  <span class="file">
                    {dir ? <Folder /> : <FileIcon />}
                    {dir || mode.toLowerCase().startsWith("l") ? <a href={link(inside(name))}>{name}</a> : name}
                  </span>
                ),
              },
              { title: "Mode", kind: "extra", cell: ({ mode }) => <span class="mono hint">{mode}</span> },
              { title: "Changed", kind: "extra", cell: ({ modified }) => <When time={modified} /> },
              { title: "Size", kind: "number", cell: ({ size, dir }) => !dir && bytes(size) },
              {
                title: "Actions",
                kind: "actions",
                cell: ({ name, dir }) =>
                  !dir && (
                    <Button
                      bare
                      kind="quiet"
                      icon={Download}
                      label={`Save ${name}`}
                      download={name}
                      href={address(`/api/instances/${id}/files/pull`, { path: inside(name) })}
                    />
                  ),
              },
            ]}
          />
        )}
      </Loaded>
    </div>
  );
}
