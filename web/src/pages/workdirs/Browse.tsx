import { Bot, Package, RefreshCw } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { openAgentTask } from "../../actions/agent";
import { isApp } from "../../actions/files";
import { api } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Workdir, WorkdirEntry } from "../../api/schema";
import { useWorkdirs } from "../../api/workdirs";
import { bytes } from "../../lib/format";
import { href, route } from "../../lib/router";
import { agentTaskHref } from "../../tasks/state";
import { Tag, When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Missing, Page } from "../../ui/Page";
import { Empty, Loaded, Notice } from "../../ui/State";
import { FileName, top, workdirHref } from "../../ui/Workdir";
import { Folder, type Place } from "./Folder";
import { Text } from "./Text";
import { UseButton } from "./use";

const parent = { label: "Workdirs", href: href("workdirs") };

export const accessOf = ({ write, binary }: Workdir): string =>
  (write ? "Read and write" : "Read-only") + (binary ? ", with binary transfer" : "");

export function BrowsePage({ name }: { name: string }): JSX.Element {
  const list = useWorkdirs();
  const workdir = list.data?.workdirs.find((one) => one.name.toLowerCase() === name.toLowerCase());
  if (workdir) return <Browse workdir={workdir} />;
  if (list.data) return <Missing what="workdir" />;
  return (
    <Page title={name} parent={parent}>
      <Loaded query={list}>{() => null}</Loaded>
    </Page>
  );
}

function Browse({ workdir }: { workdir: Workdir }): JSX.Element {
  const { name, write, writer } = workdir;
  const { query } = route.value;
  const path = query.get("path") || top;
  // The farm tells of its own changes to the files, and not of an editor's.
  const [version, setVersion] = useState(0);
  const stat = useQuery(() => api.get("/api/workdirs/{name}/stat", { params: { path: { name }, query: { path } } }), {
    key: path,
    topics: ["workdirs", "config"],
    version,
  });
  useEffect(() => scrollTo(0, 0), [String(query)]);
  const entry = stat.data;
  const folder = entry?.path === top ? undefined : entry?.path;
  const actions = entry && (
    <>
      {write && entry.kind === "directory" && (
        <Button needs="operate" icon={Bot} label="Give an agent a task" onClick={() => openAgentTask({ workdir: name, folder })} />
      )}
      <UseButton name={name} entry={entry} />
    </>
  );
  return (
    <Page title={name} parent={parent} status={<Tag>{accessOf(workdir)}</Tag>} actions={actions}>
      {writer && (
        <Notice tone="info" text={`A coding agent works here. Until it has finished, only its task ${writer} may change these files.`}>
          <Button label="Follow the agent" href={agentTaskHref(writer)} />
        </Notice>
      )}
      <div class="card">
        <div class="row spread">
          <Crumbs name={name} path={entry?.path ?? path} />
          <Button bare kind="quiet" icon={RefreshCw} label="Read again" onClick={() => setVersion(version + 1)} />
        </div>
        <Loaded query={stat}>{(found) => <Contents key={found.path} entry={found} place={{ name, path: found.path, version }} />}</Loaded>
      </div>
    </Page>
  );
}

function Crumbs({ name, path }: { name: string; path: string }): JSX.Element {
  const names = path.split("/").filter((part) => part && part !== top);
  return (
    <nav class="crumbs" aria-label="Path">
      <ol>
        {[name, ...names].map((label, depth) => (
          <li key={depth}>
            <a href={workdirHref(name, names.slice(0, depth).join("/") || top)} aria-current={depth === names.length ? "page" : undefined}>
              <FileName of={label} />
            </a>
          </li>
        ))}
      </ol>
    </nav>
  );
}

function Contents({ entry: { kind, path, size, modified }, place }: { entry: WorkdirEntry; place: Place }): JSX.Element {
  if (kind === "directory") return <Folder {...place} />;
  const facts = (
    <span class="hint grow">
      {bytes(size)}, changed <When time={modified} />
    </span>
  );
  if (!isApp(path)) return <Text {...place}>{facts}</Text>;
  return (
    <>
      <div class="row">{facts}</div>
      <Empty icon={Package} title="An app" next="It has no text to show, and can be installed on any Androids." />
    </>
  );
}
