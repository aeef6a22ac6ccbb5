import {
  Archive,
  CirclePlay,
  Copy,
  FileUp,
  Globe,
  Hammer,
  History,
  Layers,
  Link,
  Package,
  RotateCcw,
  Shuffle,
  Stethoscope,
  Tags,
  Terminal,
  Trash2,
  Video,
} from "lucide-preact";
import { api, at } from "../api/client";
import type { Instance } from "../api/schema";
import { can } from "../api/session";
import { mayUse } from "../api/tenancy";
import { selectorOf } from "../lib/selector";
import { openTasks } from "../tasks/Drawer";
import { track } from "../tasks/track";
import { called, Named, selecting, stillSelecting, withIds } from "../ui/Android";
import { ask } from "../ui/Dialog";
import { Check, type Entries, Field, FieldRow } from "../ui/Form";
import type { Action } from "../ui/Menu";
import { done, failed } from "../ui/toast";
import { openInstall } from "./apps";
import { askBackup } from "./backups";
import { openPlay } from "./camera";
import { sendFiles, sendToGallery } from "./files";
import { NetworkFields, networkOf } from "./network";
import { power } from "./power";
import { openRun } from "./run";
import { openRestore, openSave } from "./snapshots";

/** What can be done to some Androids, besides starting and stopping them. Those that somebody else has leased are left out. */
export function actionsFor(chosen: Instance[]): (Action | false)[] {
  const androids = chosen.filter(mayUse);
  if (androids.length === 0) return [];
  const selector = selecting(androids);
  const [only] = androids.length === 1 ? androids : [];
  const routed = androids.every(({ net }) => net);
  const stored = androids.every(({ runtime }) => runtime !== "phone");
  const actions: ((Action & { holders?: boolean }) | false)[] = [
    { label: "Run a flow…", icon: CirclePlay, run: () => openRun({ selector }) },
    { label: "Run a command…", icon: Terminal, holders: true, run: () => askCommand(androids) },
    { label: "Install an app…", icon: Package, run: () => openInstall({ androids }) },
    { label: "Send a file or an APK…", icon: FileUp, holders: true, run: () => askFile(androids) },
    { label: "Open a link…", icon: Link, holders: true, run: () => askLink(androids) },
    stored && { label: "Feed the camera…", icon: Video, run: () => openPlay({ androids }) },
    { label: "Change tags…", icon: Tags, run: () => askTags(androids) },
    routed && { label: "Change the network…", icon: Globe, needs: "admin", run: () => askNetwork(androids) },
    androids.every(({ net }) => net?.mode === "vpn") && {
      label: "Move to another VPN exit…",
      icon: Shuffle,
      run: () => askRotate(androids),
    },
    !!only && { label: "Run the selftest", icon: Stethoscope, run: () => selftest(only) },
    stored && { label: "Back up…", icon: Archive, run: () => askBackup(androids) },
    !!only && stored && { label: "Save a snapshot…", icon: Layers, run: () => openSave(only) },
    stored && { label: "Restore a snapshot…", icon: History, run: () => openRestore(androids) },
    !!only && stored && { label: "Clone…", icon: Copy, needs: "farm", run: () => askClone(only) },
    { label: "Restart…", icon: RotateCcw, run: () => power("restart", androids) },
    { label: "Recreate…", icon: Hammer, run: () => power("recreate", androids) },
    { label: "Delete…", icon: Trash2, danger: true, run: () => power("delete", androids) },
  ];
  return actions.map((action) => action && (action.holders || can("member")) && { needs: "operate", ...action });
}

function askCommand(androids: Instance[]): void {
  async function run(entries: Entries): Promise<void> {
    const answer = await api.post("/api/shell", {
      body: { selector: stillSelecting(androids), argv: ["sh", "-c", entries.raw("command")] },
    });
    void track(answer);
    openTasks(answer.task.id);
  }
  ask(
    { title: `Run a command on ${called(androids)}`, submit: "Run", onSubmit: run },
    <>
      <Field name="command" label="Command" mono required placeholder="getprop ro.build.version.release" />
      <Named androids={androids} />
    </>,
  );
}

function askFile(androids: Instance[]): void {
  function send(entries: Entries): void {
    const file = entries.file("file");
    (entries.has("gallery") ? sendToGallery : sendFiles)(stillSelecting(androids), file ? [file] : []).catch(failed);
  }
  ask(
    { title: `Send a file to ${called(androids)}`, submit: "Send", onSubmit: send },
    <>
      <Field name="file" label="File" type="file" required hint="An app is installed. Any other file goes to Download." />
      <Check name="gallery" label="Add a picture, a video or a sound to the gallery" />
      <Named androids={androids} />
    </>,
  );
}

function askLink(androids: Instance[]): void {
  const open = async (entries: Entries): Promise<void> =>
    void track(await api.post("/api/device/open-url", { body: { selector: stillSelecting(androids), url: entries.text("url") } }));
  ask(
    { title: `Open a link on ${called(androids)}`, submit: "Open", onSubmit: open },
    <Field name="url" label="Link" required placeholder="shop://cart" />,
  );
}

function askTags(androids: Instance[]): void {
  const held = [...new Set(androids.flatMap(({ tags }) => tags))].sort();
  async function change(entries: Entries): Promise<void> {
    const [add, remove] = ["add", "remove"].map((name) => entries.words(name).map((tag) => tag.toLowerCase())) as [string[], string[]];
    // A patch replaces the whole list, so those that end with the same tags are changed together.
    const groups = new Map<string, number[]>();
    stillSelecting(androids);
    for (const { id, tags } of withIds(androids.map((android) => android.id))) {
      const next = [...new Set([...tags, ...add])].filter((tag) => !remove.includes(tag)).join();
      groups.set(next, [...(groups.get(next) ?? []), id]);
    }
    for (const [tags, ids] of groups)
      await api.patch("/api/instances", { body: { selector: selectorOf(ids), patch: { tags: tags ? tags.split(",") : null } } });
    done(`Changed the tags of ${called(androids)}.`);
  }
  ask(
    { title: `Change the tags of ${called(androids)}`, submit: "Change", onSubmit: change },
    <>
      <Field name="add" label="Add" placeholder="qa, checkout" />
      <Field name="remove" label="Remove" hint={held.length > 0 ? `Now: ${held.join(", ")}.` : undefined} />
    </>,
  );
}

/** Stores the way out that a form with NetworkFields chose. What it leaves empty follows the farm's settings again. */
export async function saveNetwork(androids: Instance[], entries: Entries): Promise<void> {
  const network = Object.fromEntries(Object.entries(networkOf(entries)).map(([name, value]) => [name, value ?? null]));
  await api.patch("/api/instances", { body: { selector: stillSelecting(androids), patch: { network } } });
  done(`Saved. It applies at the next start of ${called(androids)}.`);
}

async function askNetwork(androids: Instance[]): Promise<void> {
  // Begun at the default, a form that is saved as it stands would take an Android out of its tunnel.
  const [first] = androids;
  const now = first && (await api.get("/api/instances/{id}", at({ id: first.id }))).spec?.network;
  ask(
    { title: `Change the network of ${called(androids)}`, submit: "Save", onSubmit: (entries) => saveNetwork(androids, entries) },
    <>
      {androids.length > 1 && <p>This begins as the network of {first?.name}, and replaces that of each.</p>}
      <NetworkFields value={now} />
      <Named androids={androids} />
    </>,
  );
}

export function askRotate(androids: Instance[]): void {
  const rotate = async (): Promise<void> => void track(await api.post("/api/net/rotate", { body: { selector: stillSelecting(androids) } }));
  ask(
    { title: `Move ${called(androids)} to another VPN exit?`, submit: "Move", onSubmit: rotate },
    <>
      <p>Open connections are cut. Nothing leaves while the tunnel is down.</p>
      <Named androids={androids} />
    </>,
  );
}

async function selftest({ id }: Instance): Promise<void> {
  const answer = await api.post("/api/instances/{id}/selftest", at({ id }));
  void track(answer);
  openTasks(answer.task.id);
}

function askClone({ id, name }: Instance): void {
  const clone = async (entries: Entries): Promise<void> =>
    void track(
      await api.post("/api/instances/{id}/clone", {
        ...at({ id }),
        body: { count: entries.number("count"), name: entries.optional("name"), with_data: entries.has("data") },
      }),
    );
  ask(
    { title: `Clone ${name}`, submit: "Clone", onSubmit: clone },
    <>
      <FieldRow>
        <Field name="count" label="How many" type="number" min={1} value={1} required />
        <Field name="name" label="Name of the clone" />
      </FieldRow>
      <Check name="data" label="Copy its apps and their data" hint="It has to be stopped for that." />
    </>,
  );
}
