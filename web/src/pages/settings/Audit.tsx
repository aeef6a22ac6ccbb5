import { ScrollText, ShieldCheck } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../api/client";
import { useQuery } from "../../api/query";
import type { AuditEntry, AuditVerdict } from "../../api/schema";
import { count } from "../../lib/format";
import { selectorOf } from "../../lib/selector";
import { When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Check, Search } from "../../ui/Form";
import { Empty, Loaded, Notice } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";

const limit = 500;

/** An entry that changed nothing: the editor's check of a flow, or a socket other than for input or a terminal. */
const watches = ({ status, path }: AuditEntry): boolean =>
  (status === 200 && path.endsWith("/validate")) || (status === 101 && !/\/(input\/live|terminal)$/.test(path));

const wordsOf = ({ actor, address, method, path, detail, task, status }: AuditEntry): string =>
  [actor, address, method, path, detail, task, status].join(" ").toLowerCase();

export function Audit(): JSX.Element {
  const [filter, setFilter] = useState("");
  const [anonymous, setAnonymous] = useState(false);
  const [watchers, setWatchers] = useState(false);
  const [verdict, setVerdict] = useState<AuditVerdict>();
  const query = useQuery(() => api.get("/api/audit", { params: { query: { limit, anonymous } } }), {
    key: String(anonymous),
    topics: ["audit"],
  });
  return (
    <div class="card">
      <div class="toolbar">
        <Search label={`Filter the last ${limit} entries`} value={filter} onChange={setFilter} />
        <Check label="Also who only looked" checked={watchers} onChange={setWatchers} />
        <Check label="Requests without a token" checked={anonymous} onChange={setAnonymous} />
        <div class="row end">
          <Button icon={ShieldCheck} label="Verify" onClick={async () => setVerdict(await api.get("/api/audit/verify"))} />
        </div>
      </div>
      {verdict?.ok && (
        <Notice
          tone="info"
          text={`The log is intact: ${count(verdict.entries, "entry", "entries")}.${verdict.head ? ` Its last hash is \`${verdict.head}\`.` : ""}`}
        />
      )}
      {verdict?.ok === false && (
        <Notice tone="bad" text={`${verdict.problem}${verdict.line ? ` (${verdict.file}, line ${verdict.line})` : ""}`} />
      )}
      <Loaded query={query}>
        {({ entries }) => (
          <Table
            label="Audit log"
            rows={entries
              .filter((entry) => (watchers || !watches(entry)) && wordsOf(entry).includes(filter.trim().toLowerCase()))
              .reverse()}
            keyOf={({ seq }) => seq}
            empty={
              <Empty
                icon={ScrollText}
                title="No entries"
                next={
                  filter
                    ? "None matches. Change the filter."
                    : "Every change and every refusal is listed here, while `server.audit_log` is on."
                }
              />
            }
            columns={[
              {
                title: "Who",
                cell: ({ actor, address, caller }) => (
                  <Titled note={[address, caller].filter(Boolean).join(" · ")}>{actor || "Nobody known"}</Titled>
                ),
              },
              {
                title: "What",
                cell: ({ method, path, detail, task }) => (
                  <Titled note={[detail, task].filter(Boolean).join(" · ")}>
                    <span class="mono">{`${method} ${path}`}</span>
                  </Titled>
                ),
              },
              { title: "Androids", kind: "extra", cell: ({ androids = [] }) => selectorOf(androids) },
              {
                title: "Answer",
                kind: "extra",
                cell: ({ status = 0 }) => status > 0 && <span class={status >= 400 ? "bad" : "hint"}>{status}</span>,
              },
              { title: "When", kind: "number", cell: ({ time }) => <When time={time} /> },
            ]}
          />
        )}
      </Loaded>
    </div>
  );
}
