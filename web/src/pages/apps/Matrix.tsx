import { Grid3x3, PackagePlus, RefreshCw } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { appActions, appName, openInstall, useLibrary, versionOf } from "../../actions/apps";
import { api } from "../../api/client";
import { useQuery } from "../../api/query";
import type { AppMatrix, Instance, LibraryApp, MatrixApp, MatrixCell } from "../../api/schema";
import { useFilter } from "../../api/select";
import { count } from "../../lib/format";
import { useSettled } from "../../lib/hooks";
import { AndroidLink, selecting } from "../../ui/Android";
import type { Tone } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Check, Search } from "../../ui/Form";
import { Menu } from "../../ui/Menu";
import { Prose } from "../../ui/Prose";
import { Empty, Loaded, Notice } from "../../ui/State";
import { Titled, useMore } from "../../ui/Table";

/** How many apps stand side by side. */
const mostApps = 24;

export function Matrix(): JSX.Element {
  const [filter, setFilter] = useState("");
  const [search, setSearch] = useState("");
  const [detail, setDetail] = useState(false);
  const { shown, error } = useFilter(useSettled(filter, 200));
  const booted = shown?.filter(({ state }) => state === "booted") ?? [];
  const selector = selecting(booted);
  const query = useQuery(selector !== "" && (() => api.get("/api/apps/matrix", { params: { query: { selector, detail } } })), {
    topics: ["apps"],
    version: `${selector} ${detail}`,
    gap: 1000,
  });
  const unknown = (shown?.length ?? 0) - booted.length;
  return (
    <div class="card">
      <div class="toolbar">
        <Search label="Filter the Androids" placeholder="Androids: a name, or tag:qa" value={filter} onChange={setFilter} />
        <Search label="Filter the apps" placeholder="Apps" value={search} onChange={setSearch} />
        <Check label="Compare builds" checked={detail} onChange={setDetail} />
        <div class="row end">
          {unknown > 0 && <span class="hint">{count(unknown, "Android")} not booted</span>}
          <Button bare icon={RefreshCw} label="Check again" onClick={query.reload} />
        </div>
      </div>
      {error && <Notice tone="bad" text={error} />}
      {booted.length > 0 ? (
        <Loaded query={query}>{(matrix) => <Grid matrix={matrix} androids={booted} search={search.trim().toLowerCase()} />}</Loaded>
      ) : (
        shown && <Empty icon={Grid3x3} title="No booted Android" next="Start some, and see here which has which version of each app." />
      )}
    </div>
  );
}

function Grid({ matrix, androids, search }: { matrix: AppMatrix; androids: Instance[]; search: string }): JSX.Element {
  const library = useLibrary().data?.apps ?? [];
  const columns = new Map(matrix.androids.map((android) => [android.id, android]));
  const asked = androids.filter(({ id }) => columns.has(id));
  const [rows, more] = useMore(asked);
  const matching = matrix.apps.filter((app) => `${app.package} ${app.label ?? ""}`.toLowerCase().includes(search));
  const apps = matching.toSorted((a, b) => Number(!a.app_id) - Number(!b.app_id)).slice(0, mostApps);
  if (apps.length === 0)
    return <Empty icon={Grid3x3} title="No such app" next="Apps of the library, and any others that were installed, show here." />;

  function head(app: MatrixApp): JSX.Element {
    const newest = library.find(({ id }) => id === app.app_id);
    const having = asked.filter(({ id }) => app.installed[id]);
    return (
      <div class="row spread">
        <Titled note={`${newest ? versionOf(newest) : "Not in the library"} · on ${having.length} of ${asked.length}`}>
          {appName(app)}
        </Titled>
        <Menu
          bare
          label={`Actions for ${appName(app)}`}
          actions={[
            !!newest && {
              label: "Install…",
              icon: PackagePlus,
              needs: "operate",
              run: () => openInstall({ app: newest, androids: asked }),
            },
            ...appActions(app, having),
          ]}
        />
      </div>
    );
  }
  return (
    <>
      {matching.length > apps.length && (
        <p class="hint">
          These are the first {mostApps} of {matching.length} apps. Filter them to see others.
        </p>
      )}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls */}
      <div class="table matrix" tabIndex={0}>
        <table aria-label="Matrix">
          <thead>
            <tr>
              <th>Android</th>
              {apps.map((app) => (
                <th key={app.package}>{head(app)}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map(({ id }) => {
              const problem = columns.get(id)?.error;
              return (
                <tr key={id}>
                  <th scope="row">
                    <AndroidLink id={id} />
                  </th>
                  {problem ? (
                    <td colSpan={apps.length} class="hint">
                      <Prose text={problem} />
                    </td>
                  ) : (
                    apps.map((app) => (
                      <td key={app.package}>
                        <Cell cell={app.installed[id]} builds={library.filter((build) => build.package === app.package)} />
                      </td>
                    ))
                  )}
                </tr>
              );
            })}
          </tbody>
        </table>
        {more}
      </div>
    </>
  );
}

const states: Record<MatrixCell["state"], [Tone, string?]> = {
  current: ["ok"],
  older: ["warn", "older"],
  newer: ["warn", "newer"],
  rebuilt: ["warn", "another build"],
  unlisted: ["idle"],
};

function Cell({ cell, builds }: { cell?: MatrixCell; builds: LibraryApp[] }): JSX.Element {
  if (!cell) return <span class="hint">Not installed</span>;
  const [tone, remark] = states[cell.state];
  const known = !cell.version_name && builds.find((build) => build.version_code === cell.version_code);
  return <span class={`status ${tone}`}>{[versionOf(known || cell), remark, cell.disabled && "disabled"].filter(Boolean).join(", ")}</span>;
}
