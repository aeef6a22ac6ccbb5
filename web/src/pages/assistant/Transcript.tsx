import type { JSX } from "preact";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Conversation, Entry, EntryCall, FarmRecord } from "../../api/schema";
import { count } from "../../lib/format";
import { ClassTag, Status } from "../../ui/Badge";
import { Printed } from "../../ui/Page";
import { Coded } from "../../ui/Prose";
import { Loaded, Notice } from "../../ui/State";
import { Untrusted } from "../../ui/Untrusted";
import { RequestCard } from "../approvals/Request";

function Asking({ id }: { id: string }): JSX.Element {
  const query = useQuery(() => api.get("/api/approvals/{id}", at({ id })), { key: id, topics: ["approvals"] });
  return <Loaded query={query}>{(request) => request.state === "pending" && <RequestCard request={request} />}</Loaded>;
}

function Call({ call }: { call: EntryCall }): JSX.Element {
  return (
    <div class="stack tight">
      <details class="call">
        <summary>
          <Status state={call.state} />
          <code>{call.tool}</code>
          {call.class && <ClassTag of={call.class} />}
          <span>{call.summary}</span>
        </summary>
        <Printed text={[JSON.stringify(call.arguments ?? {}), call.result].filter(Boolean).join("\n\n")} />
      </details>
      {call.device && <Untrusted>{call.device}</Untrusted>}
      {call.state === "pending" && call.approval && <Asking id={call.approval} />}
    </div>
  );
}

function Record({ record }: { record: FarmRecord }): JSX.Element {
  const lines = Object.entries({ done: record.ran, failed: record.failed, unfinished: record.unfinished, not_run: record.not_run }).flatMap(
    ([state, summaries]) => summaries.map((summary) => ({ state, summary })),
  );
  const changed = lines.length > record.not_run.length;
  return (
    <div class="record">
      <span class="source">Written by the farm, not by the model</span>
      {lines.length > 0 && (
        <ul>
          {lines.map(({ state, summary }, n) => (
            <li key={n}>
              <Status state={state} /> {summary}
            </li>
          ))}
        </ul>
      )}
      {(!changed || record.reads > 0) && (
        <p>
          {!changed && "No action that changes anything ran in this turn. "}
          {record.reads > 0 && `${count(record.reads, "call")} only read.`}
        </p>
      )}
    </div>
  );
}

function Said({ by, text }: { by: string; text: string }): JSX.Element {
  return (
    <div class="said">
      <span class="source">{by}</span>
      <p>
        <Coded text={text} />
      </p>
    </div>
  );
}

function Item({ entry: { kind, text = "", code, call, record } }: { entry: Entry }): JSX.Element {
  if (call) return <Call call={call} />;
  if (record) return <Record record={record} />;
  if (kind === "user") return <p class="asked">{text}</p>;
  if (kind === "answer") return <Said by="Answer: the model's own words" text={text} />;
  if (kind === "model") return <Said by="The model" text={text} />;
  return <Notice tone={kind === "note" || code === "cancelled" ? "info" : "warn"} text={text} />;
}

export function Transcript({ conversation: { entries = [], partial, state } }: { conversation: Conversation }): JSX.Element {
  return (
    <>
      <div class="transcript" role="log" aria-label="Transcript">
        {entries.map((entry) => (
          <Item key={entry.n} entry={entry} />
        ))}
      </div>
      {partial ? <Said by="The model is writing" text={partial} /> : state === "answering" && <Status state="answering" />}
    </>
  );
}
