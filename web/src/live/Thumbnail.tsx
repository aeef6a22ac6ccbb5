import { CircleAlert, KeyRound, LoaderCircle, PowerOff } from "lucide-preact";
import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import type { Instance } from "../api/schema";
import { isUp } from "../api/select";
import { mayWatch } from "../api/tenancy";
import { Prose } from "../ui/Prose";
import { type Quality, usePicture } from "./picture";

/** A screen to look at, as large as fits in its parent. */
export function Thumbnail({ android, quality = "thumbnail" }: { android: Instance; quality?: Quality }): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const { way, problem, ratio } = usePicture(android, canvas, quality);
  const why = android.state === "error" ? android.last_error : problem;
  const Icon =
    problem && !mayWatch(android) ? KeyRound : problem || android.state === "error" ? CircleAlert : isUp(android) ? LoaderCircle : PowerOff;
  return (
    <div class="fit">
      <div class="glass" style={{ "--ratio": ratio }} data-way={way}>
        <canvas ref={canvas} width={1} height={1} />
        {!way && (
          <div class="veil">
            <Icon />
            {why && (
              <p class="clamped">
                <Prose text={why} />
              </p>
            )}
          </div>
        )}
      </div>
    </div>
  );
}
