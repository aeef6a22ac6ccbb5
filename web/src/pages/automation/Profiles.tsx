import { Plus, Trash2 } from "lucide-preact";
import type { JSX } from "preact";
import { api, at } from "../../api/client";
import { useQuery } from "../../api/query";
import { can } from "../../api/session";
import { DocumentPage } from "../../editor/DocumentPage";
import { count } from "../../lib/format";
import { go, href } from "../../lib/router";
import { Status } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { ask } from "../../ui/Dialog";
import { Field } from "../../ui/Form";
import { Card, Page } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";

const parent = { label: "App profiles", href: href("automation", "apps") };

function askPackage(): void {
  ask(
    { title: "Write a profile", submit: "Open", onSubmit: (entries) => go(href("automation", "apps", entries.text("package"))) },
    <Field name="package" label="The app's package" required placeholder="com.example.shop" />,
  );
}

export function Profiles(): JSX.Element {
  const query = useQuery(() => api.get("/api/automation/profiles"), { topics: ["profiles"] });
  return (
    <Card
      title="App profiles"
      note="What is true of an app in every run."
      actions={<Button needs="admin" icon={Plus} label="Write a profile" onClick={askPackage} />}
    >
      <Loaded query={query}>
        {({ profiles }) => (
          <Table
            label="App profiles"
            rows={profiles}
            keyOf={(profile) => profile.package}
            empty={
              <Empty
                title="No profiles"
                next="An admin writes one to name an app's elements, close its pop-ups, and list what must never be tapped."
              />
            }
            columns={[
              {
                title: "App",
                cell: (profile) => (
                  <Titled note={profile.problems?.[0]?.message ?? profile.notes}>
                    <a href={href("automation", "apps", profile.package)}>{profile.package}</a>
                  </Titled>
                ),
              },
              {
                title: "Holds",
                cell: ({ valid, roles = {}, overlays = [], never_tap: never = [] }) =>
                  valid ? (
                    `${count(Object.keys(roles).length, "role")}, ${count(overlays.length, "pop-up")}, ${never.length} never tapped`
                  ) : (
                    <Status state="invalid" />
                  ),
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

export function ProfilePage({ name }: { name: string }): JSX.Element {
  const here = at({ package: name });
  async function read(): Promise<{ text?: string }> {
    const { profiles } = await api.get("/api/automation/profiles");
    return profiles.some((profile) => profile.package === name) ? api.get("/api/automation/profiles/{package}", here) : {};
  }
  const query = useQuery(read, { topics: ["profiles"] });
  if (!query.data) {
    return (
      <Page title={name} parent={parent}>
        <Loaded query={query}>{() => null}</Loaded>
      </Page>
    );
  }
  return (
    <DocumentPage
      title={name}
      parent={parent}
      stored={query.data.text}
      template={`package: ${name}\nnever_tap:\n  - Delete account\n`}
      readOnly={!can("admin")}
      unsavable={can("admin") ? undefined : "Only an admin can change a profile."}
      schema={() => api.get("/api/automation/profiles/schema")}
      save={(text) => api.put("/api/automation/profiles/{package}", { ...here, body: { text } })}
      remove={() => api.delete("/api/automation/profiles/{package}", here)}
    />
  );
}

export function Fixes(): JSX.Element | null {
  const query = useQuery(can("host") && (() => api.get("/api/automation/fixes")), { topics: ["fixes"] });
  if (!can("host")) return null;
  return (
    <Card title="Learned fixes" note="Elements that stood in for ones that had changed.">
      <Loaded query={query}>
        {({ fixes }) => (
          <Table
            label="Learned fixes"
            rows={fixes}
            keyOf={({ id }) => id}
            empty={
              <Empty
                title="Nothing has been learned"
                next="Set up `automation.llm`, and what a model mends in a run is kept here for the next."
              />
            }
            columns={[
              { title: "Step", cell: ({ step, flow }) => <Titled note={flow}>{step}</Titled> },
              { title: "Now taps", cell: (fix) => <code>{fix.new}</code> },
              {
                title: "Actions",
                kind: "actions",
                cell: ({ id, step }) => (
                  <Button
                    bare
                    kind="quiet"
                    needs="admin"
                    icon={Trash2}
                    label={`Forget the fix of ${step}`}
                    onClick={() => api.delete("/api/automation/fixes/{id}", at({ id }))}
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
