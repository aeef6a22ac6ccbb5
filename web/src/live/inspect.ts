import { useEffect, useRef, useState } from "preact/hooks";
import { api } from "../api/client";
import { type Query, useQuery } from "../api/query";
import type { Element, Instance, Screen } from "../api/schema";
import { mayWatch } from "../api/tenancy";
import { elementAt } from "./elements";
import type { Point } from "./touch";

export interface Inspection {
  screen: Query<Screen>;
  /** Nothing is read before it is asked for: reading takes the one place that Android has for a UI automation tool. */
  reading: boolean;
  setReading: (reading: boolean) => void;
  /** The element under the pointer, or the one chosen in the list. */
  element?: Element;
  point: (at: Point) => void;
  choose: (element: Element) => void;
  /** To be called for every picture; the screen is read again once they have stopped. */
  onFrame: () => void;
}

/** How long pictures must pause, and how long at most a screen that never rests goes unread. */
const restMs = 350;
const restlessMs = 2500;

/** Follows what is on an Android's screen, and which element a person means. */
export function useInspection(android: Instance, readAtOnce = false): Inspection {
  const { id, uid } = android;
  const [reading, setReading] = useState(readAtOnce);
  const [version, setVersion] = useState(0);
  const [meant, setMeant] = useState<Point | Element>();
  const timers = useRef<{ rest?: ReturnType<typeof setTimeout>; since?: number }>({});
  const screen = useQuery(
    reading &&
      android.state === "booted" &&
      mayWatch(android) &&
      (() => api.get("/api/instances/{id}/screen", { params: { path: { id }, query: { selectors: true } } })),
    { key: uid, version },
  );
  useEffect(() => () => clearTimeout(timers.current.rest), []);

  const { data } = screen;
  const element =
    data &&
    meant &&
    ("x" in meant ? elementAt(data, meant) : data.elements.find(({ n, selector }) => n === meant.n && selector === meant.selector));

  return {
    screen,
    reading,
    setReading,
    element,
    point: setMeant,
    choose: setMeant,
    onFrame() {
      const own = timers.current;
      if (!reading) return;
      own.since ??= Date.now();
      clearTimeout(own.rest);
      const wait = Date.now() - own.since > restlessMs ? 0 : restMs;
      own.rest = setTimeout(() => {
        own.since = undefined;
        setVersion((n) => n + 1);
      }, wait);
    },
  };
}
