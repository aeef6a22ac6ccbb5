import type { PilotAction, PilotAndroid, PilotRun, PilotSession, PilotUsage } from "../../api/schema";
import { count } from "../../lib/format";

export const isOver = (state: string): boolean => ["done", "unverified", "failed", "cancelled"].includes(state);

export const needsPerson = ({ state }: PilotAndroid): boolean => state === "needs_attention" || state === "taken_over";

/** The word for the state of a run, or of an Android in a session. */
export const wordOf = (state: string): string => (state === "done" ? "verified" : state);

/** A session's state as people think of it: one that ran to its end is as good as its best run. */
export function stateOf({ state, androids, verified, unverified, repair }: PilotSession): string {
  if (!isOver(state)) return androids.find(needsPerson)?.state ?? state;
  if (state !== "done") return state;
  if (repair) return repair.state;
  return verified > 0 ? "verified" : unverified > 0 ? "unverified" : "failed";
}

export const titleOf = ({ goal, repair }: PilotSession): string => (repair ? `Repair of ${repair.program}` : goal);

const wasMade = ({ outcome }: PilotAction): boolean => ["changed", "unchanged", "left", "unseen"].includes(outcome);

/** A run that failed keeps nothing, and has not been cut. */
export const isKept = ({ state }: PilotRun): boolean => state === "done" || state === "unverified";

export const wasCut = (run: PilotRun, action: PilotAction): boolean => isKept(run) && wasMade(action) && !action.kept;

export function costOf({ calls, input_tokens: tokens, estimated }: PilotUsage): string {
  return (
    count(calls, "call") +
    (tokens > 0 ? `, ${estimated ? "about " : ""}${count(Math.round(tokens / calls), "token")}${calls > 1 ? " each" : ""}` : "")
  );
}
