import { Inbox, ListX } from "lucide-preact";
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { mostApprovals, readPending } from "../../api/approvals";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Approval } from "../../api/schema";
import { href, replace } from "../../lib/router";
import { Button } from "../../ui/Button";
import { Page } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { History, StandingGrants } from "./History";
import { RequestCard, RequestNote } from "./Request";

/** Holds a request's place, at the height of its card, so that an answer moves nothing below it. */
function Place({ request, linked }: { request: Approval; linked: boolean }): JSX.Element {
  const place = useRef<HTMLLIElement>(null);
  const height = useRef(0);
  const waits = request.state === "pending";
  if (!waits && !height.current) height.current = place.current?.getBoundingClientRect().height ?? 1;
  useLayoutEffect(() => {
    if (linked) place.current?.scrollIntoView({ block: "nearest" });
  }, [linked]);
  return (
    <li ref={place} style={waits ? undefined : { minHeight: `${height.current}px` }} aria-current={linked || undefined}>
      {waits ? <RequestCard request={request} /> : <RequestNote request={request} />}
    </li>
  );
}

/** The inbox. A request joins it at the end, and leaves it only when the person says so. */
export function ApprovalsPage({ parts: [linked] }: { parts: string[] }): JSX.Element {
  const shown = useRef(new Map<string, Approval>()).current;
  const [, repaint] = useState(0);
  const query = useQuery(
    async () => {
      const waiting = (await readPending()).reverse();
      const { approvals: latest } = await api.get("/api/approvals", { params: { query: { limit: mostApprovals } } });
      const known = new Map([...waiting, ...latest].map((request) => [request.id, request]));
      for (const request of waiting) shown.set(request.id, request);
      for (const id of new Set([...shown.keys(), ...(linked ? [linked] : [])])) {
        const old = shown.get(id);
        const now = known.get(id) ?? (old && old.state !== "pending" ? old : await api.get("/api/approvals/{id}", at({ id })));
        shown.set(id, now);
      }
      return latest;
    },
    { topics: ["approvals"], version: linked },
  );
  const requests = [...shown.values()];
  const answered = requests.filter(({ state }) => state !== "pending");
  function clear(): void {
    for (const { id } of answered) shown.delete(id);
    replace(href("approvals"));
    repaint((n) => n + 1);
  }
  return (
    <Page
      title="Approvals"
      actions={<Button icon={ListX} label="Clear answered requests" disabled={answered.length === 0} onClick={clear} />}
    >
      <Loaded query={{ ...query, data: query.data ?? (query.code === "not_found" ? [] : undefined) }}>
        {(latest) => (
          <>
            {requests.length > 0 ? (
              <ol class="inbox" aria-label="Requests">
                {requests.map((request) => (
                  <Place key={request.id} request={request} linked={request.id === linked} />
                ))}
              </ol>
            ) : (
              <div class="card">
                <Empty icon={Inbox} title="Nothing waits for you" next="When an agent wants to change something, it asks here first.">
                  <Button label="Choose what agents may do" href={href("access")} />
                </Empty>
              </div>
            )}
            <StandingGrants />
            <History requests={latest} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
