import type { JSX } from "preact";
import { useState } from "preact/hooks";

interface ChartProps {
  title: string;
  /** Times in milliseconds with their values, oldest first. */
  points: [number, number][];
  /** The value at the top edge. */
  top: number;
  format: (value: number) => string;
}

const width = 300;
const height = 72;
const clock = (time: number): string => new Date(time).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit" });

/** One value over time. It names the newest, or the one under the pointer. */
export function Chart({ title, points, top, format }: ChartProps): JSX.Element {
  const [pointed, setPointed] = useState<number>();
  const last = points.at(-1);
  const to = last?.[0] ?? 0;
  const from = Math.min(points[0]?.[0] ?? 0, to - 1);
  const x = (time: number): number => ((time - from) / (to - from)) * width;
  const y = (value: number): number => height - 1 - Math.min(value / top, 1) * (height - 2);
  const drawn = points.length === 1 && last ? [[from, last[1]] as const, last] : points;
  const line = drawn.map(([time, value]) => `${x(time).toFixed(1)},${y(value).toFixed(1)}`).join(" ");
  const read = pointed === undefined ? undefined : points.find(([time]) => time >= from + pointed * (to - from));
  const shown = read ?? last;
  return (
    <figure class="chart">
      <figcaption>
        <span>{title}</span>
        <strong>{shown ? format(shown[1]) : "Not measured"}</strong>
        <span class="hint">{shown && !format(top).endsWith("%") && `of ${format(top)}`}</span>
      </figcaption>
      <svg
        viewBox={`0 0 ${width} ${height}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${title} over time, at most ${format(Math.max(0, ...points.map(([, value]) => value)))}`}
        onPointerMove={(event) => {
          const box = event.currentTarget.getBoundingClientRect();
          setPointed((event.clientX - box.left) / box.width);
        }}
        onPointerLeave={() => setPointed(undefined)}
      >
        <path class="grid" d={`M0 1H${width}M0 ${height / 2}H${width}M0 ${height - 1}H${width}`} />
        {last && <polygon points={`0,${height} ${line} ${width},${height}`} />}
        <polyline points={line} />
        {read && <path class="cursor" d={`M${x(read[0])} 0V${height}`} />}
      </svg>
      <div class="row hint spread">
        <span>{last && clock(from)}</span>
        <span>{read ? clock(read[0]) : "now"}</span>
      </div>
    </figure>
  );
}
