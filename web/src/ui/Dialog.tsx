import { signal } from "@preact/signals";
import { X } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { Button } from "./Button";
import { Form, type FormProps } from "./Form";
import { Toasts } from "./toast";

const current = signal<JSX.Element>();
let opened = 0;

/** Shows a Dialog, in place of any that shows. */
export function openDialog(dialog: JSX.Element): void {
  current.value = <div key={++opened}>{dialog}</div>;
}

export function closeDialog(): void {
  current.value = undefined;
}

/** The open dialog. Toasts lie inside it, since a modal covers and disables all else. */
export const Overlays = (): JSX.Element => current.value ?? <Toasts />;

/** A modal. The browser keeps the focus inside it, and gives it back afterwards. */
export function Dialog({
  title,
  kind,
  children,
}: {
  title: string;
  kind?: "wide" | "drawer" | "palette";
  children: ComponentChildren;
}): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    const first = element?.querySelector<HTMLElement>(".dialog-body :is(input, select, textarea, .form-buttons button):not([readonly])");
    first?.focus();
    // Typing goes on after what a field holds, not before it. Fields without a caret have no selection.
    if ((first instanceof HTMLInputElement || first instanceof HTMLTextAreaElement) && first.selectionStart !== null)
      first.setSelectionRange(first.value.length, first.value.length);
    return () => element?.close();
  }, []);
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: the click is on the backdrop, and Escape does the same
    <dialog
      ref={dialog}
      class={`dialog ${kind ?? ""}`}
      aria-labelledby={id}
      onCancel={(event) => event.target === dialog.current && closeDialog()}
      onClick={(event) => event.target === dialog.current && (kind === "drawer" || kind === "palette") && closeDialog()}
    >
      <div class="dialog-head">
        <h2 id={id}>{title}</h2>
        <Button bare kind="quiet" icon={X} label="Close" onClick={closeDialog} />
      </div>
      <div class="dialog-body">{children}</div>
      <Toasts />
    </dialog>
  );
}

type FormDialogProps = FormProps & { title: string; wide?: boolean; cancel?: string };

/** A dialog that closes when its form has been taken, unless that opened another. */
export function FormDialog({ title, wide, cancel = "Cancel", onSubmit, ...form }: FormDialogProps): JSX.Element {
  return (
    <Dialog title={title} kind={wide ? "wide" : undefined}>
      <Form
        {...form}
        buttons={<Button label={cancel} onClick={closeDialog} />}
        onSubmit={async (entries, element) => {
          const mine = opened;
          await onSubmit(entries, element);
          if (opened === mine) closeDialog();
        }}
      />
    </Dialog>
  );
}

/** Opens a form in a dialog. One whose fields depend on each other is a component around FormDialog. */
export function ask(props: Omit<FormDialogProps, "children">, fields: ComponentChildren): void {
  openDialog(<FormDialog {...props}>{fields}</FormDialog>);
}

/** Asks before something that cannot be undone. The focus begins on Cancel. */
export function confirm(title: string, consequence: string, submit: string, act: () => unknown): void {
  ask({ title, submit, danger: true, onSubmit: act }, <p>{consequence}</p>);
}
