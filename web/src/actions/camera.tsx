import type { JSX } from "preact";
import { api } from "../api/client";
import { type Query, useQuery } from "../api/query";
import type { MediaList, Results } from "../api/schema";
import { can } from "../api/session";
import { track } from "../tasks/track";
import { ask, FormDialog, openDialog } from "../ui/Dialog";
import { type Entries, Field, FieldRow } from "../ui/Form";
import { Loaded } from "../ui/State";
import { type Whom, WhomField, whomOf } from "./whom";

export const useMedia = (): Query<MediaList> => useQuery(() => api.get("/api/camera/sources"), { topics: ["camera"] });

/** Fails with the reason of each Android that refused. */
export async function allTook(answer: Promise<Results>): Promise<void> {
  const refusals = Object.entries((await answer).results).filter(([, { ok }]) => !ok);
  if (refusals.length > 0)
    throw new Error(
      refusals
        .slice(0, 5)
        .map(([id, { detail }]) => `Android ${id}: ${detail}`)
        .join("\n"),
    );
}

export function askInstallHAL(): void {
  const install = async (entries: Entries): Promise<void> =>
    void track(await api.post("/api/camera/install-hal", { body: { selector: whomOf(entries) } }));
  ask(
    { title: "Add your camera driver to the images", submit: "Build", onSubmit: install },
    <>
      <p>
        The driver is taken from <code>overlays/camera/VERSION</code> in the farm's home. Androids get it at their next start.
      </p>
      <WhomField androids="all" />
    </>,
  );
}

export function askAttach(): void {
  const attach = (entries: Entries): Promise<void> => allTook(api.post("/api/camera/attach", { body: { selector: whomOf(entries) } }));
  ask({ title: "Have Androids look for their camera again", submit: "Attach", onSubmit: attach }, <WhomField />);
}

export const openPlay = (preset: { source?: string; androids?: Whom }): void => openDialog(<Play {...preset} />);

function Play({ source, androids }: { source?: string; androids?: Whom }): JSX.Element {
  const media = useMedia();
  function play(entries: Entries): Promise<void> {
    const body = {
      selector: whomOf(entries, androids),
      source: entries.text("source"),
      sound: entries.text("sound"),
      mirror: entries.optional("mirror") ? entries.text("mirror") === "on" : undefined,
    };
    return allTook(api.post("/api/camera/play", { body }));
  }
  return (
    <FormDialog title="Feed the camera" submit="Play" onSubmit={play}>
      <WhomField androids={androids} />
      <Loaded query={media}>
        {({ files }) => (
          <>
            <Field
              name="source"
              label="Source"
              value={source}
              choices={[
                ...files.filter(({ kind }) => kind).map(({ name }) => name),
                ...(can("farm") ? [["rtmp", "A live stream (RTMP)"] as const] : []),
              ]}
            />
            <FieldRow>
              <Field
                name="sound"
                label="Microphone"
                choices={[
                  ["source", "The source's sound"],
                  ["none", "Silence"],
                  ...files.filter((file) => file.has_sound).map(({ name }) => name),
                ]}
              />
              <Field
                name="mirror"
                label="Mirror"
                choices={[
                  ["", "The farm's setting"],
                  ["off", "No, for text and QR codes"],
                  ["on", "Yes, as a front camera"],
                ]}
              />
            </FieldRow>
          </>
        )}
      </Loaded>
    </FormDialog>
  );
}
