import { FileText } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { api } from "../../api/client";
import { useQuery } from "../../api/query";
import type { WorkdirText } from "../../api/schema";
import { inOrder } from "../../lib/format";
import { go, route } from "../../lib/router";
import { Entries } from "../../ui/Form";
import { Empty, Loaded } from "../../ui/State";
import { workdirHref } from "../../ui/Workdir";
import type { Place } from "./Folder";
import { Pager } from "./Pager";

const pageLines = 500;

function lineIn(key: string): number | undefined {
  const line = Number(route.value.query.get(key));
  return Number.isSafeInteger(line) && line > 0 ? line : undefined;
}

/** Reads the page that starts at `from`, or else the one that holds `line`. */
async function read({ name, path }: Place, from?: number, line = 1): Promise<WorkdirText> {
  const starting = (first: number) =>
    api.get("/api/workdirs/{name}/text", { params: { path: { name }, query: { path, start_line: first, max_lines: pageLines } } });
  const usual = line - ((line - 1) % pageLines);
  if (from || usual === line) return starting(from ?? line);
  // Long lines end a page early, and one that is too long refuses it.
  const page = await starting(usual).catch(() => undefined);
  return page && page.last_line >= line ? page : starting(line);
}

/** A text file, a page at a time. Its children stand above it. */
export function Text({ children, ...place }: Place & { children: ComponentChildren }): JSX.Element {
  const { name, path, version } = place;
  const [from, line] = [lineIn("from"), lineIn("line")];
  const query = useQuery(() => read(place, from, line), { key: `${from} ${line}`, topics: ["workdirs"], version });
  const startingAt = (first: number): string => workdirHref(name, path, { from: first > 1 ? first : undefined });
  const { first_line: first = from ?? line ?? 1, last_line: last, next_line: next } = query.data ?? {};
  const seek = (form: HTMLFormElement): void => go(workdirHref(name, path, { line: new Entries(form).number("line") }));
  return (
    <>
      <form class="toolbar" onSubmit={(event) => [event.preventDefault(), seek(event.currentTarget)]}>
        {children}
        {!!last && (first > 1 || next) && (
          <span class="hint">
            Lines {first} to {last}
          </span>
        )}
        <input class="line-field" type="number" name="line" min={1} aria-label="Go to line" placeholder="Go to line" />
      </form>
      <Loaded query={query}>
        {(page) =>
          page.last_line > 0 ? (
            <Lines page={page} marked={line} />
          ) : (
            <Empty icon={FileText} title="This file is empty" next="It has no lines." />
          )
        }
      </Loaded>
      <Pager
        first={first > 1 && startingAt(1)}
        previous={first > 1 && !!last && startingAt(first - pageLines)}
        next={!!next && startingAt(next)}
      />
    </>
  );
}

function Lines({ page: { text, first_line: first, last_line: last }, marked }: { page: WorkdirText; marked?: number }): JSX.Element {
  const list = useRef<HTMLOListElement>(null);
  useEffect(() => list.current?.querySelector("[aria-current]")?.scrollIntoView({ block: "center" }), [marked]);
  return (
    <ol ref={list} class="flush lines" start={first} aria-label="Text" style={{ "--digits": String(last).length }}>
      {text
        .replace(/\n$/, "")
        .split("\n")
        .map((words, i) => (
          <li key={first + i} data-line={first + i} aria-current={first + i === marked || undefined}>
            <span>{inOrder(words)}</span>
          </li>
        ))}
    </ol>
  );
}
