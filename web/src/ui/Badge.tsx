import { signal } from "@preact/signals";
import type { ComponentChildren, JSX } from "preact";
import type { Tool } from "../api/schema";
import { relative } from "../lib/format";

export type Tone = "ok" | "warn" | "bad" | "busy" | "idle";

/** The words that the daemon has for states, of whatever kind, with their colour and, if it differs, their label. */
const states: Record<string, [Tone, string?]> = {
  booted: ["ok"],
  done: ["ok"],
  ok: ["ok", "OK"],
  passed: ["ok"],
  ready: ["ok"],
  up: ["ok"],
  valid: ["ok"],
  active: ["ok"],
  verified: ["ok"],
  granted: ["ok"],
  playing: ["ok"],
  taken: ["ok"],
  approved: ["ok"],
  sent: ["ok"],
  treat_run: ["ok", "Runs"],
  key_stored: ["ok"],
  completed: ["ok"],
  proven: ["ok"],
  confined: ["ok"],
  preparing: ["busy"],
  answering: ["busy"],
  starting: ["busy"],
  booting: ["busy"],
  running: ["busy"],
  connecting: ["busy"],
  recording: ["busy"],
  replaying: ["busy"],
  taken_over: ["warn"],
  unverified: ["warn"],
  proposed: ["warn"],
  applied: ["ok"],
  unneeded: ["ok", "Not needed"],
  needs_attention: ["warn", "Needs you"],
  pending: ["warn", "Waits for approval"],
  waiting: ["warn", "Waits for approval"],
  treat_ask: ["warn", "Asks"],
  key_missing: ["warn"],
  unfinished: ["warn"],
  dropped: ["warn"],
  flaky: ["warn"],
  warn: ["warn", "Warning"],
  changed: ["warn"],
  foreign: ["warn"],
  interrupted: ["warn"],
  expired: ["warn"],
  revoked: ["warn"],
  needs_an_admin: ["warn"],
  not_applied: ["warn"],
  unconfined: ["warn", "Not confined"],
  unusable: ["bad"],
  not_proven: ["bad"],
  set_aside: ["bad"],
  error: ["bad"],
  failed: ["bad"],
  failing: ["bad"],
  fail: ["bad", "Failed"],
  down: ["bad"],
  damaged: ["bad"],
  invalid: ["bad"],
  refused: ["bad"],
  denied: ["bad"],
  treat_refuse: ["bad", "Refused"],
  key_not_needed: ["idle", "No key needed"],
  missing: ["idle", "Not started"],
  skip: ["idle", "Skipped"],
};

/** A state, as a word and a colour. */
export function Status({ state }: { state: string }): JSX.Element {
  const [tone, label] = states[state] ?? ["idle"];
  return <span class={`status ${tone}`}>{label ?? state.charAt(0).toUpperCase() + state.slice(1).replaceAll("_", " ")}</span>;
}

export const Tag = ({ children }: { children: ComponentChildren }): JSX.Element => <span class="tag">{children}</span>;

/** The class of a tool. */
export const ClassTag = ({ of }: { of: Tool["class"] }): JSX.Element => <span class={`tag ${of}`}>{of}</span>;

const now = signal(Date.now());
setInterval(() => {
  now.value = Date.now();
}, 20_000);

/** A time as its distance from now, with the exact one as its tooltip. */
export function When({ time }: { time?: string }): JSX.Element | null {
  if (!time) return null;
  const date = new Date(time);
  return (
    <time dateTime={time} title={date.toLocaleString()}>
      {relative(date.getTime(), Math.max(now.value, Date.now()))}
    </time>
  );
}
