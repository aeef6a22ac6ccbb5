import { File as FileIcon, FileQuestion, FileSymlink, Folder as FolderIcon, SearchX } from "lucide-preact";
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { api } from "../../api/client";
import { useQuery } from "../../api/query";
import type { WorkdirEntry, WorkdirListing } from "../../api/schema";
import { bytes, count, inOrder } from "../../lib/format";
import { go, route } from "../../lib/router";
import { Tag, When } from "../../ui/Badge";
import { Button, Segments } from "../../ui/Button";
import { Check, Entries } from "../../ui/Form";
import { Empty, Loaded, Notice } from "../../ui/State";
import { Table } from "../../ui/Table";
import { FileName, top, workdirHref } from "../../ui/Workdir";
import { Pager } from "./Pager";
import { UseButton } from "./use";

/** A file or a folder of a workdir. It is read again when the version changes. */
export interface Place {
  name: string;
  path: string;
  version: number;
}

/** As many rows as a table shows at once. */
const limit = 100;

/** What the address seeks: names with `find`, or text with `search` and the rest. */
type Sought = Partial<Record<"find" | "search" | "pattern" | "regex" | "case", string>>;

type View = Place & { sought: Sought; cursor?: string };

/** A folder's entries, or what was found under it. */
export function Folder(place: Place): JSX.Element {
  const { query } = route.value;
  const sought: Sought = Object.fromEntries(
    ["find", "search", "pattern", "regex", "case"].map((key) => [key, query.get(key) || undefined]),
  );
  const view = { ...place, sought, cursor: query.get("cursor") || undefined };
  const key = JSON.stringify(sought);
  return (
    <>
      <Seek {...view} />
      {sought.search ? <Hits key={key} {...view} /> : <Listing key={key} {...view} />}
    </>
  );
}

const ways = [
  { value: "find", label: "Names" },
  { value: "search", label: "Text" },
];

function Seek({ name, path, sought }: View): JSX.Element {
  const [way, setWay] = useState(sought.search ? "search" : "find");
  const words = sought.search ?? sought.find ?? "";
  function seek(form: HTMLFormElement): void {
    const entries = new Entries(form);
    const flag = (key: string): string | undefined => (entries.has(key) ? "1" : undefined);
    const asked = { [way]: entries.raw("words"), pattern: entries.optional("pattern"), regex: flag("regex"), case: flag("case") };
    go(workdirHref(name, path, entries.text("words") ? asked : {}));
  }
  // The fields follow the address, as when the browser goes back.
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    form.current?.reset();
    if (words) setWay(sought.search ? "search" : "find");
  }, [JSON.stringify(sought)]);
  const label = way === "find" ? "Find by name" : "Search the text";
  return (
    <form ref={form} class="toolbar" onSubmit={(event) => [event.preventDefault(), seek(event.currentTarget)]}>
      <Segments label="Look in" value={way} choices={ways} onChange={setWay} />
      <input
        type="search"
        class="search"
        name="words"
        aria-label={label}
        placeholder={way === "find" ? "Part of a name, or *.apk" : label}
        defaultValue={words}
        spellcheck={false}
        autocapitalize="off"
      />
      <button type="submit" class="button">
        Find
      </button>
      {way === "search" && (
        <>
          <input
            class="only-files"
            name="pattern"
            aria-label="Only in these files"
            placeholder="Only in *.yaml"
            defaultValue={sought.pattern ?? ""}
            spellcheck={false}
            autocapitalize="off"
          />
          <Check name="case" label="Match case" checked={!!sought.case} />
          <Check name="regex" label="Regular expression" checked={!!sought.regex} />
        </>
      )}
      {words && <Button kind="quiet" label="Show the folder" href={workdirHref(name, path)} />}
    </form>
  );
}

/** Words without a wildcard are part of a name. */
const globOf = (words: string): string => (/[*?[/]/.test(words) ? words : `*${words}*`);

const below = (folder: string, path: string): string => (folder === top ? path : path.slice(folder.length + 1));

const icons = { file: FileIcon, directory: FolderIcon, symlink: FileSymlink, special: FileQuestion };

function Name({ name, folder, entry: { path, kind } }: { name: string; folder: string; entry: WorkdirEntry }): JSX.Element {
  const Icon = icons[kind];
  const label = <FileName of={below(folder, path)} />;
  return (
    <span class="file">
      <Icon role="img" aria-label={kind} />
      {kind === "file" || kind === "directory" ? (
        <a href={workdirHref(name, path)}>{label}</a>
      ) : (
        <span>
          {label} <Tag>{kind === "symlink" ? "link, not followed" : "special file"}</Tag>
        </span>
      )}
    </span>
  );
}

const nothingFound = ({ cursor }: Ending): JSX.Element => (
  <Empty
    icon={SearchX}
    title={cursor ? "Nothing found so far" : "Nothing found"}
    next={cursor ? "The next page goes on from here." : "Try fewer letters, or a folder further up. Dotfiles and keys are never shown."}
  />
);

function Listing(view: View): JSX.Element {
  const { name, path, version, sought, cursor } = view;
  const find = sought.find?.trim();
  const query = useQuery(
    () =>
      find
        ? api.get("/api/workdirs/{name}/find", { params: { path: { name }, query: { path, limit, cursor, pattern: globOf(find) } } })
        : api.get("/api/workdirs/{name}/entries", { params: { path: { name }, query: { path, limit, cursor } } }),
    { key: cursor, topics: ["workdirs"], version },
  );
  const ending = useEnding(view);
  return (
    <Loaded query={query}>
      {(page) => (
        <>
          <Table
            label="Files"
            rows={page.entries}
            keyOf={(entry) => entry.path}
            empty={
              find ? nothingFound(page) : <Empty icon={FolderIcon} title="This folder is empty" next="Dotfiles and keys are never shown." />
            }
            columns={[
              { title: "Name", cell: (entry) => <Name name={name} folder={path} entry={entry} /> },
              { title: "Changed", kind: "extra", cell: ({ modified }) => <When time={modified} /> },
              { title: "Size", kind: "number", cell: ({ kind, size }) => kind === "file" && bytes(size) },
              { title: "Actions", kind: "actions", cell: (entry) => <UseButton bare name={name} entry={entry} /> },
            ]}
          />
          {ending(page)}
        </>
      )}
    </Loaded>
  );
}

function Hits(view: View): JSX.Element {
  const { name, path, version, sought, cursor } = view;
  const { search = "", pattern, regex } = sought;
  const asked = { path, limit, cursor, query: search, pattern, regex: !!regex, ignore_case: !sought.case };
  // A search can take long, and each is audited, so a change does not repeat it.
  const query = useQuery(() => api.get("/api/workdirs/{name}/search", { params: { path: { name }, query: asked } }), {
    key: cursor,
    version,
  });
  const ending = useEnding(view);
  return (
    <Loaded query={query}>
      {(page) => (
        <>
          <Table
            label="Lines"
            rows={page.hits}
            keyOf={(hit) => `${hit.line} ${hit.path}`}
            empty={nothingFound(page)}
            columns={[
              {
                title: count(page.hits.length, "line"),
                cell: (hit) => (
                  <div class="titled hit">
                    <a href={workdirHref(name, hit.path, { line: hit.line })}>
                      <FileName of={below(path, hit.path)} />:{hit.line}
                    </a>
                    <span class="mono">{inOrder(hit.text)}</span>
                  </div>
                ),
              },
            ]}
          />
          {ending(page)}
        </>
      )}
    </Loaded>
  );
}

type Ending = Omit<WorkdirListing, "entries">;

/** Gives what stands under a page: what it lacks, and the way to the others. */
function useEnding({ name, path, sought, cursor }: View): (page: Ending) => JSX.Element {
  // A cursor leads only forwards, so the way back is known only for pages that were reached from here.
  const before = useRef(new Map<string, string | undefined>()).current;
  const at = (other?: string): string => workdirHref(name, path, { ...sought, cursor: other });
  return ({ cursor: next, timed_out: late, skipped }) => {
    if (next) before.set(next, cursor);
    return (
      <>
        {late && <Notice tone="info" text="This page ended because its time was up. The next goes on from there." />}
        {!!skipped && (
          <Notice
            tone="warn"
            text={`${count(skipped, "file or folder was", "files or folders were")} passed over as unreadable, too large or too deep.`}
          />
        )}
        <Pager first={cursor && at()} previous={cursor && before.has(cursor) && at(before.get(cursor))} next={next && at(next)} />
      </>
    );
  };
}
