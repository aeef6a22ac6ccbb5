import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, at } from "../../api/client";
import type { Channel, NewChannel } from "../../api/schema";
import { Copyable } from "../../ui/Button";
import { ask, Dialog, FormDialog, openDialog } from "../../ui/Dialog";
import { Check, type Entries, Field, FieldRow } from "../../ui/Form";

type Kind = Channel["kind"];

export const kinds: Record<Kind, string> = { webhook: "Webhook", slack: "Slack", telegram: "Telegram" };

const groups = {
  approvals: "Requests for approval",
  attention: "Runs that wait for a person",
  failures: "Failed tasks and Androids",
  tunnels: "Tunnels that go down, and come back",
};

/** The fields that can be changed later. */
function Terms({ kind, old }: { kind: Kind; old?: Channel }): JSX.Element {
  return (
    <>
      {kind !== "webhook" && (
        <Field
          name="approvers"
          label="Approvers"
          mono
          value={old?.approvers.join(" ")}
          placeholder={kind === "slack" ? "U0123456789" : "123456789"}
          hint="Their ids, not their names. Each can approve any request, as an admin can."
        />
      )}
      {Object.entries(groups).map(([group, label]) => (
        <Check key={group} name={group} label={label} checked={old?.events.some((one) => one === group) ?? true} />
      ))}
    </>
  );
}

function termsOf(entries: Entries): { events: string[]; approvers: string[] } {
  const events = Object.keys(groups).filter(entries.has);
  // To the daemon, none in a new channel means all.
  if (events.length === 0) throw new Error("Choose at least one thing to send.");
  return { events, approvers: entries.words("approvers") };
}

export function askChange(old: Channel): void {
  const change = (entries: Entries) => api.patch("/api/channels/{name}", { ...at({ name: old.name }), body: termsOf(entries) });
  ask(
    { title: `Change ${old.name}`, submit: "Save", onSubmit: change },
    <>
      <Terms kind={old.kind} old={old} />
      <p class="hint">It is {old.owner}'s now. Once saved, it lasts as long as your token.</p>
    </>,
  );
}

/** Shows what the other side has to be given, if there is anything. */
function handOver({ channel, secret }: NewChannel): void {
  if (secret) {
    openDialog(
      <Dialog title={`The secret of ${channel.name}`}>
        <p>The receiver checks signatures with it. Copy it now. It is not shown again.</p>
        <Copyable text={secret} what="the secret" />
      </Dialog>,
    );
  } else if (channel.kind === "slack" && channel.receiver) {
    openDialog(
      <Dialog title={`The Request URL of ${channel.name}`}>
        <p>Give it to Slack, under Interactivity.</p>
        <Copyable text={(channel.farm_url ?? location.origin) + channel.receiver} what="the URL" />
      </Dialog>,
    );
  }
}

function ChatFields({ slack }: { slack: boolean }): JSX.Element {
  const [inbound, setInbound] = useState(false);
  return (
    <>
      <FieldRow>
        <Field name="chat" label="Chat" required mono placeholder={slack ? "C0123456789" : "-1001234567890"} />
        <Field name="token" label="Bot token" type="password" required />
      </FieldRow>
      <Check
        name="inbound"
        label="Have answers posted to the farm"
        hint="The platform must then reach it. Otherwise the farm fetches them."
        checked={inbound}
        onChange={setInbound}
      />
      {slack && inbound && <Field name="signing_secret" label="Signing secret" type="password" required />}
      {slack && !inbound && <Field name="app_token" label="App-level token" type="password" hint="Only for answers, in Socket Mode." />}
      <Field name="api_url" label="API server" type="url" placeholder="The platform's own" />
    </>
  );
}

export function AddChannel(): JSX.Element {
  const [kind, setKind] = useState<Kind>("webhook");
  async function add(entries: Entries): Promise<void> {
    const fields = ["url", "chat", "token", "app_token", "signing_secret", "api_url", "farm_url"];
    const given = Object.fromEntries(fields.map((field) => [field, entries.optional(field)]));
    const inbound = kind === "telegram" && entries.has("inbound");
    handOver(await api.post("/api/channels", { body: { ...given, ...termsOf(entries), name: entries.text("name"), kind, inbound } }));
  }
  return (
    <FormDialog title="Add a channel" submit="Add" onSubmit={add}>
      <FieldRow>
        <Field name="name" label="Name" required placeholder="team" />
        <Field name="kind" label="Kind" choices={Object.entries(kinds)} onChange={(chosen) => setKind(chosen as Kind)} />
      </FieldRow>
      {kind === "webhook" ? (
        <Field name="url" label="URL" type="url" required hint="Only its host is shown afterwards, since it may hold a key." />
      ) : (
        <ChatFields key={kind} slack={kind === "slack"} />
      )}
      <Field
        name="farm_url"
        label="The farm's address"
        type="url"
        placeholder="https://farm.example"
        hint="As others reach it, for links."
      />
      <Terms kind={kind} />
    </FormDialog>
  );
}
