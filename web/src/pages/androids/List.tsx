import type { JSX } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { ActionMenu } from "../../actions/Buttons";
import { tasksById } from "../../api/farm";
import type { Instance } from "../../api/schema";
import { useLatest } from "../../lib/hooks";
import { href } from "../../lib/router";
import { Thumbnail } from "../../live/Thumbnail";
import { AndroidStatus, IdHint, kindOf } from "../../ui/Android";
import { Tag } from "../../ui/Badge";
import { TenancyHint } from "../../ui/Tenancy";
import { useVirtual } from "../../ui/virtual";
import { Exit } from "../network/Exit";

type Toggle = (android: Instance, range: boolean) => void;

interface ListProps {
  androids: Instance[];
  marked: ReadonlySet<string>;
  toggle: Toggle;
}

interface ItemProps {
  android: Instance;
  marked: boolean;
  toggle: { readonly current: Toggle };
}

const tile = { width: 164, height: 332, gap: 12 };
const rowHeight = 44;

export function Grid({ androids, marked, toggle }: ListProps): JSX.Element {
  const list = useRef<HTMLUListElement>(null);
  const latest = useLatest(toggle);
  const { first, last, before, after, columns } = useVirtual(list, {
    total: androids.length,
    rowHeight: tile.height + tile.gap,
    columnWidth: tile.width,
    gap: tile.gap,
  });
  const style = {
    padding: `${before}px 0 ${after}px`,
    gap: `${tile.gap}px`,
    gridAutoRows: `${tile.height}px`,
    gridTemplateColumns: `repeat(${columns}, minmax(0, 1fr))`,
  };
  return (
    <ul ref={list} class="tiles" aria-label="Androids" style={style}>
      {androids.slice(first, last).map((android) => (
        <Tile key={android.uid} android={android} marked={marked.has(android.uid)} toggle={latest} />
      ))}
    </ul>
  );
}

/** A pod's node says more than its kind, unless that is a warning. */
const placeOf = (android: Instance): string => (!android.simulated && android.node) || kindOf(android);

// A tile or a row is built again only when its own Android changes, not when the list scrolls or another does.
function Tile({ android, marked, toggle }: ItemProps): JSX.Element {
  return useMemo(
    () => (
      <li class={marked ? "tile marked" : "tile"}>
        <div class="tile-head">
          <Mark android={android} marked={marked} toggle={toggle} />
          <a class="cover" title={android.name} href={href("android", android.id)}>
            {android.name}
          </a>
          <IdHint android={android} />
          <ActionMenu android={android} />
        </div>
        <Thumbnail android={android} />
        <div class="tile-foot">
          <AndroidStatus android={android} />
          {android.lease ? (
            <TenancyHint android={android} />
          ) : (
            <span class="hint">{android.busy ? <Doing android={android} /> : placeOf(android)}</span>
          )}
        </div>
      </li>
    ),
    [android, marked],
  );
}

export function Rows({ androids, marked, toggle }: ListProps): JSX.Element {
  const body = useRef<HTMLTableSectionElement>(null);
  const latest = useLatest(toggle);
  const { first, last, before, after } = useVirtual(body, { total: androids.length, rowHeight });
  return (
    <div class="card table fleet">
      <table aria-label="Androids" aria-rowcount={androids.length + 1} style={{ "--row": `${rowHeight}px` }}>
        <thead>
          <tr>
            <th class="mark">
              <span class="unseen">Chosen</span>
            </th>
            <th class="id">Id</th>
            <th>Name</th>
            <th class="state">State</th>
            <th class="extra">Device</th>
            <th class="extra">Tags</th>
            <th class="extra">Network</th>
            <th class="extra">ADB</th>
            <th class="actions">
              <span class="unseen">Actions</span>
            </th>
          </tr>
        </thead>
        <tbody ref={body}>
          <Gap height={before} />
          {androids.slice(first, last).map((android, i) => (
            <Row key={android.uid} android={android} marked={marked.has(android.uid)} toggle={latest} index={first + i} />
          ))}
          <Gap height={after} />
        </tbody>
      </table>
    </div>
  );
}

/** Stands in for the rows that are far from the window, and do not exist. */
// biome-ignore lint/a11y/noAriaHiddenOnFocusable: a row takes no focus
const Gap = ({ height }: { height: number }): JSX.Element => <tr aria-hidden="true" style={{ height: `${height}px` }} />;

function Row({ android, marked, toggle, index }: ItemProps & { index: number }): JSX.Element {
  return useMemo(
    () => (
      <tr class={marked ? "marked" : undefined} aria-rowindex={index + 2}>
        <td class="mark">
          <Mark android={android} marked={marked} toggle={toggle} />
        </td>
        <td class="id hint">{android.id}</td>
        <td>
          <a href={href("android", android.id)}>{android.name}</a> <TenancyHint android={android} />{" "}
          <span class="hint">{android.busy && <Doing android={android} />}</span>
        </td>
        <td title={android.last_error || undefined}>
          <AndroidStatus android={android} />
        </td>
        <td class="extra">
          {[kindOf(android), android.node, android.android_version && `Android ${android.android_version}`].filter(Boolean).join(", ")}
        </td>
        <td class="extra">
          {android.tags.map((tag) => (
            <Tag key={tag}>{tag}</Tag>
          ))}
        </td>
        <td class="extra">
          <Exit net={android.net} />
        </td>
        <td class="extra mono hint">{android.serial}</td>
        <td class="actions">
          <ActionMenu android={android} />
        </td>
      </tr>
    ),
    [android, marked, index],
  );
}

function Mark({ android, marked, toggle }: ItemProps): JSX.Element {
  return (
    <input
      type="checkbox"
      aria-label={`Choose ${android.name}`}
      checked={marked}
      onClick={(event) => toggle.current(android, event.shiftKey)}
    />
  );
}

const Doing = ({ android }: { android: Instance }): JSX.Element => <>{tasksById.value.get(android.busy)?.title ?? "busy"}</>;
