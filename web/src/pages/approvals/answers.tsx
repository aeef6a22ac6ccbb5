import { Check, X } from "lucide-preact";
import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { api, at } from "../../api/client";
import type { Approval, ApproveRequest } from "../../api/schema";
import { Named } from "../../ui/Android";
import { Button } from "../../ui/Button";
import { ask } from "../../ui/Dialog";
import { type Entries, Field } from "../../ui/Form";
import { PermissionTitle } from "./permission";
import { useSteady } from "./steady";

const approve = ({ id }: Approval, body: ApproveRequest = {}): Promise<unknown> =>
  api.post("/api/approvals/{id}/approve", { ...at({ id }), body });

function confirmHarm(request: Approval): void {
  ask(
    { title: "Approve a destructive action?", submit: "Approve", danger: true, onSubmit: () => approve(request) },
    <>
      <p>{request.summary}</p>
      <PermissionTitle call={request} />
      {request.androids.length > 0 && <Named androids={request.androids} />}
    </>,
  );
}

function askReason({ id, summary }: Approval): void {
  const deny = (entries: Entries) => api.post("/api/approvals/{id}/deny", { ...at({ id }), body: { reason: entries.optional("reason") } });
  ask(
    { title: "Deny this request", submit: "Deny", onSubmit: deny },
    <>
      <p>{summary}</p>
      <Field name="reason" label="Reason" placeholder="Optional" hint="The agent is told it." />
    </>,
  );
}

const spans = [
  ["300", "5 minutes"],
  ["900", "15 minutes"],
  ["3600", "1 hour"],
  ["28800", "8 hours"],
] as const;

function askGrant(request: Approval): void {
  const grant = (entries: Entries) =>
    approve(request, { grant: { packages: entries.words("packages"), seconds: Number(entries.text("seconds")) } });
  ask(
    { title: "Allow input for a while", submit: "Approve and allow", onSubmit: grant },
    <>
      <p>This request runs, and the agent may then tap, swipe and type within these apps, on these Androids, without asking.</p>
      <Named androids={request.androids} />
      <Field name="packages" label="Apps" mono required value={request.packages?.join(" ")} hint="Package names, between spaces." />
      <Field name="seconds" label="For" choices={spans} value="900" />
    </>,
  );
}

/** The buttons that answer a pending request. */
export function Answers({ request }: { request: Approval }): JSX.Element {
  const row = useRef<HTMLDivElement>(null);
  const disabled = !useSteady(row);
  const yes = request.class === "destructive" ? confirmHarm : approve;
  const remember = request.workdir ? "Approve and remember in this workdir" : "Approve and remember for this session";
  return (
    <div ref={row} class="row">
      <Button kind="primary" icon={Check} label="Approve" disabled={disabled} onClick={() => yes(request)} />
      <Button icon={X} label="Deny…" disabled={disabled} onClick={() => askReason(request)} />
      {request.can_grant && <Button label="Allow input for a while…" disabled={disabled} onClick={() => askGrant(request)} />}
      {request.can_remember && <Button label={remember} disabled={disabled} onClick={() => approve(request, { remember: true })} />}
      {request.can_remember && request.workdir && (
        <p class="hint whole">
          Remembering covers <code>{request.tool}</code> in the workdir {request.workdir} only
          {request.androids.length > 0 && ", on these Androids"}, for the rest of this agent's session.
        </p>
      )}
    </div>
  );
}
