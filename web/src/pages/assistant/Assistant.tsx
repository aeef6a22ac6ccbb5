import { MessageSquare, Plus, Trash2 } from "lucide-preact";
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Conversation, ModelList } from "../../api/schema";
import { isMe } from "../../api/session";
import { go, href } from "../../lib/router";
import { Status, Tag, When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { confirm } from "../../ui/Dialog";
import { Check } from "../../ui/Form";
import { Page } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { Titled } from "../../ui/Table";
import { Composer } from "./Composer";
import { useConversation } from "./follow";
import { Transcript } from "./Transcript";

const send = (id: string, text: string): Promise<unknown> =>
  api.post("/api/ai/conversations/{id}/messages", { ...at({ id }), body: { text } });

function Beginning({ profiles }: { profiles: ModelList }): JSX.Element {
  const able = profiles.models.filter(({ tools }) => tools);
  const [picked, setPicked] = useState(profiles.default);
  const [plan, setPlan] = useState(false);
  const model = (able.find(({ name }) => name === picked) ?? able[0])?.name;
  if (!model) {
    return (
      <Empty icon={MessageSquare} title="No model that can call tools" next="An admin adds a profile. Until then nothing calls a model.">
        <Button needs="admin" kind="primary" label="Go to Models" href={href("access", "models")} />
      </Empty>
    );
  }
  async function begin(text: string): Promise<void> {
    const { id } = await api.post("/api/ai/conversations", { body: { model, plan } });
    await send(id, text).catch(async (error) => {
      await api.delete("/api/ai/conversations/{id}", at({ id }));
      throw error;
    });
    go(href("assistant", id));
  }
  return (
    <>
      <Empty
        icon={MessageSquare}
        title="What should the farm do?"
        next="The Assistant has the same tools and asks the same approvals as any agent."
      />
      <Composer onSend={begin}>
        <select aria-label="Model" value={model} onChange={(event) => setPicked(event.currentTarget.value)}>
          {able.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <Check label="Plan first" checked={plan} onChange={setPlan} />
      </Composer>
    </>
  );
}

/** Keeps the end of the page in view as it grows, unless the person has scrolled up to read. */
function useTail(): (chat: HTMLElement | null) => void {
  const [chat, setChat] = useState<HTMLElement | null>(null);
  const height = useRef(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => {
      if (scrollY + innerHeight >= height.current - 60) scrollTo(0, document.documentElement.scrollHeight);
      height.current = document.documentElement.scrollHeight;
    });
    if (chat) observer.observe(chat);
    return () => observer.disconnect();
  }, [chat]);
  return setChat;
}

function Chat({ id }: { id: string }): JSX.Element {
  const query = useConversation(id);
  const tail = useTail();
  const stop = () => api.post("/api/ai/conversations/{id}/cancel", at({ id }));
  return (
    <Loaded query={query}>
      {(conversation) => (
        <>
          <div ref={tail} class="stack">
            <Transcript conversation={conversation} />
          </div>
          {isMe(conversation.owner) ? (
            <Composer onSend={(text) => send(id, text)} onStop={conversation.state === "idle" ? undefined : stop}>
              <Tag>{conversation.model}</Tag>
              {conversation.plan && <Tag>plans first</Tag>}
            </Composer>
          ) : (
            <div class="row">
              <p class="hint">Only {conversation.owner} can go on with this conversation.</p>
              {conversation.state !== "idle" && <Button label="Stop answering" onClick={stop} />}
            </div>
          )}
        </>
      )}
    </Loaded>
  );
}

function Listed({
  conversation: { id, title, state, owner, updated },
  current,
}: {
  conversation: Conversation;
  current?: string;
}): JSX.Element {
  return (
    <a class="item" href={href("assistant", id)} aria-current={id === current ? "page" : undefined}>
      <Titled
        note={
          <>
            {state === "idle" ? <When time={updated} /> : <Status state={state} />}
            {!isMe(owner) && `, ${owner}`}
          </>
        }
      >
        {title || "Nothing said yet"}
      </Titled>
    </a>
  );
}

function remove(id: string): void {
  confirm("Delete this conversation?", "What it did stays in the audit log.", "Delete", async () => {
    await api.delete("/api/ai/conversations/{id}", at({ id }));
    go(href("assistant"));
  });
}

export function AssistantPage({ parts: [id] }: { parts: string[] }): JSX.Element {
  const list = useQuery(() => api.get("/api/ai/conversations"), { topics: ["conversations"], gap: 500 });
  const profiles = useQuery(!id && (() => api.get("/api/ai/models")), { topics: ["models", "config"] });
  return (
    <Page
      title="Assistant"
      actions={
        id && [
          <Button key="delete" bare icon={Trash2} label="Delete this conversation" onClick={() => remove(id)} />,
          <Button key="new" icon={Plus} label="New conversation" href={href("assistant")} />,
        ]
      }
    >
      <div class="assistant">
        <nav aria-label="Conversations">
          <Loaded query={list}>
            {({ conversations }) =>
              conversations.length > 0 ? (
                conversations.map((conversation) => <Listed key={conversation.id} conversation={conversation} current={id} />)
              ) : (
                <p class="hint">No conversations yet.</p>
              )
            }
          </Loaded>
        </nav>
        <div class="card chat">
          {id ? <Chat key={id} id={id} /> : <Loaded query={profiles}>{(all) => <Beginning profiles={all} />}</Loaded>}
        </div>
      </div>
    </Page>
  );
}
