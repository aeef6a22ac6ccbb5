import type { JSX } from "preact";
import { tasksById } from "../api/farm";
import type { Instance } from "../api/schema";
import { Button } from "../ui/Button";
import { Notice } from "../ui/State";
import { openTasks } from "./Drawer";

/** Stands beside a screen that takes input while a task or a recording holds its Android. */
export function Busy({ android: { busy, state } }: { android: Instance }): JSX.Element | null {
  if (!busy || state !== "booted") return null;
  const task = tasksById.value.get(busy);
  return (
    <Notice tone="info" text={`Busy with ${task ? `"${task.title}"` : busy}, which a touch may disturb.`}>
      {task && <Button label="Details" onClick={() => openTasks(busy)} />}
    </Notice>
  );
}
