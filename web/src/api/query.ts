import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { ApiError, messageOf } from "./client";
import { epoch, revision, type Topic } from "./farm";

export interface Query<T> {
  /** It outlasts a later read that fails, and so does a form that shows it. */
  data?: T;
  error?: string;
  /** The daemon's code for the error, such as not_found. */
  code?: string;
  reload: () => void;
}

export interface QueryOptions {
  /** Names what is read. When it changes, the old answer is dropped. */
  key?: string | number;
  /** It is read again when one of these changes, and the old answer shows meanwhile. */
  topics?: Topic[];
  /** Likewise, when this changes. */
  version?: string | number | boolean;
  /** The least milliseconds between two reads, so that a busy farm is not asked at every event. */
  gap?: number;
}

/** Reads from the daemon, and again after a change or a restart. Without a function it reads nothing. */
export function useQuery<T>(
  read: (() => Promise<T>) | false | undefined,
  { key, topics = [], version, gap = 200 }: QueryOptions = {},
): Query<T> {
  const [, repaint] = useState(0);
  const latest = useRef(read);
  latest.current = read;

  const state = useMemo(() => {
    const own = { answer: {} as Omit<Query<T>, "reload">, busy: false, stale: false, gone: false, reload };
    async function reload(): Promise<void> {
      own.stale = true;
      if (own.busy) return;
      own.busy = true;
      while (own.stale && !own.gone && latest.current) {
        own.stale = false;
        try {
          own.answer = { data: await latest.current() };
        } catch (error) {
          const code = error instanceof ApiError ? error.code : undefined;
          // While the daemon is away the shell says so, and the page need not.
          const data = code === "not_found" || code === "forbidden" ? undefined : own.answer.data;
          own.answer = code === "unreachable" && data !== undefined ? { data } : { data, error: messageOf(error), code };
        }
        repaint((n) => n + 1);
        await new Promise((resume) => setTimeout(resume, gap));
      }
      own.busy = false;
    }
    return own;
  }, [key, !read]);

  useEffect(
    () => () => {
      state.gone = true;
    },
    [state],
  );
  const changes = topics.reduce((sum, topic) => sum + revision(topic).value, epoch.value);
  useEffect(() => void state.reload(), [state, changes, version]);
  return { ...state.answer, reload: state.reload };
}
