import type { JSX } from "preact";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Instance } from "../../api/schema";
import { can } from "../../api/session";
import { mayWatch, tenancyOf } from "../../api/tenancy";
import { bytes } from "../../lib/format";
import { href } from "../../lib/router";
import { kindOf } from "../../ui/Android";
import { When } from "../../ui/Badge";
import { Copyable } from "../../ui/Button";
import { Card, Facts } from "../../ui/Page";
import { Prose } from "../../ui/Prose";
import { Empty, Loaded, Notice } from "../../ui/State";
import { Table } from "../../ui/Table";

export function Overview({ android }: { android: Instance }): JSX.Element {
  const { id, state, busy, tags } = android;
  const version = `${state} ${busy} ${android.last_error}`;
  const info = useQuery(state === "booted" && mayWatch(android) && (() => api.get("/api/instances/{id}/info", at({ id }))), { version });
  const device = info.data;
  const screen = device?.screen ?? android.screen;
  const tagLinks = tags.map((tag) => (
    <a key={tag} class="tag" href={`${href("androids")}?filter=tag:${tag}`}>
      {tag}
    </a>
  ));
  return (
    <>
      {android.last_error && <Notice tone="bad" text={android.last_error} />}
      {[...android.warnings, ...(info.error ? [info.error] : [])].map((text) => (
        <Notice key={text} tone="warn" text={text} />
      ))}
      <Card title="About">
        <Facts
          rows={[
            ["Id", id],
            ["Kind", android.simulated ? "Simulated: this is not real Android" : kindOf(android)],
            ["Node", android.node],
            ["Model", device ? `${device.maker} ${device.model}` : android.model],
            ["Android", device ? `${device.release} (API ${device.sdk}), ${device.abis.join(", ")}` : android.android_version],
            ["Screen", screen && `${screen.width} × ${screen.height}, ${screen.dpi} dpi`],
            ["Lease", tenancyOf(android)],
            [
              "Stock adb",
              can("member") && android.serial && <Copyable key="adb" text={`adb connect ${android.serial}`} what="the adb command" />,
            ],
            ["Tags", tags.length > 0 && tagLinks],
            ["In front", device?.foreground],
            ["Battery", device?.battery !== undefined && `${device.battery}%`],
            ["Free space", device?.free_bytes !== undefined && bytes(device.free_bytes)],
            ["Image", android.image],
            ["Graphics", android.gpu && (android.gpu.vendor ? `${android.gpu.vendor}, ${android.gpu.node}` : "Software")],
            ["Attached at", android.source],
            ["Created", <When key="created" time={android.created} />],
          ]}
        />
      </Card>
      {can("member") && <History id={id} version={version} />}
    </>
  );
}

function History({ id, version }: { id: number; version: string }): JSX.Element {
  const history = useQuery(() => api.get("/api/instances/{id}/logs", at({ id })), { version });
  return (
    <Card title="History" note="Since the daemon started">
      <Loaded query={history}>
        {({ lines }) => (
          <Table
            label="History"
            rows={lines.map((line, n) => ({ ...line, n })).reverse()}
            keyOf={({ n }) => n}
            empty={<Empty title="Nothing has happened" next="Starts, stops and faults are listed here." />}
            columns={[
              { title: "Event", cell: ({ message }) => <Prose text={message} /> },
              { title: "When", kind: "number", cell: ({ time }) => <When time={time} /> },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
