import { LoaderCircle } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useId, useState } from "preact/hooks";
import { messageOf } from "../api/client";
import { Prose } from "./Prose";
import { Notice } from "./State";
import { failed } from "./toast";

/** What was entered in a form, by the names of its fields. */
export class Entries {
  readonly #data: FormData;
  constructor(form: HTMLFormElement) {
    this.#data = new FormData(form);
  }
  has = (name: string): boolean => this.#data.has(name);
  /** As typed, with any space around it. */
  raw = (name: string): string => String(this.#data.get(name) ?? "");
  text = (name: string): string => this.raw(name).trim();
  optional = (name: string): string | undefined => this.text(name) || undefined;
  number = (name: string): number | undefined => (this.text(name) ? Number(this.text(name)) : undefined);
  /** The words of a field, between commas or spaces. */
  words = (name: string): string[] =>
    this.text(name)
      .split(/[\s,]+/)
      .filter(Boolean);
  file(name: string): File | undefined {
    const file = this.#data.get(name);
    return file instanceof File && file.name ? file : undefined;
  }
}

export interface FormProps {
  submit: string;
  danger?: boolean;
  /** If it fails, the form says why and keeps what was entered. */
  onSubmit: (entries: Entries, form: HTMLFormElement) => unknown;
  /** More buttons, before the one that submits. */
  buttons?: ComponentChildren;
  /** Sets the fields and the button on one line. */
  inline?: boolean;
  children?: ComponentChildren;
}

export function Form({ submit, danger, onSubmit, buttons, inline, children }: FormProps): JSX.Element {
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});
  async function send(form: HTMLFormElement): Promise<void> {
    if (state.busy) return;
    setState({ busy: true });
    try {
      await onSubmit(new Entries(form), form);
      setState({});
    } catch (error) {
      if (form.isConnected) setState({ error: messageOf(error) });
      else failed(error);
    }
  }
  return (
    <form class={inline ? "form inline" : "form"} onSubmit={(event) => [event.preventDefault(), send(event.currentTarget)]}>
      {children}
      {state.error && <Notice tone="bad" text={state.error} />}
      <div class="form-buttons">
        {buttons}
        <button type="submit" class={`button ${danger ? "danger solid" : inline ? "" : "primary"}`} aria-disabled={state.busy || undefined}>
          {state.busy && <LoaderCircle />}
          {submit}
        </button>
      </div>
    </form>
  );
}

export interface FieldProps {
  name: string;
  label: string;
  /** What it holds at first. */
  value?: string | number;
  hint?: string;
  placeholder?: string;
  type?: "number" | "password" | "file" | "url";
  required?: boolean;
  readOnly?: boolean;
  min?: number;
  max?: number;
  accept?: string;
  /** Makes it a text area of so many lines. */
  rows?: number;
  /** Makes it a list to choose from: values, or pairs of a value and its label. */
  choices?: readonly (string | readonly [string, string])[];
  /** Values that are offered as one types. */
  suggestions?: string[];
  mono?: boolean;
  onChange?: (value: string) => void;
}

export function Field({
  name,
  label,
  value,
  hint,
  type,
  rows,
  choices,
  suggestions,
  mono,
  onChange,
  min,
  max,
  accept,
  ...rest
}: FieldProps): JSX.Element {
  const id = useId();
  const shared = {
    ...rest,
    id,
    name,
    class: mono ? "mono" : undefined,
    "aria-describedby": hint && `${id}-hint`,
    onInput: (event: { currentTarget: { value: string } }) => onChange?.(event.currentTarget.value),
  };
  const initial = value === undefined ? undefined : String(value);
  const typed = { defaultValue: initial, spellcheck: false, autocomplete: "off", autocapitalize: "off" } as const;
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {choices ? (
        <select {...shared} disabled={rest.readOnly}>
          {choices.map((choice) => {
            const [key, text] = typeof choice === "string" ? [choice, choice] : choice;
            return (
              <option key={key} value={key} {...{ defaultSelected: key === initial }}>
                {text}
              </option>
            );
          })}
        </select>
      ) : rows ? (
        <textarea {...shared} {...typed} rows={rows} />
      ) : (
        <input
          {...shared}
          {...typed}
          {...({ type, list: suggestions && `${id}-list` } as object)}
          min={min}
          max={max}
          accept={accept}
          step={type === "number" ? "any" : undefined}
        />
      )}
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((one) => (
            <option key={one} value={one} />
          ))}
        </datalist>
      )}
      {hint && (
        <p id={`${id}-hint`} class="hint">
          <Prose text={hint} />
        </p>
      )}
    </div>
  );
}

/** A check box. In a form it has a name and keeps its own state; elsewhere onChange makes it follow `checked`. */
export function Check(props: {
  label: string;
  name?: string;
  checked?: boolean;
  hint?: string;
  onChange?: (checked: boolean) => void;
}): JSX.Element {
  const { label, name, checked, hint, onChange } = props;
  return (
    <label class="check">
      <input
        type="checkbox"
        name={name}
        {...(onChange ? { checked } : { defaultChecked: checked })}
        onChange={(event) => onChange?.(event.currentTarget.checked)}
      />
      <span>
        {label}
        {hint && <span class="hint">{hint}</span>}
      </span>
    </label>
  );
}

/** Fields side by side, where there is room. */
export const FieldRow = ({ children }: { children: ComponentChildren }): JSX.Element => <div class="field-row">{children}</div>;

export function Search(props: { label: string; value: string; placeholder?: string; onChange: (value: string) => void }): JSX.Element {
  return (
    <input
      type="search"
      class="search"
      aria-label={props.label}
      placeholder={props.placeholder ?? props.label}
      value={props.value}
      spellcheck={false}
      autocapitalize="off"
      maxLength={2000}
      onInput={(event) => props.onChange(event.currentTarget.value)}
    />
  );
}
