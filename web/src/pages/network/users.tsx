import type { Users } from "../../api/schema";
import { selectorOf } from "../../lib/selector";
import { Named, withIds } from "../../ui/Android";
import { ask } from "../../ui/Dialog";

export function usedBy({ androids = [], gateways = [], settings = [] }: Users): string {
  const ids = androids.length > 0 ? [`Android${androids.length > 1 ? "s" : ""} ${selectorOf(androids)}`] : [];
  return [...ids, ...gateways.map((name) => `gateway ${name}`), ...settings.map((key) => `setting ${key}`)].join("; ");
}

/** Asks before taking away what Androids may depend on, and names them. Only then is it forced. */
export function confirmLoss(verb: string, what: string, users: Users, act: (force: boolean) => Promise<unknown>): void {
  const used = usedBy(users);
  const androids = withIds(users.androids ?? []);
  ask(
    { title: `${verb} ${what}?`, submit: used ? `${verb} anyway` : verb, danger: true, onSubmit: () => act(used !== "") },
    <>
      <p>{used ? `It is used by ${used}, which may be left without a way out.` : "Nothing uses it."}</p>
      {androids.length > 0 && <Named androids={androids} />}
    </>,
  );
}
