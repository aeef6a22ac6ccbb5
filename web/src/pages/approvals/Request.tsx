import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Approval, ApprovalCall } from "../../api/schema";
import { can } from "../../api/session";
import { countdown } from "../../lib/format";
import { Named } from "../../ui/Android";
import { ClassTag, Status, Tag, When } from "../../ui/Badge";
import { DiffLines } from "../../ui/Diff";
import { Printed } from "../../ui/Page";
import { Prose } from "../../ui/Prose";
import { Untrusted } from "../../ui/Untrusted";
import { WorkdirLink } from "../../ui/Workdir";
import { Answers } from "./answers";
import { PermissionTitle, permissionTool } from "./permission";

/** Who asks. Only the token's name is known to be true. */
export const asker = ({ token, caller }: { token: string; caller?: string }): string =>
  caller && caller !== token ? `${token} (calls itself “${caller}”)` : token;

function Countdown({ until }: { until: string }): JSX.Element {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return (
    <span class="hint countdown" role="timer">
      Expires in {countdown(Date.parse(until) - now)}
    </span>
  );
}

/** What each tool's preview is, where that is not a diff. */
const plainPreviews = new Map([
  ["run_from_workdir", "What it would run, as the workdir has it: untrusted"],
  ["submit_agent_task", "What the coding agent would be told: untrusted"],
]);

function Preview({ tool, text }: { tool: string; text: string }): JSX.Element {
  const plain = plainPreviews.get(tool);
  const by = plain ?? (tool === permissionTool ? "What the coding agent says it would do: untrusted" : "What would change: untrusted");
  return (
    <Untrusted long by={by}>
      {plain ? text : <DiffLines text={text} />}
    </Untrusted>
  );
}

function Call({ call }: { call: ApprovalCall }): JSX.Element {
  return (
    <>
      <div class="row">
        {call.androids.length > 0 && <Named androids={call.androids} />}
        {call.packages && <span class="hint">in {call.packages.join(", ")}</span>}
        {call.workdir && (
          <span class="hint">
            Workdir <WorkdirLink name={call.workdir} />
          </span>
        )}
      </div>
      <PermissionTitle call={call} />
      {call.label && <Untrusted by="The app's name for the element: untrusted">{call.label}</Untrusted>}
      {call.preview && <Preview tool={call.tool} text={call.preview} />}
    </>
  );
}

const spelled = (call: ApprovalCall): string => `${call.tool} ${JSON.stringify(call.arguments, null, 2)}`;

/** A request that waits, as a card. */
export function RequestCard({ request }: { request: Approval }): JSX.Element {
  const { steps = [], advice } = request;
  return (
    <article class={`card request ${request.class}`} aria-label={`Request ${request.id}`}>
      <div class="row">
        <ClassTag of={request.class} />
        {request.admin && <Tag>as an admin</Tag>}
        <span class="hint grow">
          {request.id}, from {asker(request)}
        </span>
        <Countdown until={request.expires} />
      </div>
      <strong class="summary">{request.summary}</strong>
      {steps.length > 0 ? (
        <ol class="plan">
          {steps.map((step, n) => (
            <li key={n}>
              <div class="stack tight">
                <span>
                  {step.summary} <ClassTag of={step.class} />
                </span>
                <Call call={step} />
              </div>
            </li>
          ))}
        </ol>
      ) : (
        <Call call={request} />
      )}
      {can("admin") ? <Answers request={request} /> : <p class="hint">It waits for an admin's answer.</p>}
      {advice && <Untrusted by={`The opinion of the model ${advice.model}, which decides nothing`}>{advice.note}</Untrusted>}
      <details>
        <summary>Details</summary>
        <Printed text={(steps.length > 0 ? steps : [request]).map(spelled).join("\n")} />
      </details>
    </article>
  );
}

/** How a request was answered, and what came of it. */
export function Answered({ request }: { request: Approval }): JSX.Element {
  const { answered_by: by, reason, outcome, granted } = request;
  const remarks = [
    by && `by ${by}${request.through_client ? ", through the agent's own client" : ""}`,
    request.remembered && "remembered",
    granted && `with input in ${granted.packages.join(", ")}`,
    reason,
  ].filter(Boolean);
  return (
    <span class="hint">
      <When time={request.answered} />
      {remarks.map((remark) => `, ${remark}`)}
      {outcome && outcome.state !== "done" && (
        <>
          . <Status state={outcome.state} /> {outcome.text && <Prose text={outcome.text} />}
        </>
      )}
    </span>
  );
}

/** A request that waits no longer, as a short note. */
export function RequestNote({ request }: { request: Approval }): JSX.Element {
  return (
    <article class="request-note" aria-label={`Request ${request.id}`}>
      <Status state={request.state} />
      <span>{request.summary}</span>
      <Answered request={request} />
      {request.outcome?.detail && <Untrusted by="Why it failed, which may quote a device">{request.outcome.detail}</Untrusted>}
    </article>
  );
}
