import type { JSX } from "preact";
import type { NetStatus } from "../../api/schema";
import { Status } from "../../ui/Badge";

/** An Android's way out, in a few words, after the state of its tunnel, which a narrow column must not cut off. */
export function Exit({ net }: { net?: NetStatus }): JSX.Element {
  if (!net) return <span class="hint">Not managed</span>;
  const name = {
    direct: "Direct",
    none: "No network",
    vpn: `VPN ${net.profile ?? ""}`,
    gateway: `Gateway ${net.gateway ?? ""}`,
    proxy: `Proxy ${net.proxy ?? ""}`,
  }[net.mode];
  return (
    <>
      {net.tunnel && <Status state={net.tunnel.state} />} {name}
    </>
  );
}

/** It is called on only when the rules have been read back from the kernel. */
export function killSwitchOf({ mode, killswitch, enforced }: NetStatus): string {
  if (mode === "direct" || mode === "none") return "";
  return killswitch ? (enforced ? "On" : "On once it runs") : "Off";
}
