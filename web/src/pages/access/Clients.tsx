import { Plug, Trash2 } from "lucide-preact";
import type { JSX } from "preact";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import type { OAuthGrant } from "../../api/schema";
import { When } from "../../ui/Badge";
import { Button, Copyable } from "../../ui/Button";
import { ask, confirm } from "../../ui/Dialog";
import { Field } from "../../ui/Form";
import { Card } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";
import { reachColumns } from "../settings/Tokens";

const margin = 4;

function QRCode({ rows }: { rows: string[] }): JSX.Element {
  const side = rows.length + 2 * margin;
  const dark = rows.flatMap((row, y) => [...row].map((cell, x) => (cell === "1" ? `M${x + margin} ${y + margin}h1v1h-1z` : "")));
  return (
    <svg class="qr" viewBox={`0 0 ${side} ${side}`} role="img" aria-label="The seed as a QR code">
      <path d={dark.join("")} />
    </svg>
  );
}

async function enrol(): Promise<void> {
  const { qr, secret } = await api.post("/api/mcp/totp");
  ask(
    {
      title: "Set up an authenticator",
      submit: "Confirm",
      onSubmit: (entries) => api.post("/api/mcp/totp/confirm", { body: { code: entries.text("code") } }),
    },
    <>
      <p>Scan this with an authenticator app, or type the seed into it.</p>
      <QRCode rows={qr} />
      <Copyable text={secret} what="the seed" />
      <Field name="code" label="The app's code" required mono placeholder="123456" />
    </>,
  );
}

function SecondFactor(): JSX.Element {
  const query = useQuery(() => api.get("/api/mcp/totp"), { topics: ["tokens"] });
  const remove = (): void =>
    confirm("Remove the authenticator?", "The owner's token alone will then be enough to let a client in.", "Remove", () =>
      api.delete("/api/mcp/totp"),
    );
  return (
    <Card title="A second factor at consent">
      <Loaded query={query}>
        {({ enrolled, since }) => (
          <div class="row spread">
            {enrolled ? (
              <p>
                Letting a client in also takes a code from the authenticator that was set up <When time={since} />.
              </p>
            ) : (
              <p>Letting a client in takes the owner's token alone.</p>
            )}
            {enrolled ? <Button key="off" label="Remove" onClick={remove} /> : <Button key="on" label="Set up" onClick={enrol} />}
          </div>
        )}
      </Loaded>
    </Card>
  );
}

function revoke({ name }: OAuthGrant): void {
  confirm(`Revoke ${name}?`, "The client is cut off at once, and has to ask for your consent again.", "Revoke", () =>
    api.delete("/api/mcp/grants/{name}", at({ name })),
  );
}

export function Clients(): JSX.Element {
  const query = useQuery(() => api.get("/api/mcp/grants"), { topics: ["tokens"] });
  return (
    <>
      <Card title="Clients" note="Those that you let in over HTTP. Each holds an assistant token.">
        <Loaded query={query}>
          {({ grants }) => (
            <Table<OAuthGrant>
              label="Clients"
              rows={grants}
              keyOf={({ name }) => name}
              empty={<Empty icon={Plug} title="No clients" next="Run `sf mcp --http`, and a client that connects asks for your consent." />}
              columns={[
                { title: "Token", cell: (grant) => <Titled note={<>Calls itself “{grant.client_name}”</>}>{grant.name}</Titled> },
                { title: "Sent to", kind: "extra", cell: ({ redirect_uri: uri }) => uri },
                ...reachColumns,
                {
                  title: "Actions",
                  kind: "actions",
                  cell: (grant) => <Button bare kind="quiet" icon={Trash2} label={`Revoke ${grant.name}`} onClick={() => revoke(grant)} />,
                },
              ]}
            />
          )}
        </Loaded>
      </Card>
      <SecondFactor />
    </>
  );
}
