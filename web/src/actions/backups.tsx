import { api } from "../api/client";
import { track } from "../tasks/track";
import { called } from "../ui/Android";
import { ask } from "../ui/Dialog";
import type { Entries } from "../ui/Form";
import { type Whom, WhomField, whomOf } from "./whom";

export function askBackup(androids: Whom): void {
  const backUp = async (entries: Entries): Promise<void> =>
    void track(await api.post("/api/backups", { body: { selector: whomOf(entries, androids) } }));
  ask(
    { title: `Back up ${typeof androids === "string" ? "Androids" : called(androids)}`, submit: "Back up", onSubmit: backUp },
    <>
      <p>A backup has the apps and all their data, logins too. An Android that runs is stopped meanwhile, and started again.</p>
      <WhomField androids={androids} />
    </>,
  );
}
