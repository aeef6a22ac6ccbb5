import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

export interface Slice {
  /** The items to render, from first up to but without last. */
  first: number;
  last: number;
  /** The height of those left out, in pixels. */
  before: number;
  after: number;
  columns: number;
}

interface Layout {
  total: number;
  /** From the top of one row to the top of the next, in pixels. */
  rowHeight: number;
  /** For a grid: the least width of a column, and the gap between two. */
  columnWidth?: number;
  gap?: number;
}

/** Rows beyond the window's edges, so that the Tab key always finds a next one. */
const marginPixels = 300;

/** Says which items of a long list on the page are near the window. All rows have one height. */
export function useVirtual(list: RefObject<HTMLElement | null>, { total, rowHeight, columnWidth, gap = 0 }: Layout): Slice {
  const [view, setView] = useState({ from: 0, to: 0, columns: 1 });
  useLayoutEffect(() => {
    function measure(): void {
      const box = list.current?.getBoundingClientRect();
      if (!box) return;
      const next = {
        from: Math.max(0, Math.floor((-box.top - marginPixels) / rowHeight)),
        to: Math.max(1, Math.ceil((innerHeight - box.top + marginPixels) / rowHeight)),
        columns: columnWidth ? Math.max(1, Math.floor((box.width + gap) / (columnWidth + gap))) : 1,
      };
      setView((was) => (was.from === next.from && was.to === next.to && was.columns === next.columns ? was : next));
    }
    measure();
    const stop = new AbortController();
    for (const event of ["scroll", "resize"]) addEventListener(event, measure, { passive: true, signal: stop.signal });
    return () => stop.abort();
  }, [list, rowHeight, columnWidth, total]);

  const rows = Math.ceil(total / view.columns);
  const from = Math.min(view.from, rows);
  const to = Math.min(view.to, rows);
  return {
    first: from * view.columns,
    last: to * view.columns,
    before: from * rowHeight,
    after: (rows - to) * rowHeight,
    columns: view.columns,
  };
}
