import { Bot, RefreshCw } from "lucide-preact";
import type { JSX } from "preact";
import { openAgentTask } from "../../actions/agent";
import { api } from "../../api/client";
import { useQuery } from "../../api/query";
import { useTaskList } from "../../tasks/list";
import { agentTaskHref, isAgentTask, stateOf } from "../../tasks/state";
import { Status, When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Card } from "../../ui/Page";
import { Empty, Loaded, Notice } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";

const limit = 200;

export function Agents(): JSX.Element {
  const query = useTaskList(isAgentTask, () => api.get("/api/bridge/tasks", { params: { query: { limit } } }));
  return (
    <>
      <Bridge />
      <Card
        title="Tasks"
        actions={<Button kind="primary" needs="operate" icon={Bot} label="Give an agent a task" onClick={() => openAgentTask()} />}
      >
        <Loaded query={query}>
          {(tasks) => (
            <Table
              label="Tasks"
              rows={tasks}
              keyOf={({ id }) => id}
              empty={
                <Empty icon={Bot} title="No tasks yet" next="Give an agent one here, or ask it to fix a flow from the run that failed." />
              }
              columns={[
                {
                  title: "Task",
                  cell: ({ id, title, error, message }) => (
                    <Titled note={`${id} · ${error || message}`}>
                      <a href={agentTaskHref(id)}>{title}</a>
                    </Titled>
                  ),
                },
                { title: "State", cell: (task) => <Status state={stateOf(task)} /> },
                { title: "By", kind: "extra", cell: ({ owner }) => owner },
                { title: "When", kind: "number", cell: ({ created }) => <When time={created} /> },
              ]}
            />
          )}
        </Loaded>
      </Card>
    </>
  );
}

function Bridge(): JSX.Element {
  const query = useQuery(() => api.get("/api/bridge"), { topics: ["config"] });
  return (
    <Card
      title="The bridge"
      note="It runs coding agents on a copy of a workdir's text files."
      actions={<Button icon={RefreshCw} label="Check again" onClick={query.reload} />}
    >
      <Loaded query={query}>
        {({ problem, agents }) =>
          problem ? (
            <Notice tone="warn" text={problem} />
          ) : (
            <ul class="checks agents" aria-label="Agents">
              {agents.map(({ name, confined }) => (
                <li key={name}>
                  <Status state={confined ? "confined" : "unconfined"} />
                  <Titled
                    note={
                      confined
                        ? "It can write only in its copy, and cannot read the farm's home."
                        : "It can read and write whatever the bridge's user can."
                    }
                  >
                    {name}
                  </Titled>
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}
