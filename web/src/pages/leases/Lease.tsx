import { Download } from "lucide-preact";
import type { JSX } from "preact";
import { api, at } from "../../api/client";
import { androidsById } from "../../api/farm";
import { useQuery } from "../../api/query";
import type { Lease, ProofCheck, Trajectory } from "../../api/schema";
import { can, myLease } from "../../api/session";
import { duration } from "../../lib/format";
import { useTicks } from "../../lib/hooks";
import { href } from "../../lib/router";
import { selectorOf } from "../../lib/selector";
import { Thumbnail } from "../../live/Thumbnail";
import { Status, When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Card, Facts, Missing, Page, Printed } from "../../ui/Page";
import { Prose } from "../../ui/Prose";
import { Empty, Loaded, Notice } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";
import { Untrusted } from "../../ui/Untrusted";
import { Attention } from "./Attention";
import { change, holds, isOver, LeaseButtons, LeasedAndroids, minutes, ownerOf, TimeLeft, wishOf } from "./parts";

/** A step and a heartbeat make no event, so a lease that has not ended is read again this often. */
const rereadMs = 5000;
const mostScreens = 8;

export function LeasePage({ id }: { id: string }): JSX.Element {
  const query = useQuery(() => api.get("/api/leases/{id}/trajectory", at({ id })), { key: id, topics: ["leases"], gap: 500 });
  const lease = query.data?.lease;
  useTicks(lease && !isOver(lease) ? rereadMs : 0, () => document.hidden || query.reload());
  if (query.code === "not_found") return <Missing what="lease" />;
  return (
    <Page
      title={`Lease ${lease?.id ?? id}`}
      parent={can("member") ? { label: "Leases", href: href("leases") } : undefined}
      status={lease && lease.state !== "needs_attention" && <Status state={lease.state} />}
      actions={lease && <LeaseButtons lease={lease} />}
    >
      <Loaded query={query}>
        {(trajectory) => (
          <>
            {trajectory.lease.state === "needs_attention" && <Attention lease={trajectory.lease} />}
            <div class="columns halves">
              <About lease={trajectory.lease} />
              <Proof lease={trajectory.lease} />
            </div>
            <Screens lease={trajectory.lease} />
            <Steps {...trajectory} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function About({ lease }: { lease: Lease }): JSX.Element {
  const { state, reason, granted, ended, heartbeat = 0 } = lease;
  const silence = `${duration(heartbeat * 1000)} without a request${myLease() ? ". This tab keeps it alive." : ""}`;
  return (
    <Card title="About">
      <Facts
        rows={[
          ["Asked by", ownerOf(lease)],
          ["Note", lease.note],
          ["Asked for", `${wishOf(lease)}, for ${duration((lease.ttl ?? 0) * 1000)}`],
          ["App", lease.package],
          ["Androids", lease.androids.length > 0 && <LeasedAndroids key="androids" lease={lease} />],
          ["Place in the queue", lease.position],
          ["Why", reason && state !== "needs_attention" && <Prose key="why" text={reason} />],
          ["Granted", granted && <When key="granted" time={granted} />],
          ["Time left", holds(lease) && <TimeLeft key="left" until={lease.expires} />],
          ["Also ends after", !isOver(lease) && silence],
          ["Ended", ended && <When key="ended" time={ended} />],
          ["Device-minutes", granted && minutes(lease.minutes)],
        ]}
      />
    </Card>
  );
}

function Screens({ lease }: { lease: Lease }): JSX.Element | null {
  const shown = lease.androids.slice(0, mostScreens).flatMap((id) => androidsById.value.get(id) ?? []);
  if (!holds(lease) || !(can("admin") || myLease())) return null;
  return (
    <Card title="Screens" actions={<Button kind="quiet" label="Open the wall" href={href("control", selectorOf(lease.androids))} />}>
      <div class="strip">
        {shown.map((android) => (
          <a key={android.uid} href={href("android", android.id)}>
            <Thumbnail android={android} />
            <span>{android.name}</span>
          </a>
        ))}
      </div>
    </Card>
  );
}

function claimOf({ element, file, sha256, url, status, contains }: ProofCheck): string {
  if (element) return `The screen shows ${element}`;
  if (file) return `${file} has the SHA-256 ${sha256}`;
  return url ? `${url} answers ${status ?? 200}${contains ? ` with “${contains}”` : ""}` : "This flow passes";
}

function Proof({ lease }: { lease: Lease }): JSX.Element {
  const { proof = [], verdict } = lease;
  const buttons = proof.length > 0 && lease.state === "active" && myLease() && (
    <>
      <Button label="Check" onClick={() => change("check", lease)} />
      <Button label="Complete" onClick={() => change("complete", lease)} />
    </>
  );
  return (
    <Card title="Proof" actions={buttons}>
      {proof.length === 0 ? (
        <Empty title="It has none" next="A lease that is asked for with a proof is completed only when the farm finds that it holds." />
      ) : verdict ? (
        <p class="row">
          <Status state={verdict.proven ? "proven" : "not_proven"} />
          <span class="hint">
            Checked <When time={verdict.time} />
          </span>
        </p>
      ) : (
        <p class="hint">It has not been checked.</p>
      )}
      {proof.map((check, i) => {
        const findings = verdict?.findings.filter((one) => one.check === i + 1) ?? [];
        const said = findings.map(
          ({ android, ok, detail }) => `${android ? `Android ${android}: ` : ""}${ok ? "holds" : "fails"}: ${detail}`,
        );
        return (
          <div key={i} class="stack tight claim">
            <span>
              {i + 1}. {claimOf(check)}
            </span>
            {check.flow && <Printed text={check.flow} />}
            {said.length > 0 && <Untrusted by="What the farm found, which may quote a device or a server">{said.join("\n")}</Untrusted>}
          </div>
        );
      })}
    </Card>
  );
}

function Steps({ lease: { id }, steps, full }: Trajectory): JSX.Element {
  return (
    <Card
      title="Trajectory"
      note="Newest first. Inputs and remarks are its holder's words. The export also has the screens."
      actions={<Button icon={Download} label="Export" href={`/api/leases/${id}/trajectory.zip`} download={`${id}.zip`} />}
    >
      {full && <Notice tone="warn" text="The trajectory met its limit, and lacks what came later." />}
      <Table
        label="Trajectory"
        rows={steps.toReversed()}
        keyOf={({ n }) => n}
        empty={<Empty title="Nothing was done" next="What the holder does to its Androids is listed here." />}
        columns={[
          { title: "Step", kind: "actions", cell: ({ n }) => n },
          {
            title: "What",
            cell: ({ road, what, input, error }) => (
              <Titled note={input !== undefined && <code>{JSON.stringify(input)}</code>}>
                {road === "LEASE" ? what : `${road} ${what}`}
                {error && <bdi class="bad">: {error}</bdi>}
              </Titled>
            ),
          },
          { title: "Androids", kind: "extra", cell: ({ androids = [] }) => selectorOf(androids) },
          { title: "Task", kind: "extra", cell: ({ task }) => task },
          { title: "When", kind: "number", cell: ({ time }) => <When time={time} /> },
        ]}
      />
    </Card>
  );
}
