import { KeyRound, Plus } from "lucide-preact";
import type { JSX } from "preact";
import { api } from "../../api/client";
import { androids } from "../../api/farm";
import { useQuery } from "../../api/query";
import type { Lease } from "../../api/schema";
import { can, myLease } from "../../api/session";
import { Status, When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Card, Page } from "../../ui/Page";
import { Prose } from "../../ui/Prose";
import { Empty, Loaded } from "../../ui/State";
import { type Column, Table, Titled, useMore } from "../../ui/Table";
import { openAsk } from "./Ask";
import { Attention, SetAside } from "./Attention";
import { LeasePage } from "./Lease";
import { Lent } from "./Lent";
import { holds, isOver, LeaseButtons, LeasedAndroids, LeaseLink, minutes, ownerOf, TimeLeft, waits, wishOf } from "./parts";
import { Usage } from "./Usage";
import "./leases.css";

export function Leases({ parts: [id = myLease()] }: { parts: string[] }): JSX.Element {
  return id ? <LeasePage id={id} /> : <All />;
}

function All(): JSX.Element {
  const query = useQuery(() => api.get("/api/leases", { params: { query: { all: true } } }), { topics: ["leases"], gap: 500 });
  const calling = query.data?.leases.filter(({ state }) => state === "needs_attention") ?? [];
  const aside = androids.value.filter(({ lease }) => can("admin") && lease?.state === "set_aside");
  const ended = query.data?.leases.filter(isOver) ?? [];
  return (
    <Page title="Leases" actions={<Button kind="primary" icon={Plus} label="Ask for a lease" onClick={openAsk} />}>
      {calling.map((lease) => (
        <Attention key={lease.id} lease={lease} />
      ))}
      {aside.map((android) => (
        <SetAside key={android.uid} android={android} />
      ))}
      <Loaded query={query}>
        {({ leases }) => (
          <>
            <Holding leases={leases.filter(holds)} />
            {leases.some(waits) && <Queue leases={leases.filter(waits)} />}
          </>
        )}
      </Loaded>
      <div class="columns halves">
        <Usage />
        <Lent />
      </div>
      {ended.length > 0 && <Ended leases={ended} />}
    </Page>
  );
}

const which: Column<Lease> = {
  title: "Lease",
  cell: (lease) => (
    <Titled note={lease.note && <bdi>{lease.note}</bdi>}>
      <LeaseLink id={lease.id} /> of {ownerOf(lease)}
    </Titled>
  ),
};

const actions: Column<Lease> = {
  title: "Actions",
  kind: "actions",
  cell: (lease) => (
    <div class="buttons stacking">
      <LeaseButtons lease={lease} kind="quiet" />
    </div>
  ),
};

const keyOf = ({ id }: Lease): string => id;

function Holding({ leases }: { leases: Lease[] }): JSX.Element {
  return (
    <Card title="Who has what" note={can("admin") ? undefined : "Only the leases that your token asked for are listed."}>
      <Table
        label="Who has what"
        rows={leases}
        keyOf={keyOf}
        empty={
          <Empty icon={KeyRound} title="Nothing is leased" next="Ask for a lease, and its Androids are its holder's alone for a time." />
        }
        columns={[
          which,
          {
            title: "Androids",
            cell: (lease) => (
              <Titled note={lease.session && `Only the app ${lease.session}`}>
                <LeasedAndroids lease={lease} />
              </Titled>
            ),
          },
          {
            title: "State",
            kind: "extra",
            cell: ({ state }) => <Status state={state === "active" || can("admin") ? state : "needs_an_admin"} />,
          },
          { title: "Left", kind: "number", cell: ({ expires }) => <TimeLeft until={expires} /> },
          actions,
        ]}
      />
    </Card>
  );
}

function Queue({ leases }: { leases: Lease[] }): JSX.Element {
  return (
    <Card title="Queue">
      <Table
        label="Queue"
        rows={leases}
        keyOf={keyOf}
        columns={[
          { title: "Place", kind: "actions", cell: ({ position }) => position },
          which,
          {
            title: "Waits for",
            cell: (lease) => (
              <Titled note={<Prose text={lease.state === "preparing" ? "its Androids are being made ready" : (lease.reason ?? "")} />}>
                {wishOf(lease)}
              </Titled>
            ),
          },
          { title: "Asked", kind: "extra", cell: ({ created }) => <When time={created} /> },
          actions,
        ]}
      />
    </Card>
  );
}

function Ended({ leases }: { leases: Lease[] }): JSX.Element {
  const [shown, more] = useMore(leases, 20);
  return (
    <Card title="Ended">
      <Table
        label="Ended"
        rows={shown}
        keyOf={keyOf}
        columns={[
          which,
          {
            title: "How",
            cell: ({ state, reason = "" }) => (
              <Titled note={<Prose text={reason} />}>
                <Status state={state} />
              </Titled>
            ),
          },
          { title: "Androids", kind: "extra", cell: (lease) => <LeasedAndroids lease={lease} /> },
          { title: "Device-minutes", kind: "extra", cell: (lease) => minutes(lease.minutes) },
          { title: "When", kind: "number", cell: ({ ended }) => <When time={ended} /> },
        ]}
      />
      {more}
    </Card>
  );
}
