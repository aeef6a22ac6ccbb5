import { computed } from "@preact/signals";
import { Inbox, Keyboard, ListChecks, LogOut, Menu as MenuIcon, Moon, Search, Sun, SunMoon } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { pending } from "../api/approvals";
import { androids, ended, system, tasks } from "../api/farm";
import { can, session } from "../api/session";
import { signOut } from "../api/signin";
import { theme } from "../lib/preference";
import { href, route } from "../lib/router";
import { listedPages } from "../pages";
import { openTasks } from "../tasks/Drawer";
import { waiting } from "../tasks/state";
import { Button, Segments } from "../ui/Button";
import { openPalette } from "./Palette";
import { openShortcuts } from "./shortcuts";

const active = computed(() => tasks.value.filter((task) => !ended(task)).length);
const needed = computed(() => tasks.value.some((task) => waiting(task).length > 0));
const calling = computed(
  () =>
    new Set(
      androids.value.flatMap(({ id, lease }) =>
        lease?.state === "set_aside" ? id : lease?.state === "needs_attention" ? lease.lease : [],
      ),
    ).size,
);

/** On a narrow screen it is a bar along the top, which unfolds. */
export function Sidebar({ current }: { current?: string }): JSX.Element {
  const [unfolded, setUnfolded] = useState(false);
  useEffect(() => setUnfolded(false), [route.value]);
  const now = session.value;
  const asks = pending.value.length > 0 && <b class="pill warn">{pending.value.length}</b>;
  return (
    <header class={unfolded ? "sidebar unfolded" : "sidebar"}>
      <div class="brand">
        <img src="/icon.svg" alt="" width={26} height={26} />
        <strong>{system.value?.name ?? "Super Farm"}</strong>
      </div>
      <button type="button" class="item find" onClick={openPalette}>
        <Search />
        <span>Search</span>
        <kbd>Ctrl K</kbd>
      </button>
      <nav aria-label="Pages">
        {listedPages().map((page) => (
          <a
            key={page.id}
            class={page.apart ? "item apart" : "item"}
            href={href(page.id)}
            aria-current={page.id === current ? "page" : undefined}
          >
            <page.icon />
            {page.label}
            {page.id === "approvals" && asks}
            {page.id === "leases" && can("admin") && calling.value > 0 && <b class="pill warn">{calling.value}</b>}
          </a>
        ))}
      </nav>
      {asks && (
        <a class="item asks" href={href("approvals")}>
          <Inbox />
          <span>Approvals</span>
          {asks}
        </a>
      )}
      <button type="button" class="item tasks" onClick={() => openTasks()}>
        <ListChecks />
        <span>Tasks</span>
        {active.value > 0 && <b class={needed.value ? "pill warn" : "pill"}>{active.value}</b>}
      </button>
      <button type="button" class="item unfold" aria-label="Menu" aria-expanded={unfolded} onClick={() => setUnfolded(!unfolded)}>
        <MenuIcon />
      </button>
      <div class="sidebar-foot">
        <div class="row spread">
          <Segments
            label="Theme"
            value={theme.value}
            onChange={(value) => {
              theme.value = value;
            }}
            choices={[
              { value: "auto", label: "The system's theme", icon: SunMoon },
              { value: "light", label: "Light theme", icon: Sun },
              { value: "dark", label: "Dark theme", icon: Moon },
            ]}
          />
          <Button bare kind="quiet" icon={Keyboard} label="Keyboard shortcuts" onClick={openShortcuts} />
        </div>
        {now.state === "in" && (
          <div class="row spread who">
            <div class="titled">
              <span>{now.grant.name}</span>
              <span class="hint">{now.grant.scope === "read" ? "read only" : now.grant.scope}</span>
            </div>
            {now.csrf && <Button bare kind="quiet" icon={LogOut} label="Sign out" onClick={signOut} />}
          </div>
        )}
      </div>
    </header>
  );
}
