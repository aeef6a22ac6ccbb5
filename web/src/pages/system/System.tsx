import { RefreshCw } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../api/client";
import { androids, system } from "../../api/farm";
import { useQuery } from "../../api/query";
import type { ClusterCapacity, HostCheck } from "../../api/schema";
import { isUp } from "../../api/select";
import { bytes, count } from "../../lib/format";
import { selectorOf } from "../../lib/selector";
import { When } from "../../ui/Badge";
import { Button, Segments } from "../../ui/Button";
import { Checks } from "../../ui/Checks";
import { Card, Facts, Page, type Tab, Tabs } from "../../ui/Page";
import { Empty, Loaded, Notice } from "../../ui/State";
import { Table, Titled } from "../../ui/Table";
import { Helpers, Images } from "./Images";
import { AndroidUsage, UsageCharts } from "./Usage";

export const systemTabs: Tab[] = [
  { id: "usage", label: "Usage and capacity", view: () => <Load /> },
  { id: "doctor", label: "Doctor", view: () => <Doctor /> },
  { id: "images", label: "Images", view: () => [<Images key="images" />, <Helpers key="helpers" />] },
];

export function SystemPage({ parts: [tab] }: { parts: string[] }): JSX.Element {
  const farm = system.value;
  const status = farm && (
    <span class="hint">
      Version {farm.version}, started <When time={farm.started} />
    </span>
  );
  return (
    <Page title="System" status={status}>
      <Tabs base={["system"]} current={tab} tabs={systemTabs} />
    </Page>
  );
}

function Load(): JSX.Element {
  const running = androids.value.filter(isUp).length;
  return (
    <>
      <UsageCharts />
      <Capacities running={running} />
      <AndroidUsage />
    </>
  );
}

const limits = { cpu: "the processor", memory: "memory", gpu: "the graphics cards" };

function Capacities({ running }: { running: number }): JSX.Element {
  const [workload, setWorkload] = useState<"video" | "light">("video");
  const query = useQuery(() => api.get("/api/system/capacity", { params: { query: { workload } } }), {
    topics: ["config"],
    version: `${workload} ${running}`,
  });
  const choices = [
    { value: "video", label: "Video" },
    { value: "light", label: "Light use" },
  ] as const;
  const host = (
    <Card
      title="Capacity"
      note="An estimate, for containers"
      actions={<Segments label="Workload" value={workload} choices={[...choices]} onChange={setWorkload} />}
    >
      <Loaded query={query}>
        {(capacity) => (
          <>
            {capacity.over && <Notice tone="warn" text={capacity.over} />}
            <progress max={Math.max(capacity.estimate, 1)} value={capacity.running ?? 0} aria-label="Capacity in use" />
            <Facts
              rows={[
                ["Running", `${capacity.running ?? 0} of about ${capacity.estimate}, limited by ${limits[capacity.limited_by]}`],
                ["Processor", `${count(capacity.threads, "thread")}: room for ${capacity.by_cpu}`],
                ["Memory", `${bytes(capacity.memory_mb * 2 ** 20)}: room for ${capacity.by_memory}`],
                ["Graphics", `${capacity.renderer}${capacity.by_gpu === undefined ? "" : `: room for ${capacity.by_gpu}`}`],
                ["Past it", capacity.enforced ? "A start is refused" : "A start gets a warning"],
                ["Note", capacity.note],
              ]}
            />
          </>
        )}
      </Loaded>
    </Card>
  );
  return (
    <>
      {query.data?.cluster && <Cluster capacity={query.data.cluster} />}
      <div class="columns even">
        {host}
        <Graphics running={running} />
      </div>
    </>
  );
}

function Cluster({ capacity: { nodes, running, estimate, error } }: { capacity: ClusterCapacity }): JSX.Element {
  const on = (name: string): string => selectorOf(androids.value.filter(({ node }) => node === name).map(({ id }) => id));
  return (
    <Card title="Cluster" note={error ? undefined : `${running ?? 0} running, of about ${estimate} if nothing else runs on the nodes`}>
      {error && <Notice tone="warn" text={error} />}
      <Table
        label="Nodes"
        rows={nodes}
        keyOf={({ name }) => name}
        columns={[
          { title: "Node", cell: ({ name, unfit }) => <Titled note={unfit}>{name}</Titled> },
          { title: "Offers", kind: "extra", cell: ({ cpus, memory_mb }) => `${count(cpus, "CPU")}, ${bytes(memory_mb * 2 ** 20)}` },
          { title: "Room for", cell: ({ estimate, limited_by }) => (limited_by ? `${estimate}, limited by ${limited_by}` : "None") },
          { title: "Androids", cell: ({ name }) => on(name) },
        ]}
      />
    </Card>
  );
}

function Graphics({ running }: { running: number }): JSX.Element {
  const query = useQuery(() => api.get("/api/system/gpus"), { topics: ["config"], version: running });
  return (
    <Card title="Graphics cards" note={query.data && `Mode: ${query.data.mode}`}>
      <Loaded query={query}>
        {({ gpus }) => (
          <Table
            label="Graphics cards"
            rows={gpus}
            keyOf={({ pci, name }) => pci ?? name}
            empty={<Empty title="No graphics card" next="Containers render on the processor. `sf doctor` says what a card needs." />}
            columns={[
              { title: "Card", cell: ({ name, note, node }) => <Titled note={note ?? node}>{name}</Titled> },
              { title: "Androids", cell: (gpu) => selectorOf(gpu.androids ?? []) },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

function Doctor(): JSX.Element {
  const query = useQuery(() => api.get("/api/system/doctor"));
  const again = (
    <Button
      icon={RefreshCw}
      label="Check again"
      onClick={() => api.get("/api/system/doctor", { params: { query: { fresh: true } } }).then(query.reload)}
    />
  );
  return (
    <Loaded query={query}>
      {({ checks, note }) => {
        const wrong = ({ status }: HostCheck): boolean => status === "fail" || status === "warn";
        const problems = checks.filter(wrong).sort((a, b) => a.status.localeCompare(b.status));
        const rest = checks.filter((check) => !wrong(check));
        return (
          <>
            {note && <Notice tone="info" text={note} />}
            <Card title={problems.length > 0 ? `${count(problems.length, "thing")} to mend` : "Nothing to mend"} actions={again}>
              {problems.length > 0 && <Checks checks={problems} />}
            </Card>
            <Card title="The other checks">
              <Checks checks={rest} />
            </Card>
          </>
        );
      }}
    </Loaded>
  );
}
