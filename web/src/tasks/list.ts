import { ended, tasks, tasksById } from "../api/farm";
import { type Query, useQuery } from "../api/query";
import type { Task, TaskList } from "../api/schema";

/** The latest tasks of one kind, kept current. The event socket keeps only the newest tasks of every kind, so they are read. */
export function useTaskList(ofKind: (task: Task) => boolean, read: () => Promise<TaskList>): Query<Task[]> {
  const known = tasks.value.filter(ofKind);
  const query = useQuery(read, { version: `${known[0]?.id} ${known.filter((task) => !ended(task)).length}`, gap: 1000 });
  return { ...query, data: query.data?.tasks.map((task) => tasksById.value.get(task.id) ?? task) };
}
