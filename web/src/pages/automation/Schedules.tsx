import { CalendarClock, Pause, Pencil, Play, Plus, Trash2 } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { targetOf, targetValue, useTargets } from "../../actions/run";
import { FromField } from "../../actions/snapshots";
import { selectorHint } from "../../actions/whom";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Schedule } from "../../api/schema";
import { owns } from "../../api/session";
import { duration, formatPairs, parsePairs } from "../../lib/format";
import { href } from "../../lib/router";
import { Status, When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { confirm, FormDialog, openDialog } from "../../ui/Dialog";
import { type Entries, Field, FieldRow } from "../../ui/Form";
import { type Action, Menu } from "../../ui/Menu";
import { Card } from "../../ui/Page";
import { Empty, Loaded, Notice } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";
import { failed } from "../../ui/toast";

function Terms({ schedule }: { schedule?: Schedule }): JSX.Element {
  const [timing, setTiming] = useState(schedule?.cron ? "cron" : "every");
  const target = schedule && targetValue(schedule.kind, schedule.target);
  const { choices = [], error } = useTargets();
  const own: [string, string][] = schedule && target && !choices.some(([value]) => value === target) ? [[target, schedule.target]] : [];

  async function save(entries: Entries): Promise<void> {
    const { kind, name } = targetOf(entries.text("target"));
    const when = timing === "cron" ? { cron: entries.text("cron") } : { every: Math.round((entries.number("minutes") ?? 0) * 60) };
    const variables = entries.raw("variables");
    const body = {
      name: entries.text("name"),
      kind,
      target: name,
      selector: entries.text("selector"),
      // Left alone they are not sent, since NAME=VALUE cannot hold every value that sf can store.
      variables: variables === formatPairs(schedule?.variables) ? undefined : parsePairs(variables),
      from: entries.text("from"),
      ...when,
    };
    const { warning } = await (schedule
      ? api.patch("/api/automation/schedules/{id}", { ...at({ id: schedule.id }), body })
      : api.post("/api/automation/schedules", { body }));
    if (warning) failed(`Saved, but ${warning}`);
  }

  return (
    <FormDialog title={schedule ? `Change ${schedule.name}` : "Add a schedule"} submit="Save" onSubmit={save}>
      {error && <Notice tone="bad" text={error} />}
      <Field name="name" label="Name" required value={schedule?.name} placeholder="Nightly smoke test" />
      <FieldRow>
        <Field name="target" label="Flow or program" required value={target} choices={[...own, ...choices]} />
        <Field name="selector" label="Androids" required value={schedule?.selector ?? "running"} hint={selectorHint} />
      </FieldRow>
      <FieldRow>
        <Field
          name="timing"
          label="When"
          value={timing}
          onChange={setTiming}
          choices={[
            ["every", "At an interval"],
            ["cron", "By the clock"],
          ]}
        />
        {timing === "cron" ? (
          <Field
            key="cron"
            name="cron"
            label="Cron"
            mono
            required
            value={schedule?.cron}
            placeholder="0 3 * * 1-5"
            hint="In the daemon's local time."
          />
        ) : (
          <Field
            key="minutes"
            name="minutes"
            label="Minutes between runs"
            type="number"
            min={0.5}
            required
            value={(schedule?.every ?? 3600) / 60}
          />
        )}
      </FieldRow>
      <Field name="variables" label="Variables" rows={2} mono value={formatPairs(schedule?.variables)} placeholder="title=Milk" />
      <FromField value={schedule?.from} />
    </FormDialog>
  );
}

function actionsOn(schedule: Schedule): Action[] {
  const { id, name, enabled, owner } = schedule;
  if (!owns(owner)) return [];
  return [
    {
      label: enabled ? "Pause" : "Resume",
      icon: enabled ? Pause : Play,
      run: () => api.patch("/api/automation/schedules/{id}", { ...at({ id }), body: { enabled: !enabled } }),
    },
    { label: "Change…", icon: Pencil, run: () => openDialog(<Terms schedule={schedule} />) },
    {
      label: "Remove…",
      icon: Trash2,
      danger: true,
      run: () =>
        confirm(`Remove ${name}?`, "The runs that it made stay.", "Remove", () => api.delete("/api/automation/schedules/{id}", at({ id }))),
    },
  ];
}

export function Schedules(): JSX.Element {
  const query = useQuery(() => api.get("/api/automation/schedules"), { topics: ["schedules"] });
  return (
    <Card
      title="Schedules"
      actions={<Button kind="primary" needs="operate" icon={Plus} label="Add a schedule" onClick={() => openDialog(<Terms />)} />}
    >
      <Loaded query={query}>
        {({ schedules }) => (
          <Table
            label="Schedules"
            rows={schedules}
            keyOf={({ id }) => id}
            empty={
              <Empty icon={CalendarClock} title="No schedules" next="Add one to run a flow or a program every hour, or every night." />
            }
            columns={[
              {
                title: "Schedule",
                cell: ({ name, target, selector, from }) => (
                  <Titled note={`${target} on ${selector}${from ? `, from the snapshot ${from}` : ""}`}>{name}</Titled>
                ),
              },
              {
                title: "When",
                kind: "extra",
                cell: ({ cron, every = 0 }) => (cron ? <code>{cron}</code> : `Every ${duration(every * 1000)}`),
              },
              {
                title: "Next",
                cell: ({ enabled, next, stopped }) => (enabled ? <When time={next} /> : <Titled note={stopped}>Paused</Titled>),
              },
              {
                title: "Last run",
                cell: ({ last, skipped }) =>
                  last && (
                    <Titled note={last.task ? skipped > 0 && `${skipped} skipped` : last.detail}>
                      <Status state={last.outcome} /> {last.task && <a href={href("automation", "runs", last.task)}>{last.task}</a>}
                    </Titled>
                  ),
              },
              {
                title: "Actions",
                kind: "actions",
                cell: (schedule) => <Menu bare label={`Actions for ${schedule.name}`} actions={actionsOn(schedule)} />,
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
