import { Copy } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../api/client";
import { useQuery } from "../../api/query";
import { Button, Copyable, copy, Segments } from "../../ui/Button";
import { Card, Printed } from "../../ui/Page";
import { Prose } from "../../ui/Prose";
import { Loaded, Notice } from "../../ui/State";

const ways = [
  { value: "stdio", label: "stdio" },
  { value: "http", label: "HTTP" },
];

export function Connect(): JSX.Element {
  const query = useQuery(() => api.get("/api/mcp/info"), { topics: ["config"] });
  const [picked, setPicked] = useState("");
  const [way, setWay] = useState("stdio");
  return (
    <Card title="Connect an assistant" note="On the farm's own machine, over MCP.">
      <Loaded query={query}>
        {({ enabled, clients, http_command: command }) => {
          const client = clients.find(({ id }) => id === picked) ?? clients[0];
          const snippet = way === "http" ? client?.http : client?.stdio;
          return (
            <>
              {!enabled && <Notice tone="warn" text="MCP is switched off by the setting `ai.mcp.enabled`." />}
              <div class="row">
                <select aria-label="Client" value={client?.id} onChange={(event) => setPicked(event.currentTarget.value)}>
                  {clients.map(({ id, name }) => (
                    <option key={id} value={id}>
                      {name}
                    </option>
                  ))}
                </select>
                <Segments label="Transport" value={way} choices={ways} onChange={setWay} />
                <div class="row end">{snippet && <Button icon={Copy} label="Copy" onClick={() => copy(snippet.text)} />}</div>
              </div>
              <p class="hint">
                <Prose text={snippet?.where ?? `${client?.name} cannot reach a server on this machine over HTTP. Use stdio.`} />
              </p>
              {snippet && <Printed text={snippet.text} />}
              {snippet && way === "http" && (
                <div class="row">
                  <span class="hint">Start the server with</span>
                  <Copyable text={command} what="the command" />
                </div>
              )}
            </>
          );
        }}
      </Loaded>
    </Card>
  );
}
