import { BellRing, History, Pause, Pencil, Play, Plus, Send, Trash2 } from "lucide-preact";
import type { JSX } from "preact";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Channel } from "../../api/schema";
import { Status, Tag, When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { confirm, Dialog, openDialog } from "../../ui/Dialog";
import { Card } from "../../ui/Page";
import { Empty, Loaded, Notice } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";
import { done } from "../../ui/toast";
import { AddChannel, askChange, kinds } from "./ChannelForms";

function Deliveries({ name }: { name: string }): JSX.Element {
  const query = useQuery(() => api.get("/api/channels/{name}/deliveries", { params: { path: { name }, query: { limit: 200 } } }), {
    topics: ["channels"],
  });
  return (
    <Dialog title={`Deliveries of ${name}`} kind="wide">
      <Loaded query={query}>
        {({ deliveries }) => (
          <Table
            label="Deliveries"
            rows={deliveries}
            keyOf={({ id }) => id}
            empty={<Empty title="Nothing was sent yet" next="Send a test message to try the channel." />}
            columns={[
              { title: "Notice", cell: ({ summary, type, error }) => <Titled note={error ?? type}>{summary}</Titled> },
              {
                title: "State",
                cell: ({ state, due }) => (
                  <Titled note={due && <When time={due} />}>
                    <Status state={state === "waiting" ? "queued" : state} />
                  </Titled>
                ),
              },
              { title: "Tries", kind: "number", cell: ({ attempts }) => attempts },
              { title: "Made", kind: "extra", cell: ({ created }) => <When time={created} /> },
            ]}
          />
        )}
      </Loaded>
    </Dialog>
  );
}

function Actions({ channel }: { channel: Channel }): JSX.Element {
  const { name, paused } = channel;
  const path = at({ name });
  const test = () => api.post("/api/channels/{name}/test", path).then(() => done(`${name} took the message.`));
  const toggle = () => api.patch("/api/channels/{name}", { ...path, body: { paused: !paused } });
  const remove = (): void =>
    confirm(`Remove ${name}?`, "Its credentials go with it, and so does what it has yet to send.", "Remove", () =>
      api.delete("/api/channels/{name}", path),
    );
  return (
    <div class="buttons">
      <Button bare kind="quiet" icon={Send} label={`Test ${name}`} onClick={test} />
      <Button bare kind="quiet" icon={History} label={`Deliveries of ${name}`} onClick={() => openDialog(<Deliveries name={name} />)} />
      <Button bare kind="quiet" icon={Pencil} label={`Change ${name}`} onClick={() => askChange(channel)} />
      <Button bare kind="quiet" icon={paused ? Play : Pause} label={`${paused ? "Resume" : "Pause"} ${name}`} onClick={toggle} />
      <Button bare kind="quiet" icon={Trash2} label={`Remove ${name}`} onClick={remove} />
    </div>
  );
}

function standing({ paused, problem, waiting }: Channel): JSX.Element {
  return (
    <Titled note={waiting > 0 && `${waiting} waiting`}>
      <Status state={paused ? "paused" : problem ? "failing" : "ok"} />
    </Titled>
  );
}

export function Channels(): JSX.Element {
  // A channel stops with its owner's token.
  const query = useQuery(() => api.get("/api/channels"), { topics: ["channels", "tokens"] });
  return (
    <>
      {query.data?.channels.map(
        ({ name, problem }) => problem && <Notice key={name} tone="warn" text={`The channel ${name}: ${problem}`} />,
      )}
      <Card
        title="Channels"
        note="They are told of requests for approval, failures and dead tunnels."
        actions={<Button icon={Plus} label="Add a channel" onClick={() => openDialog(<AddChannel />)} />}
      >
        <Loaded query={query}>
          {({ channels }) => (
            <Table
              label="Channels"
              rows={channels}
              keyOf={({ name }) => name}
              empty={<Empty icon={BellRing} title="No channels" next="Add a webhook, or a chat in which to answer agents' requests." />}
              columns={[
                { title: "Name", cell: ({ name, kind }) => <Titled note={kinds[kind]}>{name}</Titled> },
                { title: "To", kind: "extra", cell: ({ target }) => target },
                { title: "State", cell: standing },
                { title: "Sends", kind: "extra", cell: ({ events }) => events.map((group) => <Tag key={group}>{group}</Tag>) },
                { title: "Approvers", kind: "extra", cell: ({ approvers }) => approvers.join(", ") || <span class="hint">Nobody</span> },
                { title: "Actions", kind: "actions", cell: (channel) => <Actions channel={channel} /> },
              ]}
            />
          )}
        </Loaded>
      </Card>
    </>
  );
}
