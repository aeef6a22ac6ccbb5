import {
  AppWindow,
  Camera,
  Circle,
  ClipboardCopy,
  Keyboard,
  Power,
  RotateCw,
  Speaker,
  Square,
  Triangle,
  Volume1,
  Volume2,
  VolumeX,
} from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { api, at } from "../api/client";
import { useQuery } from "../api/query";
import type { Instance } from "../api/schema";
import { can } from "../api/session";
import { Button } from "../ui/Button";
import { ask } from "../ui/Dialog";
import { Field } from "../ui/Form";
import { Menu } from "../ui/Menu";
import { failed } from "../ui/toast";
import { listen } from "./audio";
import type { Sink } from "./input";

/** Back, Home and Recent apps. */
export function NavigationKeys({ sink }: { sink: Sink }): JSX.Element {
  return (
    <>
      <span class="back">
        <Button bare kind="quiet" icon={Triangle} label="Back" onClick={() => sink({ type: "key", key: "BACK" })} />
      </span>
      <Button bare kind="quiet" icon={Circle} label="Home" onClick={() => sink({ type: "key", key: "HOME" })} />
      <Button bare kind="quiet" icon={Square} label="Recent apps" onClick={() => sink({ type: "key", key: "APP_SWITCH" })} />
    </>
  );
}

function askText(sink: Sink): void {
  ask(
    { title: "Type text", submit: "Type", onSubmit: (entries) => sink({ type: "text", text: entries.raw("text") }) },
    <Field
      name="text"
      label="Text"
      required
      hint="It goes to the field that has the focus. You can also type or paste while the screen has yours."
    />,
  );
}

/** The buttons under a live screen. */
export function ScreenButtons({ android, sink }: { android: Instance; sink?: Sink }): JSX.Element {
  const { id } = android;
  const [hearing, setHearing] = useState(false);
  useEffect(() => (hearing ? listen(id, (why) => [setHearing(false), failed(why)]) : undefined), [hearing, id]);
  const local = can("operate") && can("member");
  const windows = useQuery(local && (() => api.get("/api/windows")), { topics: ["windows"] }).data;
  const speakers = useQuery(local && (() => api.get("/api/listen")), { topics: ["listen"] }).data;
  // Taking its sound silences a phone's speaker, and shows a window on Android 11.
  const disturbs = android.runtime === "phone" || android.android_version === "11";
  const press = (key: string) => () => sink?.({ type: "key", key });

  async function openWindow(): Promise<void> {
    const { results } = await api.post("/api/windows/open", { body: { ids: [id] } });
    if (!results[id]?.ok) throw new Error(results[id]?.detail);
  }

  return (
    <div class="screen-buttons">
      {sink && <NavigationKeys sink={sink} />}
      <span class="gap" />
      {sink && <Button bare kind="quiet" icon={RotateCw} label="Rotate" onClick={() => sink({ type: "rotate" })} />}
      <Button
        bare
        kind="quiet"
        needs={disturbs ? "operate" : undefined}
        icon={hearing ? Volume2 : VolumeX}
        label="Listen"
        pressed={hearing}
        onClick={() => setHearing(!hearing)}
      />
      <Button
        bare
        kind="quiet"
        icon={Camera}
        label="Save a screenshot"
        href={`/api/instances/${id}/screenshot`}
        download={`android-${id}.png`}
      />
      {sink && (
        <Menu
          bare
          label="More keys"
          actions={[
            { label: "Type text…", icon: Keyboard, run: () => askText(sink) },
            { label: "Copy the selected text", icon: ClipboardCopy, run: () => sink({ type: "copy" }) },
            { label: "Power key", icon: Power, run: press("POWER") },
            { label: "Volume up", icon: Volume2, run: press("VOLUME_UP") },
            { label: "Volume down", icon: Volume1, run: press("VOLUME_DOWN") },
            !!windows?.available && { label: "Open scrcpy on the farm's machine", icon: AppWindow, run: openWindow },
            !!speakers?.available &&
              (speakers.id === id
                ? { label: "Stop playing on the farm's machine", icon: Speaker, run: () => api.delete("/api/listen") }
                : { label: "Play on the farm's machine", icon: Speaker, run: () => api.post("/api/listen/{id}", at({ id })) }),
          ]}
        />
      )}
    </div>
  );
}
