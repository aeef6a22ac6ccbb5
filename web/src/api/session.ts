import { signal } from "@preact/signals";
import type { Grant } from "./schema";

export type Session =
  { state: "unknown"; problem?: string } | { state: "out"; problem?: string } | { state: "in"; grant: Grant; csrf?: string };

export const session = signal<Session>({ state: "unknown" });

/** What a control takes. "farm" is the scope operate over every Android, "host" is reading all of them, and "member" is any token but a lease's. */
export type Need = "operate" | "admin" | "farm" | "host" | "member";

/** The id of the lease whose token signed in, if one did. */
export function myLease(): string | undefined {
  const now = session.value;
  return now.state === "in" ? /^lease:(.+)/.exec(now.grant.name)?.[1] : undefined;
}

/** Says that the session is over, with the reason if one is known. */
export function endSession(why?: string): void {
  const lease = myLease();
  const unexplained = lease
    ? `The lease ${lease} is over, or this browser's session is. If the lease goes on, sign in again with its token.`
    : "Your session has ended.";
  session.value = { state: "out", problem: why ?? unexplained };
}

/** Says whether to show a control. The daemon checks again; this only spares people a refusal. */
export function can(need?: Need): boolean {
  const now = session.value;
  if (now.state !== "in") return false;
  const { scope, all_androids: all } = now.grant;
  const operates = scope === "operate" || scope === "admin";
  return !need || { operate: operates, admin: scope === "admin", farm: operates && all, host: all, member: !myLease() }[need];
}

export const isMe = (name: string): boolean => session.value.state === "in" && session.value.grant.name === name;

/** Says whether the caller may change what somebody made. */
export function owns(owner: string): boolean {
  return can("admin") || (can("operate") && isMe(owner));
}
