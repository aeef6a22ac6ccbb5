import { computed, effect } from "@preact/signals";
import { api } from "./client";
import { myLease } from "./session";

const longestPause = 10_000;

/** Keeps the lease whose token signed in alive, for as long as the page lives. */
export function keepLease(): void {
  const lease = computed(myLease);
  effect(() => {
    const id = lease.value;
    if (!id) return;
    let timer: ReturnType<typeof setTimeout> | undefined;
    let stopped = false;
    let pause = 1000;
    const beat = async (): Promise<void> => {
      try {
        const answer = await api.get("/api/leases/{id}", { params: { path: { id }, query: { wait: 1 } } });
        pause = Math.min(longestPause, ((answer.lease.heartbeat ?? 1) * 1000) / 3);
      } catch {
        // The daemon is away, or the session has ended and the sign-in says so.
      }
      if (!stopped) timer = setTimeout(beat, pause);
    };
    void beat();
    return () => {
      stopped = true;
      clearTimeout(timer);
    };
  });
}
