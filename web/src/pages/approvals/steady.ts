import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

const settlesMs = 800;

/**
 * Says whether an element has been where it is for a moment. A button that has just appeared, or
 * was pushed under the pointer, must not take a click that was meant for something else.
 */
export function useSteady(element: RefObject<HTMLElement | null>): boolean {
  const [steady, setSteady] = useState(false);
  useLayoutEffect(() => {
    let top: number | undefined;
    let timer: ReturnType<typeof setTimeout> | undefined;
    function look(): void {
      const now = (element.current?.getBoundingClientRect().top ?? 0) + scrollY;
      if (top !== undefined && Math.abs(now - top) < 2) return;
      top = now;
      setSteady(false);
      clearTimeout(timer);
      timer = setTimeout(() => setSteady(true), settlesMs);
    }
    // Whatever moves it changes the size of something that holds it.
    const observer = new ResizeObserver(look);
    for (let holder = element.current; holder; holder = holder.parentElement) observer.observe(holder);
    return () => {
      observer.disconnect();
      clearTimeout(timer);
    };
  }, [element]);
  return steady;
}
