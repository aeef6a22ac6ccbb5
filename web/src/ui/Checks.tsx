import type { JSX } from "preact";
import type { Check } from "../api/schema";
import { Status } from "./Badge";
import { Prose } from "./Prose";

/** The checks of the doctor or of a selftest, each with its fix. */
export function Checks({ checks }: { checks: Omit<Check, "ms">[] }): JSX.Element {
  return (
    <ul class="checks">
      {checks.map(({ id, status, title, detail, fix }) => (
        <li key={id}>
          <Status state={status} />
          <div class="titled">
            <span>{title}</span>
            {detail && (
              <span class="hint">
                <Prose text={detail} />
              </span>
            )}
            {fix && status !== "ok" && <span class="fix">{/^(sf|sudo) /.test(fix) ? <code>{fix}</code> : <Prose text={fix} />}</span>}
          </div>
        </li>
      ))}
    </ul>
  );
}
