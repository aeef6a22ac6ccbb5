import type { JSX } from "preact";
import { api } from "../../api/client";
import { androids } from "../../api/farm";
import { type Query, useQuery } from "../../api/query";
import type { Usage, UsageSample } from "../../api/schema";
import { bytes } from "../../lib/format";
import { AndroidLink } from "../../ui/Android";
import { Chart } from "../../ui/Chart";
import { Card } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/State";
import { Table } from "../../ui/Table";

const useUsage = (): Query<Usage> => useQuery(() => api.get("/api/system/usage"), { topics: ["usage"] });

const percent = (value: number): string => `${Math.round(value)}%`;

export function UsageCharts(): JSX.Element {
  const query = useUsage();
  const free = query.data?.samples.at(-1)?.disk_free;
  return (
    <Card title="The host" note={free === undefined ? undefined : `${bytes(free)} of disk is free`}>
      <Loaded query={query}>
        {({ samples }) => {
          const series = (pick: (sample: UsageSample) => number | undefined): [number, number][] =>
            samples.flatMap((sample) => {
              const value = pick(sample);
              return value === undefined ? [] : [[Date.parse(sample.time), value]];
            });
          return (
            <div class="charts">
              <Chart title="Processor" points={series(({ cpu }) => cpu)} top={100} format={percent} />
              <Chart
                title="Memory"
                points={series((sample) => sample.memory_used)}
                top={samples.at(-1)?.memory_total ?? 1}
                format={bytes}
              />
              <Chart
                title="Booted"
                points={series(({ booted }) => booted)}
                top={Math.max(1, androids.value.length, ...samples.map(({ booted }) => booted))}
                format={String}
              />
            </div>
          );
        }}
      </Loaded>
    </Card>
  );
}

export function AndroidUsage(): JSX.Element {
  return (
    <Card title="Each Android">
      <Loaded query={useUsage()}>
        {(usage) => (
          <Table
            label="Usage of each Android"
            rows={usage.androids.toSorted((a, b) => (b.cpu ?? 0) - (a.cpu ?? 0))}
            keyOf={({ id }) => id}
            empty={
              <Empty
                title="Nothing to measure"
                next="Start a container to see what it uses. Pods, phones and simulated Androids are not measured."
              />
            }
            columns={[
              { title: "Android", cell: ({ id }) => <AndroidLink id={id} /> },
              { title: "Of one core", kind: "number", cell: ({ cpu }) => cpu !== undefined && percent(cpu) },
              { title: "Memory", kind: "number", cell: ({ memory }) => memory !== undefined && bytes(memory) },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
