import { LoaderCircle, Play } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useRef } from "preact/hooks";
import { power } from "../actions/power";
import type { Instance } from "../api/schema";
import { isUp } from "../api/select";
import { mayManage, mayWatch } from "../api/tenancy";
import { Button, copy } from "../ui/Button";
import { useDrop } from "../ui/Drop";
import { Prose } from "../ui/Prose";
import { failed } from "../ui/toast";
import { besideOf, boxOf } from "./elements";
import { hoverReads } from "./Inspector";
import type { Reach, Sink } from "./input";
import type { Inspection } from "./inspect";
import { type Picture, usePicture } from "./picture";
import { Touchpad } from "./Touchpad";
import { pointOf } from "./touch";

interface ScreenProps {
  android: Instance;
  /** Without one, the screen is only watched. */
  sink?: Sink;
  reach?: Reach;
  /** Outlines the element under the pointer, while the screen is being read. */
  inspection?: Inspection;
  /** Whether pointing at the screen starts that reading. */
  readsOnHover?: boolean;
  onDrop?: (files: File[]) => Promise<unknown>;
  /** Its buttons. */
  children?: ComponentChildren;
}

/** An Android's live screen. */
export function Screen({ android, sink, reach, inspection, readsOnHover, onDrop, children }: ScreenProps): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const picture = usePicture(android, canvas, "live", inspection?.onFrame);
  const booted = android.state === "booted";
  const [dropHandlers, dropVeil] = useDrop("An app is installed. Other files go to Download.", booted && onDrop);

  const selector = inspection?.element?.selector;

  function point(event: PointerEvent & { currentTarget: Element }): void {
    if (!inspection || event.buttons !== 0 || event.pointerType === "touch") return;
    if (readsOnHover && hoverReads.value === "on") inspection.setReading(true);
    inspection.point(pointOf(event, event.currentTarget));
  }

  return (
    <div class="screen" style={{ "--ratio": picture.ratio }}>
      {/* biome-ignore lint/a11y: these follow the pointer; the list of elements and the Files tab do the same by keyboard */}
      <div
        class="glass"
        data-way={picture.way}
        data-input={reach?.way}
        onPointerMove={point}
        onClick={(event) => event.altKey && selector && copy(selector).catch(failed)}
        {...dropHandlers}
      >
        <canvas ref={canvas} width={1} height={1} role="img" aria-label={`Screen of ${android.name}`} />
        {inspection && <Outline inspection={inspection} />}
        {sink && picture.way && <Touchpad sink={sink} label={`Keyboard of ${android.name}. Escape is Back, and Tab leaves.`} />}
        {!picture.way && <Veil android={android} problem={picture.problem} />}
        {dropVeil}
      </div>
      {booted && mayWatch(android) && children}
      {booted && <Way picture={picture} reach={reach} />}
    </div>
  );
}

function Outline({ inspection: { screen, element } }: { inspection: Inspection }): JSX.Element | null {
  if (!screen.data || !element) return null;
  return (
    <>
      <div class="outline" style={boxOf(screen.data, element)} />
      {element.selector && (
        <div class="outline-name" style={besideOf(screen.data, element)}>
          <code>{element.selector}</code>
        </div>
      )}
    </>
  );
}

function Veil({ android, problem }: { android: Instance; problem?: string }): JSX.Element {
  const { state } = android;
  const waiting = state === "booted" ? "Connecting" : "Booting";
  const text = state === "error" ? android.last_error : isUp(android) ? (problem ?? waiting) : "This Android is not running.";
  return (
    <div class="veil">
      {isUp(android) && !problem && <LoaderCircle />}
      <p>
        <Prose text={text} />
      </p>
      {(state === "stopped" || state === "missing") && mayManage(android) && (
        <Button kind="primary" needs="operate" icon={Play} label="Start it" onClick={() => power("start", [android])} />
      )}
    </div>
  );
}

/** Says how the picture comes and the input goes, and why if that is not the best way. */
function Way({ picture: { way, noVideo, retryVideo }, reach }: { picture: Picture; reach?: Reach }): JSX.Element {
  return (
    <div class="way hint" role="status">
      {way === "h264" && <span class="status ok">H.264 video</span>}
      {way === "jpeg" && (
        <details>
          <summary>
            <span class="status warn">JPEG frames</span>
          </summary>
          <div>
            <p>
              <Prose text={noVideo ?? ""} />
            </p>
            <Button label="Try video again" onClick={retryVideo} />
          </div>
        </details>
      )}
      {reach?.way === "commands" && <p>A touch is made when you let go. Pinch and the clipboard need scrcpy.</p>}
      {reach?.problem && (
        <p class="bad">
          <Prose text={reach.problem} />
        </p>
      )}
    </div>
  );
}
