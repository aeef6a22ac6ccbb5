import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Lease } from "../../api/schema";
import { can } from "../../api/session";
import { duration } from "../../lib/format";
import { Copyable } from "../../ui/Button";
import { Dialog, FormDialog, openDialog } from "../../ui/Dialog";
import { type Entries, Field, FieldRow } from "../../ui/Form";
import { isOver, waits } from "./parts";

export const openAsk = (): void => openDialog(<Ask />);

function Ask(): JSX.Element {
  const lent = useQuery(() => api.get("/api/broker"), { topics: ["leases"] }).data?.sessions ?? [];
  const [source, setSource] = useState("farm");
  const sources: [string, string][] = [["farm", "Androids of the farm"]];
  if (can("farm")) sources.push(["snapshot", "Androids made from a snapshot"]);
  if (lent.length > 0) sources.push(["app", "A lent app"]);

  async function acquire(entries: Entries): Promise<void> {
    const seconds = (name: string): number | undefined => (entries.text(name) ? Number(entries.text(name)) * 60 : undefined);
    const { lease } = await api.post("/api/leases", {
      body: {
        selector: entries.optional("selector"),
        from: entries.optional("from"),
        session: entries.optional("session"),
        count: entries.number("count"),
        ttl: seconds("ttl"),
        wait_for: seconds("wait"),
        note: entries.optional("note"),
      },
    });
    if (isOver(lease)) throw new Error(lease.reason);
    openDialog(<Granted lease={lease} />);
  }

  return (
    <FormDialog title="Ask for a lease" submit="Ask" onSubmit={acquire}>
      <Field name="source" label="Of" choices={sources} onChange={setSource} />
      {source === "app" ? (
        <Field name="session" label="App" choices={lent.map(({ name, package: pkg }) => [name, `${name} (${pkg})`] as const)} />
      ) : (
        <FieldRow>
          {source === "farm" ? (
            <Field key="among" name="selector" label="Among" placeholder="all" hint="A selector: `tag:qa`, `1-8,!3`." />
          ) : (
            <Field key="from" name="from" label="Snapshot" required hint="One that the setting `leases.snapshots` lists." />
          )}
          <Field name="count" label="How many" type="number" min={1} value={1} required />
        </FieldRow>
      )}
      <FieldRow>
        <Field name="ttl" label="Minutes" type="number" min={1} placeholder="The farm's setting" hint="Nothing postpones its end." />
        <Field name="wait" label="Minutes in the queue, at most" type="number" min={0} placeholder="10" />
      </FieldRow>
      <Field name="note" label="Note" placeholder="What it is for" />
    </FormDialog>
  );
}

function Granted({ lease }: { lease: Lease }): JSX.Element {
  const { id, token = "", session, heartbeat = 0 } = lease;
  return (
    <Dialog title={waits(lease) ? `The lease ${id} waits` : `The lease ${id} is granted`}>
      <p>Copy its token now. It is not shown again{waits(lease) && ", and works once the lease is granted"}.</p>
      <Copyable text={token} what="the token" />
      <p class="hint">
        Give it to sf in <code>SUPERFARM_TOKEN</code>
        {!session && ", or sign in with it in a private window"}. The lease ends after {duration(heartbeat * 1000)} without a request or a
        renewal.
      </p>
    </Dialog>
  );
}
