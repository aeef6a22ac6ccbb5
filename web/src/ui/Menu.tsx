import { ChevronDown, Ellipsis, type LucideIcon } from "lucide-preact";
import type { JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { can, type Need } from "../api/session";
import { failed } from "./toast";

export interface Action {
  label: string;
  icon?: LucideIcon;
  needs?: Need;
  danger?: boolean;
  run: () => unknown;
}

export async function perform(action: Action): Promise<void> {
  try {
    await action.run();
  } catch (error) {
    failed(error);
  }
}

const margin = 8;

/** A button with a list of actions. Those that the token may not take are left out, and with none the button is. */
export function Menu({ label, bare, actions }: { label: string; bare?: boolean; actions: (Action | false)[] }): JSX.Element | null {
  const [open, setOpen] = useState(false);
  const id = useId();
  const button = useRef<HTMLButtonElement>(null);
  const list = useRef<HTMLDivElement>(null);

  useLayoutEffect(() => {
    if (!open || !list.current || !button.current) return;
    const from = button.current.getBoundingClientRect();
    const { offsetWidth: width, offsetHeight: height, style } = list.current;
    const below = from.bottom + 4;
    style.left = `${Math.max(margin, Math.min(from.right, innerWidth - margin) - width)}px`;
    style.top = `${below + height < innerHeight - margin ? below : Math.max(margin, from.top - 4 - height)}px`;
    list.current.querySelector("button")?.focus();
    // It would stay behind, and seem to belong to another row.
    const leave = (): unknown => button.current?.getBoundingClientRect().top !== from.top && list.current?.hidePopover();
    addEventListener("scroll", leave);
    return () => removeEventListener("scroll", leave);
  }, [open]);

  const allowed = actions.filter((action): action is Action => action && can(action.needs));
  if (allowed.length === 0) return null;

  function move(event: KeyboardEvent): void {
    const items = [...(list.current?.querySelectorAll("button") ?? [])];
    const now = items.indexOf(event.target as HTMLButtonElement);
    const next = { ArrowDown: now + 1, ArrowUp: now - 1, Home: 0, End: -1 }[event.key];
    if (event.key === "Tab") list.current?.hidePopover();
    if (next === undefined) return;
    event.preventDefault();
    items.at(next % items.length)?.focus();
  }

  return (
    <>
      <button
        ref={button}
        type="button"
        class={bare ? "button quiet icon" : "button"}
        popovertarget={id}
        aria-haspopup="menu"
        aria-label={bare ? label : undefined}
      >
        {bare ? <Ellipsis /> : [label, <ChevronDown key="icon" />]}
      </button>
      <div
        ref={list}
        id={id}
        popover="auto"
        role="menu"
        aria-label={label}
        class="menu"
        onToggle={(event) => setOpen(event.newState === "open")}
        onKeyDown={move}
      >
        {open &&
          allowed.map((action) => (
            <button
              key={action.label}
              type="button"
              role="menuitem"
              tabIndex={-1}
              class={action.danger ? "danger" : undefined}
              onClick={() => [list.current?.hidePopover(), perform(action)]}
            >
              {action.icon && <action.icon />}
              <span class="clipped">{action.label}</span>
            </button>
          ))}
      </div>
    </>
  );
}
