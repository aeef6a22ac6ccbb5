import { signal } from "@preact/signals";
import type { Grant } from "./schema";

export type Session =
  { state: "unknown"; problem?: string } | { state: "out"; problem?: string } | { state: "in"; grant: Grant; csrf?: string };

export const session = signal<Session>({ state: "unknown" });

/** What a control takes. "farm" is the scope operate over every Android, and "host" is reading all of them. */
export type Need = "operate" | "admin" | "farm" | "host";

/** Says whether to show a control. The daemon checks again; this only spares people a refusal. */
export function can(need?: Need): boolean {
  const now = session.value;
  if (now.state !== "in") return false;
  const { scope, all_androids: all } = now.grant;
  const operates = scope === "operate" || scope === "admin";
  return !need || { operate: operates, admin: scope === "admin", farm: operates && all, host: all }[need];
}

export const isMe = (name: string): boolean => session.value.state === "in" && session.value.grant.name === name;

/** Says whether the caller may change what somebody made. */
export function owns(owner: string): boolean {
  return can("admin") || (can("operate") && isMe(owner));
}
