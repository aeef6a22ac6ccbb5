import { Copy, LoaderCircle, type LucideIcon } from "lucide-preact";
import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { can, type Need } from "../api/session";
import { copyText } from "../lib/clipboard";
import { done, failed } from "./toast";

export interface ButtonProps {
  label: string;
  icon?: LucideIcon;
  /** Shows only the icon; the label is its name and its tooltip. */
  bare?: boolean;
  kind?: "primary" | "danger" | "quiet";
  /** A token without this does not see the button. */
  needs?: Need;
  pressed?: boolean;
  disabled?: boolean;
  /** Makes it a link. One to the API opens apart, or is saved if it has a download name. */
  href?: string;
  download?: string;
  /** While its promise is pending the button is busy, and a failure becomes a toast. */
  onClick?: () => unknown;
}

export function Button({ label, icon, bare, kind, needs, pressed, disabled, href, download, onClick }: ButtonProps): JSX.Element | null {
  const [busy, setBusy] = useState(false);
  if (needs && !can(needs)) return null;
  const Icon = busy && icon ? LoaderCircle : icon;
  const shared = {
    class: `button ${kind ?? ""} ${bare ? "icon" : ""}`,
    title: bare ? label : undefined,
    "aria-label": bare ? label : undefined,
  };
  const content = [Icon && <Icon key="icon" />, !bare && label];
  if (href) {
    return (
      <a {...shared} href={href} download={download} target={href.startsWith("#") || download ? undefined : "_blank"} rel="noreferrer">
        {content}
      </a>
    );
  }
  async function click(): Promise<void> {
    if (busy || disabled) return;
    try {
      const work = onClick?.();
      setBusy(work instanceof Promise);
      await work;
    } catch (error) {
      failed(error);
    }
    setBusy(false);
  }
  // It is never disabled outright, which would drop the keyboard's place on the page.
  return (
    <button {...shared} type="button" aria-pressed={pressed} aria-disabled={disabled || busy || undefined} onClick={click}>
      {content}
    </button>
  );
}

/** A button that asks for files. */
export function FileButton({
  accept,
  onFiles,
  ...button
}: ButtonProps & { accept?: string; onFiles: (files: File[]) => Promise<unknown> }): JSX.Element | null {
  const input = useRef<HTMLInputElement>(null);
  if (!can(button.needs)) return null;
  function chosen(picker: HTMLInputElement): void {
    const files = [...(picker.files ?? [])];
    picker.value = "";
    onFiles(files).catch(failed);
  }
  return (
    <>
      <Button {...button} onClick={() => input.current?.click()} />
      <input ref={input} type="file" hidden multiple accept={accept} onChange={(event) => chosen(event.currentTarget)} />
    </>
  );
}

export const copy = (text: string): Promise<void> => copyText(text).then(() => done("Copied."));

/** Text to take away, such as a command, with a button that copies it. */
export function Copyable({ text, what }: { text: string; what: string }): JSX.Element {
  return (
    <span class="copyable">
      <code>{text}</code>
      <Button bare kind="quiet" icon={Copy} label={`Copy ${what}`} onClick={() => copy(text)} />
    </span>
  );
}

/** One of a few choices, side by side. */
export function Segments<T extends string>(props: {
  label: string;
  value: T;
  choices: { value: T; label: string; icon?: LucideIcon }[];
  onChange: (value: T) => void;
}): JSX.Element {
  return (
    <fieldset class="segments" aria-label={props.label}>
      {props.choices.map(({ value, label, icon }) => (
        <Button key={value} label={label} icon={icon} bare={!!icon} pressed={value === props.value} onClick={() => props.onChange(value)} />
      ))}
    </fieldset>
  );
}
