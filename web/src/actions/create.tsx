import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import { androids, system } from "../api/farm";
import { useQuery } from "../api/query";
import { can } from "../api/session";
import { count } from "../lib/format";
import { go, href } from "../lib/router";
import { track } from "../tasks/track";
import { selecting } from "../ui/Android";
import { ask, FormDialog, openDialog } from "../ui/Dialog";
import { Check, type Entries, Field, FieldRow } from "../ui/Form";
import { done, failed } from "../ui/toast";
import { NetworkFields, networkOf } from "./network";

export const openCreate = (): void => openDialog(<Create />);

const runtimeNames: Record<string, string> = { docker: "Container (Docker)", kubernetes: "Kubernetes", sim: "Simulated" };

function Create(): JSX.Element {
  // A farm of simulated Androids, such as the demo, may have no Docker for the default.
  const [runtime, setRuntime] = useState(
    androids.peek().length > 0 && androids.peek().every((android) => android.runtime === "sim") ? "sim" : "",
  );
  const profiles = useQuery(() => api.get("/api/device-profiles")).data?.profiles ?? [];
  const runtimes = (system.value?.runtimes ?? []).filter((name) => name !== "phone");

  async function create(entries: Entries): Promise<void> {
    const profile = entries.optional("profile");
    const template = {
      tags: entries.words("tags"),
      android_version: entries.optional("version"),
      device: profile ? { profile } : undefined,
      network: entries.optional("mode") ? networkOf(entries) : undefined,
    };
    const body = { count: entries.number("count"), name: entries.optional("name"), runtime: entries.optional("runtime"), template };
    const { instances } = await api.post("/api/instances", { body });
    go(href("androids"));
    // They exist by now, so a refused start must not leave the form open to make more.
    if (entries.has("start"))
      api.post("/api/instances/bulk", { body: { action: "start", selector: selecting(instances) } }).then(track, failed);
    else done(`Created ${count(instances.length, "Android")}.`);
  }

  const usual = ["", "Default"] as const;
  return (
    <FormDialog title="Create Androids" submit="Create" onSubmit={create}>
      <FieldRow>
        <Field name="count" label="How many" type="number" min={1} value={1} required />
        <Field
          name="runtime"
          label="Runtime"
          value={runtime}
          hint="Simulated needs nothing installed."
          onChange={setRuntime}
          choices={[usual, ...runtimes.map((name) => [name, runtimeNames[name] ?? name] as const)]}
        />
      </FieldRow>
      <FieldRow>
        <Field name="name" label="Name" placeholder="android" hint="With several, each ends in its id." />
        <Field name="tags" label="Tags" placeholder="qa, checkout" hint="For selectors such as `tag:qa`." />
      </FieldRow>
      <FieldRow>
        <Field name="version" label="Android version" placeholder="Default" />
        <Field
          name="profile"
          label="Device"
          choices={[usual, ...profiles.map(({ name, width, height }) => [name, `${name} (${width} × ${height})`] as const)]}
        />
      </FieldRow>
      {runtime !== "sim" && can("admin") && <NetworkFields />}
      <Check name="start" label="Start now" checked />
    </FormDialog>
  );
}

export function openAttach(): void {
  async function attach(entries: Entries): Promise<void> {
    const targets = entries.words("targets");
    const answer = await api.post("/api/instances/attach", { body: { targets, all: targets.length === 0, tags: entries.words("tags") } });
    const problems = answer.failed.map(({ target, message }) => `${target}: ${message}`).join("\n");
    if (answer.instances.length === 0)
      throw new Error(problems || "The adb server lists no device that the farm does not have. Plug one in, and allow USB debugging.");
    done(`Attached ${count(answer.instances.length, "device")}.`);
    if (problems) failed(problems);
  }
  ask(
    { title: "Attach phones", submit: "Attach", onSubmit: attach },
    <>
      <Field
        name="targets"
        label="Devices"
        placeholder="192.168.1.20:5555"
        hint="Addresses, or serials that `adb devices` lists. Leave it empty for all that it lists."
      />
      <Field name="tags" label="Tags" placeholder="phone" />
    </>,
  );
}
