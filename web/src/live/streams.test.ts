import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { watchFrames } from "./frames";
import { watchVideo } from "./video";

let sockets: FakeSocket[];

class FakeSocket {
  static readonly OPEN = 1;
  readonly readyState = 1;
  onmessage?: (event: { data: unknown }) => void;
  close = vi.fn();
  send = vi.fn<(text: string) => void>();
  constructor() {
    sockets.push(this);
  }
}

/** It decodes nothing, so that all it is given waits. */
class StuckDecoder {
  readonly state = "configured";
  decodeQueueSize = 0;
  configure = vi.fn();
  close = vi.fn();
  decode = (): number => this.decodeQueueSize++;
}

beforeEach(() => {
  sockets = [];
  vi.useFakeTimers();
  vi.stubGlobal("location", { origin: "http://127.0.0.1" });
  vi.stubGlobal("WebSocket", FakeSocket);
  vi.stubGlobal("VideoDecoder", StuckDecoder);
  vi.stubGlobal("EncodedVideoChunk", Object);
});
afterEach(() => [vi.useRealTimers(), vi.unstubAllGlobals()]);

test("a viewer takes the pictures since the last key frame, and starts afresh only if it stays behind", () => {
  const lost = vi.fn();
  watchVideo(1, { frame: vi.fn(), refused: vi.fn(), lost });
  const picture = (): void => sockets[0]?.onmessage?.({ data: Uint8Array.of(0, 0, 1, 0x65).buffer });
  sockets[0]?.onmessage?.({ data: '{"codec":"avc1.42c01f"}' });
  for (let n = 0; n < 256; n++) picture();
  expect(lost).not.toHaveBeenCalled();
  vi.advanceTimersByTime(5000);
  picture();
  expect(lost).toHaveBeenCalledOnce();
});

test("more screens than one socket may ask for are spread over several", () => {
  for (let id = 1; id <= 300; id++) watchFrames(id, {}, { frame: vi.fn(), failed: vi.fn() });
  watchFrames(1, {}, { frame: vi.fn(), failed: vi.fn() });
  vi.runOnlyPendingTimers();
  expect(sockets.map(({ send }) => JSON.parse(send.mock.lastCall?.[0] ?? "").ids.length)).toEqual([256, 44]);
});
