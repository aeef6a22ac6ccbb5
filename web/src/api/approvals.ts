import { effect, signal } from "@preact/signals";
import { api } from "./client";
import { epoch, revision } from "./farm";
import type { Approval } from "./schema";
import { can } from "./session";

/** The requests that wait for this person's answer, newest first. */
export const pending = signal<Approval[]>([]);

export const mostApprovals = 200;

export const readPending = async (): Promise<Approval[]> =>
  (await api.get("/api/approvals", { params: { query: { state: "pending", limit: mostApprovals } } })).approvals;

/** Keeps `pending` current for as long as the page lives. */
export function followApprovals(): void {
  effect(() => {
    const changes = epoch.value && epoch.value + revision("approvals").value;
    if (!changes || !can("admin")) {
      pending.value = [];
      return;
    }
    let newest = true;
    readPending().then(
      (list) => {
        if (newest) pending.value = list;
      },
      () => {}, // it is read again when the daemon is back
    );
    return () => {
      newest = false;
    };
  });
}
