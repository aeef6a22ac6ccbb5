import type { JSX } from "preact";
import type { RecordedStep } from "../../api/schema";
import { Tag } from "../../ui/Badge";
import { Prose } from "../../ui/Prose";

type Step = Pick<RecordedStep, "id" | "intent" | "selector" | "shot" | "note"> & { optional?: boolean };

/** The steps of a recording or a program. `shots` is the address of the folder with their pictures. */
export function RecordedSteps({ steps, shots }: { steps: Step[]; shots: string }): JSX.Element {
  return (
    <ol class="recorded" aria-label="Steps">
      {steps.map(({ id, intent, selector, shot, note, optional }, i) => (
        <li key={`${id} ${intent}`}>
          <b>{i + 1}</b>
          <div class="titled">
            <span>
              <Prose text={intent} /> {optional && <Tag>optional</Tag>}
            </span>
            {selector && !intent.includes(selector) && <span class="mono hint">{selector}</span>}
            {note && <span class="hint warn">{note}</span>}
          </div>
          {shot && <img src={`${shots}/${encodeURIComponent(shot)}`} alt="" loading="lazy" />}
        </li>
      ))}
    </ol>
  );
}
