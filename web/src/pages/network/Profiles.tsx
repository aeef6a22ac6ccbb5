import { KeyRound, Plus, Shield, Trash2, Upload } from "lucide-preact";
import type { JSX } from "preact";
import { sending } from "../../actions/files";
import { api, at, upload } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Profile } from "../../api/schema";
import { count } from "../../lib/format";
import { Button, FileButton } from "../../ui/Button";
import { ask } from "../../ui/Dialog";
import { type Entries, Field, FieldRow } from "../../ui/Form";
import { Card } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";
import { done, failed } from "../../ui/toast";
import { confirmLoss, usedBy } from "./users";

async function importProfiles(files: File[]): Promise<void> {
  for (const file of files) {
    const { profiles, refused, warnings } = await sending(file, (onProgress) => upload("/api/net/profiles", file, { onProgress }));
    if (profiles.length > 0) done(`Imported ${profiles.length === 1 ? profiles[0]?.name : count(profiles.length, "profile")}.`);
    const problems = [...refused.map(({ file: name, reason }) => `${name}: ${reason}`), ...warnings];
    if (problems.length > 0) failed(problems.join("\n"));
  }
}

function remarkOn({ error, provider, needs_login: needsLogin, dropped }: Profile): string {
  return (
    error ??
    [
      provider === "openvpn" ? "OpenVPN" : "WireGuard",
      needsLogin && "takes a login",
      dropped.length > 0 && `left out: ${dropped.join(", ")}`,
    ]
      .filter(Boolean)
      .join(" · ")
  );
}

export function Profiles(): JSX.Element {
  const query = useQuery(() => api.get("/api/net/profiles"), { topics: ["network"] });
  const remove = ({ name, used_by: users }: Profile): void =>
    confirmLoss("Remove", `the profile ${name}`, users, (force) =>
      api.delete("/api/net/profiles/{name}", { params: { path: { name }, query: { force } } }),
    );
  return (
    <Card
      title="VPN profiles"
      actions={<FileButton needs="admin" icon={Upload} label="Import" accept=".ovpn,.conf,.zip" onFiles={importProfiles} />}
    >
      <Loaded query={query}>
        {({ profiles }) => (
          <Table
            label="VPN profiles"
            rows={profiles}
            keyOf={({ name }) => name}
            empty={
              <Empty
                icon={Shield}
                title="No VPN profiles"
                next="An admin imports your provider's OpenVPN or WireGuard files, or a zip of them."
              />
            }
            columns={[
              { title: "Name", cell: (profile) => <Titled note={remarkOn(profile)}>{profile.name}</Titled> },
              {
                title: "Server",
                kind: "extra",
                cell: ({ remotes: [first, ...rest] }) =>
                  first && `${first.host}:${first.port} (${first.proto})${rest.length > 0 ? ` and ${rest.length} more` : ""}`,
              },
              { title: "Used by", cell: (profile) => usedBy(profile.used_by) },
              {
                title: "Actions",
                kind: "actions",
                cell: (profile) => (
                  <Button bare kind="quiet" needs="admin" icon={Trash2} label={`Remove ${profile.name}`} onClick={() => remove(profile)} />
                ),
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

export function Credentials(): JSX.Element {
  const query = useQuery(() => api.get("/api/net/credentials"), { topics: ["network"] });
  const store = (entries: Entries) =>
    api.put("/api/net/credentials/{name}", {
      ...at({ name: entries.text("name") }),
      body: { username: entries.raw("user"), password: entries.raw("password") },
    });
  const add = (): void =>
    ask(
      { title: "Store a login", submit: "Store", onSubmit: store },
      <>
        <Field
          name="name"
          label="Name"
          required
          value={query.data?.default}
          hint="Androids' own tunnels use this name. One that is stored is replaced."
        />
        <FieldRow>
          <Field name="user" label="User" required />
          <Field name="password" label="Password" type="password" required />
        </FieldRow>
      </>,
    );
  return (
    <Card
      title="Logins"
      note="For VPNs and proxies. A password is never shown again."
      actions={<Button icon={Plus} label="Store a login" onClick={add} />}
    >
      <Loaded query={query}>
        {({ credentials }) => (
          <Table
            label="Logins"
            rows={credentials}
            keyOf={({ name }) => name}
            empty={<Empty icon={KeyRound} title="No logins" next="Store one if a profile or a proxy takes a user name and a password." />}
            columns={[
              { title: "Name", cell: ({ name }) => name },
              { title: "Used by", cell: (login) => usedBy(login.used_by) },
              {
                title: "Actions",
                kind: "actions",
                cell: ({ name, used_by: users }) => (
                  <Button
                    bare
                    kind="quiet"
                    icon={Trash2}
                    label={`Remove ${name}`}
                    onClick={() =>
                      confirmLoss("Remove", `the login ${name}`, users, (force) =>
                        api.delete("/api/net/credentials/{name}", { params: { path: { name }, query: { force } } }),
                      )
                    }
                  />
                ),
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
