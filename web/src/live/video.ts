import { messageOf } from "../api/client";
import type { VideoInfo } from "../api/schema";
import { Socket } from "../api/socket";
import { isKeyFrame } from "./h264";

export interface VideoHandlers {
  /** The frame is closed afterwards. */
  frame: (frame: VideoFrame) => void;
  /** The connection is gone, and is being made again. */
  lost: (why?: string) => void;
  /** There will be no video, for this reason. */
  refused: (why: string) => void;
}

/**
 * A decoder that stays so many pictures behind for so long starts afresh, since a late picture is of
 * no use to a finger. It is given time, as a connection begins with all since the last key frame.
 */
const mostBehind = 45;
const catchUpMs = 4000;
const mostFailures = 3;

/** Why this browser cannot decode video, if it cannot. */
export function videoObstacle(): string | undefined {
  if (typeof VideoDecoder !== "undefined") return undefined;
  return isSecureContext
    ? "This browser has no WebCodecs."
    : "Browsers decode video only on HTTPS or localhost. Set `server.tls_cert` and `server.tls_key`.";
}

/** Decodes an Android's H.264 until the returned function is called. */
export function watchVideo(id: number, on: VideoHandlers): () => void {
  let decoder: VideoDecoder | undefined;
  let keyed = false;
  let timestamp = 0;
  let behindSince: number | undefined;
  /** Since the last picture that was shown. */
  let failures = 0;

  function closeDecoder(): void {
    if (decoder?.state !== "closed") decoder?.close();
    decoder = undefined;
  }

  function stop(): void {
    socket.close();
    closeDecoder();
  }

  function fail(error: unknown): void {
    const unsupported = error instanceof DOMException && error.name === "NotSupportedError";
    if (unsupported || ++failures >= mostFailures) {
      stop();
      on.refused(`This browser cannot decode the Android's H.264: ${messageOf(error)}`);
    } else socket.drop();
  }

  // A new connection always begins with a key frame, so dropping it is how to recover.
  const socket: Socket<VideoInfo> = new Socket<VideoInfo>(
    `/api/instances/${id}/h264`,
    {},
    {
      message({ codec }) {
        closeDecoder();
        keyed = false;
        behindSince = undefined;
        decoder = new VideoDecoder({
          output(frame) {
            failures = 0;
            if ((decoder?.decodeQueueSize ?? 0) <= mostBehind) behindSince = undefined;
            on.frame(frame);
            frame.close();
          },
          error: fail,
        });
        decoder.configure({ codec, optimizeForLatency: true });
      },
      binary(data) {
        if (decoder?.state !== "configured") return;
        behindSince = decoder.decodeQueueSize > mostBehind ? (behindSince ?? Date.now()) : undefined;
        if (behindSince !== undefined && Date.now() - behindSince > catchUpMs) return socket.drop();
        const key = isKeyFrame(new Uint8Array(data));
        keyed ||= key;
        try {
          if (keyed) decoder.decode(new EncodedVideoChunk({ type: key ? "key" : "delta", timestamp: timestamp++, data }));
        } catch (error) {
          fail(error);
        }
      },
      closed(why) {
        closeDecoder();
        const refused = why?.code === "h264_unavailable" || why?.code === "viewer_limit";
        if (refused) on.refused(why.message);
        // "busy" is a change of hands, after which the next connection has the picture again.
        else on.lost(why?.code === "busy" ? undefined : why?.message);
        return !refused;
      },
    },
  );
  return stop;
}
