import type { JSX } from "preact";
import { api, at } from "../../api/client";
import { revision } from "../../api/farm";
import type { Lease } from "../../api/schema";
import { can, isMe, myLease } from "../../api/session";
import { count, countdown } from "../../lib/format";
import { useTicks } from "../../lib/hooks";
import { href } from "../../lib/router";
import { selectorOf } from "../../lib/selector";
import { AndroidLink } from "../../ui/Android";
import { Button } from "../../ui/Button";
import { confirm } from "../../ui/Dialog";
import { done } from "../../ui/toast";

export const holds = ({ state }: Lease): boolean => state === "active" || state === "needs_attention";
export const waits = ({ state }: Lease): boolean => state === "queued" || state === "preparing";
export const isOver = (lease: Lease): boolean => !holds(lease) && !waits(lease);

export const minutes = (n: number): string => n.toLocaleString("en", { maximumFractionDigits: 1 });

export const ownerOf = ({ owner, agent }: Lease): string => (agent ? `${owner} (an agent)` : owner);

export const LeaseLink = ({ id }: { id: string }): JSX.Element => <a href={href("leases", id)}>{id}</a>;

/** What a lease asked for. */
export function wishOf({ session, from, selector, where = {}, count: n = 1 }: Lease): string {
  if (session) return `The lent app ${session}`;
  const properties = Object.entries(where).map(([name, value]) => `${name.replace("_", " ")} ${value}`);
  const among = from ? ` made from ${from}` : selector ? ` of ${selector}` : "";
  return [count(n, "Android") + among, ...properties].join(", ");
}

/** The Androids of a lease. Those of an ended one are only numbers, since an id is given out again. */
export function LeasedAndroids({ lease }: { lease: Lease }): JSX.Element {
  if (isOver(lease)) return <>{selectorOf(lease.androids) || "None"}</>;
  return (
    <span class="row">
      {lease.androids.map((id) => (
        <AndroidLink key={id} id={id} />
      ))}
    </span>
  );
}

export function TimeLeft({ until }: { until?: string }): JSX.Element | null {
  useTicks(1000);
  return until ? <span role="timer">{countdown(Date.parse(until) - Date.now())}</span> : null;
}

/** Changes a lease, and has it read again: a heartbeat makes no event, and a lease's token hears none. */
export async function change(verb: "renew" | "release" | "revoke" | "resume" | "check" | "complete", { id }: Lease): Promise<void> {
  let over = false;
  try {
    over = isOver((await api.post(`/api/leases/{id}/${verb}`, at({ id }))).lease);
  } finally {
    // The token of a lease that has ended reads nothing more.
    if (!over) revision("leases").value++;
  }
}

function askToEnd(verb: "Release" | "Revoke", lease: Lease): void {
  const after = lease.from
    ? "Its Androids are deleted"
    : lease.session
      ? "The app stays signed in"
      : "Its Androids are reset by their policy";
  confirm(
    `${verb} ${lease.id} of ${lease.owner}?`,
    holds(lease) ? `Its holder is cut off at once. ${after}.` : "It leaves the queue.",
    verb,
    () => change(verb === "Release" ? "release" : "revoke", lease),
  );
}

/** Renew and Release for one's own lease, and Revoke for another's. */
export function LeaseButtons({ lease, kind }: { lease: Lease; kind?: "quiet" }): JSX.Element | null {
  if (isOver(lease)) return null;
  const renew = () => change("renew", lease).then(() => done(`Renewed ${lease.id}. Its hard end stays.`));
  return isMe(lease.owner) || lease.id === myLease() ? (
    <>
      {can("member") && <Button kind={kind} label="Renew" onClick={renew} />}
      <Button kind={kind} label="Release" onClick={() => askToEnd("Release", lease)} />
    </>
  ) : (
    <Button kind={kind ?? "danger"} needs="admin" label="Revoke" onClick={() => askToEnd("Revoke", lease)} />
  );
}
