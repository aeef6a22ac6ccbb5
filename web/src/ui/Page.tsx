import { ChevronRight } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useEffect } from "preact/hooks";
import { pending } from "../api/approvals";
import { system } from "../api/farm";
import { can, type Need } from "../api/session";
import { href } from "../lib/router";
import { Button } from "./Button";
import { Empty } from "./State";

interface PageProps {
  title: string;
  /** The page that this one lies under. */
  parent?: { label: string; href: string };
  /** Stands beside the title. */
  status?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, parent, status, actions, children }: PageProps): JSX.Element {
  const farm = system.value?.name ?? "Super Farm";
  const asks = pending.value.length;
  useEffect(() => {
    document.title = `${asks > 0 ? `(${asks}) ` : ""}${title} · ${farm}`;
  }, [title, farm, asks]);
  return (
    <>
      <div class="page-head">
        {parent && (
          <a class="crumb" href={parent.href}>
            {parent.label}
            <ChevronRight />
          </a>
        )}
        <h1>{title}</h1>
        {status}
        <div class="row end">{actions}</div>
      </div>
      {children}
    </>
  );
}

export function Missing({ what = "page" }: { what?: string }): JSX.Element {
  return (
    <Page title="Not found">
      <Empty title={`There is no such ${what}`} next="It may have been removed, or your token may not reach it.">
        <Button label="Go to the dashboard" href={href("dashboard")} />
      </Empty>
    </Page>
  );
}

/** A titled part of a page. A table or a list that is its child reaches its edges. */
export function Card({
  title,
  note,
  actions,
  children,
}: {
  title: string;
  note?: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class="card">
      <div class="card-head">
        <div>
          <h2>{title}</h2>
          {note && <p class="hint">{note}</p>}
        </div>
        <div class="row end">{actions}</div>
      </div>
      {children}
    </div>
  );
}

export interface Tab {
  id: string;
  label: string;
  needs?: Need;
  view: () => ComponentChildren;
}

/** On a narrow screen the tabs scroll sideways. */
function centre(tab: HTMLElement | null): void {
  if (!tab?.parentElement) return;
  const bar = tab.parentElement;
  bar.scrollTo({ left: tab.offsetLeft - bar.offsetLeft - (bar.clientWidth - tab.offsetWidth) / 2 });
}

/** Parts of a page, each with its own address under `base`. The first that the token may see is the default. */
export function Tabs({ base, current, tabs }: { base: (string | number)[]; current?: string; tabs: Tab[] }): JSX.Element {
  const allowed = tabs.filter((tab) => can(tab.needs));
  const shown = current ? allowed.find((tab) => tab.id === current) : allowed[0];
  return (
    <div class="stack">
      <nav class="tabs" aria-label="Parts of this page">
        {allowed.map((tab) => (
          <a
            key={tab.id}
            href={href(...base, tab.id)}
            aria-current={tab === shown ? "page" : undefined}
            ref={tab === shown ? centre : undefined}
          >
            {tab.label}
          </a>
        ))}
      </nav>
      <div key={shown?.id} class="stack">
        {shown ? (
          shown.view()
        ) : (
          <Empty title="Nothing to show here" next="This part does not exist, or your token may not see it. Choose one above." />
        )}
      </div>
    </div>
  );
}

/** Names with their values. A row without a value is left out. */
export function Facts({ rows }: { rows: [string, ComponentChildren][] }): JSX.Element {
  return (
    <dl class="facts">
      {rows
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** Text as a program printed it. It takes the focus, so that keys can scroll it. */
export function Printed({ text }: { text: string }): JSX.Element {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
    <pre class="printed" tabIndex={0}>
      {text}
    </pre>
  );
}
