import type { JSX } from "preact";
import { api } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Tool } from "../../api/schema";
import { saveSettings } from "../../api/settings";
import { valueAt } from "../../lib/nested";
import { Status } from "../../ui/Badge";
import { Segments } from "../../ui/Button";
import { Check } from "../../ui/Form";
import { Card } from "../../ui/Page";
import { Loaded, Notice } from "../../ui/State";
import { type Column, Table, Titled } from "../../ui/Table";
import { failed } from "../../ui/toast";
import { Connect } from "./Connect";

const policies = [
  { value: "read-only", label: "Read-only", means: "Agents can look, and nothing else." },
  { value: "ask", label: "Ask me", means: "Reading runs at once. What destroys data waits for your approval." },
  { value: "allow", label: "Allow", means: "Tools run without asking, so a screen that talks an agent into something gets its way." },
];

const classes = { read: "Tools that read", change: "Tools that change", destructive: "Destructive tools" };

const listAt = (config: unknown, key: string): string[] => (valueAt(config, key) as string[] | null) ?? [];

let saving: Promise<unknown> = Promise.resolve();

/** Puts a word on a setting's list, or takes it off. Each change starts from the list that the last one left. */
function setListed(key: string, word: string, listed: boolean): void {
  saving = saving
    .then(async () => {
      const others = listAt((await api.get("/api/config")).config, key).filter((other) => other !== word);
      await saveSettings({ [key]: listed ? [...others, word] : others });
    })
    .catch(failed);
}

function Choice({ config }: { config: unknown }): JSX.Element {
  const policy = String(valueAt(config, "ai.policy"));
  const save = (key: string) => (value: unknown) => void saveSettings({ [key]: value }).catch(failed);
  return (
    <Card title="Policy" note="For the Assistant and for every agent that connects. Each change is saved at once.">
      <Segments label="Policy" value={policy} choices={policies} onChange={save("ai.policy")} />
      <p>{policies.find(({ value }) => value === policy)?.means}</p>
      {policy === "ask" && (
        <Check
          label="Also ask before a change"
          hint="Starting, installing, tapping and the like."
          checked={listAt(config, "ai.ask_for").includes("change")}
          onChange={(on) => setListed("ai.ask_for", "change", on)}
        />
      )}
      {policy !== "read-only" && (
        <Check
          label="Plan mode"
          hint="Agents only read, and propose their changes as one list for you to approve."
          checked={valueAt(config, "ai.plan_mode") === true}
          onChange={save("ai.plan_mode")}
        />
      )}
      <Notice
        tone="info"
        text="This holds whoever uses the farm's tools, and an `assistant` token can do nothing else. A program with the owner's token, or an `operate` or `admin` one, can call the API directly."
      />
    </Card>
  );
}

function Tools({ tools, config }: { tools: Tool[]; config: unknown }): JSX.Element {
  const switches = (title: string, key: string): Column<Tool> => ({
    title,
    cell: ({ name }) => (
      <input
        type="checkbox"
        aria-label={`${title}: ${name}`}
        checked={listAt(config, key).includes(name)}
        onChange={(event) => setListed(key, name, event.currentTarget.checked)}
      />
    ),
  });
  return (
    <>
      {Object.entries(classes).map(([kind, title]) => (
        <Card key={kind} title={title}>
          <Table
            label={title}
            rows={tools.filter((tool) => tool.class === kind)}
            keyOf={({ name }) => name}
            columns={[
              {
                title: "Tool",
                cell: ({ name, toolset, description }) => (
                  <Titled note={description}>
                    <span class="mono">{name}</span> {toolset !== "farm" && <span class="tag">{toolset}</span>}
                  </Titled>
                ),
              },
              { title: "Now", cell: ({ treatment }) => <Status state={`treat_${treatment}`} /> },
              switches("Never ask", "ai.auto_approve"),
              switches("Never allow", "ai.deny"),
            ]}
          />
        </Card>
      ))}
    </>
  );
}

export function Policy(): JSX.Element {
  const query = useQuery(
    async () => {
      const [{ config }, { toolsets }] = await Promise.all([api.get("/api/config"), api.get("/api/ai/tools")]);
      const { tools } = await api.get("/api/ai/tools", { params: { query: { all: true, toolsets } } });
      return { config, tools };
    },
    { topics: ["config"], gap: 50 },
  );
  return (
    <Loaded query={query}>
      {({ config, tools }) => (
        <>
          <div class="columns halves">
            <Choice config={config} />
            <Connect />
          </div>
          <div class="stack tools">
            <Tools tools={tools} config={config} />
          </div>
        </>
      )}
    </Loaded>
  );
}
