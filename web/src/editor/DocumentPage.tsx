import { Save, Trash2 } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { ApiError } from "../api/client";
import { useQuery } from "../api/query";
import type { Problem } from "../api/schema";
import { count } from "../lib/format";
import { useSettled } from "../lib/hooks";
import { go, leaving } from "../lib/router";
import { Tag } from "../ui/Badge";
import { Button } from "../ui/Button";
import { confirm } from "../ui/Dialog";
import { Lazy } from "../ui/Lazy";
import { Page } from "../ui/Page";
import { Notice } from "../ui/State";
import { done, failed } from "../ui/toast";
import { keysOf } from "./assist";

interface DocumentProps {
  title: string;
  parent: { label: string; href: string };
  /** As the farm has it now; absent if it has not been stored. */
  stored?: string;
  /** What one that has not been stored begins as. */
  template: string;
  /** Why this person cannot store it, if they cannot. */
  unsavable?: string;
  readOnly?: boolean;
  schema: () => Promise<unknown>;
  /** Finds mistakes as they are typed. Without it they show when saving fails. */
  check?: (text: string) => Promise<Problem[]>;
  save: (text: string) => Promise<unknown>;
  remove?: () => Promise<unknown>;
  actions?: (text: string) => ComponentChildren;
}

const loadEditor = async () => (await import("./Editor")).Editor;
const none: Problem[] = [];

/** The page of a YAML file that the farm keeps. Nothing typed is dropped, and nobody's change is overwritten, without a question. */
export function DocumentPage({
  title,
  parent,
  stored,
  template,
  unsavable,
  readOnly = false,
  schema,
  check,
  save,
  remove,
  actions,
}: DocumentProps): JSX.Element {
  const [base, setBase] = useState({ text: stored, loads: 0 });
  const [text, setText] = useState(stored ?? template);
  const [refused, setRefused] = useState(none);
  const settled = useSettled(text, 300);
  const checked = useQuery(check && (() => check(settled)), { version: settled });
  const keys = useQuery(async () => keysOf(await schema())).data;
  const problems = checked.data ?? refused;
  const same = (a?: string, b?: string): boolean => a?.replace(/\r\n?/g, "\n") === b?.replace(/\r\n?/g, "\n");
  const dirty = !same(text, base.text ?? template);
  const [saving, setSaving] = useState<string>();
  const overtaken = !same(stored, base.text) && !same(stored, text) && !same(stored, saving);

  function load(): void {
    setBase({ text: stored, loads: base.loads + 1 });
    setText(stored ?? template);
  }
  useEffect(() => {
    if (same(stored, text) || same(stored, saving)) setBase({ ...base, text: stored });
    else if (!dirty) load();
  }, [stored]);
  useEffect(() => {
    leaving.guard = dirty
      ? (proceed) => confirm("Leave without saving?", `Your changes to ${title} are lost.`, "Leave", proceed)
      : undefined;
    return () => {
      leaving.guard = undefined;
    };
  }, [dirty]);

  async function write(): Promise<void> {
    setSaving(text);
    try {
      await save(text);
    } catch (error) {
      if (error instanceof ApiError) setRefused(error.problems);
      throw error;
    }
    setRefused(none);
    done(`Saved ${title}.`);
  }
  async function store(): Promise<void> {
    if (unsavable) throw new Error(unsavable);
    if (overtaken) confirm(`Overwrite ${title}?`, "Somebody changed it while you were editing. Their change is lost.", "Overwrite", write);
    else await write();
  }
  const askRemove = (): void =>
    confirm(`Remove ${title}?`, "This cannot be undone.", "Remove", async () => {
      await remove?.();
      leaving.guard = undefined;
      go(parent.href);
    });

  const status = (
    <>
      <span role="status">
        {(checked.data || problems.length > 0) && (
          <span class={problems.length > 0 ? "status bad" : "status ok"}>
            {problems.length > 0 ? count(problems.length, "mistake") : "Valid"}
          </span>
        )}
      </span>
      {(dirty || stored === undefined) && <Tag>Not saved</Tag>}
    </>
  );
  const buttons = (
    <>
      {!unsavable && stored !== undefined && remove && <Button bare icon={Trash2} label="Remove" onClick={askRemove} />}
      {actions?.(text)}
      {!unsavable && <Button kind="primary" icon={Save} label="Save" onClick={store} />}
    </>
  );
  return (
    <Page title={title} parent={parent} status={status} actions={buttons}>
      {unsavable && !readOnly && <Notice tone="info" text={unsavable} />}
      {checked.error && <Notice tone="bad" text={checked.error} />}
      {overtaken && dirty && (
        <Notice tone="warn" text="Somebody has changed this while you were editing.">
          <Button label="Drop mine and load theirs" onClick={load} />
        </Notice>
      )}
      <Lazy
        key={base.loads}
        load={loadEditor}
        props={{ label: title, text, readOnly, problems, keys, onChange: setText, onSave: () => void store().catch(failed) }}
      />
    </Page>
  );
}
