import type { FrameWatch, StreamError } from "../api/schema";
import { Socket } from "../api/socket";

export interface FrameHandlers {
  /** The picture is closed afterwards. */
  frame: (picture: ImageBitmap) => void;
  /** There is no picture for now. Without a reason, the connection is being made again. */
  failed: (why?: string) => void;
}

/** How long changes of what is in view are gathered, so that scrolling does not start a capture for every row that passes. */
const gatherMs = 80;
/** The daemon refuses a socket that asks for more. */
const mostScreens = 256;

/** One socket of JPEG frames, for every screen that is shown at one size and rate. */
class Feed {
  readonly #watchers = new Map<number, Set<FrameHandlers>>();
  /** The daemon does not send a picture twice, so a second watcher gets it from here. */
  readonly #latest = new Map<number, Blob>();
  #socket?: Socket<StreamError, FrameWatch>;
  #timer?: ReturnType<typeof setTimeout>;
  readonly #terms: Omit<FrameWatch, "ids">;

  constructor(terms: Omit<FrameWatch, "ids">) {
    this.#terms = terms;
  }

  shows = (id: number): boolean => this.#watchers.has(id);
  hasRoom = (): boolean => this.#watchers.size < mostScreens;

  watch(id: number, on: FrameHandlers): () => void {
    const watchers = this.#watchers.get(id) ?? new Set();
    this.#watchers.set(id, watchers.add(on));
    void this.#show(id);
    this.#askSoon();
    return () => {
      watchers.delete(on);
      if (watchers.size === 0) this.#watchers.delete(id);
      this.#askSoon();
    };
  }

  #askSoon(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#ask();
    }, gatherMs);
  }

  #ask(): void {
    for (const id of this.#latest.keys()) if (!this.#watchers.has(id)) this.#latest.delete(id);
    if (this.#watchers.size === 0) {
      this.#socket?.close();
      this.#socket = undefined;
      return;
    }
    this.#socket ??= this.#open();
    this.#socket.send({ ...this.#terms, ids: [...this.#watchers.keys()] });
  }

  #open(): Socket<StreamError, FrameWatch> {
    return new Socket<StreamError, FrameWatch>(
      "/api/frames",
      {},
      {
        open: () => this.#ask(),
        binary: (data) => {
          const id = new DataView(data).getUint32(0);
          this.#latest.set(id, new Blob([new Uint8Array(data, 4)], { type: "image/jpeg" }));
          void this.#show(id);
        },
        message: ({ id = 0, message }) => this.#fail(id, message),
        closed: (why) => {
          for (const id of this.#watchers.keys()) this.#fail(id, why?.message);
          return true;
        },
      },
    );
  }

  #fail(id: number, why?: string): void {
    this.#latest.delete(id);
    for (const on of this.#watchers.get(id) ?? []) on.failed(why);
  }

  async #show(id: number): Promise<void> {
    const jpeg = this.#latest.get(id);
    if (!jpeg) return;
    try {
      const picture = await createImageBitmap(jpeg);
      if (this.#latest.get(id) === jpeg) for (const on of this.#watchers.get(id) ?? []) on.frame(picture);
      picture.close();
    } catch {
      this.#fail(id, "The browser cannot read this screen's picture.");
    }
  }
}

const feeds = new Map<string, Feed[]>();

/** Shows an Android's JPEG frames until the returned function is called. What is left out follows the settings for thumbnails. */
export function watchFrames(id: number, terms: Omit<FrameWatch, "ids">, on: FrameHandlers): () => void {
  const key = `${terms.width} ${terms.fps}`;
  const alike = feeds.get(key) ?? [];
  const feed = alike.find((one) => one.shows(id)) ?? alike.find((one) => one.hasRoom()) ?? new Feed(terms);
  if (!alike.includes(feed)) feeds.set(key, [...alike, feed]);
  return feed.watch(id, on);
}
