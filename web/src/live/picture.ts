import type { RefObject } from "preact";
import { useEffect, useState } from "preact/hooks";
import { epoch, restarts, streams } from "../api/farm";
import type { Instance } from "../api/schema";
import { mayWatch, tenancyOf } from "../api/tenancy";
import { useLatest, useOnScreen } from "../lib/hooks";
import { watchFrames } from "./frames";
import { videoObstacle, watchVideo } from "./video";

/** "live" is video where that works, and quick JPEG frames elsewhere. The others are JPEG frames. */
export type Quality = "live" | "wall" | "thumbnail";

export interface Picture {
  /** How the picture comes. Absent while there is none. */
  way?: "h264" | "jpeg";
  /** Why a live view is not video. */
  noVideo?: string;
  /** Why there is no picture. */
  problem?: string;
  /** Width over height. */
  ratio: number;
  retryVideo: () => void;
}

const liveWidth = 720;
const wallFPS = 2;

/** Draws an Android's screen on a canvas, for as long as it is booted and the canvas is in view. */
export function usePicture(
  android: Instance,
  canvas: RefObject<HTMLCanvasElement | null>,
  quality: Quality,
  onFrame?: () => void,
): Picture {
  const [shown, setShown] = useState<Pick<Picture, "way" | "problem"> & { ratio?: number }>({});
  const [refusal, setRefusal] = useState<string>();
  const notify = useLatest(onFrame);
  const offer = streams.value;
  const booted = android.state === "booted";
  const kept = booted && !mayWatch(android);
  const wanted = useOnScreen(canvas) && booted && !kept && !!offer;
  const noVideo = quality === "live" ? (videoObstacle() ?? (offer?.h264 === false ? offer.reason : refusal)) : undefined;
  const video = quality === "live" && !noVideo;
  const barred = quality === "live" && !video && offer?.jpeg === false;
  const fps = { live: offer?.live_fps, wall: Math.max(wallFPS, offer?.thumbnail_fps ?? 0), thumbnail: offer?.thumbnail_fps }[quality];
  const width = quality === "live" ? liveWidth : offer?.thumbnail_width;

  const restart = quality === "live" && restarts.value.get(android.id);
  // What refused video may be over after a boot, a restart of the daemon or a change of settings.
  useEffect(() => setRefusal(undefined), [android.uid, booted, restart, epoch.value, offer]);
  useEffect(() => setShown(({ ratio }) => ({ ratio })), [android.uid, booted, kept]);
  // Nothing of the last holder's stays in sight.
  useEffect(() => void (kept && canvas.current && Object.assign(canvas.current, { width: 1, height: 1 })), [kept]);

  useEffect(() => {
    if (!wanted || barred) return;
    function draw(way: "h264" | "jpeg", source: CanvasImageSource, w: number, h: number): void {
      const target = canvas.current;
      if (!target) return;
      if (target.width !== w || target.height !== h) Object.assign(target, { width: w, height: h });
      target.getContext("2d", { alpha: false })?.drawImage(source, 0, 0, w, h);
      setShown((was) => (was.way === way && was.ratio === w / h ? was : { way, ratio: w / h }));
      notify.current?.();
    }
    const blank = (problem?: string): void => setShown(({ ratio }) => ({ ratio, problem }));
    if (!video) return watchFrames(android.id, { width, fps }, { frame: (p) => draw("jpeg", p, p.width, p.height), failed: blank });
    return watchVideo(android.id, { frame: (f) => draw("h264", f, f.displayWidth, f.displayHeight), lost: blank, refused: setRefusal });
  }, [android.uid, wanted, video, barred, width, fps]);

  return {
    way: booted && !barred && !kept ? shown.way : undefined,
    problem: kept ? tenancyOf(android) : barred ? noVideo : shown.problem,
    noVideo,
    ratio: shown.ratio ?? (android.screen ? android.screen.width / android.screen.height : 9 / 19),
    retryVideo: () => setRefusal(undefined),
  };
}
