import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { Button } from "./Button";
import { Coded } from "./Prose";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** "extra" is left out on a narrow screen; "number" and "actions" stand at the right. */
  kind?: "extra" | "number" | "actions";
}

interface TableProps<Row> {
  label: string;
  rows: readonly Row[];
  keyOf: (row: Row) => string | number;
  columns: Column<Row>[];
  /** Shown in place of a table without rows. */
  empty?: JSX.Element;
}

const pageRows = 100;

/** Gives the first rows of a long list, and a button for more. */
export function useMore<Row>(rows: readonly Row[], step = pageRows): [Row[], JSX.Element | false] {
  const [limit, setLimit] = useState(step);
  const more = rows.length > limit && (
    <div class="more">
      <Button label={`Show more (${rows.length - limit} left)`} onClick={() => setLimit(limit + step)} />
    </div>
  );
  return [rows.slice(0, limit), more];
}

export function Table<Row>({ label, rows, keyOf, columns, empty }: TableProps<Row>): JSX.Element | undefined {
  const [shown, more] = useMore(rows);
  if (rows.length === 0) return empty;
  return (
    <div class="table">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th key={title} class={kind}>
                {kind === "actions" ? <span class="unseen">{title}</span> : title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => (
            <tr key={keyOf(row)}>
              {columns.map(({ title, kind, cell }) => (
                <td key={title} class={kind}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </div>
  );
}

/** A cell's main text, with a second line under it. */
export function Titled({ children, note }: { children: ComponentChildren; note?: ComponentChildren }): JSX.Element {
  return (
    <div class="titled">
      <span>{children}</span>
      {note && <span class="hint">{typeof note === "string" ? <Coded text={note} /> : note}</span>}
    </div>
  );
}
