import { KeyRound, Play, PowerOff } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useEffect } from "preact/hooks";
import { ActionButtons } from "../../actions/Buttons";
import { sendFiles } from "../../actions/files";
import { power } from "../../actions/power";
import { androidsById } from "../../api/farm";
import type { Instance } from "../../api/schema";
import { isUp } from "../../api/select";
import { mayManage, mayUse, mayWatch, tenancyOf } from "../../api/tenancy";
import { href } from "../../lib/router";
import { ScreenButtons } from "../../live/Buttons";
import { Inspector } from "../../live/Inspector";
import { useInput } from "../../live/input";
import { useInspection } from "../../live/inspect";
import { Screen } from "../../live/Screen";
import { Busy } from "../../tasks/Busy";
import { AndroidStatus, kindOf } from "../../ui/Android";
import { Tag } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Lazy } from "../../ui/Lazy";
import { Missing, Page, Tabs } from "../../ui/Page";
import { Empty, Notice } from "../../ui/State";
import { Held } from "../../ui/Tenancy";
import { AndroidApps } from "./Apps";
import { Files } from "./Files";
import { Logcat } from "./Logcat";
import { AndroidNetwork } from "./Network";
import { Overview } from "./Overview";
import { AndroidSettings } from "./Settings";

export function AndroidPage({ parts: [id, tab] }: { parts: string[] }): JSX.Element {
  const android = androidsById.value.get(Number(id));
  return android ? <One key={android.uid} android={android} tab={tab} /> : <Missing what="Android" />;
}

const loadTerminal = async () => (await import("./Terminal")).Terminal;

function One({ android, tab = "screen" }: { android: Instance; tab?: string }): JSX.Element {
  const { id, state, busy } = android;
  const { sink, reach } = useInput(state === "booted" ? String(id) : "", id);
  const inspection = useInspection(android);
  const inspecting = tab === "screen";
  useEffect(() => inspection.setReading(false), [inspecting]);

  const unless = (allowed: boolean): JSX.Element | false =>
    state !== "booted" ? <NotBooted android={android} /> : !allowed && <Kept android={android} />;
  const toWatch = (view: ComponentChildren) => () => unless(mayWatch(android)) || view;
  const toUse = (view: ComponentChildren) => () => unless(mayUse(android)) || view;
  const status = (
    <>
      <AndroidStatus android={android} />
      <Tag>{kindOf(android)}</Tag>
    </>
  );
  return (
    <Page
      title={android.name}
      parent={{ label: "Androids", href: href("androids") }}
      status={status}
      actions={<ActionButtons androids={[android]} />}
    >
      <div class={inspecting ? "stage tabbed" : "stage tabbed aside"}>
        <div class="stage-screen">
          <Screen
            android={android}
            sink={sink}
            reach={reach[id]}
            inspection={inspecting ? inspection : undefined}
            readsOnHover={!busy && mayUse(android)}
            onDrop={sink && ((files) => sendFiles(String(id), files))}
          >
            <ScreenButtons android={android} sink={sink} />
          </Screen>
        </div>
        <div class="stack">
          <Held android={android} />
          <Busy android={android} />
          <Tabs
            base={["android", id]}
            current={tab}
            tabs={[
              { id: "screen", label: "Screen", view: toWatch(<Inspector inspection={inspection} sink={sink} />) },
              { id: "overview", label: "Overview", view: () => <Overview android={android} /> },
              { id: "apps", label: "Apps", view: toWatch(<AndroidApps android={android} />) },
              {
                id: "logs",
                label: "Logcat",
                view: () => <Logcat id={id} absent={unless(mayWatch(android))} />,
              },
              { id: "shell", label: "Terminal", needs: "operate", view: toUse(<Lazy load={loadTerminal} props={{ id }} />) },
              { id: "files", label: "Files", needs: "operate", view: toUse(<Files id={id} />) },
              {
                id: "network",
                label: "Network",
                needs: "member",
                view: () => (mayWatch(android) ? <AndroidNetwork android={android} /> : <Kept android={android} />),
              },
              {
                id: "settings",
                label: "Settings",
                needs: "operate",
                view: () => (mayWatch(android) ? <AndroidSettings android={android} /> : <Kept android={android} />),
              },
            ]}
          />
        </div>
      </div>
    </Page>
  );
}

function Kept({ android }: { android: Instance }): JSX.Element {
  return (
    <div class="card">
      <Empty icon={KeyRound} title={tenancyOf(android) ?? "Not yours"} next="This shows once the Android is yours to use." />
    </div>
  );
}

function NotBooted({ android }: { android: Instance }): JSX.Element {
  if (android.state === "error") return <Notice tone="bad" text={android.last_error} />;
  return (
    <div class="card">
      {isUp(android) ? (
        <Empty title="It is booting" next="This shows as soon as it has." />
      ) : (
        <Empty icon={PowerOff} title="It is not running" next="This shows once the Android is started.">
          {mayManage(android) && <Button needs="operate" icon={Play} label="Start the Android" onClick={() => power("start", [android])} />}
        </Empty>
      )}
    </div>
  );
}
