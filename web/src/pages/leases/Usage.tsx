import type { JSX } from "preact";
import { api } from "../../api/client";
import { useQuery } from "../../api/query";
import type { LeaseUsage } from "../../api/schema";
import { can } from "../../api/session";
import { Card } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { Table } from "../../ui/Table";
import { minutes } from "./parts";

function Share({ whose, taken, budget }: { whose: string; taken: number; budget: number }): JSX.Element {
  return (
    <div class="titled">
      <span>
        {whose}{" "}
        <span class="hint">
          {minutes(taken)} of {minutes(budget)}
        </span>
      </span>
      <progress max={budget} value={taken} aria-label={`The budget of ${whose}`} />
    </div>
  );
}

function Month({ usage: { budget, token_budget: each, tokens } }: { usage: LeaseUsage }): JSX.Element {
  const whole = tokens.reduce((sum, one) => sum + one.minutes + one.reserved, 0);
  return (
    <>
      {!budget ? (
        !each && <p class="hint">No budget is set.</p>
      ) : can("admin") ? (
        <Share whose="The farm" taken={whole} budget={budget} />
      ) : (
        <p class="hint">All tokens share a budget of {minutes(budget)}.</p>
      )}
      <Table
        label="Usage"
        rows={tokens}
        keyOf={({ name }) => name}
        empty={
          <Empty title="Nothing is used yet" next={`A lease counts from its grant.${each ? ` Each token has ${minutes(each)}.` : ""}`} />
        }
        columns={[
          {
            title: "Token",
            cell: (one) => (each ? <Share whose={one.name} taken={one.minutes + one.reserved} budget={each} /> : one.name),
          },
          { title: "Used", kind: "number", cell: (one) => minutes(one.minutes) },
          { title: "Reserved", kind: "number", cell: (one) => minutes(one.reserved) },
        ]}
      />
    </>
  );
}

export function Usage(): JSX.Element {
  const query = useQuery(() => api.get("/api/leases/usage"), { topics: ["leases", "config"], gap: 1000 });
  return (
    <Card title="This month" note="Device-minutes. A lease reserves its whole time until it ends.">
      <Loaded query={query}>{(usage) => <Month usage={usage} />}</Loaded>
    </Card>
  );
}
