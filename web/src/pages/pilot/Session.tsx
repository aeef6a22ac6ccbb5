import { CircleStop, RotateCcw } from "lucide-preact";
import type { JSX } from "preact";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import type { PilotSession } from "../../api/schema";
import { owns } from "../../api/session";
import { duration } from "../../lib/format";
import { href } from "../../lib/router";
import { Named, withIds } from "../../ui/Android";
import { Status, When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { ask } from "../../ui/Dialog";
import { Facts, Missing, Page } from "../../ui/Page";
import { Loaded, Notice } from "../../ui/State";
import { useMore } from "../../ui/Table";
import { AndroidCard, CardButton } from "./Android";
import { Program } from "./Program";
import { Proposal } from "./Repair";
import { costOf, isOver, needsPerson, stateOf, titleOf } from "./state";

const parent = { label: "Pilot", href: href("pilot", "sessions") };
/** Each card has a live picture. */
const cardsAtOnce = 8;

function askCancel({ id, androids }: PilotSession): void {
  ask(
    {
      title: "Cancel this session?",
      submit: "Cancel the session",
      cancel: "Let it go on",
      danger: true,
      onSubmit: () => api.post("/api/ai/pilot/sessions/{id}/cancel", { ...at({ id }), body: {} }),
    },
    <>
      <p>Verified runs are kept, and those under way are dropped. It stops on:</p>
      <Named androids={withIds(androids.filter(({ state }) => !isOver(state)).map((part) => part.id))} />
    </>,
  );
}

export function SessionPage({ id }: { id: string }): JSX.Element {
  const query = useQuery(() => api.get("/api/ai/pilot/sessions/{id}", at({ id })), { topics: ["pilot"] });
  if (query.code === "not_found") return <Missing what="session" />;
  const session = query.data;
  const actions =
    session &&
    (isOver(session.state)
      ? !session.repair && <Button needs="operate" icon={RotateCcw} label="Teach again" href={`${parent.href}?like=${session.id}`} />
      : owns(session.owner) && <Button kind="danger" icon={CircleStop} label="Cancel the session" onClick={() => askCancel(session)} />);
  return (
    <Page
      title={session ? titleOf(session) : `Session ${id}`}
      parent={parent}
      status={session && <Status state={stateOf(session)} />}
      actions={actions}
    >
      <Loaded query={query}>{(data) => <Session session={data} />}</Loaded>
    </Page>
  );
}

function Session({ session }: { session: PilotSession }): JSX.Element {
  const { id, owner, created, finished, androids, verified, total, success, values, repair } = session;
  const [first, more] = useMore(androids, cardsAtOnce);
  const waiting = androids.filter(needsPerson);
  const check = success && <code>{success}</code>;
  return (
    <>
      <p class="hint" role="status">
        {id} · {!repair && `${verified} of ${total} verified · `}by {owner}, <When time={created} />
        {finished && ` · took ${duration(Date.parse(finished) - Date.parse(created))}`}
      </p>
      {session.error && <Notice tone="bad" text={session.error} />}
      <div class="card brief-facts">
        <Facts
          rows={[
            ["Goal", repair && session.goal],
            ["App", [session.package, ...session.allowed_packages].join(", ")],
            repair || session.verified_by === "operator" ? ["Success check", check] : ["The model's evidence", check || "None yet"],
            ["Model", session.model],
            ["Asked", costOf(session.usage)],
            ["Values", values.join(", ")],
            [
              "Waiting for you",
              androids.length > 1 && waiting.length > 0 && (
                <span class="row tight">
                  {waiting.map((part) => (
                    <CardButton key={part.id} id={part.id} />
                  ))}
                </span>
              ),
            ],
          ]}
        />
      </div>
      {repair ? <Proposal session={id} repair={repair} /> : isOver(session.state) && verified > 0 && <Program session={session} />}
      {androids
        .filter((part, i) => i < first.length || needsPerson(part))
        .map((part) => (
          <AndroidCard key={part.id} session={session} part={part} />
        ))}
      {more}
    </>
  );
}
