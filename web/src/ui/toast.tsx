import { signal } from "@preact/signals";
import { CircleAlert, CircleCheck, LoaderCircle, X } from "lucide-preact";
import type { JSX } from "preact";
import { messageOf } from "../api/client";
import { Prose } from "./Prose";

export interface Toast {
  tone: "ok" | "bad" | "busy";
  text: string;
  action?: { label: string; run: () => void };
}

const toasts = signal<(Toast & { id: number })[]>([]);
const most = 3;
const shownFor = 4000;
let lastId = 0;

export function dismiss(id: number): void {
  toasts.value = toasts.peek().filter((other) => other.id !== id);
}

/** Says something in passing, in place of an earlier toast if its id is given. Only good news goes by itself. */
export function toast(news: Toast, id = ++lastId): number {
  toasts.value = [...toasts.peek().filter((other) => other.id !== id && other.text !== news.text), { ...news, id }].slice(-most);
  if (news.tone === "ok") setTimeout(() => dismiss(id), news.action ? 2 * shownFor : shownFor);
  return id;
}

export function dismissAll(): void {
  toasts.value = [];
}

export const done = (text: string): void => void toast({ tone: "ok", text });
export const failed = (error: unknown): void => void toast({ tone: "bad", text: messageOf(error) });

const icons = { ok: CircleCheck, bad: CircleAlert, busy: LoaderCircle };

export function Toasts(): JSX.Element {
  return (
    <section class="toasts" aria-label="Notices" aria-live="polite">
      {toasts.value.map(({ id, tone, text, action }) => {
        const Icon = icons[tone];
        return (
          <div key={id} class={`toast ${tone}`}>
            <Icon />
            <p>
              <Prose text={text} />
            </p>
            {action && (
              <button type="button" class="button quiet" onClick={() => [dismiss(id), action.run()]}>
                {action.label}
              </button>
            )}
            <button type="button" class="button quiet icon" aria-label="Dismiss" onClick={() => dismiss(id)}>
              <X />
            </button>
          </div>
        );
      })}
    </section>
  );
}
