import { Pencil, SearchX } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Setting } from "../../api/schema";
import { saveSettings } from "../../api/settings";
import { formatPairs, lines, parsePairs } from "../../lib/format";
import { replacing, valueAt } from "../../lib/nested";
import { Tag } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { ask } from "../../ui/Dialog";
import { Check, type Entries, Field, type FieldProps, Search } from "../../ui/Form";
import { Card } from "../../ui/Page";
import { Prose } from "../../ui/Prose";
import { Empty, Loaded, Notice } from "../../ui/State";
import { done } from "../../ui/toast";

type Row = Setting & { value: unknown; changed: boolean };

/** Each setting that has an effect, with its value. One with a name in its key stands for each name that there is. */
function rowsOf(settings: Setting[], config: unknown, changed: unknown): Row[] {
  return settings
    .filter(({ active, key }) => active && key !== "version")
    .flatMap((setting) => {
      const [group = "", rest] = setting.key.split(".<name>.");
      return rest ? Object.keys(valueAt(config, group) ?? {}).map((name) => ({ ...setting, key: `${group}.${name}.${rest}` })) : [setting];
    })
    .map((setting) => ({ ...setting, value: valueAt(config, setting.key), changed: valueAt(changed, setting.key) !== undefined }));
}

function textOf(type: Setting["type"], value: unknown): string {
  if (type === "map") return formatPairs((value ?? {}) as Record<string, unknown>);
  return [value ?? []].flat().join("\n");
}

function edit(row: Row): void {
  const { key, type, value, choices, min, max } = row;
  const kinds: Record<Setting["type"], [Partial<FieldProps>, (text: string) => unknown]> = {
    string: [{ choices }, (text) => text],
    boolean: [{ choices: ["true", "false"] }, (text) => text === "true"],
    integer: [{ type: "number", min, max }, Number],
    number: [{ type: "number", min, max }, Number],
    list: [{ rows: 5, hint: `One on each line.${choices ? ` Any of: ${choices.join(", ")}.` : ""}` }, lines],
    map: [{ rows: 5, hint: "NAME=VALUE, one on each line." }, (text) => replacing(value, parsePairs(text))],
  };
  const [field, parse] = kinds[type];
  async function save(entries: Entries): Promise<void> {
    const usual = entries.has("default") || (field.type === "number" && !entries.text("value"));
    const { restart_required: later } = await saveSettings({ [key]: usual ? null : parse(entries.text("value")) });
    done(later?.includes(key) ? "Saved. It applies when the daemon next starts." : "Saved.");
  }
  ask(
    { title: key, submit: "Save", onSubmit: save },
    <>
      <p>
        <Prose text={row.description} />
      </p>
      <Field name="value" label="Value" mono value={textOf(type, value)} {...field} />
      {row.changed && <Check name="default" label="Go back to the default instead" hint={textOf(type, row.default) || "empty"} />}
    </>,
  );
}

export function Config(): JSX.Element {
  const [filter, setFilter] = useState("");
  const [changedOnly, setChangedOnly] = useState(false);
  const query = useQuery(
    () =>
      Promise.all([
        api.get("/api/config/schema"),
        api.get("/api/config"),
        api.get("/api/config", { params: { query: { changed: true } } }),
      ]),
    { topics: ["config"] },
  );
  return (
    <Loaded query={query}>
      {([{ settings }, whole, changed]) => {
        const sought = filter.trim().toLowerCase();
        const rows = rowsOf(settings, whole.config, changed.config).filter(
          (row) => (row.changed || !changedOnly) && `${row.key} ${row.description}`.toLowerCase().includes(sought),
        );
        const groupOf = ({ key }: Row): string => (key.includes(".") ? key.slice(0, key.indexOf(".")) : "general");
        return (
          <>
            {!!whole.restart_required?.length && (
              <Notice tone="warn" text={`These apply when the daemon next starts: ${whole.restart_required.join(", ")}.`} />
            )}
            {whole.notes?.map((text) => (
              <Notice key={text} tone="info" text={text} />
            ))}
            <div class="toolbar">
              <Search label="Find a setting" value={filter} onChange={setFilter} />
              <Check label="Only those that are changed" checked={changedOnly} onChange={setChangedOnly} />
            </div>
            {rows.length === 0 && <Empty icon={SearchX} title="No setting matches" next="Try a shorter word, such as `fps` or `vpn`." />}
            {[...new Set(rows.map(groupOf))].map((group) => (
              <Card key={group} title={group.length <= 3 ? group.toUpperCase() : group.charAt(0).toUpperCase() + group.slice(1)}>
                <ul class="settings">
                  {rows
                    .filter((row) => groupOf(row) === group)
                    .map((row) => (
                      <Entry key={row.key} row={row} />
                    ))}
                </ul>
              </Card>
            ))}
          </>
        );
      }}
    </Loaded>
  );
}

function Entry({ row }: { row: Row }): JSX.Element {
  const text = textOf(row.type, row.value);
  return (
    <li>
      <div class="titled">
        <span>
          <span class="mono">{row.key}</span> {row.changed && <Tag>changed</Tag>} {row.immutable && <Tag>only in config.yaml</Tag>}
        </span>
        <span class="hint">
          <Prose text={row.description} />
        </span>
      </div>
      <span class={text ? "mono value" : "hint value"}>{text.replaceAll("\n", ", ") || "empty"}</span>
      {!row.immutable && <Button bare kind="quiet" icon={Pencil} label={`Change ${row.key}`} onClick={() => edit(row)} />}
    </li>
  );
}
