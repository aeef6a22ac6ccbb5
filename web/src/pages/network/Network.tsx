import { Network, RefreshCw, Shuffle } from "lucide-preact";
import type { JSX } from "preact";
import { openCreate } from "../../actions/create";
import { askRotate } from "../../actions/menu";
import { api } from "../../api/client";
import { androids, androidsById } from "../../api/farm";
import { useQuery } from "../../api/query";
import { href } from "../../lib/router";
import { selectorOf } from "../../lib/selector";
import { Button } from "../../ui/Button";
import { Card, Page, type Tab, Tabs } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";
import { Exit, killSwitchOf } from "./Exit";
import { Gateways } from "./Gateways";
import { Credentials, Profiles } from "./Profiles";

export const networkTabs: Tab[] = [
  { id: "tunnels", label: "Tunnels", view: () => <Tunnels /> },
  { id: "profiles", label: "VPN profiles", view: () => <Profiles /> },
  { id: "gateways", label: "Gateways", view: () => <Gateways /> },
  { id: "logins", label: "Logins", needs: "admin", view: () => <Credentials /> },
];

export function NetworkPage({ parts: [tab] }: { parts: string[] }): JSX.Element {
  return (
    <Page title="Network">
      <Tabs base={["network"]} current={tab} tabs={networkTabs} />
    </Page>
  );
}

function Tunnels(): JSX.Element {
  const nets = androids.value.flatMap(({ id, state, net }) => (net ? [[id, state, net]] : []));
  const read = (refresh: boolean) => api.get("/api/net/status", { params: { query: { selector: "all", refresh } } });
  const status = useQuery(() => read(false), { version: JSON.stringify(nets) });
  const check = nets.length > 0 && (
    <Button needs="operate" icon={RefreshCw} label="Check the addresses" onClick={() => read(true).then(status.reload)} />
  );
  return (
    <Card title="Each Android's way out" actions={check}>
      <Loaded query={status}>
        {({ instances }) => (
          <Table
            label="Tunnels"
            rows={instances.flatMap(({ id, name, net }) => (net ? [{ id, name, net }] : []))}
            keyOf={({ id }) => id}
            empty={
              <Empty
                icon={Network}
                title="No Android has a managed network"
                next="Each container can have its own VPN tunnel, a gateway or a proxy, behind a kill switch. Phones and simulated Androids cannot."
              >
                <Button needs="farm" label="Create a container" onClick={openCreate} />
              </Empty>
            }
            columns={[
              { title: "Android", cell: ({ id, name }) => <a href={href("android", id, "network")}>{name}</a> },
              {
                title: "Way out",
                cell: ({ net }) => (
                  <Titled note={net.tunnel?.detail ?? net.tunnel?.server}>
                    <Exit net={net} />
                  </Titled>
                ),
              },
              { title: "Kill switch", kind: "extra", cell: ({ net }) => killSwitchOf(net) },
              {
                title: "Public address",
                kind: "extra",
                cell: ({ net }) => (
                  <Titled note={net.public_ip_error ?? (net.shared_with?.length ? `Shared with ${selectorOf(net.shared_with)}` : "")}>
                    {net.public_ip}
                  </Titled>
                ),
              },
              {
                title: "Actions",
                kind: "actions",
                cell({ id, name, net }) {
                  const android = androidsById.value.get(id);
                  return (
                    android &&
                    net.mode === "vpn" && (
                      <Button
                        bare
                        kind="quiet"
                        needs="operate"
                        icon={Shuffle}
                        label={`Move ${name} to another exit`}
                        onClick={() => askRotate([android])}
                      />
                    )
                  );
                },
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
