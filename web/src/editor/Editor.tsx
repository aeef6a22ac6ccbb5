import { autocompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { EditorState, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, highlightActiveLine, keymap, lineNumbers, WidgetType } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Problem } from "../api/schema";
import { useLatest } from "../lib/hooks";
import { type Keys, keysAt, rangeOf } from "./assist";

export interface EditorProps {
  label: string;
  /** What it holds at first. */
  text: string;
  readOnly: boolean;
  problems: Problem[];
  /** For completion. */
  keys?: Keys;
  onChange: (text: string) => void;
  onSave: () => void;
}

class Message extends WidgetType {
  readonly text: string;
  constructor(text: string) {
    super();
    this.text = text;
  }
  override eq = (other: Message): boolean => other.text === this.text;
  toDOM = (): HTMLElement => Object.assign(document.createElement("div"), { className: "cm-problem", textContent: this.text });
}

const setProblems = StateEffect.define<Problem[]>();

/** Underlines each mistake, and writes it out below its line. */
const problemMarks = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, { effects, changes, newDoc: doc }) {
    const problems = effects.find((effect) => effect.is(setProblems))?.value;
    if (!problems) return marks.map(changes);
    const ranges = problems.flatMap(({ line: n = 1, column, message }: Problem) => {
      const line = doc.line(Math.max(1, Math.min(n, doc.lines)));
      const [from, to] = rangeOf(line.text, column);
      const note = Decoration.widget({ widget: new Message(message), block: true, side: 1 }).range(line.to);
      return from < to ? [Decoration.mark({ class: "cm-wrong" }).range(line.from + from, line.from + to), note] : [note];
    });
    return Decoration.set(ranges, true);
  },
  provide: (field) => EditorView.decorations.from(field),
});

/** Left to the browser, typing over coloured text adds a style attribute, which the policy refuses. */
const typingOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { state } = view;
    if (inputType !== "insertText" || data === null || state.selection.main.empty || state.readOnly) return false;
    view.dispatch(state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});

const look = EditorView.theme({
  "&": { fontSize: "13px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.65" },
  ".cm-content": { minHeight: "50vh", padding: "10px 0", caretColor: "var(--text)" },
  ".cm-gutters": { background: "var(--sunken)", color: "var(--muted)", border: "none", padding: "0 6px" },
  ".cm-line": { paddingLeft: "12px" },
  ".cm-activeLine": { background: "none" },
  "&.cm-focused .cm-activeLine": { background: "var(--sunken)" },
  ".cm-wrong": { textDecoration: "underline wavy var(--bad)", textUnderlineOffset: "3px" },
  ".cm-problem": { padding: "2px 12px", color: "var(--bad)", background: "var(--bad-soft)", fontFamily: "var(--sans)" },
  ".cm-tooltip": { background: "var(--surface)", border: "1px solid var(--line)", borderRadius: "6px", boxShadow: "var(--shadow)" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]": { background: "var(--accent-soft)", color: "var(--text)" },
});

const colours = HighlightStyle.define([
  { tag: tags.definition(tags.propertyName), color: "var(--accent)" },
  { tag: tags.string, color: "var(--ok)" },
  { tag: [tags.comment, tags.punctuation], color: "var(--muted)" },
]);

/** Edits YAML. It lives in a shadow root, where CodeMirror sets its styles in a way that the content security policy allows. */
export function Editor(props: EditorProps): JSX.Element {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(undefined);
  const latest = useLatest(props);

  useEffect(() => {
    function save(): boolean {
      latest.current.onSave();
      return true;
    }
    const root = host.current?.attachShadow({ mode: "open" });
    const editor = new EditorView({
      root,
      parent: root,
      doc: props.text,
      extensions: [
        lineNumbers(),
        highlightActiveLine(),
        history(),
        indentOnInput(),
        yaml(),
        syntaxHighlighting(colours),
        look,
        problemMarks,
        typingOverSelection,
        EditorView.lineWrapping,
        EditorState.readOnly.of(props.readOnly),
        EditorView.contentAttributes.of({ "aria-label": props.label }),
        EditorView.updateListener.of(({ docChanged, state }) => docChanged && latest.current.onChange(state.doc.toString())),
        keymap.of([{ key: "Mod-s", run: save }, ...defaultKeymap, ...historyKeymap]),
        autocompletion({
          icons: false,
          override: [
            ({ state, pos, explicit }) => {
              const line = state.doc.lineAt(pos);
              const found = latest.current.keys && keysAt(latest.current.keys, line.text.slice(0, pos - line.from));
              if (!found || (!found.typed && !explicit)) return null;
              return { from: pos - found.typed.length, options: found.keys.map(([label, info]) => ({ label, info, apply: `${label}: ` })) };
            },
          ],
        }),
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, []);
  useEffect(() => view.current?.dispatch({ effects: setProblems.of(props.problems) }), [props.problems]);
  return <div ref={host} class="editor" />;
}
