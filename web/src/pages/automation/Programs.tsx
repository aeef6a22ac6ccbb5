import { CirclePlay, GraduationCap, Trash2, Wrench } from "lucide-preact";
import type { JSX } from "preact";
import { openRun } from "../../actions/run";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import { count } from "../../lib/format";
import { go, href } from "../../lib/router";
import { Tag, When } from "../../ui/Badge";
import { Button, copy } from "../../ui/Button";
import { confirm } from "../../ui/Dialog";
import { Card, Missing, Page, Printed } from "../../ui/Page";
import { Empty, Loaded, Notice } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";
import { RecordedSteps } from "./RecordedSteps";

const parent = { label: "Programs", href: href("automation", "programs") };

export function Programs(): JSX.Element {
  const query = useQuery(() => api.get("/api/automation/programs"), { topics: ["programs"] });
  return (
    <Card title="Programs" note="Flows that were trained from recordings.">
      <Loaded query={query}>
        {({ programs }) => (
          <Table
            label="Programs"
            rows={programs}
            keyOf={({ slug }) => slug}
            empty={
              <Empty icon={GraduationCap} title="No programs yet" next="Record a task, then train it.">
                <Button needs="operate" label="Record a task" href={href("automation", "record")} />
              </Empty>
            }
            columns={[
              {
                title: "Program",
                cell: ({ slug, name, goal }) => (
                  <Titled note={goal !== name && goal}>
                    <a href={href("automation", "programs", slug)}>{name}</a>
                  </Titled>
                ),
              },
              { title: "App", kind: "extra", cell: (program) => program.package },
              { title: "Variables", kind: "extra", cell: ({ variables }) => variables.map((name) => <Tag key={name}>{name}</Tag>) },
              { title: "Trained", cell: ({ trained }) => <When time={trained} /> },
              {
                title: "Actions",
                kind: "actions",
                cell: ({ slug, name }) => (
                  <Button
                    bare
                    kind="quiet"
                    needs="operate"
                    icon={CirclePlay}
                    label={`Run ${name}`}
                    onClick={() => openRun({ kind: "program", name: slug })}
                  />
                ),
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

export function ProgramPage({ name: slug }: { name: string }): JSX.Element {
  const query = useQuery(() => api.get("/api/automation/programs/{slug}", at({ slug })), { topics: ["programs"] });
  if (query.code === "not_found") return <Missing what="program" />;
  const name = query.data?.name ?? slug;
  const remove = (): void =>
    confirm(`Remove ${name}?`, "Its recordings stay, so it can be trained again.", "Remove", async () => {
      go(parent.href);
      await api.delete("/api/automation/programs/{slug}", at({ slug }));
    });
  const actions = query.data && (
    <>
      <Button needs="admin" icon={Trash2} label="Remove" onClick={remove} />
      <Button needs="operate" icon={Wrench} label="Repair" href={`${href("pilot", "repair")}?program=${encodeURIComponent(slug)}`} />
      <Button kind="primary" needs="operate" icon={CirclePlay} label="Run" onClick={() => openRun({ kind: "program", name: slug })} />
    </>
  );
  return (
    <Page title={name} parent={parent} actions={actions}>
      <Loaded query={query}>
        {({ steps, warnings, flow = "", edited, repairs = [], from_recordings: recordings }) => (
          <>
            {edited && (
              <Notice tone="info" text="Its flow has been edited by hand. The flow is what runs; the steps are as they were trained." />
            )}
            {repairs.map(({ session, summary }) => (
              <Notice key={session} tone="info" text={`The Pilot has repaired it: ${summary}`}>
                <Button label="See the change" href={href("pilot", "sessions", session)} />
              </Notice>
            ))}
            {warnings.map((text) => (
              <Notice key={text} tone="warn" text={text} />
            ))}
            <div class="columns even">
              <Card title="Steps" note={`From ${count(recordings.length, "recording")}`}>
                <RecordedSteps steps={steps} shots={`/api/automation/programs/${slug}/shots`} />
              </Card>
              <Card title="Its flow" actions={<Button label="Copy" onClick={() => copy(flow)} />}>
                <Printed text={flow} />
              </Card>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}
