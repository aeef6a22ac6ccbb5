import { Download, Eraser, Pause, Play } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { LogcatLine, LogLines } from "../../api/schema";
import { Socket } from "../../api/socket";
import { count } from "../../lib/format";
import { Button } from "../../ui/Button";
import { Search } from "../../ui/Form";
import { Empty, Loading, Notice } from "../../ui/State";

type Line = LogcatLine & { n: number };

const levels = { V: "Verbose", D: "Debug", I: "Info", W: "Warning", E: "Error", F: "Fatal" };
const order = Object.keys(levels).join("");
const tail = 500;
/** The page keeps so many lines, and draws the last of those that match. */
const mostKept = 10_000;
const mostDrawn = 600;

const format = ({ time, pid, tid, priority, tag, message }: Line): string => `${time} ${pid} ${tid} ${priority} ${tag}: ${message}`;

function useLog(id: number, booted: boolean): { lines?: Line[]; dropped: number; problem?: string; clear: () => void } {
  const [log, setLog] = useState<{ lines?: Line[]; dropped: number; problem?: string }>({ dropped: 0 });
  const n = useRef(0);
  useEffect(() => {
    if (!booted) return;
    let fresh = false;
    const socket = new Socket<LogLines>(
      `/api/instances/${id}/logcat/follow`,
      { tail },
      {
        // Each connection begins with the tail again.
        open() {
          fresh = true;
          setLog((was) => ({ ...was, lines: was.lines ?? [] }));
        },
        message({ lines, dropped = 0 }) {
          const numbered = lines.map((line) => ({ ...line, n: n.current++ }));
          if (fresh) setLog({ lines: numbered, dropped });
          else setLog((was) => ({ lines: [...(was.lines ?? []), ...numbered].slice(-mostKept), dropped: was.dropped + dropped }));
          fresh = false;
        },
        closed(why) {
          setLog((was) => ({ ...was, problem: why?.message }));
          return true;
        },
      },
    );
    return () => socket.close();
  }, [id, booted]);
  return { ...log, clear: () => setLog({ lines: [], dropped: 0 }) };
}

function save(name: string, text: string): void {
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(new Blob([text], { type: "text/plain" })),
    download: name,
  });
  link.click();
  URL.revokeObjectURL(link.href);
}

/** `absent` is what shows while the Android is not booted. The lines that led up to that stay. */
export function Logcat({ id, absent }: { id: number; absent: JSX.Element | false }): JSX.Element {
  const log = useLog(id, !absent);
  const [paused, setPaused] = useState<Line[]>();
  const [filter, setFilter] = useState("");
  const [level, setLevel] = useState("V");
  const view = useRef<HTMLDivElement>(null);
  const lines = paused ?? log.lines;
  const matching = useMemo(() => {
    const sought = filter.toLowerCase();
    return (lines ?? []).filter(
      (line) => order.indexOf(line.priority) >= order.indexOf(level) && (!sought || format(line).toLowerCase().includes(sought)),
    );
  }, [lines, filter, level]);
  useLayoutEffect(() => {
    if (!paused) view.current?.scrollTo({ top: view.current.scrollHeight });
  }, [matching, paused]);

  // Scrolling back is reading, and lines must not move away under the reader.
  function onScroll({ scrollTop, scrollHeight, clientHeight }: HTMLElement): void {
    if (!paused && scrollHeight - scrollTop - clientHeight > 60) setPaused(lines);
  }

  if (absent && !lines) return absent;
  return (
    <div class="card">
      <div class="toolbar">
        <Search label="Filter the log" placeholder="Tag, process or text" value={filter} onChange={setFilter} />
        <select aria-label="Lowest level" value={level} onChange={(event) => setLevel(event.currentTarget.value)}>
          {Object.entries(levels).map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
        <div class="row end">
          <Button icon={paused ? Play : Pause} label={paused ? "Follow" : "Pause"} onClick={() => setPaused(paused ? undefined : lines)} />
          <Button bare icon={Eraser} label="Clear this view" onClick={() => [setPaused(undefined), log.clear()]} />
          <Button
            bare
            icon={Download}
            label="Save the matching lines"
            onClick={() => save(`logcat-${id}.txt`, `${matching.map(format).join("\n")}\n`)}
          />
        </div>
      </div>
      {absent ? (
        <Notice tone="warn" text="The Android is not booted. These lines stay until it is." />
      ) : (
        log.problem && <Notice tone="bad" text={log.problem} />
      )}
      {log.dropped > 0 && (
        <Notice tone="warn" text={`${count(log.dropped, "line")} came faster than this page could read, and are missing.`} />
      )}
      <div
        ref={view}
        class="log"
        role="log"
        aria-live="off"
        aria-label="Logcat"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
        tabIndex={0}
        onScroll={(event) => onScroll(event.currentTarget)}
      >
        {!lines && !log.problem && <Loading />}
        {lines && matching.length === 0 && (
          <Empty
            title="No lines"
            next={lines.length > 0 ? "None matches. Change the filter or the level." : "Use the Android, and what it logs shows here."}
          />
        )}
        {matching.length > mostDrawn && (
          <p class="hint">{count(matching.length - mostDrawn, "earlier line")} not shown. Filter, or save them.</p>
        )}
        {matching.slice(-mostDrawn).map((line) => (
          <Entry key={line.n} line={line} />
        ))}
      </div>
    </div>
  );
}

function Entry({ line }: { line: Line }): JSX.Element {
  return useMemo(
    () => (
      <div class="log-line" data-level={line.priority}>
        <span title={`${line.time}, process ${line.pid}, thread ${line.tid}`}>{line.time.slice(line.time.indexOf(" ") + 1)}</span>
        <b>{line.priority}</b>
        <span title={line.tag}>{line.tag}</span>
        <span>{line.message}</span>
      </div>
    ),
    [line],
  );
}
