// What a workdir's files can do on Androids.
import { CirclePlay, PackagePlus } from "lucide-preact";
import type { JSX } from "preact";
import { isApp } from "../../actions/files";
import { DryField, started } from "../../actions/run";
import { PairsField, variablesOf } from "../../actions/variables";
import { WhomField, whomOf } from "../../actions/whom";
import { api, at } from "../../api/client";
import type { WorkdirEntry } from "../../api/schema";
import { inOrder } from "../../lib/format";
import { track } from "../../tasks/track";
import { Button } from "../../ui/Button";
import { ask } from "../../ui/Dialog";
import type { Entries } from "../../ui/Form";
import { top } from "../../ui/Workdir";

function askInstall(name: string, path: string): void {
  async function install(entries: Entries): Promise<void> {
    void track(await api.post("/api/workdirs/{name}/install", { ...at({ name }), body: { path, selector: whomOf(entries) } }));
  }
  ask(
    { title: `Install ${inOrder(path)}`, submit: "Install", onSubmit: install },
    <>
      <p>It is granted its permissions, and is not kept in the library.</p>
      <WhomField />
    </>,
  );
}

function askRun(name: string, { path, kind }: WorkdirEntry): void {
  async function run(entries: Entries): Promise<void> {
    const body = { path, selector: whomOf(entries), variables: variablesOf(entries), dry_run: entries.has("dry") };
    started(await api.post("/api/workdirs/{name}/run", { ...at({ name }), body }));
  }
  ask(
    { title: `Run ${kind === "file" ? "" : "the flows in "}${path === top ? name : inOrder(path)}`, submit: "Run", onSubmit: run },
    <>
      <WhomField />
      <PairsField />
      <DryField />
    </>,
  );
}

/** Installs an app, or runs a flow or a folder of them. Other files have no button. A bare one is for a row of a list. */
export function UseButton({ name, entry, bare }: { name: string; entry: WorkdirEntry; bare?: boolean }): JSX.Element | null {
  const { path, kind } = entry;
  const look = { bare, kind: bare ? "quiet" : "primary", needs: "operate" } as const;
  const label = (verb: string): string => (bare ? `${verb} ${path}` : verb);
  if (kind === "directory")
    return bare ? null : <Button needs="operate" icon={CirclePlay} label="Run this folder" onClick={() => askRun(name, entry)} />;
  if (kind !== "file") return null;
  if (isApp(path)) return <Button {...look} icon={PackagePlus} label={label("Install")} onClick={() => askInstall(name, path)} />;
  return /\.ya?ml$/i.test(path) ? <Button {...look} icon={CirclePlay} label={label("Run")} onClick={() => askRun(name, entry)} /> : null;
}
