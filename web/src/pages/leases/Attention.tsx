import { Play, RotateCcw } from "lucide-preact";
import type { JSX } from "preact";
import { api, at } from "../../api/client";
import type { Instance, Lease } from "../../api/schema";
import { can } from "../../api/session";
import { AndroidLink, stillSelecting } from "../../ui/Android";
import { Status } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { confirm } from "../../ui/Dialog";
import { done } from "../../ui/toast";
import { Untrusted } from "../../ui/Untrusted";
import { change, LeasedAndroids, LeaseLink, ownerOf, TimeLeft } from "./parts";

/** A lease that waits for an admin. */
export function Attention({ lease }: { lease: Lease }): JSX.Element {
  return (
    <article class="card calling" aria-label={`Lease ${lease.id} needs attention`}>
      <div class="row">
        <Status state={can("admin") ? "needs_attention" : "needs_an_admin"} />
        <strong class="grow">
          The lease <LeaseLink id={lease.id} /> of {ownerOf(lease)}
        </strong>
        <span class="hint">
          Ends in <TimeLeft until={lease.expires} />
        </span>
      </div>
      <Untrusted by="Why, which may quote its holder or an app: untrusted">{lease.reason}</Untrusted>
      {can("admin") ? (
        <div class="row">
          <Button kind="primary" icon={Play} label="Resume" onClick={() => change("resume", lease)} />
          <span class="hint">Until then, your input reaches</span>
          <LeasedAndroids lease={lease} />
        </div>
      ) : (
        <p class="hint">It goes on when an admin resumes it.</p>
      )}
    </article>
  );
}

/** An Android whose reset failed. */
export function SetAside({ android }: { android: Instance }): JSX.Element {
  const { id, name, lease } = android;
  async function readmit(asIs: boolean): Promise<void> {
    stillSelecting([android]);
    await api.post("/api/instances/{id}/readmit", { ...at({ id }), body: { as_is: asIs } });
    done(`${name} is back in service.`);
  }
  const retry = (): unknown =>
    android.runtime === "phone"
      ? confirm(`Reset ${name}?`, "Every app and file that was added since its lease began is removed, yours too.", "Reset", () =>
          readmit(false),
        )
      : readmit(false);
  const take = (): void =>
    confirm(`Take ${name} as it is?`, "Whoever uses it next finds all that its last holder left there, logins too.", "Take as it is", () =>
      readmit(true),
    );
  return (
    <article class="card calling" aria-label={`${name} is set aside`}>
      <div class="row">
        <Status state="set_aside" />
        <strong class="grow">
          The reset of <AndroidLink id={id} /> failed after the lease {lease?.lease}
        </strong>
      </div>
      <Untrusted by="Why, which may quote the device">{lease?.reason}</Untrusted>
      <div class="row">
        <Button icon={RotateCcw} label="Try the reset again" onClick={retry} />
        <Button label="Take as it is" onClick={take} />
      </div>
    </article>
  );
}
