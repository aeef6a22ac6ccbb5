import { useEffect, useRef, useState } from "preact/hooks";
import { androidsById } from "../api/farm";
import type { InputNotice, LiveInput, StreamError } from "../api/schema";
import { can } from "../api/session";
import { Socket } from "../api/socket";
import { mayUse } from "../api/tenancy";
import { copyText } from "../lib/clipboard";
import { useLatest } from "../lib/hooks";
import { copy } from "../ui/Button";
import { done, toast } from "../ui/toast";

/** Takes what a person does to a screen. */
export type Sink = (input: LiveInput) => void;

export interface Reach {
  way?: InputNotice["way"];
  problem?: string;
}

/** How long after asking for a copy the Android's clipboard is taken for its answer. */
const copyPatience = 3000;

/**
 * Sends input to the Androids of a selector. Only the clipboard of `lead` comes back, and
 * reaches the person's own only when they ask: an app must not be able to fill it.
 */
export function useInput(selector: string, lead: number | undefined): { sink?: Sink; reach: Record<number, Reach> } {
  const [reach, setReach] = useState<Record<number, Reach>>({});
  const socket = useRef<Socket<InputNotice | StreamError, LiveInput>>(undefined);
  const copyAsked = useRef(0);
  const leader = useLatest(lead);
  const android = androidsById.value.get(lead ?? 0);
  const allowed = can("operate") && selector !== "" && (!android || mayUse(android));

  useEffect(() => {
    setReach({});
    if (!allowed) return;
    function take(text: string): void {
      const offer = (): unknown =>
        toast({ tone: "ok", text: "The Android has copied some text.", action: { label: "Copy it here", run: () => copy(text) } });
      if (Date.now() - copyAsked.current > copyPatience) offer();
      else copyText(text).then(() => done("Copied from the Android."), offer);
    }
    const opened = new Socket<InputNotice | StreamError, LiveInput>(
      "/api/input/live",
      { selector },
      {
        message(news) {
          const { id = leader.current ?? 0 } = news;
          if (news.type === "error") setReach((was) => ({ ...was, [id]: { ...was[id], problem: news.message } }));
          else if (news.type === "ready") setReach((was) => ({ ...was, [id]: { way: news.way } }));
          else if (id === leader.current && news.text) take(news.text);
        },
        closed(why) {
          setReach(why && leader.current ? { [leader.current]: { problem: why.message } } : {});
          return true;
        },
      },
    );
    socket.current = opened;
    return () => opened.close();
  }, [selector, allowed, android?.lease?.state]);

  function sink(input: LiveInput): void {
    if (input.type === "copy") copyAsked.current = Date.now();
    const begins = input.type !== "touch" || input.action === "down";
    // A problem was that of an earlier input, and is said again if it lasts.
    if (socket.current?.send(input) && begins) setReach(withoutProblems);
  }
  return { sink: allowed ? sink : undefined, reach };
}

function withoutProblems(reach: Record<number, Reach>): Record<number, Reach> {
  const all = Object.entries(reach);
  return all.some(([, one]) => one.way && one.problem)
    ? Object.fromEntries(all.map(([id, one]) => [id, one.way ? { way: one.way } : one]))
    : reach;
}
