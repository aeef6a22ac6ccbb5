import type { Sink } from "./input";

/** A place on a screen, from 0 to 1 each way. */
export interface Point {
  x: number;
  y: number;
}

const within = (value: number): number => Math.min(1, Math.max(0, value));
const mostFingers = 10;

export function pointOf(event: MouseEvent, screen: Element): Point {
  const box = screen.getBoundingClientRect();
  return { x: within((event.clientX - box.left) / box.width), y: within((event.clientY - box.top) / box.height) };
}

export function tap(sink: Sink, at: Point): void {
  sink({ type: "touch", action: "down", ...at });
  sink({ type: "touch", action: "up", ...at });
}

/** Turns a browser's pointers into an Android's fingers. A mirrored pointer is two, opposite each other. */
export class Hand {
  readonly #down = new Map<number, { fingers: number[]; at: Point }>();
  readonly #sink: Sink;

  constructor(sink: Sink) {
    this.#sink = sink;
  }

  press(pointer: number, at: Point, mirrored = false): void {
    this.lift(pointer, "cancel");
    const taken = [...this.#down.values()].flatMap((held) => held.fingers);
    const free = Array.from({ length: mostFingers }, (_, i) => i).filter((finger) => !taken.includes(finger));
    this.#down.set(pointer, { fingers: free.slice(0, mirrored ? 2 : 1), at });
    this.#send(pointer, "down");
  }

  move(pointer: number, at: Point): void {
    const held = this.#down.get(pointer);
    if (!held || (held.at.x === at.x && held.at.y === at.y)) return;
    held.at = at;
    this.#send(pointer, "move");
  }

  lift(pointer: number, action: "up" | "cancel" = "up"): void {
    this.#send(pointer, action);
    this.#down.delete(pointer);
  }

  #send(pointer: number, action: "down" | "move" | "up" | "cancel"): void {
    const held = this.#down.get(pointer);
    held?.fingers.forEach((finger, i) => {
      const { x, y } = held.at;
      this.#sink({ type: "touch", action, pointer: finger, ...(i === 0 ? { x, y } : { x: 1 - x, y: 1 - y }) });
    });
  }
}

/** No browser's pointer has this id. */
const wheelPointer = -2;
const pinchRest = 180;
const mostNotches = 100;

const clamp = (value: number, most: number): number => Math.max(-most, Math.min(most, value));

/** Turns a wheel into scrolling and, with Ctrl, which is also what a pinch on a touchpad sends, into a pinch. */
export function wheel(hand: Hand, sink: Sink): (event: Pick<WheelEvent, "deltaX" | "deltaY" | "deltaMode" | "ctrlKey">, at: Point) => void {
  let spread: number | undefined;
  let timer: ReturnType<typeof setTimeout> | undefined;
  const finger = (by: number): Point => ({ x: 0.5 - by, y: 0.5 - by / 2 });
  return ({ deltaX, deltaY, deltaMode, ctrlKey }, at) => {
    // A notch is 100 pixels, 3 lines or, near enough, a page.
    const notch = [100, 3, 1][deltaMode] ?? 100;
    if (!ctrlKey) return sink({ type: "scroll", ...at, dx: clamp(deltaX / notch, mostNotches), dy: clamp(deltaY / notch, mostNotches) });
    if (spread === undefined) {
      spread = deltaY < 0 ? 0.15 : 0.4;
      hand.press(wheelPointer, finger(spread), true);
    }
    const step = clamp(deltaY / notch, 0.25);
    spread = Math.max(0.05, Math.min(0.48, spread * Math.exp(-step)));
    hand.move(wheelPointer, finger(spread));
    clearTimeout(timer);
    timer = setTimeout(() => {
      spread = undefined;
      hand.lift(wheelPointer);
    }, pinchRest);
  };
}

export type Gesture =
  { kind: "tap"; at: Point } | { kind: "long-press"; at: Point; ms: number } | { kind: "swipe"; at: Point; to: Point; ms: number };

/** A finger that moves less than this part of the screen has stayed. */
const slop = 0.02;
/** Android's default for a long press is 400 ms, and was 500 before Android 12. */
const longPress = 500;

/** Reads the first finger's touches as whole gestures, which is what a recording holds. */
export function gestures(onGesture: (gesture: Gesture) => void, now: () => number = Date.now): Sink {
  let began: { at: Point; time: number } | undefined;
  return ({ type, action, pointer = 0, x = 0, y = 0 }) => {
    if (type !== "touch" || action === "move") return;
    const from = began;
    began = action === "down" && pointer === 0 ? { at: { x, y }, time: now() } : undefined;
    if (!from || action !== "up") return;
    const { at } = from;
    const ms = Math.round(now() - from.time);
    if (Math.hypot(x - at.x, y - at.y) > slop) onGesture({ kind: "swipe", at, to: { x, y }, ms: Math.min(Math.max(ms, 100), 2000) });
    else onGesture(ms >= longPress ? { kind: "long-press", at, ms: Math.min(ms, 5000) } : { kind: "tap", at });
  };
}
