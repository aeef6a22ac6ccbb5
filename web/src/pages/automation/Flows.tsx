import { CirclePlay, Copy, FileCode, Plus } from "lucide-preact";
import type { JSX } from "preact";
import { openRun } from "../../actions/run";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Flow } from "../../api/schema";
import { can } from "../../api/session";
import { DocumentPage } from "../../editor/DocumentPage";
import { go, href, leaving, route } from "../../lib/router";
import { Status, Tag } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { ask } from "../../ui/Dialog";
import { type Entries, Field } from "../../ui/Form";
import { Card, Missing, Page } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";

const parent = { label: "Flows", href: href("automation", "flows") };
const examples = "examples/";

const template = `package: com.android.settings
steps:
  - launch: {fresh: true}
  - tap: Display
`;

const listFlows = async (): Promise<Flow[]> => (await api.get("/api/automation/flows")).flows;

/** Asks for a name. A copy is stored at once; a new flow is not until it is saved. */
function askName(copied?: string): void {
  async function open(entries: Entries): Promise<void> {
    const name = entries.text("name").toLowerCase();
    if (!/^[a-z0-9][a-z0-9-]*$/.test(name)) throw new Error("A name has letters, digits and dashes, such as sign-in.");
    if ((await listFlows()).some((flow) => flow.name === name)) throw new Error(`There is a flow ${name} already. Choose another name.`);
    if (copied !== undefined)
      await api.put("/api/automation/flows/{name}", { ...at({ name }), body: { text: copied.replace(/^name:.*\n/m, "") } });
    leaving.guard = undefined;
    go(href("automation", "flows", name) + (copied === undefined ? "?new" : ""));
  }
  ask(
    { title: copied === undefined ? "Write a flow" : "Save a copy", submit: "Open", onSubmit: open },
    <Field name="name" label="Name" required placeholder="sign-in" />,
  );
}

export function Flows(): JSX.Element {
  const query = useQuery(listFlows, { topics: ["flows"] });
  return (
    <Card
      title="Flows"
      note="In the farm's own YAML, or Maestro's."
      actions={<Button kind="primary" needs="operate" icon={Plus} label="Write a flow" onClick={() => askName()} />}
    >
      <Loaded query={query}>
        {(flows) => (
          <Table
            label="Flows"
            rows={flows.toSorted((a, b) => Number(a.builtin) - Number(b.builtin))}
            keyOf={({ name }) => name}
            empty={<Empty icon={FileCode} title="No flows" next="Write one here, or store a file with `sf auto flows save`." />}
            columns={[
              {
                title: "Flow",
                cell: ({ name, description, maestro, problems }) => (
                  <Titled note={problems?.[0]?.message ?? description}>
                    <a href={href("automation", "flows", ...name.split("/"))}>{name}</a> {maestro && <Tag>Maestro</Tag>}
                  </Titled>
                ),
              },
              { title: "Steps", kind: "number", cell: ({ valid, steps }) => (valid ? steps : <Status state="invalid" />) },
              {
                title: "Actions",
                kind: "actions",
                cell: ({ name, valid }) =>
                  valid && (
                    <Button bare kind="quiet" needs="operate" icon={CirclePlay} label={`Run ${name}`} onClick={() => openRun({ name })} />
                  ),
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

async function readFlow(name: string): Promise<{ text?: string }> {
  if (name.startsWith(examples)) return api.get("/api/automation/flows/examples/{name}", at({ name: name.slice(examples.length) }));
  return (await listFlows()).some((flow) => flow.name === name) ? api.get("/api/automation/flows/{name}", at({ name })) : {};
}

export function FlowPage({ name }: { name: string }): JSX.Element {
  const query = useQuery(() => readFlow(name), { topics: ["flows"] });
  const { data } = query;
  if (query.code === "not_found" || (data && data.text === undefined && !route.value.query.has("new") && !leaving.guard))
    return <Missing what="flow" />;
  if (!data) {
    return (
      <Page title={name} parent={parent}>
        <Loaded query={query}>{() => null}</Loaded>
      </Page>
    );
  }
  const builtin = name.startsWith(examples);
  return (
    <DocumentPage
      title={name}
      parent={parent}
      stored={data.text}
      template={template}
      readOnly={!can("operate")}
      unsavable={
        !can("admin")
          ? "You can edit and run this here. Only an admin can store it."
          : builtin
            ? "This flow is built in. Run your changes as they are, or save a copy."
            : undefined
      }
      schema={() => api.get("/api/automation/flows/schema")}
      check={async (text) =>
        text.trim()
          ? (await api.post("/api/automation/flows/validate", { body: { text } })).problems
          : [{ message: "The flow is empty. Begin with steps:" }]
      }
      save={(text) => api.put("/api/automation/flows/{name}", { ...at({ name }), body: { text } })}
      remove={() => api.delete("/api/automation/flows/{name}", at({ name }))}
      actions={(text) => (
        <>
          {data.text !== undefined && <Button bare needs="admin" icon={Copy} label="Save a copy" onClick={() => askName(text)} />}
          <Button needs="operate" icon={CirclePlay} label="Run" onClick={() => openRun(text === data.text ? { name } : { name, text })} />
        </>
      )}
    />
  );
}
