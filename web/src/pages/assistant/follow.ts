import { useEffect, useState } from "preact/hooks";
import { ApiError, api, messageOf } from "../../api/client";
import { epoch } from "../../api/farm";
import type { Query } from "../../api/query";
import type { Conversation } from "../../api/schema";

const waitSeconds = 25;
/** The least milliseconds between two reads, while a model streams. */
const gap = 60;

/** Follows a conversation. Each read waits for a change, and brings only the entries that can have changed. */
export function useConversation(id: string): Query<Conversation> {
  const [answer, setAnswer] = useState<Omit<Query<Conversation>, "reload">>({});
  const [tries, setTries] = useState(0);
  useEffect(() => {
    const leaving = new AbortController();
    async function follow(): Promise<void> {
      for (let seen: Conversation | undefined; !leaving.signal.aborted; ) {
        const query = seen && { after: seen.settled, revision: seen.revision, wait: waitSeconds };
        const next: Conversation = await api.get("/api/ai/conversations/{id}", { params: { path: { id }, query }, signal: leaving.signal });
        seen = { ...next, entries: [...(seen?.entries?.slice(0, seen.settled) ?? []), ...(next.entries ?? [])] };
        setAnswer({ data: seen });
        await new Promise((resume) => setTimeout(resume, gap));
      }
    }
    follow().catch((error) => {
      const code = error instanceof ApiError ? error.code : undefined;
      // While the daemon is away the shell says so, and a new epoch begins this again.
      if (code !== "unreachable") setAnswer({ error: messageOf(error), code });
    });
    return () => leaving.abort();
  }, [id, epoch.value, tries]);
  return { ...answer, reload: () => setTries((n) => n + 1) };
}
