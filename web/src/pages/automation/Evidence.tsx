import { Check, CircleDashed, type LucideIcon, Minus, X } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Artifact, Attempt, RunFailure, StepReport } from "../../api/schema";
import { bytes, duration } from "../../lib/format";
import { boxOf, labelOf, shortClass, shortId } from "../../live/elements";
import { Segments } from "../../ui/Button";
import { Facts, Printed } from "../../ui/Page";
import { Notice } from "../../ui/State";
import { useMore } from "../../ui/Table";

const urlOf = (run: string, { path }: Artifact): string =>
  `/api/automation/runs/${run}/artifacts/${path.split("/").map(encodeURIComponent).join("/")}`;

/** All that one attempt left behind. */
export function Evidence({ run, attempt }: { run: string; attempt: Attempt }): JSX.Element {
  const { failure, steps = [], fixes = [], warnings = [] } = attempt.run ?? {};
  const files = [...(attempt.artifacts ?? []), ...steps.flatMap((step) => step.artifacts ?? [])];
  const printed: [string, string | undefined][] = [
    ["Stack trace", attempt.stack ?? failure?.stack],
    ["Output", attempt.output],
    ["The end of logcat", (attempt.logcat ?? failure?.logcat)?.join("\n")],
  ];
  return (
    <div class="evidence">
      {(failure?.screenshot || attempt.video) && <Pictures run={run} failure={failure} video={attempt.video} />}
      <div class="stack">
        {failure ? (
          <Failure failure={failure} />
        ) : (
          attempt.message && <Notice tone={attempt.state === "failed" ? "bad" : "info"} text={attempt.message} />
        )}
        {warnings.map((text) => (
          <Notice key={text} tone="warn" text={text} />
        ))}
        {fixes.map(({ line, old, new: next }) => (
          <Notice key={line} tone="info" text={`Line ${line} was mended on the way: write \`${next}\` in place of \`${old}\`.`} />
        ))}
        {attempt.no_video && <Notice tone="info" text={`There is no video: ${attempt.no_video}`} />}
        {steps.length > 0 && <Steps steps={steps} />}
        {printed.map(
          ([title, text], i) =>
            text && (
              <details key={title} open={i === 0}>
                <summary>{title}</summary>
                <Printed text={text} />
              </details>
            ),
        )}
        {files.map((file) => (
          <a key={file.path} href={urlOf(run, file)} download>
            {file.path} ({bytes(file.size)})
          </a>
        ))}
      </div>
    </div>
  );
}

function Pictures({ run, failure, video }: { run: string; failure?: RunFailure; video?: Artifact }): JSX.Element {
  const [shown, setShown] = useState(failure?.screenshot ? "screenshot" : "video");
  const { screenshot, screen, nearest = [] } = failure ?? {};
  const choices = [
    { value: "screenshot", label: "Screenshot" },
    { value: "video", label: "Video" },
  ];
  return (
    <div class="stack tight">
      {shown === "screenshot" && screenshot && (
        <div class="shot">
          <img src={urlOf(run, screenshot)} alt="The screen when the step failed" width={screen?.width} height={screen?.height} />
          {screen && nearest[0] && <div class="outline" style={boxOf(screen, nearest[0])} />}
        </div>
      )}
      {shown === "video" && video && (
        <video class="shot" src={urlOf(run, video)} aria-label="The screen, up to the failure" controls muted />
      )}
      {screenshot && video && <Segments label="Evidence" value={shown} choices={choices} onChange={setShown} />}
    </div>
  );
}

export function Failure({
  failure: { step, line, file, summary, message, sought, nearest = [], screen },
}: {
  failure: RunFailure;
}): JSX.Element {
  const alike = nearest.map((element) => (
    <div key={element.n}>
      {labelOf(element)}{" "}
      <span class="hint">{[shortClass(element), element.id && `id:${shortId(element)}`].filter(Boolean).join(", ")}</span>
    </div>
  ));
  return (
    <>
      <Notice tone="bad" text={`Step ${step}, ${summary}: ${message}`} />
      <Facts
        rows={[
          ["Where", `${file ? `${file}, line` : "Line"} ${line}`],
          ["Looked for", sought && <code key="sought">{sought}</code>],
          ["Most alike", alike.length > 0 && alike],
          ["On screen", screen?.activity ?? screen?.package],
        ]}
      />
    </>
  );
}

const icons: Record<StepReport["state"], LucideIcon> = { done: Check, failed: X, skipped: Minus, planned: CircleDashed };

function Steps({ steps }: { steps: StepReport[] }): JSX.Element {
  const [shown, more] = useMore(steps.map((step, n) => ({ ...step, n })));
  return (
    <>
      <ol class="steps" aria-label="Steps">
        {shown.map(({ n, state, summary, note, ms, depth = 0 }) => {
          const Icon = icons[state];
          return (
            <li key={n} class={state} style={{ paddingLeft: `${depth * 18}px` }}>
              <Icon role="img" aria-label={state} />
              <span>
                {summary} {note && <span class="hint">{note}</span>}
              </span>
              <span class="hint">{state !== "planned" && duration(ms)}</span>
            </li>
          );
        })}
      </ol>
      {more}
    </>
  );
}
