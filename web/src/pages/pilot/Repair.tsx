import { Check as CheckIcon, CirclePlay, GraduationCap, Wrench } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { openRun } from "../../actions/run";
import { looksSecret, VariableFields, variablesOf } from "../../actions/variables";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import type { ProgramInfo, Repair, RepairRequest } from "../../api/schema";
import { can } from "../../api/session";
import { hunksOf } from "../../lib/diff";
import { go, href, route } from "../../lib/router";
import { When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Diff } from "../../ui/Diff";
import { Check, type Entries, Field, FieldRow, Form } from "../../ui/Form";
import { Card, Facts } from "../../ui/Page";
import { Prose } from "../../ui/Prose";
import { Empty, Loaded, Notice } from "../../ui/State";
import { CheckFields, checkOf } from "./Check";
import { SessionTable, useSessions } from "./List";
import { ModelField, type Ready, WhenReady } from "./Ready";

export function Repairs(): JSX.Element {
  const query = useQuery(can("operate") && (() => api.get("/api/automation/programs")), { topics: ["programs"] });
  const sessions = useSessions();
  return (
    <>
      {can("operate") && (
        <Card
          title="Repair a program"
          note="It is played up to the step that fails, and a model finds the way on. You get a diff, and nothing changes until an admin applies it."
        >
          <Loaded query={query}>
            {({ programs }) =>
              programs.length === 0 ? (
                <Empty icon={GraduationCap} title="No programs yet" next="Teach a task, and train a program from it.">
                  <Button label="Teach a task" href={href("pilot", "sessions")} />
                </Empty>
              ) : (
                <WhenReady>{(ready) => <StartRepair ready={ready} programs={programs} />}</WhenReady>
              )
            }
          </Loaded>
        </Card>
      )}
      <Card title="Repairs">
        <Loaded query={sessions}>
          {(all) => (
            <SessionTable
              label="Repairs"
              sessions={all.filter(({ repair }) => repair)}
              empty={<Empty icon={Wrench} title="No repairs yet" next="Start one when an update of an app has broken a program." />}
            />
          )}
        </Loaded>
      </Card>
    </>
  );
}

const ownCheck = {
  label: "Its own assertions pass",
  hint: "A flow that has no assertion needs a check, which is added to it.",
};

function StartRepair({ ready, programs }: { ready: Ready; programs: ProgramInfo[] }): JSX.Element {
  const [chosen, setChosen] = useState(route.peek().query.get("program"));
  const program = programs.find(({ slug }) => slug === chosen) ?? programs[0];
  const variables = program?.variables ?? [];

  async function start(entries: Entries): Promise<void> {
    const values = variablesOf(entries, variables);
    const body: RepairRequest = {
      program: entries.text("program"),
      selector: entries.optional("selector"),
      model: entries.text("model"),
      goal: entries.optional("goal"),
      success: checkOf(entries),
      max_steps: entries.number("steps"),
      allowed_packages: entries.words("others"),
      values,
      secrets: Object.keys(values).filter(looksSecret),
      clear_data: entries.has("clear"),
    };
    if (body.clear_data && !body.selector) throw new Error("Under Android, name the one whose data may be deleted.");
    go(href("pilot", "sessions", (await api.post("/api/ai/pilot/repairs", { body })).id));
  }

  return (
    <Form submit="Start the repair" onSubmit={start}>
      <div class="pilot-fields">
        <div class="whole half">
          <Field
            name="program"
            label="Program"
            value={program?.slug}
            choices={programs.map(({ slug, name }) => [slug, name] as const)}
            onChange={setChosen}
          />
        </div>
        <Field name="selector" label="Android" placeholder="Any free one" />
        <ModelField ready={ready} />
        <CheckFields none={ownCheck} />
        <VariableFields key={program?.slug} names={variables} />
      </div>
      <details class="more-fields">
        <summary>More: the goal and limits</summary>
        <div class="form">
          <Field name="goal" label="Goal" placeholder={program?.goal} />
          <FieldRow>
            <Field name="steps" label="Most steps" type="number" placeholder="The farm's limit" />
            <Field name="others" label="Other apps allowed" placeholder="None" />
          </FieldRow>
          <Check name="clear" label="Delete the app's data before each play of the program" />
        </div>
      </details>
    </Form>
  );
}

const notes: Record<Repair["state"], string> = {
  working: "The program is played up to the step that fails, and the model goes on from there.",
  unneeded: "The program passes as it is.",
  proposed: "The changed flow has passed a replay with no model. Nothing is written until an admin applies it.",
  applied: "The program has been changed.",
  failed: "Nothing is proposed, and the program is as it was.",
};

/** What a repair has found, and the change that it proposes. */
export function Proposal({ session, repair }: { session: string; repair: Repair }): JSX.Element {
  const { program, state, reason, broken, summary, diff, warnings, applied, kept } = repair;
  const apply = () => api.post("/api/ai/pilot/sessions/{id}/apply", at({ id: session }));
  const run = () => openRun({ kind: "program", name: program });
  const actions =
    state === "proposed" ? (
      <Button kind="primary" needs="admin" icon={CheckIcon} label="Apply" onClick={apply} />
    ) : (
      state === "applied" && <Button kind="primary" needs="operate" icon={CirclePlay} label="Run this program" onClick={run} />
    );
  return (
    <Card title="The repair" note={notes[state]} actions={actions}>
      {state === "failed" && reason && <Notice tone="bad" text={reason} />}
      {warnings.map((text) => (
        <Notice key={text} tone="warn" text={text} />
      ))}
      <Facts
        rows={[
          [
            "Program",
            <a key="program" href={href("automation", "programs", program)}>
              {program}
            </a>,
          ],
          [
            state === "applied" ? "It failed at" : "It fails at",
            broken && `Step ${broken.step}, on line ${broken.line}: ${broken.summary}`,
          ],
          ["Because", broken && <Prose text={broken.message} />],
          ["The change", summary && <Prose text={summary} />],
          ["Applied", applied && <When time={applied} />],
          ["The old flow", kept && <code>{kept}</code>],
        ]}
      />
      {diff && <Diff text={hunksOf(diff)} />}
    </Card>
  );
}
