import { Plus, RefreshCw, Shuffle, Trash2 } from "lucide-preact";
import type { JSX } from "preact";
import { askRotate, saveNetwork } from "../../actions/menu";
import { modeNames, NetworkFields } from "../../actions/network";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Instance, NetStatus, ReverseRequest } from "../../api/schema";
import { can } from "../../api/session";
import { Status, When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { ask } from "../../ui/Dialog";
import { Field, FieldRow, Form } from "../../ui/Form";
import { Card, Facts } from "../../ui/Page";
import { Empty, Loaded, Notice } from "../../ui/State";
import { Table } from "../../ui/Table";
import { killSwitchOf } from "../network/Exit";

export function AndroidNetwork({ android }: { android: Instance }): JSX.Element {
  return (
    <>
      {android.net ? (
        <WayOut android={android} net={android.net} />
      ) : (
        <Card title="Way out">
          <Empty
            title="The farm does not control this network"
            next="A VPN, a gateway, a proxy and the kill switch are for containers. Create one to use them."
          />
        </Card>
      )}
      <Reverses android={android} />
    </>
  );
}

function WayOut({ android, net }: { android: Instance; net: NetStatus }): JSX.Element {
  const { id } = android;
  const spec = useQuery(() => api.get("/api/instances/{id}", at({ id })));
  const { tunnel } = net;
  const actions = android.state === "booted" && (
    <>
      <Button
        needs="operate"
        icon={RefreshCw}
        label="Check the address"
        onClick={() => api.get("/api/instances/{id}/net", { params: { path: { id }, query: { refresh: true } } })}
      />
      {net.mode === "vpn" && <Button needs="operate" icon={Shuffle} label="Another exit" onClick={() => askRotate([android])} />}
    </>
  );
  return (
    <>
      <Card title="Way out" actions={actions}>
        {[tunnel?.detail, net.public_ip_error].map((text) => text && <Notice key={text} tone="warn" text={text} />)}
        <Facts
          rows={[
            ["Mode", modeNames[net.mode]],
            ["Profile", net.profile && `${net.profile} (${net.provider})`],
            ["Gateway", net.gateway],
            ["Proxy", net.proxy],
            ["Tunnel", tunnel && [<Status key="state" state={tunnel.state} />, " ", <When key="since" time={tunnel.since} />]],
            ["Server", tunnel?.server],
            ["Kill switch", killSwitchOf(net)],
            ["Public address", net.public_ip],
            ["Rules put back", net.repairs || undefined],
          ]}
        />
      </Card>
      {can("admin") && (
        <Card title="Change it" note="A change applies at the next start.">
          <Loaded query={spec}>
            {(read) => (
              <Form submit="Save" onSubmit={(entries) => saveNetwork([android], entries)}>
                <NetworkFields value={read.spec?.network} />
              </Form>
            )}
          </Loaded>
        </Card>
      )}
    </>
  );
}

function Reverses({ android: { id, reverses = [] } }: { android: Instance }): JSX.Element {
  async function change(body: Omit<ReverseRequest, "selector">): Promise<void> {
    const { results } = await api.post("/api/reverse", { body: { ...body, selector: String(id) } });
    if (!results[id]?.ok) throw new Error(results[id]?.detail);
  }
  const add = (): void =>
    ask(
      {
        title: "Let apps reach a server",
        submit: "Add",
        onSubmit: (entries) => change({ port: entries.number("port") ?? 0, to: entries.optional("to") }),
      },
      <FieldRow>
        <Field name="port" label="Port on the Android" type="number" min={1} max={65535} required placeholder="8080" />
        <Field name="to" label="Server" required placeholder="127.0.0.1:8080" hint="As the farm's machine reaches it." />
      </FieldRow>,
    );
  return (
    <Card title="Reverse ports" actions={<Button needs="admin" icon={Plus} label="Add a port" onClick={add} />}>
      <Table
        label="Reverse ports"
        rows={reverses}
        keyOf={({ port }) => port}
        empty={<Empty title="No reverse ports" next="An admin can add one, so that apps reach a test server at their own 127.0.0.1." />}
        columns={[
          { title: "Apps dial", cell: ({ port }) => <code>127.0.0.1:{port}</code> },
          { title: "And reach", cell: ({ to }) => <code>{to}</code> },
          {
            title: "Actions",
            kind: "actions",
            cell: ({ port }) => (
              <Button
                bare
                kind="quiet"
                needs="admin"
                icon={Trash2}
                label={`Remove port ${port}`}
                onClick={() => change({ port, remove: true })}
              />
            ),
          },
        ]}
      />
    </Card>
  );
}
