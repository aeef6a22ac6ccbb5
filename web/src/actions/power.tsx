import { CircleStop, Play } from "lucide-preact";
import { api } from "../api/client";
import type { BulkRequest, Instance } from "../api/schema";
import { isUp } from "../api/select";
import { mayManage } from "../api/tenancy";
import { track } from "../tasks/track";
import { called, Named, stillSelecting } from "../ui/Android";
import { ask } from "../ui/Dialog";
import { Check } from "../ui/Form";
import type { Action } from "../ui/Menu";

type Verb = BulkRequest["action"];

const warnings: Record<Exclude<Verb, "start">, [string, string]> = {
  stop: ["Stop", "Apps are closed, and a run there fails. Data is kept."],
  restart: ["Restart", "Apps are closed, and a run there fails. Data is kept."],
  recreate: ["Recreate", "Everything but the data is built anew."],
  delete: [
    "Delete",
    "Apps and data are deleted too, after a safety backup unless those are turned off. An attached phone is only detached.",
  ],
};

async function send(action: Verb, androids: Instance[], options?: Partial<BulkRequest>): Promise<void> {
  void track(await api.post("/api/instances/bulk", { body: { action, selector: stillSelecting(androids), ...options } }));
}

/** Starts Androids at once. Whatever else it does to them, it first names them and asks. */
export async function power(action: Verb, androids: Instance[]): Promise<void> {
  if (action === "start") return send(action, androids);
  const [verb, warning] = warnings[action];
  ask(
    {
      title: `${verb} ${called(androids)}?`,
      submit: verb,
      danger: true,
      onSubmit: (entries) =>
        send(action, androids, { keep_data: entries.has("keep"), no_backup: entries.has("unsaved"), force: entries.has("force") }),
    },
    <>
      <p>{warning}</p>
      <Named androids={androids} />
      {action === "delete" && <Check name="keep" label="Keep the data, for another Android to adopt" />}
      {action === "delete" && <Check name="unsaved" label="Make no safety backup" />}
      {action === "delete" && <Check name="force" label="Go on if its safety backup or its clean-up fails" />}
    </>,
  );
}

/** Start and stop, each where it would change something. */
export function powerActions(chosen: Instance[]): Action[] {
  const androids = chosen.filter(mayManage);
  const down = androids.filter((android) => !isUp(android));
  const up = androids.filter((android) => isUp(android) || android.state === "error");
  return [
    ...(down.length > 0 ? [{ label: "Start", icon: Play, needs: "operate", run: () => power("start", down) } as const] : []),
    ...(up.length > 0 ? [{ label: "Stop", icon: CircleStop, needs: "operate", run: () => power("stop", up) } as const] : []),
  ];
}
