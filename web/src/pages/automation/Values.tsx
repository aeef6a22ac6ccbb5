import { Braces, ListPlus, Pencil, Plus, Trash2 } from "lucide-preact";
import type { JSX } from "preact";
import { api, at } from "../../api/client";
import { androids } from "../../api/farm";
import { useQuery } from "../../api/query";
import type { Pool, ValueList } from "../../api/schema";
import { can } from "../../api/session";
import { count, lines } from "../../lib/format";
import { AndroidLink } from "../../ui/Android";
import { Button } from "../../ui/Button";
import { ask, confirm } from "../../ui/Dialog";
import { type Entries, Field, FieldRow } from "../../ui/Form";
import { Menu } from "../../ui/Menu";
import { Card } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { Table } from "../../ui/Table";
import { done } from "../../ui/toast";

/** Without an id it is shared. */
interface Row {
  id?: number;
  name: string;
  value: string;
}

const rowsOf = ({ shared, instances }: ValueList): Row[] => [
  ...Object.entries(shared).map(([name, value]) => ({ name, value })),
  ...Object.entries(instances).flatMap(([id, own]) => Object.entries(own).map(([name, value]) => ({ id: Number(id), name, value }))),
];

function askValue(row?: Row): void {
  function store(entries: Entries): Promise<unknown> {
    const id = row ? row.id : entries.number("id");
    const name = entries.text("name");
    const body = { value: entries.raw("value") };
    return id
      ? api.put("/api/automation/values/instances/{id}/{name}", { ...at({ id, name }), body })
      : api.put("/api/automation/values/shared/{name}", { ...at({ name }), body });
  }
  const holders = [
    ...(can("admin") ? [["", "Every Android"] as const] : []),
    ...androids.peek().map(({ id, name }) => [String(id), name] as const),
  ];
  ask(
    { title: row ? `Change ${row.name}` : "Store a value", submit: "Store", onSubmit: store },
    <>
      <FieldRow>
        <Field name="name" label="Name" required value={row?.name} readOnly={!!row} placeholder="city" />
        {!row && <Field name="id" label="For" choices={holders} />}
      </FieldRow>
      <Field
        name="value"
        label="Value"
        value={row?.value}
        rows={row && /\n|.{60}/.test(row.value) ? 6 : undefined}
        hint="It is stored in the clear, so it cannot be a secret."
      />
    </>,
  );
}

function removeValue({ id, name }: Row): void {
  confirm(`Remove ${name}${id ? ` of Android ${id}` : ""}?`, "A run that needs it will have to be given it.", "Remove", () =>
    id
      ? api.delete("/api/automation/values/instances/{id}/{name}", at({ id, name }))
      : api.delete("/api/automation/values/shared/{name}", at({ name })),
  );
}

function askLines(pool?: Pool): void {
  async function add(entries: Entries): Promise<void> {
    const { added, duplicates, spent } = await api.post("/api/automation/values/pools/{name}", {
      ...at({ name: entries.text("name") }),
      body: { lines: lines(entries.raw("lines")) },
    });
    done(
      `Added ${count(added, "line")}.${duplicates + spent > 0 ? ` ${duplicates + spent} were in the pool already, or have been issued.` : ""}`,
    );
  }
  ask(
    { title: pool ? `Add lines to ${pool.name}` : "Make a pool", submit: "Add", onSubmit: add },
    <>
      <Field name="name" label="Name" required value={pool?.name} readOnly={!!pool} placeholder="emails" />
      <Field name="lines" label="Lines" rows={8} mono required hint="Each is given to one run, once." />
    </>,
  );
}

function removePool({ name, remaining }: Pool): void {
  confirm(`Remove the pool ${name}?`, `Its ${count(remaining, "unused line")} go with it.`, "Remove", () =>
    api.delete("/api/automation/values/pools/{name}", at({ name })),
  );
}

export function Values(): JSX.Element {
  const query = useQuery(() => api.get("/api/automation/values"), { topics: ["values"] });
  return (
    <Loaded query={query}>
      {(list) => (
        <>
          <Card
            title="Values"
            note="A flow types one as {name}."
            actions={<Button icon={Plus} label="Store a value" onClick={() => askValue()} />}
          >
            <Table
              label="Values"
              rows={rowsOf(list)}
              keyOf={({ id, name }) => `${id} ${name}`}
              empty={
                <Empty
                  icon={Braces}
                  title="No values"
                  next="Store one for every Android, or one for each, such as its test account's name."
                />
              }
              columns={[
                { title: "Name", cell: ({ name }) => <code>{name}</code> },
                { title: "Value", cell: ({ value }) => <span class="clamped">{value}</span> },
                { title: "For", cell: ({ id }) => (id ? <AndroidLink id={id} /> : "Every Android") },
                {
                  title: "Actions",
                  kind: "actions",
                  cell(row) {
                    const needs = row.id ? "operate" : "admin";
                    const actions = [
                      { label: "Change…", icon: Pencil, needs, run: () => askValue(row) },
                      { label: "Remove…", icon: Trash2, needs, danger: true, run: () => removeValue(row) },
                    ] as const;
                    return <Menu bare label={`Actions for ${row.name}`} actions={[...actions]} />;
                  },
                },
              ]}
            />
          </Card>
          <Card
            title="Pools"
            note="A flow takes the next line as {pool.name}."
            actions={<Button needs="admin" icon={Plus} label="Make a pool" onClick={() => askLines()} />}
          >
            <Table
              label="Pools"
              rows={list.pools}
              keyOf={({ name }) => name}
              empty={<Empty title="No pools" next="An admin makes one of what must not be used twice, such as voucher codes." />}
              columns={[
                { title: "Name", cell: ({ name }) => <code>{name}</code> },
                { title: "Left", kind: "number", cell: ({ remaining }) => remaining },
                { title: "Issued", kind: "number", cell: ({ issued }) => issued },
                {
                  title: "Actions",
                  kind: "actions",
                  cell: (pool) => (
                    <Menu
                      bare
                      label={`Actions for the pool ${pool.name}`}
                      actions={[
                        { label: "Add lines…", icon: ListPlus, needs: "admin", run: () => askLines(pool) },
                        { label: "Remove…", icon: Trash2, needs: "admin", danger: true, run: () => removePool(pool) },
                      ]}
                    />
                  ),
                },
              ]}
            />
          </Card>
        </>
      )}
    </Loaded>
  );
}
