// What the event socket has said of the farm. Pages read these signals and never poll.
import { batch, computed, type Signal, signal } from "@preact/signals";
import { api } from "./client";
import type { Event, Instance, StreamCapabilities, StreamError, System, Task } from "./schema";
import { Socket } from "./socket";

export type Topic = NonNullable<Event["changed"]>[number];

const heartbeatSeconds = 10;
const keptTasks = 100;

export const link = signal<"opening" | "live" | "lost">("opening");
/** Counts the times that the daemon has said everything anew. Whatever was read before may be stale. */
export const epoch = signal(0);
export const system = signal<System>();
export const streams = signal<StreamCapabilities>();

export const androidsById = signal<ReadonlyMap<number, Instance>>(new Map());
export const androids = computed(() => [...androidsById.value.values()].sort((a, b) => a.id - b.id));

export const tasksById = signal<ReadonlyMap<string, Task>>(new Map());
/** Newest first. */
export const tasks = computed(() => [...tasksById.value.values()].sort((a, b) => order(b) - order(a)));

const order = (task: Task): number => Number(task.id.slice(1));
export const ended = (task: Task): boolean => task.state !== "queued" && task.state !== "running";

/** The newest restart of each Android that has ended. A quick one fits between two events, and its state does not show it. */
export const restarts = computed(
  () =>
    new Map(
      tasks.value
        .filter((task) => ended(task) && ["restart", "recreate", "start"].includes(task.kind))
        .reverse()
        .flatMap(({ id, targets }) => targets.map((target) => [target, id])),
    ),
);

const revisions = new Map<Topic, Signal<number>>();

/** A number that rises whenever what a topic is about has changed. */
export function revision(topic: Topic): Signal<number> {
  const found = revisions.get(topic) ?? signal(0);
  revisions.set(topic, found);
  return found;
}

/** Takes in tasks from an answer or an event, which may overtake each other. */
export function noteTasks(news: Task[]): void {
  if (news.length === 0) return;
  const next = new Map(tasksById.peek());
  for (const task of news) {
    const known = next.get(task.id);
    if (!known || ended(task) || (!ended(known) && task.revision >= known.revision)) next.set(task.id, task);
  }
  const old = [...next.values()].filter(ended).sort((a, b) => order(b) - order(a));
  for (const task of old.slice(keptTasks)) next.delete(task.id);
  tasksById.value = next;
}

export function apply(event: Event): void {
  const whole = event.type !== "update";
  batch(() => {
    if (whole || event.instances.length + event.removed.length > 0) {
      const next = new Map(whole ? [] : androidsById.peek());
      for (const id of event.removed) next.delete(id);
      for (const android of event.instances) next.set(android.id, android);
      androidsById.value = next;
    }
    if (whole) {
      // A task that is not named has ended meanwhile; the list that is read next says how.
      tasksById.value = new Map([...tasksById.peek()].filter(([, task]) => ended(task)));
      link.value = "live";
      epoch.value++;
    }
    noteTasks(event.tasks);
    for (const topic of event.changed ?? []) revision(topic).value++;
  });
}

async function describe(): Promise<void> {
  [system.value, streams.value] = await Promise.all([api.get("/api/system"), api.get("/api/stream/capabilities")]);
}

/** Follows the farm until the returned function is called. */
export function follow(onLost: (why?: StreamError) => void): () => void {
  let silence: ReturnType<typeof setTimeout> | undefined;
  const socket: Socket<Event> = new Socket<Event>(
    "/api/events",
    { heartbeat: heartbeatSeconds },
    {
      message(event) {
        clearTimeout(silence);
        silence = setTimeout(() => socket.drop(), 2.5 * heartbeatSeconds * 1000);
        apply(event);
        const whole = event.type !== "update";
        // If these fail the socket is about to, and they are read again when it is back.
        if (whole || event.changed?.some((topic) => topic === "config" || topic === "helpers")) describe().catch(() => {});
        if (whole) {
          api.get("/api/tasks", { params: { query: { limit: keptTasks } } }).then(
            (list) => noteTasks(list.tasks),
            () => {},
          );
        }
      },
      closed(why) {
        clearTimeout(silence);
        link.value = "lost";
        onLost(why);
        return true;
      },
    },
  );
  return () => {
    clearTimeout(silence);
    socket.close();
    batch(() => {
      link.value = "opening";
      epoch.value = 0;
      androidsById.value = new Map();
      tasksById.value = new Map();
    });
  };
}
