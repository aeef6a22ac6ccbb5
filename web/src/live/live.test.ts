import fc from "fast-check";
import { expect, test, vi } from "vitest";
import type { LiveInput } from "../api/schema";
import { isKeyFrame } from "./h264";
import { inputOfKey } from "./keys";
import { type Gesture, gestures, Hand, wheel } from "./touch";

fc.configureGlobal({ seed: Number(process.env.RAPID_SEED ?? 1), numRuns: 300 });

test("a key frame is told by its first slice, whatever comes before or within it", () => {
  // An encoder escapes zeros, so a unit never holds a start code.
  const payload = fc.array(fc.integer({ min: 1, max: 255 }), { maxLength: 20 });
  const start = fc.constantFrom([0, 0, 1], [0, 0, 0, 1]);
  const before = fc.array(fc.tuple(start, fc.constantFrom(0x67, 0x68, 0x06, 0x09), payload));
  fc.assert(
    fc.property(before, start, fc.constantFrom(0x65, 0x25, 0x41, 0x01), payload, (units, code, slice, rest) => {
      expect(isKeyFrame(Uint8Array.from([...units.flat(2), ...code, slice, ...rest]))).toBe((slice & 0x1f) === 5);
    }),
  );
  expect([[], [0, 0, 1], [0, 0, 1, 0x67]].map((bytes) => isKeyFrame(Uint8Array.from(bytes)))).toEqual([false, false, false]);
});

test("keys", () => {
  const of = (key: string, held = {}) => inputOfKey({ key, ctrlKey: false, metaKey: false, altKey: false, shiftKey: false, ...held });
  expect(of("ArrowLeft", { shiftKey: true })).toEqual({ type: "key", key: "DPAD_LEFT", meta: 1 });
  expect(of("a", { metaKey: true })).toEqual({ type: "key", key: "A", meta: 4096 });
  expect(of("c", { ctrlKey: true })).toEqual({ type: "copy" });
  // These stay the browser's. The last is how a Polish keyboard types ą.
  for (const left of [
    of("Tab"),
    of("a"),
    of("v", { ctrlKey: true }),
    of("k", { ctrlKey: true }),
    of("a", { ctrlKey: true, altKey: true }),
  ]) {
    expect(left).toBeUndefined();
  }
});

test("whatever pointers do, no finger comes down twice, and every one is lifted", () => {
  const at = fc.record({ x: fc.double({ min: 0, max: 1, noNaN: true }), y: fc.constant(0.5) });
  const step = fc.tuple(fc.constantFrom("press", "pinch", "move", "lift"), fc.nat(12), at);
  fc.assert(
    fc.property(fc.array(step, { maxLength: 60, size: "max" }), (steps) => {
      const down = new Set<number>();
      const hand = new Hand(({ action, pointer = -1 }) => {
        expect(down.has(pointer)).toBe(action !== "down");
        expect(pointer >= 0 && pointer <= 9).toBe(true);
        if (action === "down") down.add(pointer);
        else if (action !== "move") down.delete(pointer);
      });
      for (const [what, pointer, place] of steps) {
        if (what === "lift") hand.lift(pointer);
        else if (what === "move") hand.move(pointer, place);
        else hand.press(pointer, place, what === "pinch");
      }
      for (let pointer = 0; pointer <= 12; pointer++) hand.lift(pointer);
      expect(down.size).toBe(0);
    }),
  );
});

test("a wheel scrolls by notches, and with Ctrl spreads two fingers until it rests", () => {
  vi.useFakeTimers();
  const sent: LiveInput[] = [];
  const sink = (input: LiveInput): void => void sent.push(input);
  const turn = wheel(new Hand(sink), sink);
  turn({ deltaX: 0, deltaY: 6, deltaMode: 1, ctrlKey: false }, { x: 0.1, y: 0.2 });
  turn({ deltaX: 0, deltaY: 1e6, deltaMode: 0, ctrlKey: false }, { x: 0.1, y: 0.2 });
  expect(sent.splice(0).map(({ dy }) => dy)).toEqual([2, 100]);

  turn({ deltaX: 0, deltaY: -100, deltaMode: 0, ctrlKey: true }, { x: 0, y: 0 });
  vi.runAllTimers();
  expect(sent.map(({ action }) => action)).toEqual(["down", "down", "move", "move", "up", "up"]);
  const [a = 0, b = 0, c = 0, d = 0] = sent.map(({ x }) => x);
  expect(d - c).toBeGreaterThan(b - a);
});

test("touches are read as gestures", () => {
  function read(ms: number, to: number, between: LiveInput[] = [], end: "up" | "cancel" = "up"): Gesture["kind"][] {
    const found: Gesture[] = [];
    let now = 0;
    const sink = gestures(
      (gesture) => found.push(gesture),
      () => now,
    );
    for (const input of [{ type: "touch", action: "down", x: 0.5, y: 0.5 } as const, ...between]) sink(input);
    now = ms;
    sink({ type: "touch", action: end, x: 0.5, y: to });
    return found.map(({ kind }) => kind);
  }
  expect([read(80, 0.505), read(800, 0.5), read(800, 0.2)]).toEqual([["tap"], ["long-press"], ["swipe"]]);
  expect([read(80, 0.5, [], "cancel"), read(80, 0.2, [{ type: "touch", action: "down", pointer: 1 }])]).toEqual([[], []]);
});
