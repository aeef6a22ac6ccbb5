import type { JSX } from "preact";
import { api } from "../../api/client";
import { type Query, useQuery } from "../../api/query";
import type { PilotSession } from "../../api/schema";
import { href } from "../../lib/router";
import { Status, When } from "../../ui/Badge";
import { Table, Titled } from "../../ui/Table";
import { stateOf, titleOf } from "./state";

export const useSessions = (): Query<PilotSession[]> =>
  useQuery(async () => (await api.get("/api/ai/pilot/sessions")).sessions, { topics: ["pilot"], gap: 1000 });

export function SessionTable({ label, sessions, empty }: { label: string; sessions: PilotSession[]; empty: JSX.Element }): JSX.Element {
  return (
    <Table
      label={label}
      rows={sessions}
      keyOf={({ id }) => id}
      empty={empty}
      columns={[
        {
          title: "Session",
          cell: (session) => (
            <Titled note={`${session.id} · ${session.package}`}>
              <a class="clamped" href={href("pilot", "sessions", session.id)}>
                {titleOf(session)}
              </a>
            </Titled>
          ),
        },
        {
          title: "State",
          cell: (session) => (
            <Titled note={!session.repair && `${session.verified} of ${session.total} verified`}>
              <Status state={stateOf(session)} />
            </Titled>
          ),
        },
        { title: "Model", kind: "extra", cell: ({ model }) => model },
        { title: "By", kind: "extra", cell: ({ owner }) => owner },
        { title: "When", kind: "number", cell: ({ created }) => <When time={created} /> },
      ]}
    />
  );
}
