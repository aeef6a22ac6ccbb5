import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Approval, StandingGrant } from "../../api/schema";
import { selectorOf } from "../../lib/selector";
import { Status, When } from "../../ui/Badge";
import { Button, Segments } from "../../ui/Button";
import { Card } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";
import { Answered, asker } from "./Request";

const filters = [
  { value: "all", label: "All" },
  { value: "approved", label: "Approved" },
  { value: "denied", label: "Denied" },
  { value: "expired", label: "Expired" },
];

export function History({ requests }: { requests: Approval[] }): JSX.Element {
  const [filter, setFilter] = useState("all");
  return (
    <Card title="History" actions={<Segments label="Answer" value={filter} choices={filters} onChange={setFilter} />}>
      <Table
        label="History"
        rows={requests.filter(({ state }) => (filter === "all" ? state !== "pending" : state === filter))}
        keyOf={({ id }) => id}
        empty={<Empty title="None yet" next="Each answered request is listed here, with who answered it and when." />}
        columns={[
          { title: "Answer", cell: ({ state }) => <Status state={state} /> },
          { title: "Request", cell: (request) => <Titled note={<Answered request={request} />}>{request.summary}</Titled> },
          { title: "From", kind: "extra", cell: asker },
        ]}
      />
    </Card>
  );
}

function allows({ kind, tool = "", packages, workdir }: StandingGrant): string {
  if (kind === "input") return `Input in ${packages?.join(", ")}`;
  return workdir ? `${tool}, in the workdir ${workdir}` : tool;
}

/** The approvals that last. It shows only while there are some. */
export function StandingGrants(): JSX.Element {
  const query = useQuery(() => api.get("/api/approvals/grants"), { topics: ["approvals"] });
  return (
    <Loaded query={query}>
      {({ grants }) =>
        grants.length > 0 && (
          <Card title="Allowed without asking" note="Each covers one session of one agent, and ends if the daemon restarts.">
            <Table
              label="Allowed without asking"
              rows={grants}
              keyOf={({ id, kind }) => id + kind}
              columns={[
                { title: "What", cell: (grant) => <Titled note={asker(grant)}>{allows(grant)}</Titled> },
                { title: "Androids", cell: ({ androids }) => selectorOf(androids.map(({ id }) => id)) || "None" },
                { title: "Uses", kind: "extra", cell: ({ uses }) => uses },
                { title: "Ends", kind: "extra", cell: ({ expires }) => <When time={expires} /> },
                {
                  title: "Actions",
                  kind: "actions",
                  cell: ({ id }) => <Button label="Revoke" onClick={() => api.delete("/api/approvals/grants/{id}", at({ id }))} />,
                },
              ]}
            />
          </Card>
        )
      }
    </Loaded>
  );
}
