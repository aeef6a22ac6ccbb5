import { effect } from "@preact/signals";
import { ended, noteTasks, tasksById } from "../api/farm";
import type { Task } from "../api/schema";
import { called, withIds } from "../ui/Android";
import { dismiss, toast } from "../ui/toast";
import { openTasks } from "./Drawer";
import { outcomeOf, stateOf } from "./state";

/** Says how a task that this person started goes, and gives it once it has ended. */
export function track({ task }: { task: Task }): Promise<Task> {
  noteTasks([task]);
  const androids = withIds(task.targets);
  const title = androids.length > 0 ? `${task.title} (${called(androids)})` : task.title;
  const action = { label: "Details", run: () => openTasks(task.id) };
  const id = toast({ tone: "busy", text: `${title}…`, action });
  return new Promise((resolve) => {
    const stop = effect(() => {
      const now = tasksById.value.get(task.id);
      if (!now || !ended(now)) return;
      const state = stateOf(now);
      if (state === "cancelled") dismiss(id);
      else
        toast(
          state === "failed" ? { tone: "bad", text: `${title}: ${outcomeOf(now)}`, action } : { tone: "ok", text: `${title}: done.` },
          id,
        );
      queueMicrotask(() => stop());
      resolve(now);
    });
  });
}
