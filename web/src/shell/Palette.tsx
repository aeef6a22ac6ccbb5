import { ChevronRight, CirclePlay, Keyboard, ListChecks, Moon, Plug, Plus, Smartphone, Sun, SunMoon } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { openAttach, openCreate } from "../actions/create";
import { actionsFor } from "../actions/menu";
import { powerActions } from "../actions/power";
import { openRun, targetOf, useTargets } from "../actions/run";
import { androids, androidsById } from "../api/farm";
import { can } from "../api/session";
import { theme } from "../lib/preference";
import { go, href, route } from "../lib/router";
import { listedPages } from "../pages";
import { openTasks } from "../tasks/Drawer";
import { closeDialog, Dialog, openDialog } from "../ui/Dialog";
import { reveal, stepped } from "../ui/listbox";
import { type Action, perform } from "../ui/Menu";
import { openShortcuts } from "./shortcuts";

type Command = Action & { note: string };

const mostShown = 40;

export function openPalette(): void {
  openDialog(<Palette />);
}

function commands(targets: [string, string][]): Command[] {
  const [page, id] = route.value.parts;
  const here = page === "android" ? androidsById.value.get(Number(id)) : undefined;
  const noted = (note: string, actions: (Action | false)[]): Command[] =>
    actions.flatMap((action) => (action ? [{ ...action, note }] : []));
  const themes = [
    ["auto", "The system's theme", SunMoon],
    ["light", "Light theme", Sun],
    ["dark", "Dark theme", Moon],
  ] as const;
  return [
    ...(here ? noted(here.name, [...powerActions([here]), ...actionsFor([here])]) : []),
    ...listedPages().map(({ id: to, label, icon }) => ({ label, icon, note: "Page", run: () => go(href(to)) })),
    ...noted("Command", [
      { label: "Create Androids…", icon: Plus, needs: "farm", run: openCreate },
      { label: "Attach phones…", icon: Plug, needs: "admin", run: openAttach },
      { label: "Tasks", icon: ListChecks, run: () => openTasks() },
      { label: "Keyboard shortcuts", icon: Keyboard, run: openShortcuts },
      ...themes.map(([value, label, icon]) => ({ label, icon, run: () => Object.assign(theme, { value }) })),
    ]),
    ...listedPages().flatMap(({ id: to, label: note, tabs = [] }) =>
      tabs.map(({ id: tab, label, needs }) => ({ label, note, needs, icon: ChevronRight, run: () => go(href(to, tab)) })),
    ),
    ...androids.value.map(({ id: n, name, tags }) => ({
      label: name,
      icon: Smartphone,
      note: [`Android ${n}`, ...tags].join(" · "),
      run: () => go(href("android", n)),
    })),
    ...noted(
      "Automation",
      targets.map(([value, label]) => ({
        label: `Run ${label}…`,
        icon: CirclePlay,
        needs: "operate",
        run: () => openRun({ ...targetOf(value), selector: here && String(here.id) }),
      })),
    ),
  ];
}

/** Those that hold every word, with the ones that begin with the text first. */
function matching(all: Command[], text: string): Command[] {
  const sought = text.trim().toLowerCase();
  const words = sought.split(/\s+/);
  const found = all.filter(
    ({ label, note, needs }) => can(needs) && words.every((word) => `${label} ${note}`.toLowerCase().includes(word)),
  );
  const rank = ({ label }: Command): number => (label.toLowerCase() === sought ? 0 : label.toLowerCase().startsWith(sought) ? 1 : 2);
  return found.sort((a, b) => rank(a) - rank(b)).slice(0, mostShown);
}

function Palette(): JSX.Element {
  const [{ text, now }, setState] = useState({ text: "", now: 0 });
  const shown = matching(commands(useTargets().choices ?? []), text);

  function choose(command?: Command): void {
    if (!command) return;
    closeDialog();
    void perform(command);
  }

  return (
    <Dialog title="Search and commands" kind="palette">
      <input
        role="combobox"
        aria-label="Search Androids, pages and commands"
        placeholder="Search Androids, pages and commands"
        aria-expanded="true"
        aria-controls="palette"
        aria-activedescendant={shown[now] && `palette-${now}`}
        spellcheck={false}
        value={text}
        onInput={(event) => setState({ text: event.currentTarget.value, now: 0 })}
        onKeyDown={(event) => {
          const next = stepped(event.key, now, shown.length);
          if (next !== undefined) setState({ text, now: next });
          else if (event.key === "Enter") choose(shown[now]);
          else return;
          event.preventDefault();
        }}
      />
      <div id="palette" class="options" role="listbox" aria-label="Results">
        {shown.map((command, i) => (
          // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the field has the focus and takes the keys
          <div
            key={`${command.note} ${command.label}`}
            id={`palette-${i}`}
            role="option"
            aria-selected={i === now}
            ref={i === now ? reveal : undefined}
            onClick={() => choose(command)}
          >
            {command.icon && <command.icon />}
            <span>{command.label}</span>
            <span class="hint">{command.note}</span>
          </div>
        ))}
      </div>
      {shown.length === 0 && <p class="empty hint">Nothing matches. Try an Android's name, its id or a tag.</p>}
    </Dialog>
  );
}
