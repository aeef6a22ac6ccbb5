import type { JSX } from "preact";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Instance, Task } from "../../api/schema";
import { can } from "../../api/session";
import { mayUse } from "../../api/tenancy";
import { nest, valueAt } from "../../lib/nested";
import { track } from "../../tasks/track";
import { Button } from "../../ui/Button";
import { Check, type Entries, Field, type FieldProps, FieldRow, Form } from "../../ui/Form";
import { Card } from "../../ui/Page";
import { Loaded } from "../../ui/State";
import { done } from "../../ui/toast";

export function AndroidSettings({ android }: { android: Instance }): JSX.Element {
  const { id } = android;
  // A field that has not been typed in follows what is read.
  const read = useQuery(() => api.get("/api/instances/{id}", at({ id })), { version: JSON.stringify(android) });
  return (
    <>
      {android.state === "booted" && mayUse(android) && <Tweaks selector={String(id)} />}
      {can("member") && (
        <Card title="Saved settings" note="An empty field follows the farm's setting. Most changes apply at the next start.">
          <Loaded query={read}>{(whole) => <SpecForm android={whole} onSaved={read.reload} />}</Loaded>
        </Card>
      )}
    </>
  );
}

function resetFields(stored: boolean): FieldProps[] {
  const choices = [
    ["", stored ? "The snapshot if one is named, else clean" : "The default: clean"],
    ["clean", "Clean: undo what the holder did"],
    ...(stored ? [["snapshot", "Restore the snapshot"] as const] : []),
    ["none", "None: leave it as it is"],
  ] as const;
  return [
    { name: "reset.policy", label: "Reset after a lease", choices },
    ...(stored ? [{ name: "reset.snapshot", label: "Snapshot to reset to" }] : []),
  ];
}

function rowsFor({ runtime, screen }: Instance): FieldProps[][] {
  const number = (name: string, label: string, now?: number): FieldProps => ({
    name,
    label,
    type: "number",
    min: 0,
    placeholder: now?.toString(),
  });
  const contained = runtime === "docker" || runtime === "kubernetes";
  return [
    [
      { name: "name", label: "Name" },
      { name: "tags", label: "Tags", placeholder: "qa, checkout" },
    ],
    [{ name: "notes", label: "Notes", rows: 2 }],
    screen
      ? [
          number("width", "Width", screen.width),
          number("height", "Height", screen.height),
          number("dpi", "Density", screen.dpi),
          number("fps", "Frames a second", screen.fps),
        ]
      : [],
    contained ? [number("resources.cpus", "Cores"), number("resources.memory_mb", "Memory in MiB")] : [],
    contained && can("admin") ? [{ name: "image", label: "Image" }] : [],
    runtime === "kubernetes" && can("admin") ? [{ name: "node_selector", label: "Labels of its node", placeholder: "disk=ssd" }] : [],
    can("admin") ? resetFields(runtime !== "phone") : [],
    runtime === "sim"
      ? [
          {
            name: "sim.faults",
            label: "Faults",
            placeholder: "slow=200ms, drop=0.05",
            hint: "`sf sim faults` lists them. They apply at once.",
          },
        ]
      : [],
  ].filter((row) => row.length > 0);
}

const lists = ["tags", "sim.faults"];

function SpecForm({ android, onSaved }: { android: Instance; onSaved: () => void }): JSX.Element {
  const spec = { name: android.name, ...android.spec };
  const rows = rowsFor(android);
  const shown = (name: string): string => [valueAt(spec, name) ?? []].flat().join(", ");

  // Only what was changed is sent, so that what somebody else changed meanwhile stays.
  async function save(entries: Entries): Promise<void> {
    const entered = ({ name, type }: FieldProps): unknown =>
      type === "number" ? entries.number(name) : lists.includes(name) ? entries.words(name) : entries.text(name);
    const changed = rows.flat().filter(({ name }) => entries.text(name) !== shown(name));
    const patch = nest(Object.fromEntries(changed.map((field) => [field.name, entries.text(field.name) ? entered(field) : null])));
    if (entries.has("autostart") !== !!spec.autostart) patch.autostart = entries.has("autostart");
    if (Object.keys(patch).length === 0) return done("Nothing has changed.");
    await api.patch("/api/instances/{id}", { ...at({ id: android.id }), body: { patch } });
    done("Saved.");
    onSaved();
  }

  return (
    <Form submit="Save" onSubmit={save}>
      {rows.map((row) => (
        <FieldRow key={row[0]?.name}>
          {row.map((field) => (
            <Field key={field.name} {...field} value={shown(field.name)} />
          ))}
        </FieldRow>
      ))}
      <Check name="autostart" label="Start it whenever the daemon starts" checked={spec.autostart} />
    </Form>
  );
}

function Tweaks({ selector }: { selector: string }): JSX.Element {
  const apply = (send: (entries: Entries) => Promise<{ task: Task }>) => async (entries: Entries) => void track(await send(entries));
  const toggle = (label: string, path: "/api/device/dark-mode" | "/api/device/animations", enabled: boolean): JSX.Element => (
    <Button label={label} onClick={async () => void track(await api.post(path, { body: { selector, enabled } }))} />
  );
  return (
    <Card title="Change it now" note="These act on the running Android.">
      <div class="row">
        {toggle("Dark theme", "/api/device/dark-mode", true)}
        {toggle("Light theme", "/api/device/dark-mode", false)}
        {toggle("Animations off", "/api/device/animations", false)}
        {toggle("Animations on", "/api/device/animations", true)}
        <Button label="Wake" onClick={async () => void track(await api.post("/api/device/wake", { body: { selector } }))} />
      </div>
      <div class="columns even">
        <Form
          inline
          submit="Set"
          onSubmit={apply((entries) => api.post("/api/device/locale", { body: { selector, locale: entries.text("locale") } }))}
        >
          <Field name="locale" label="Language" required placeholder="de-DE" />
        </Form>
        <Form
          inline
          submit="Set"
          onSubmit={apply((entries) => api.post("/api/device/timezone", { body: { selector, timezone: entries.text("zone") } }))}
        >
          <Field name="zone" label="Time zone" required placeholder="Europe/Berlin" />
        </Form>
        <Form
          inline
          submit="Set"
          onSubmit={apply((entries) => api.post("/api/device/font-scale", { body: { selector, scale: entries.number("scale") ?? 1 } }))}
        >
          <Field name="scale" label="Size of text" type="number" required placeholder="1.3" />
        </Form>
        <Form
          inline
          submit="Set"
          onSubmit={apply((entries) =>
            api.post("/api/device/geo", { body: { selector, lat: entries.number("lat") ?? 0, lon: entries.number("lon") ?? 0 } }),
          )}
        >
          <Field name="lat" label="Latitude" type="number" min={-90} max={90} required placeholder="52.52" />
          <Field name="lon" label="Longitude" type="number" min={-180} max={180} required placeholder="13.40" />
        </Form>
      </div>
    </Card>
  );
}
