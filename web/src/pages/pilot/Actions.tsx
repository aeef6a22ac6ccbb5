import type { JSX } from "preact";
import type { PilotAction, PilotRun } from "../../api/schema";
import { sentence } from "../../lib/format";
import { Tag } from "../../ui/Badge";
import { Prose } from "../../ui/Prose";
import { wasCut } from "./state";

const actors = { model: "The model", pilot: "The Pilot", person: "A person" };

const remarks: Partial<Record<PilotAction["outcome"], [label: string, tone?: string]>> = {
  unchanged: ["Changed nothing"],
  left: ["Left the app", "destructive"],
  refused: ["Refused", "change"],
  invalid: ["Refused", "change"],
};

/** What was chosen in a run, by whom and why. Its words and reasons come from a device and a model, and are shown as they are. */
export function Actions({ run }: { run: PilotRun }): JSX.Element {
  return (
    <ol class="recorded chosen-actions" aria-label="Actions">
      {run.actions?.map((action) => {
        const { n, words, reason, by, outcome, detail } = action;
        const [remark, tone = ""] = remarks[outcome] ?? [];
        const cut = wasCut(run, action);
        const Words = cut ? "s" : "bdi";
        return (
          <li key={n} class={cut ? "cut" : undefined}>
            <b>{n}</b>
            <div class="titled">
              <span class="row tight">
                <Words>{sentence(words)}</Words>
                {reason && (by === "model" ? <span class="hint reason">{reason}</span> : <span class="hint">{sentence(reason)}</span>)}
                {remark && <span class={`tag ${tone}`}>{remark}</span>}
                {cut && <Tag>Cut as a detour</Tag>}
              </span>
              {detail && (
                <span class="hint">
                  <Prose text={detail} />
                </span>
              )}
            </div>
            <span class={`actor ${by}`}>{actors[by]}</span>
          </li>
        );
      })}
    </ol>
  );
}
