import { Bot, FlaskConical, Plus, Trash2 } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import type { ModelProfile, ModelTest } from "../../api/schema";
import { saveSettings } from "../../api/settings";
import { duration } from "../../lib/format";
import { Status, Tag } from "../../ui/Badge";
import { Button, Copyable } from "../../ui/Button";
import { Checks } from "../../ui/Checks";
import { ask, confirm } from "../../ui/Dialog";
import { Check, type Entries, Field, FieldRow } from "../../ui/Form";
import { Card, Facts } from "../../ui/Page";
import { Empty, Loaded, Notice } from "../../ui/State";

const providers = { ollama: "Ollama", openai: "OpenAI-compatible" };

function askProfile(taken: ModelProfile[]): void {
  function add(entries: Entries): Promise<unknown> {
    const name = entries.text("name");
    if (taken.some((other) => other.name === name)) throw new Error(`There is a profile ${name} already. Choose another name.`);
    const profile = {
      provider: entries.text("provider"),
      base_url: entries.optional("url"),
      model: entries.text("model"),
      api_key_secret: entries.has("key") ? `${name}-key` : undefined,
      tools: entries.has("tools"),
      vision: entries.has("vision"),
    };
    return saveSettings({ "ai.models": { [name]: profile }, ...(entries.has("default") && { "ai.default_model": name }) });
  }
  ask(
    { title: "Add a model", submit: "Add", onSubmit: add },
    <>
      <FieldRow>
        <Field name="name" label="Name" required placeholder="local" />
        <Field name="provider" label="Kind of server" choices={Object.entries(providers)} />
      </FieldRow>
      <Field name="url" label="Address" type="url" placeholder="http://127.0.0.1:11434" />
      <Field name="model" label="Model" required hint="Its name on that server." />
      <Check name="tools" label="It can call tools" checked />
      <Check name="vision" label="It can read pictures" />
      <Check name="key" label="The server takes an API key" hint="You store that afterwards, on the farm's own machine." />
      <Check name="default" label="Make it the default" checked={!taken.some((other) => other.default)} />
    </>,
  );
}

function Profile({ profile }: { profile: ModelProfile }): JSX.Element {
  const { name, key, key_command: command, problem } = profile;
  const [test, setTest] = useState<ModelTest>();
  const own = profile.setting.startsWith("ai.models.");
  async function runTest(): Promise<void> {
    setTest(undefined);
    setTest(await api.post("/api/ai/models/{name}/test", at({ name })));
  }
  const remove = (): void =>
    confirm(`Remove the profile ${name}?`, "Its conversations can no longer go on. Its key stays under Secrets.", "Remove", () =>
      saveSettings({ "ai.models": { [name]: null }, ...(profile.default && { "ai.default_model": null }) }),
    );
  return (
    <Card
      title={name}
      actions={
        <>
          {profile.default ? (
            <Tag>default</Tag>
          ) : (
            own && <Button label="Make default" onClick={() => saveSettings({ "ai.default_model": name })} />
          )}
          <Button icon={FlaskConical} label="Test" onClick={runTest} />
          {own && <Button bare icon={Trash2} label={`Remove ${name}`} onClick={remove} />}
        </>
      }
    >
      <Facts
        rows={[
          ["Server", `${profile.base_url} (${providers[profile.provider]})`],
          ["Model", profile.model],
          ["Calls tools", profile.tools ? "Yes" : "No"],
          ["Reads pictures", profile.vision ? "Yes" : "No"],
          ["Key", <Status key="key" state={`key_${key}`} />],
          ["To store it", key !== "not_needed" && command && <Copyable text={command} what={`the command for ${name}`} />],
          ["Set by", !own && <code>{profile.setting}</code>],
        ]}
      />
      {problem && key !== "missing" && <Notice tone="warn" text={problem} />}
      {test && (
        <Checks
          checks={test.checks.map((check) => ({
            ...check,
            title: check.status === "skip" ? check.title : `${check.title} (${duration(check.seconds * 1000)})`,
          }))}
        />
      )}
    </Card>
  );
}

export function Models(): JSX.Element {
  const query = useQuery(() => api.get("/api/ai/models"), { topics: ["models", "config", "secrets"] });
  return (
    <Loaded query={query}>
      {({ models }) => (
        <>
          {models.length === 0 ? (
            <div class="card">
              <Empty icon={Bot} title="No models" next="Add a profile for the Assistant. Until then nothing on the farm calls a model." />
            </div>
          ) : (
            <div class="columns halves">
              {models.map((profile) => (
                <Profile key={profile.name} profile={profile} />
              ))}
            </div>
          )}
          <div class="row">
            <Button kind="primary" icon={Plus} label="Add a model" onClick={() => askProfile(models)} />
            <div class="row end">
              <span class="hint">A key is never entered here. On the farm's own machine, run</span>
              <Copyable text="sf ai models key PROFILE" what="the command" />
            </div>
          </div>
        </>
      )}
    </Loaded>
  );
}
