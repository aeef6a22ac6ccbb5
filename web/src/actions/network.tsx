import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import { useQuery } from "../api/query";
import type { NetworkSpec } from "../api/schema";
import { type Entries, Field, FieldRow } from "../ui/Form";

export const modeNames: Record<string, string> = {
  direct: "Direct",
  vpn: "Its own VPN tunnel",
  gateway: "A shared gateway",
  proxy: "A proxy",
  none: "No network",
};

/** The choices of a list that is still being read keep the one that is set, so that saving never drops it. */
const including = (names: string[] = [], chosen?: string): string[] => [...new Set(chosen ? [chosen, ...names] : names)];

/** The fields that choose an Android's way out. */
export function NetworkFields({ value = {} }: { value?: NetworkSpec }): JSX.Element {
  const [mode, setMode] = useState(value.mode ?? "");
  const profiles = useQuery(mode === "vpn" && (() => api.get("/api/net/profiles")), { topics: ["network"] }).data?.profiles.map(
    ({ name }) => name,
  );
  const gateways = useQuery(mode === "gateway" && (() => api.get("/api/net/gateways")), { topics: ["network"] }).data?.gateways.map(
    ({ name }) => name,
  );
  const usual = ["", "Default"] as const;
  return (
    <FieldRow>
      <Field name="mode" label="Network" value={value.mode} onChange={setMode} choices={[usual, ...Object.entries(modeNames)]} />
      {mode === "vpn" && (
        <Field
          name="vpn_profile"
          label="VPN profile"
          value={value.vpn_profile}
          choices={[usual, ...including(profiles, value.vpn_profile)]}
        />
      )}
      {mode === "gateway" && (
        <Field name="gateway" label="Gateway" value={value.gateway} choices={[usual, ...including(gateways, value.gateway)]} />
      )}
      {mode === "proxy" && <Field name="proxy" label="Proxy" value={value.proxy} placeholder="socks5://10.0.0.5:1080" />}
      {mode === "proxy" && <Field name="proxy_credentials" label="Stored login" value={value.proxy_credentials} placeholder="None" />}
    </FieldRow>
  );
}

export function networkOf(entries: Entries): NetworkSpec {
  const names = ["mode", "vpn_profile", "gateway", "proxy", "proxy_credentials"] as const;
  return Object.fromEntries(names.map((name) => [name, entries.optional(name)]));
}
