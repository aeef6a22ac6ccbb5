import { Grid2x2, LayoutGrid, List, Plus, SearchX, X } from "lucide-preact";
import type { JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { ActionButtons } from "../../actions/Buttons";
import { openAttach, openCreate } from "../../actions/create";
import { androids } from "../../api/farm";
import type { Instance } from "../../api/schema";
import { useFilter } from "../../api/select";
import { mayUse } from "../../api/tenancy";
import { count } from "../../lib/format";
import { useSettled } from "../../lib/hooks";
import { preference } from "../../lib/preference";
import { href, route, setQuery } from "../../lib/router";
import { selecting } from "../../ui/Android";
import { Button, Segments } from "../../ui/Button";
import { Search } from "../../ui/Form";
import { Page } from "../../ui/Page";
import { Empty, Loading, Notice } from "../../ui/State";
import { Grid, Rows } from "./List";
import { NoAndroids } from "./NoAndroids";

const view = preference("androids", ["grid", "table"]);

export function AndroidsPage(): JSX.Element {
  const filter = route.value.query.get("filter") ?? "";
  const { shown, error } = useFilter(useSettled(filter, 120));
  const actions = (
    <>
      <Button needs="admin" label="Attach phones" onClick={openAttach} />
      <Button kind="primary" needs="farm" icon={Plus} label="Create" onClick={openCreate} />
    </>
  );
  const total = androids.value.length;
  if (total === 0) {
    return (
      <Page title="Androids">
        <NoAndroids />
      </Page>
    );
  }
  return (
    <Page
      title="Androids"
      actions={actions}
      status={<span class="hint">{shown && shown.length < total ? `${shown.length} of ${total}` : total}</span>}
    >
      <Listing shown={shown ?? none} filter={filter} />
      {error ? <Notice tone="warn" text={error} /> : !shown && <Loading />}
      {shown?.length === 0 && (
        <Empty
          icon={SearchX}
          title="No Android matches"
          next="Filter by part of a name, or by a selector such as `running`, `tag:qa` or `1-8,!3`."
        >
          <Button label="Clear the filter" onClick={() => setQuery("filter", "")} />
        </Empty>
      )}
    </Page>
  );
}

const none: Instance[] = [];

function Listing({ shown, filter }: { shown: Instance[]; filter: string }): JSX.Element {
  // By uid, since an id is given out again. An action takes only those that the filter shows.
  const [marked, setMarked] = useState<ReadonlySet<string>>(new Set());
  const last = useRef<string>(undefined);
  const chosen = useMemo(() => shown.filter(({ uid }) => marked.has(uid)), [shown, marked]);

  function toggle(android: Instance, range: boolean): void {
    const ends = [android.uid, range ? last.current : undefined]
      .map((uid) => shown.findIndex((one) => one.uid === uid))
      .filter((i) => i >= 0);
    const next = new Set(marked);
    for (const { uid } of shown.slice(Math.min(...ends), Math.max(...ends) + 1)) {
      if (marked.has(android.uid)) next.delete(uid);
      else next.add(uid);
    }
    last.current = android.uid;
    setMarked(next);
  }

  const kept = chosen.filter((android) => !mayUse(android)).length;
  const all = chosen.length > 0 && chosen.length === shown.length;
  const Shown = view.value === "grid" ? Grid : Rows;
  return (
    <>
      <div class="toolbar sticky">
        <input
          type="checkbox"
          aria-label="Choose all that are shown"
          checked={all}
          indeterminate={chosen.length > 0 && !all}
          onChange={() => setMarked(new Set(all ? [] : shown.map(({ uid }) => uid)))}
        />
        <Search label="Filter" placeholder="Name, or a selector: tag:qa,!3" value={filter} onChange={(text) => setQuery("filter", text)} />
        {chosen.length > 0 && (
          <fieldset class="row chosen" aria-label="Chosen Androids">
            <strong role="status">{count(chosen.length, "chosen", "chosen")}</strong>
            {kept > 0 && <span class="hint">Actions leave out {kept} that others have</span>}
            <ActionButtons androids={chosen} />
            <Button icon={LayoutGrid} label="Control" href={href("control", selecting(chosen))} />
            <Button bare kind="quiet" icon={X} label="Choose none" onClick={() => setMarked(new Set())} />
          </fieldset>
        )}
        <div class="row end">
          <Segments
            label="View"
            value={view.value}
            onChange={(value) => {
              view.value = value;
            }}
            choices={[
              { value: "grid", label: "Grid", icon: Grid2x2 },
              { value: "table", label: "Table", icon: List },
            ]}
          />
        </div>
      </div>
      {shown.length > 0 && <Shown androids={shown} marked={marked} toggle={toggle} />}
    </>
  );
}
