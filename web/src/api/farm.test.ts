import { expect, test } from "vitest";
import { androids, apply, noteTasks, tasks } from "./farm";
import type { Instance, Task } from "./schema";

const task = (id: string, state: Task["state"], revision: number): Task => ({ id, state, revision }) as Task;
const android = (id: number): Instance => ({ id }) as Instance;
const known = (): string[] => tasks.value.map(({ id, state }) => `${id} ${state}`);

test("an answer that an event has overtaken changes nothing, and a new connection replaces what may be stale", () => {
  apply({ type: "hello", instances: [android(10), android(2)], removed: [], tasks: [task("t9", "running", 4)] });
  apply({ type: "update", instances: [android(3)], removed: [2], tasks: [task("t10", "done", -1)] });
  noteTasks([task("t10", "running", 0), task("t9", "queued", 0)]);
  expect(androids.value.map(({ id }) => id)).toEqual([3, 10]);
  expect(known()).toEqual(["t10 done", "t9 running"]);

  apply({ type: "hello", instances: [android(1)], removed: [], tasks: [] });
  expect(androids.value.map(({ id }) => id)).toEqual([1]);
  expect(known()).toEqual(["t10 done"]);
});

test("ended tasks are let go, and one under way never is", () => {
  noteTasks([task("t1", "running", 0), ...Array.from({ length: 500 }, (_, i) => task(`t${i + 20}`, "done", -1))]);
  expect([known().length, known()[0], known().at(-1)]).toEqual([101, "t519 done", "t1 running"]);
});
