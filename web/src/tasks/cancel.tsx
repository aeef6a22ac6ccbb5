import { api, at } from "../api/client";
import type { Task } from "../api/schema";
import { Named, withIds } from "../ui/Android";
import { ask } from "../ui/Dialog";
import { isAgentTask, isRun } from "./state";

/** Asks before cancelling a task, and names the Androids on which it has not ended. */
export function askCancel(task: Task, afterwards?: () => void): void {
  const { id, title, targets, results } = task;
  const androids = withIds(targets.filter((target) => !results[target]));
  const submit = isRun(task) ? "Cancel the run" : "Cancel the task";
  ask(
    {
      title: `Cancel "${title}"?`,
      submit,
      cancel: "Let it go on",
      danger: true,
      onSubmit: () => api.post("/api/tasks/{id}/cancel", at({ id })).then(afterwards),
    },
    <>
      <p>
        {isAgentTask(task) ? "Unless the agent has finished, none of its changes reach the workdir." : "What it has done is kept."}
        {androids.length > 0 && " It stops on:"}
      </p>
      {androids.length > 0 && <Named androids={androids} />}
    </>,
  );
}
