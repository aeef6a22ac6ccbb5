import { FolderCode } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import type { Workdir } from "../../api/schema";
import { can } from "../../api/session";
import { addWorkdir, useWorkdirs } from "../../api/workdirs";
import { agentTaskHref } from "../../tasks/state";
import { Status } from "../../ui/Badge";
import { Card, Page, Tabs } from "../../ui/Page";
import { Prose } from "../../ui/Prose";
import { Empty, Loaded, Notice } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";
import { WorkdirLink } from "../../ui/Workdir";
import { Agents } from "./Agents";
import { AgentTaskPage } from "./AgentTask";
import { accessOf, BrowsePage } from "./Browse";
import { workdirsTabs } from "./lazy";
import "./workdirs.css";

export function Workdirs({ parts: [tab, name] }: { parts: string[] }): JSX.Element {
  if (tab === "files" && name) return <BrowsePage name={name} />;
  if (tab === "agents" && name) return <AgentTaskPage id={name} />;
  const views: Record<string, ComponentChildren> = { files: <List />, agents: <Agents /> };
  return (
    <Page title="Workdirs">
      <Tabs base={["workdirs"]} current={tab} tabs={workdirsTabs.map((one) => ({ ...one, view: () => views[one.id] }))} />
    </Page>
  );
}

const howToAdd = `Only a shell on the farm's machine can add one: \`${addWorkdir}\`. Without \`--write\` it is read-only.`;

const tokensOf = ({ tokens }: Workdir): string => (tokens?.length ? `For admins and ${tokens.join(", ")}` : "For every token");

function State({ workdir: { problem, writer } }: { workdir: Workdir }): JSX.Element {
  if (problem || !writer) return <Status state={problem ? "unusable" : "ready"} />;
  return <a href={agentTaskHref(writer)}>Only task {writer} may write</a>;
}

function List(): JSX.Element {
  const query = useWorkdirs();
  return (
    <Card title="Workdirs" note="The folders of the farm's machine that agents and the API may use.">
      <Loaded query={query}>
        {({ workdirs }) => (
          <>
            {workdirs.length > 0 && (
              <p class="hint">
                <Prose text={howToAdd} />
              </p>
            )}
            {workdirs.map(({ name, problem }) => problem && <Notice key={name} tone="warn" text={problem} />)}
            <Table
              label="Workdirs"
              rows={workdirs}
              keyOf={({ name }) => name}
              empty={<Empty icon={FolderCode} title="No workdirs yet" next={howToAdd} />}
              columns={[
                {
                  title: "Workdir",
                  cell: ({ name, path }) => (
                    <div class="titled">
                      <WorkdirLink name={name} />
                      {path && <span class="mono hint">{path}</span>}
                    </div>
                  ),
                },
                { title: "Access", cell: (workdir) => <Titled note={can("admin") && tokensOf(workdir)}>{accessOf(workdir)}</Titled> },
                { title: "State", cell: (workdir) => <State workdir={workdir} /> },
              ]}
            />
          </>
        )}
      </Loaded>
    </Card>
  );
}
