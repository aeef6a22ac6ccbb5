import { CircleDot, Plus } from "lucide-preact";
import type { JSX } from "preact";
import { api } from "../../api/client";
import { useQuery } from "../../api/query";
import { count } from "../../lib/format";
import { go, href } from "../../lib/router";
import { Status, When } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { ask } from "../../ui/Dialog";
import { type Entries, Field } from "../../ui/Form";
import { Card } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";

function askDataset(): void {
  async function create(entries: Entries): Promise<void> {
    const body = { name: entries.text("name"), package: entries.optional("package"), description: entries.optional("description") };
    go(href("automation", "record", (await api.post("/api/automation/datasets", { body })).slug));
  }
  ask(
    { title: "Teach a task", submit: "Begin", onSubmit: create },
    <>
      <Field name="name" label="Name" required placeholder="Add a note" />
      <Field name="package" label="App" placeholder="com.example.shop" hint="Its package. You can also choose it while you record." />
      <Field name="description" label="The goal, in words" />
    </>,
  );
}

export function Datasets(): JSX.Element {
  const query = useQuery(() => api.get("/api/automation/datasets"), { topics: ["datasets", "recordings"] });
  return (
    <Card
      title="Datasets"
      note="Each holds the recordings of one task."
      actions={<Button kind="primary" needs="operate" icon={Plus} label="Teach a task" onClick={askDataset} />}
    >
      <Loaded query={query}>
        {({ datasets }) => (
          <Table
            label="Datasets"
            rows={datasets}
            keyOf={({ slug }) => slug}
            empty={
              <Empty
                icon={CircleDot}
                title="Nothing is recorded yet"
                next="Do a task three times by clicking on an Android's screen. The farm then makes a program of it, for every Android."
              />
            }
            columns={[
              {
                title: "Task",
                cell: ({ slug, name, description, problem }) => (
                  <Titled note={problem ?? description}>
                    <a href={href("automation", "record", slug)}>{name}</a>
                  </Titled>
                ),
              },
              { title: "App", kind: "extra", cell: (dataset) => dataset.package },
              {
                title: "Recordings",
                cell: ({ recordings }) =>
                  recordings.some(({ state }) => state === "recording") ? (
                    <Status state="recording" />
                  ) : (
                    count(recordings.length, "recording")
                  ),
              },
              { title: "Made", kind: "extra", cell: ({ created }) => <When time={created} /> },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
