import { RefreshCw } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useErrorBoundary, useRef, useState } from "preact/hooks";
import { messageOf } from "../api/client";
import { epoch, link, system } from "../api/farm";
import { session } from "../api/session";
import { route } from "../lib/router";
import { pageOf } from "../pages";
import { Button } from "../ui/Button";
import { Overlays } from "../ui/Dialog";
import { Missing, Page } from "../ui/Page";
import { Loading, Notice } from "../ui/State";
import { Gate } from "./Gate";
import { Sidebar } from "./Sidebar";
import { useShortcuts } from "./shortcuts";

export function App(): JSX.Element {
  return (
    <>
      {session.value.state === "in" ? <Shell /> : <Gate />}
      <Overlays />
    </>
  );
}

function Shell(): JSX.Element {
  const main = useRef<HTMLElement>(null);
  const [name, ...parts] = route.value.parts;
  const page = pageOf(name);
  const place = `${name} ${parts.slice(0, page?.depth ?? 0)}`;
  useShortcuts();
  useEffect(() => scrollTo(0, 0), [place]);
  // The link that was followed may be gone, and the keyboard's place with it.
  useEffect(() => {
    if (document.activeElement === document.body) main.current?.focus({ preventScroll: true });
  }, [route.value]);

  return (
    <div class="shell">
      <button type="button" class="button skip" onClick={() => main.current?.focus()}>
        Skip to the page
      </button>
      <Sidebar current={page?.under ?? page?.id} />
      <main ref={main} tabIndex={-1}>
        <Connection />
        {epoch.value === 0 ? (
          <Page title={page?.label ?? "Loading"}>
            <Loading />
          </Page>
        ) : (
          <Contained key={place}>{page ? <page.view parts={parts} /> : <Missing />}</Contained>
        )}
      </main>
    </div>
  );
}

const reload = <Button icon={RefreshCw} label="Reload" onClick={() => location.reload()} />;

function Connection(): JSX.Element | null {
  const version = system.value?.version;
  const [loaded, setLoaded] = useState(version);
  useEffect(() => setLoaded(loaded ?? version), [version]);
  if (link.value === "lost") {
    return (
      <div class="connection" role="status">
        <Notice
          tone="warn"
          text="The farm does not answer, so this page may be out of date. It carries on by itself when `sf serve` is back."
        />
      </div>
    );
  }
  return loaded && version !== loaded ? (
    <Notice tone="info" text={`The farm now runs version ${version}. Reload for its panel.`}>
      {reload}
    </Notice>
  ) : null;
}

/** Keeps a fault in one page from taking the rest of the panel with it. */
function Contained({ children }: { children: JSX.Element }): JSX.Element {
  const [error, reset] = useErrorBoundary(console.error);
  useEffect(() => void (error && reset()), [route.value]);
  if (!error) return children;
  return (
    <Page title="This page has failed">
      <Notice tone="bad" text={messageOf(error)}>
        {reload}
      </Notice>
    </Page>
  );
}
