import { Navigation } from "lucide-preact";
import type { JSX } from "preact";
import { can } from "../../api/session";
import { href, route } from "../../lib/router";
import { Card } from "../../ui/Page";
import { Empty, Loaded, Loading } from "../../ui/State";
import { SessionTable, useSessions } from "./List";
import { WhenReady } from "./Ready";
import { Start } from "./Start";

export function Sessions(): JSX.Element {
  const query = useSessions();
  const likeId = route.value.query.get("like");
  const like = query.data?.find(({ id }) => id === likeId);
  return (
    <>
      {can("operate") && (
        <Card title="Teach a task" note="A model works it out on a few Androids. What it found becomes a program, which needs no model.">
          <WhenReady>
            {(ready) => (likeId && !query.data && !query.error ? <Loading /> : <Start key={like?.id} ready={ready} like={like} />)}
          </WhenReady>
          <p class="hint aside-note">
            A small model takes wrong turns and fails some runs. That costs time, not a wrong program: only a run that replays is kept.{" "}
            {can("admin") ? <a href={href("pilot", "bench")}>The bench</a> : "The bench, which an admin runs,"} shows how yours does.
          </p>
        </Card>
      )}
      <Card title="Sessions">
        <Loaded query={query}>
          {(sessions) => (
            <SessionTable
              label="Sessions"
              sessions={sessions}
              empty={<Empty icon={Navigation} title="No sessions yet" next="Give a model a goal, and follow each of its steps here." />}
            />
          )}
        </Loaded>
      </Card>
    </>
  );
}
