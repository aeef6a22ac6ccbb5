import { LayoutGrid, Radio, ScanSearch } from "lucide-preact";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { sendFiles } from "../../actions/files";
import { androids } from "../../api/farm";
import type { Instance } from "../../api/schema";
import { useFilter } from "../../api/select";
import { mayUse, mayWatch, tenancyOf } from "../../api/tenancy";
import { count } from "../../lib/format";
import { useSettled } from "../../lib/hooks";
import { preference } from "../../lib/preference";
import { href, replace } from "../../lib/router";
import { ScreenButtons } from "../../live/Buttons";
import { Inspector } from "../../live/Inspector";
import { type Reach, useInput } from "../../live/input";
import { useInspection } from "../../live/inspect";
import { Screen } from "../../live/Screen";
import { Thumbnail } from "../../live/Thumbnail";
import { Busy } from "../../tasks/Busy";
import { IdHint, selecting } from "../../ui/Android";
import { Button, Segments } from "../../ui/Button";
import { Search } from "../../ui/Form";
import { Page } from "../../ui/Page";
import { Empty, Loading, Notice } from "../../ui/State";
import { Held } from "../../ui/Tenancy";
import { NoAndroids } from "../androids/NoAndroids";

const size = preference("wall", ["medium", "small", "large"]);

/** Each video costs its Android an encoder, so a larger wall shows JPEG frames. */
const mostVideos = 6;

export function WallPage({ parts: [filter = ""] }: { parts: string[] }): JSX.Element {
  const { shown, error } = useFilter(useSettled(filter, 200));
  const [broadcast, setBroadcast] = useState(false);
  // Kept here, as the wall itself goes while a selector is half typed or the daemon restarts.
  const [left, setLeft] = useState<ReadonlySet<string>>(new Set());
  const [leadUID, setLeadUID] = useState<string>();
  const booted = shown?.filter(({ state }) => state === "booted");
  const lead = booted?.find(({ uid }) => uid === leadUID) ?? booted?.find((one) => !left.has(one.uid) && mayUse(one)) ?? booted?.[0];
  if (androids.value.length === 0) {
    return (
      <Page title="Control wall">
        <NoAndroids />
      </Page>
    );
  }
  return (
    <Page title="Control wall" status={booted && <span class="hint">{booted.length} booted</span>}>
      <div class="toolbar">
        <Search
          label="Androids on the wall"
          placeholder="All, or a selector: tag:qa,!3"
          value={filter}
          onChange={(text) => replace(href("control", text))}
        />
        <Button needs="operate" icon={Radio} label="Broadcast" pressed={broadcast} onClick={() => setBroadcast(!broadcast)} />
        <div class="row end">
          <Segments
            label="Size of the screens"
            value={size.value}
            onChange={(value) => {
              size.value = value;
            }}
            choices={[
              { value: "small", label: "Small" },
              { value: "medium", label: "Medium" },
              { value: "large", label: "Large" },
            ]}
          />
        </div>
      </div>
      {error ? <Notice tone="warn" text={error} /> : !booted && <Loading />}
      {booted && lead && <Wall booted={booted} lead={lead} broadcast={broadcast} left={left} setLeft={setLeft} setLeadUID={setLeadUID} />}
      {booted?.length === 0 && (
        <Empty
          icon={LayoutGrid}
          title="No booted Android here"
          next="The wall shows those that are booted. Start some, or change the selector."
        >
          <Button label="Go to the Androids" href={href("androids")} />
        </Empty>
      )}
    </Page>
  );
}

/** The uids of those that are busy, or were a moment ago. They rejoin a broadcast together, as each change opens its socket anew. */
function useHeld(some: Instance[]): ReadonlySet<string> {
  const held = useMemo(() => new Set<string>(), []);
  const busy = some.filter((android) => android.busy);
  const now = selecting(busy);
  if (useSettled(now, 1000) === now) held.clear();
  for (const { uid } of busy) held.add(uid);
  return held;
}

interface WallProps {
  booted: Instance[];
  lead: Instance;
  broadcast: boolean;
  /** Those that are left out of a broadcast, by uid. */
  left: ReadonlySet<string>;
  setLeft: (left: ReadonlySet<string>) => void;
  setLeadUID: (uid: string) => void;
}

function Wall({ booted, lead, broadcast, left, setLeft, setLeadUID }: WallProps): JSX.Element {
  const [listing, setListing] = useState(false);
  const others = booted.filter((android) => android !== lead);
  const held = useHeld(others);
  // One that a run or a recording holds would fail by a stray touch, so it is left alone.
  const follows = (android: Instance): boolean =>
    broadcast && mayUse(lead) && mayUse(android) && !held.has(android.uid) && !left.has(android.uid);
  const targets = [lead, ...others.filter(follows)];
  const selector = selecting(targets);
  const { sink, reach } = useInput(selector, lead.id);
  const inspection = useInspection(lead);
  const ready = targets.filter(({ id }) => reach[id]?.way).length;
  const videos = others.length <= mostVideos;

  function include({ uid }: Instance, on: boolean): void {
    setLeft(new Set(on ? [...left].filter((other) => other !== uid) : [...left, uid]));
  }

  return (
    <div class="stage">
      <div class={broadcast ? "stage-screen broadcasting" : "stage-screen"}>
        <div class="row spread">
          <a class="clipped" href={href("android", lead.id)}>
            {lead.name}
          </a>
          <Button
            kind="quiet"
            icon={ScanSearch}
            label="Elements"
            pressed={listing}
            disabled={!mayWatch(lead)}
            onClick={() => [inspection.setReading(!listing), setListing(!listing)]}
          />
        </div>
        <Screen
          key={lead.uid}
          android={lead}
          sink={sink}
          reach={reach[lead.id]}
          inspection={inspection}
          onDrop={sink && ((files) => sendFiles(selector, files))}
        >
          <ScreenButtons android={lead} sink={sink} />
        </Screen>
      </div>
      <div class="stack">
        <Held android={lead} />
        <Busy android={lead} />
        {listing && mayWatch(lead) && <Inspector inspection={inspection} sink={sink} brief />}
        <p class="hint" role="status">
          {broadcast && sink && (
            <strong class="warn">
              Input goes to {ready < targets.length ? `${ready} of ` : ""}
              {count(targets.length, "Android")}.{" "}
            </strong>
          )}
          {!broadcast && sink && `Input goes to ${lead.name} alone. `}
          {others.length === 0
            ? "Start more Androids to see them beside it."
            : `Choose a screen to lead with it.${videos ? "" : " These are JPEG frames."}`}
        </p>
        <ul class={`wall ${size.value}`} aria-label="The other Androids">
          {others.map((android) => (
            <li key={android.uid} class={follows(android) ? "tile marked" : "tile"}>
              <div class="tile-head">
                {broadcast && (
                  <input
                    type="checkbox"
                    aria-label={`Send input to ${android.name}`}
                    disabled={!!android.busy || !mayUse(android)}
                    checked={follows(android)}
                    onChange={(event) => include(android, event.currentTarget.checked)}
                  />
                )}
                <button
                  type="button"
                  class="cover"
                  title={android.name}
                  aria-label={`Lead with ${android.name}`}
                  onClick={() => setLeadUID(android.uid)}
                >
                  {android.name}
                </button>
                <IdHint android={android} />
              </div>
              <Thumbnail android={android} quality={videos ? "live" : "wall"} />
              <Remark android={android} reach={reach[android.id]} />
            </li>
          ))}
        </ul>
      </div>
    </div>
  );
}

function Remark({ android, reach }: { android: Instance; reach?: Reach }): JSX.Element | null {
  if (reach?.problem) return <p class="tile-remark bad">{reach.problem}</p>;
  if (mayWatch(android) && !mayUse(android)) return <p class="tile-remark">{tenancyOf(android)}</p>;
  return android.busy ? <p class="tile-remark">Busy with {android.busy}</p> : null;
}
