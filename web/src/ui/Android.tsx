import type { JSX } from "preact";
import { androidsById } from "../api/farm";
import type { Instance } from "../api/schema";
import { count } from "../lib/format";
import { href } from "../lib/router";
import { selectorOf } from "../lib/selector";
import { Status } from "./Badge";

export function AndroidLink({ id }: { id: number }): JSX.Element {
  const android = androidsById.value.get(id);
  return android ? <a href={href("android", id)}>{android.name}</a> : <span>Android {id}</span>;
}

export const AndroidStatus = ({ android: { state } }: { android: Instance }): JSX.Element => (
  <Status state={state === "running" ? "booting" : state} />
);

/** About as many letters as a tile shows of a name. */
const shortName = 12;

/** An Android's id, for a tile whose name does not end in it, or may be cut off before it. */
export const IdHint = ({ android: { id, name } }: { android: Instance }): JSX.Element | null =>
  name.endsWith(`-${id}`) && name.length <= shortName ? null : <span class="hint">#{id}</span>;

/** One Android by its name, or several by their number. */
export const called = (androids: Instance[]): string =>
  androids.length === 1 && androids[0] ? androids[0].name : count(androids.length, "Android");

export const selecting = (androids: { id: number }[]): string => selectorOf(androids.map(({ id }) => id));

/** The selector of Androids that were chosen a while ago. An id is given out again, and may by now be another's. */
export function stillSelecting(androids: Instance[]): string {
  const gone = androids.find(({ id, uid }) => androidsById.peek().get(id)?.uid !== uid);
  if (gone) throw new Error(`${gone.name} has been deleted meanwhile, so nothing was done. Choose the Androids again.`);
  return selecting(androids);
}

/** The Androids that have these ids now. */
export const withIds = (ids: number[]): Instance[] => ids.flatMap((id) => androidsById.peek().get(id) ?? []);

const mostNamed = 24;

/** Names the Androids that an action is about to change: each of a few, and all of many by their ids. */
export function Named({ androids }: { androids: Pick<Instance, "id" | "name">[] }): JSX.Element {
  const rest = androids.slice(mostNamed);
  return (
    <ul class="named" aria-label="Androids">
      {androids.slice(0, mostNamed).map(({ id, name }) => (
        <li key={id}>
          <span class="hint">{id}</span> {name}
        </li>
      ))}
      {rest.length > 0 && (
        <li>
          and {rest.length} more: {selecting(rest).replaceAll(",", ", ")}
        </li>
      )}
    </ul>
  );
}

const runtimeNames: Record<string, string> = { docker: "Container", kubernetes: "Kubernetes", phone: "Phone" };

/** What an Android is, in a word or two. One that is not real Android always says so. */
export const kindOf = ({ simulated, runtime, model }: Instance): string =>
  simulated ? "Simulated" : (runtime === "phone" && model) || (runtimeNames[runtime] ?? runtime);
