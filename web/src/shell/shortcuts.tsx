import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { openCreate } from "../actions/create";
import { can } from "../api/session";
import { singleKeys } from "../lib/preference";
import { go, href } from "../lib/router";
import { listedPages } from "../pages";
import { openTasks } from "../tasks/Drawer";
import { Dialog, openDialog } from "../ui/Dialog";
import { Check } from "../ui/Form";
import { openPalette } from "./Palette";

/** How long after g the letter of a page may come. */
const chordMs = 1500;

function filter(): void {
  const field = document.querySelector<HTMLElement>("main .search");
  if (field) field.focus();
  else openPalette();
}

const singles = (): { key: string; label: string; run: () => void }[] => [
  { key: "/", label: "Filter this page", run: filter },
  { key: "t", label: "Tasks", run: () => openTasks() },
  ...(can("farm") ? [{ key: "n", label: "Create Androids", run: openCreate }] : []),
  { key: "?", label: "These shortcuts", run: openShortcuts },
];

export function useShortcuts(): void {
  useEffect(() => {
    let chordUntil = 0;
    function onKey(event: KeyboardEvent): void {
      const { key, ctrlKey, metaKey, altKey, defaultPrevented } = event;
      if (defaultPrevented || altKey) return;
      if (ctrlKey || metaKey) {
        if (key?.toLowerCase() !== "k") return;
        event.preventDefault();
        if (!document.querySelector("dialog form")) openPalette();
        return;
      }
      const [target] = event.composedPath();
      const typing =
        target instanceof HTMLElement && (target.isContentEditable || target.matches("input:not([type=checkbox]), textarea, select"));
      if (typing || singleKeys.value === "off" || document.querySelector("dialog, :popover-open")) return;
      const chord = Date.now() < chordUntil;
      chordUntil = key === "g" ? Date.now() + chordMs : 0;
      const page = chord && listedPages().find((one) => one.key === key || one.formerly?.key === key);
      const single = !chord && singles().find((one) => one.key === key);
      if (page) {
        go(href(page.id));
        document.querySelector("main")?.focus({ preventScroll: true });
      } else if (single) single.run();
      else return;
      event.preventDefault();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}

export function openShortcuts(): void {
  openDialog(<Shortcuts />);
}

function Shortcuts(): JSX.Element {
  const groups: [string, [string, string][]][] = [
    ["Anywhere", [["Ctrl K", "Search and commands"], ...singles().map(({ key, label }): [string, string] => [key, label])]],
    ["Go to", listedPages().map(({ key, label }) => [`g ${key}`, label])],
    [
      "On a screen",
      [
        ["Esc", "Back (or the right button)"],
        ["Ctrl drag", "Pinch"],
        ["Ctrl V", "Paste"],
        ["Ctrl C", "Copy"],
        ["Alt click", "Copy an element's selector"],
        ["Tab", "Leave the screen"],
      ],
    ],
    [
      "Elsewhere",
      [
        ["Ctrl S", "Save, in the editor"],
        ["Ctrl Space", "Complete, in the editor"],
        ["Shift Tab", "Leave the terminal"],
        ["Shift click", "Choose a range of Androids"],
      ],
    ],
  ];
  return (
    <Dialog title="Keyboard shortcuts" kind="wide">
      <div class="shortcuts">
        {groups.map(([title, rows]) => (
          <div key={title}>
            <h3>{title}</h3>
            {rows.map(([keys, label]) => (
              <div key={keys} class="row spread">
                {label}
                <span class="row tight">
                  {keys.split(" ").map((key) => (
                    <kbd key={key}>{key}</kbd>
                  ))}
                </span>
              </div>
            ))}
          </div>
        ))}
      </div>
      <Check
        label="Single keys are shortcuts"
        checked={singleKeys.value === "on"}
        onChange={(on) => {
          singleKeys.value = on ? "on" : "off";
        }}
      />
    </Dialog>
  );
}
