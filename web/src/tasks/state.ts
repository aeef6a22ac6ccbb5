import { ended } from "../api/farm";
import type { Task } from "../api/schema";
import { href } from "../lib/router";

export const isRun = (task: Task): boolean => task.kind === "run";

/** Only its title tells a run of flows from one of instrumentation tests. */
export const isFlowRun = (task: Task): boolean => isRun(task) && !task.title.startsWith("Test ");

export const isAgentTask = (task: Task): boolean => task.kind === "agent";

export const agentTaskHref = (id: string): string => href("workdirs", "agents", id);

/** The page of a task that has one of its own. */
export function pageOfTask({ id, kind }: Task): { label: string; href: string } | undefined {
  if (kind === "run") return { label: "Open the run", href: href("automation", "runs", id) };
  if (kind === "agent") return { label: "Follow the agent", href: agentTaskHref(id) };
  if (kind === "pilot") return { label: "Open the session", href: href("pilot", "sessions", id) };
  return kind === "bench" ? { label: "Open the bench", href: href("pilot", "bench") } : undefined;
}

/** The Androids of a run that wait for a person. */
export const waiting = (task: Task): number[] =>
  ended(task)
    ? []
    : Object.entries(task.progress ?? {}).flatMap(([id, progress]) => (progress.state === "needs_attention" ? [Number(id)] : []));

/** A task's state as people think of it: one that failed on some Android has failed. */
export function stateOf(task: Task): string {
  if (waiting(task).length > 0) return "needs_attention";
  if (task.state !== "done") return task.state;
  return task.failed.length > 0 ? "failed" : isRun(task) ? "passed" : "done";
}

/** How it ended, with the first reason if it failed. */
export function outcomeOf(task: Task): string {
  const [first] = task.failed;
  if (first === undefined) return task.error || task.message;
  const why = task.results[first]?.detail ?? "";
  return task.total > 1 ? `${task.message}. Android ${first}: ${why}` : why;
}

export const elapsed = ({ started, finished }: Task): number | undefined =>
  started && finished ? Date.parse(finished) - Date.parse(started) : undefined;

export const runName = ({ title }: Task): string => title.replace(/^run /, "");
