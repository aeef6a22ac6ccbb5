import type { JSX } from "preact";
import type { BackupOutput } from "../api/schema";
import { Status } from "../ui/Badge";
import { Notice } from "../ui/State";
import { Titled, useMore } from "../ui/Table";

const order = ["dropped", "taken", "skipped"];

/** What a restore did with each thing in its backup, with those that it dropped first. */
export function Restored({ output: { safe_mode: safe, things = [] } }: { output: BackupOutput }): JSX.Element {
  const [shown, more] = useMore(things.toSorted((a, b) => order.indexOf(a.fate) - order.indexOf(b.fate)));
  return (
    <>
      {safe && <Notice tone="info" text="It was restored in safe mode." />}
      <ul class="checks">
        {shown.map(({ kind, name, fate, detail }) => (
          <li key={`${kind} ${name} ${detail}`}>
            <Status state={fate} />
            <Titled note={detail}>
              {kind} {name}
            </Titled>
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}
