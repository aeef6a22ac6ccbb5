import { signal } from "@preact/signals";
import type { RefObject } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

const tabShows = signal(!document.hidden);
document.addEventListener("visibilitychange", () => {
  tabShows.value = !document.hidden;
});

/** Says whether any of an element is in view, in a tab that shows. */
export function useOnScreen(element: RefObject<Element | null>): boolean {
  const [inView, setInView] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => setInView(entries.at(-1)?.isIntersecting ?? false));
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, [element]);
  return inView && tabShows.value;
}

/** Holds the newest value, for a callback that outlives the render which made it. */
export function useLatest<T>(value: T): { readonly current: T } {
  const latest = useRef(value);
  latest.current = value;
  return latest;
}

/** Draws a component again every so many milliseconds, or calls `tick` instead. With 0 it does neither. */
export function useTicks(ms: number, tick?: () => unknown): void {
  const [, repaint] = useState(0);
  const latest = useLatest(tick ?? (() => repaint((n) => n + 1)));
  useEffect(() => {
    const timer = ms > 0 ? setInterval(() => latest.current(), ms) : undefined;
    return () => clearInterval(timer);
  }, [ms]);
}

/** Gives a value once it has stayed the same for a while. */
export function useSettled<T>(value: T, ms: number): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), ms);
    return () => clearTimeout(timer);
  }, [value, ms]);
  return settled;
}
