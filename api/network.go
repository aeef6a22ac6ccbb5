package api

import "time"

// The modes of an Android's network.
const (
	NetDirect  = "direct"
	NetVPN     = "vpn"
	NetGateway = "gateway"
	NetProxy   = "proxy"
	NetNone    = "none"
)

// The kinds of tunnel.
const (
	ProviderOpenVPN   = "openvpn"
	ProviderWireGuard = "wireguard"
)

// TunnelState says whether a way out (a VPN, a gateway's VPN or a proxy) works.
type TunnelState string

// The states of a tunnel.
const (
	TunnelConnecting TunnelState = "connecting" // the first attempt has not ended
	TunnelUp         TunnelState = "up"
	TunnelDown       TunnelState = "down" // with a fault, and being tried again
)

// TunnelFault names why a tunnel is down.
type TunnelFault string

// The faults of a tunnel.
const (
	FaultAuth        TunnelFault = "auth_failed"
	FaultTLS         TunnelFault = "tls_error"
	FaultDNS         TunnelFault = "dns_error"
	FaultUnreachable TunnelFault = "unreachable"
	FaultConfig      TunnelFault = "config_error"
	FaultTun         TunnelFault = "tun_error"
)

// Tunnel is the state of a way out.
type Tunnel struct {
	State  TunnelState `json:"state" enum:"connecting,up,down"`
	Fault  TunnelFault `json:"fault,omitempty" enum:"auth_failed,tls_error,dns_error,unreachable,config_error,tun_error"`
	Detail string      `json:"detail,omitempty" doc:"The fault in words."`
	Server string      `json:"server,omitempty" doc:"The address and port in use, or being tried."`
	Since  time.Time   `json:"since,omitzero" doc:"When it came to be in this state."`
}

// NetStatus is an Android's network: as its sidecar enforces it while the
// Android runs, and as it is set otherwise.
type NetStatus struct {
	Mode       string  `json:"mode" enum:"direct,vpn,gateway,proxy,none"`
	Killswitch bool    `json:"killswitch" doc:"Nothing leaves while the tunnel, gateway or proxy is down."`
	Enforced   bool    `json:"enforced" doc:"A sidecar runs, and has read its rules back from the kernel."`
	Profile    string  `json:"profile,omitempty"`
	Provider   string  `json:"provider,omitempty"`
	Gateway    string  `json:"gateway,omitempty"`
	Proxy      string  `json:"proxy,omitempty"`
	Tunnel     *Tunnel `json:"tunnel,omitempty"`
	Repairs    int     `json:"repairs,omitempty" doc:"How often the sidecar has put its rules back."`

	PublicIP      string    `json:"public_ip,omitempty" doc:"From the last check, until the tunnel changes."`
	PublicIPTime  time.Time `json:"public_ip_time,omitzero"`
	PublicIPError string    `json:"public_ip_error,omitempty"`
	SharedWith    []int     `json:"shared_with,omitempty" doc:"Other Androids with the same public address or, where that is not known, the same server. Only in a network status."`
}

// GatewayState is what a shared gateway is doing.
type GatewayState struct {
	Running bool    `json:"running"`
	Subnet  string  `json:"subnet,omitempty" doc:"Its members' network."`
	Tunnel  *Tunnel `json:"tunnel,omitempty"`
}
