import type { JSX } from "preact";
import type { Instance, Tenancy } from "../api/schema";
import { can, myLease, owns } from "../api/session";
import { tenancyOf } from "../api/tenancy";
import { href } from "../lib/router";
import { Button } from "./Button";
import { Notice } from "./State";

const tones: Partial<Record<Tenancy["state"], string>> = { needs_attention: "warn", set_aside: "bad" };

/** Who has an Android, for a list. */
export function TenancyHint({ android }: { android: Instance }): JSX.Element | undefined {
  const text = tenancyOf(android);
  return (
    android.lease && (
      <span class={tones[android.lease.state] ?? "hint"} title={text}>
        {text}
      </span>
    )
  );
}

function lineOf({ state, lease, owner }: Tenancy): string {
  const admin = can("admin");
  switch (state) {
    case "leased":
      return `Leased to ${owner} as ${lease}. ${admin ? "You can watch, but it takes input only from" : "It shows and takes input only with"} that lease's token.`;
    case "needs_attention":
      return admin
        ? `The lease ${lease} of ${owner} waits for you. This Android takes your input until you resume the lease.`
        : `The lease ${lease} waits for an admin, who has this Android meanwhile.`;
    case "resetting":
      return `It is being reset for the lease ${lease}, and takes no input meanwhile.`;
    case "set_aside":
      return "It is set aside, as its reset failed. Only admins use it, and no lease gets it.";
    case "brokered":
      return "It has a signed-in app that is lent, so only admins use it directly.";
  }
}

/** Stands beside the screen of an Android that is not for everybody's use. */
export function Held({ android: { lease } }: { android: Instance }): JSX.Element | null {
  if (!lease || (lease.state === "leased" && lease.lease === myLease())) return null;
  const { state, lease: id, owner } = lease;
  return (
    <Notice tone={tones[state] && can("admin") ? "warn" : "info"} text={lineOf(lease)}>
      {id && owner ? (
        (owns(owner) || id === myLease()) && <Button label="Open the lease" href={href("leases", id)} />
      ) : (
        <Button needs="admin" label="Open the leases" href={href("leases")} />
      )}
    </Notice>
  );
}
