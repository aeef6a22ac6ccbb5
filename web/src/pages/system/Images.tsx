import { Check, Download, FilePlus, Hammer, RefreshCw, Trash2, Upload } from "lucide-preact";
import type { JSX } from "preact";
import { sending } from "../../actions/files";
import { api, at, upload } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Image } from "../../api/schema";
import { bytes } from "../../lib/format";
import { track } from "../../tasks/track";
import { Status } from "../../ui/Badge";
import { Button, FileButton } from "../../ui/Button";
import { ask, confirm } from "../../ui/Dialog";
import { type Entries, Field } from "../../ui/Form";
import { type Action, Menu } from "../../ui/Menu";
import { Card } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";
import { done } from "../../ui/toast";

function askOverlay(version: string): void {
  async function add(entries: Entries): Promise<void> {
    const file = entries.file("file");
    if (file) await sending(file, (onProgress) => upload("/api/images/{version}/overlay", file, { path: { version }, onProgress }));
    done("Added. Build the image for it to apply.");
  }
  ask(
    { title: `Add to the overlay of Android ${version}`, submit: "Add", onSubmit: add },
    <Field name="file" label="An archive or a certificate" type="file" required />,
  );
}

function actionsOn({ name, version, state, digest, overlay = [], outdated }: Image): Action[] {
  const actions: Action[] = [];
  if (state === "changed") {
    const accept = () => api.post("/api/images/accept", { body: { image: name, digest } });
    actions.push({
      label: "Accept the change…",
      icon: Check,
      run: () =>
        confirm(`Accept ${name}?`, `It is no longer the image that was first used. Androids will run ${digest}.`, "Accept", accept),
    });
  }
  if (version) {
    const absent = state === "absent";
    const ensure = async () =>
      track(await api.post("/api/images/{version}/ensure", { params: { path: { version }, query: { update: !absent } } }));
    actions.push({ label: absent ? "Download" : "Update", icon: absent ? Download : RefreshCw, run: ensure });
    actions.push({ label: "Add to its overlay…", icon: FilePlus, run: () => askOverlay(version) });
    if (overlay.length > 0 || outdated)
      actions.push({
        label: "Build",
        icon: Hammer,
        run: async () => track(await api.post("/api/images/{version}/build", at({ version }))),
      });
    for (const file of overlay) {
      const remove = () => api.delete("/api/images/{version}/overlay/{name}", at({ version, name: file }));
      actions.push({
        label: `Remove ${file}…`,
        icon: Trash2,
        danger: true,
        run: () => confirm(`Remove ${file}?`, "The next build leaves it out.", "Remove", remove),
      });
    }
  }
  return actions.map((action) => ({ ...action, needs: "admin" }));
}

function contentsOf({ contents, outdated }: Image): string {
  const parts = [
    contents?.play_services && "Play services",
    contents?.arm_translator && "ARM translation",
    ...(contents?.ca_certificates ?? []),
    outdated && "overlay not built",
  ];
  return parts.filter(Boolean).join(", ");
}

export function Images(): JSX.Element {
  const query = useQuery(() => api.get("/api/images"), { topics: ["images", "config"] });
  return (
    <Card title="Images" note="What containers run. One is downloaded at the first start that needs it.">
      <Loaded query={query}>
        {({ images }) => (
          <Table
            label="Images"
            rows={images}
            keyOf={({ name }) => name}
            empty={<Empty title="No images" next="Name one for each version of Android in the setting `android.images`." />}
            columns={[
              {
                title: "Image",
                cell: ({ name, version }) => <Titled note={version && name}>{version ? `Android ${version}` : name}</Titled>,
              },
              { title: "State", cell: ({ state }) => <Status state={state} /> },
              { title: "Holds", kind: "extra", cell: contentsOf },
              { title: "Size", kind: "number", cell: ({ size }) => size > 0 && bytes(size) },
              {
                title: "Actions",
                kind: "actions",
                cell: (image) => <Menu bare label={`Actions for ${image.name}`} actions={actionsOn(image)} />,
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

async function addHelpers(files: File[]): Promise<void> {
  for (const file of files)
    done(`Added a file of ${(await sending(file, (onProgress) => upload("/api/helpers", file, { onProgress }))).name}.`);
}

export function Helpers(): JSX.Element {
  const query = useQuery(() => api.get("/api/helpers"), { topics: ["helpers"] });
  return (
    <Card
      title="Helpers"
      note="Programs that the farm puts on Androids, pinned by checksum."
      actions={<FileButton needs="admin" icon={Upload} label="Add a file" onFiles={addHelpers} />}
    >
      <Loaded query={query}>
        {({ helpers }) => (
          <Table
            label="Helpers"
            rows={helpers}
            keyOf={({ name }) => name}
            empty={<Empty title="No helpers" next="This version needs none." />}
            columns={[
              { title: "Helper", cell: ({ name, version, purpose }) => <Titled note={`It ${purpose}.`}>{`${name} ${version}`}</Titled> },
              { title: "State", cell: ({ state }) => <Status state={state} /> },
              {
                title: "Actions",
                kind: "actions",
                cell: ({ name, state }) =>
                  state !== "ready" && (
                    <Button
                      bare
                      kind="quiet"
                      needs="admin"
                      icon={Download}
                      label={`Download ${name}`}
                      onClick={async () => track(await api.post("/api/helpers/{name}/fetch", at({ name })))}
                    />
                  ),
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
