// Package sidecar is the protocol between the daemon and the network sidecar of
// an Android or a gateway: what is said, and who may say it.
//
// A sidecar outlives the daemon that started it, and so meets newer ones. Within
// a version, fields and paths are only added. A field whose neglect could leak traffic
// needs a new version, and the daemon goes on speaking the older ones.
package sidecar

import (
	"net/netip"
	"time"

	"github.com/superfarm/superfarm/api"
)

const (
	// Version is the version of the protocol that this program's sidecar speaks.
	Version = 1
	// Port is where a sidecar listens on its uplink.
	Port = 7443
	// Command is the argument that makes sf a sidecar.
	Command = "sidecar"
	// BootEnv is the environment variable that holds a sidecar's Boot, as JSON.
	BootEnv = "SF_SIDECAR"
	// ADBPort is where Android's adbd listens.
	ADBPort = 5555
)

// The two ends of the link between a sidecar and its Android. Every pair has
// the same, in namespaces of its own. RouterAddr is also Android's resolver.
var (
	RouterAddr  = netip.MustParseAddr("198.19.0.1")
	AndroidAddr = netip.MustParseAddr("198.19.0.2")
)

// SharedRange holds the addresses that sidecars use on a gateway's network.
var SharedRange = netip.MustParsePrefix("198.19.128.0/17")

// Alias returns the address that a sidecar uses on a gateway's network, given
// the one that its container has there. A container that has just started is a
// plain machine with a route to the uplink, which would answer or forward
// whatever was still being sent to the sidecar before it. So nothing is ever
// sent to a container's own address.
func Alias(given netip.Prefix) netip.Prefix {
	bits := max(given.Bits(), SharedRange.Bits())
	alias, own, network := SharedRange.Addr().As4(), given.Addr().As4(), netip.PrefixFrom(given.Addr(), bits).Masked().Addr().As4()
	for i := range alias {
		alias[i] |= own[i] ^ network[i]
	}
	return netip.PrefixFrom(netip.AddrFrom4(alias), bits)
}

// Boot is what a sidecar must know before it can be spoken to. Until it gets a
// Config it lets nothing out.
type Boot struct {
	Identity Identity `json:"identity"`
	// Shared is the subnet of a gateway's network, if the sidecar has an
	// interface there. Its other interface is the uplink.
	Shared netip.Prefix `json:"shared,omitzero"`
	// Gateway makes it serve the members on Shared, in place of an Android.
	Gateway bool `json:"gateway,omitempty"`
	// Pod says that it is a pod's. It then keeps all the routes of its uplink, takes
	// calls from any address, puts ConfigFile in force, and only then makes ReadyFile.
	Pod bool `json:"pod,omitempty"`
}

// The files of a sidecar in a pod.
const (
	ConfigFile = "/etc/superfarm/config.json"
	ReadyFile  = "/run/ready"
)

// Identity is a sidecar's certificate and key, and the authority whose clients
// it obeys, each as PEM.
type Identity struct {
	Cert      string `json:"cert"`
	Key       string `json:"key"`
	Authority string `json:"authority"`
}

// Config is the network that a sidecar enforces. It holds secrets, which is why
// it travels over the connection or in a Secret, and is in no container's settings.
type Config struct {
	// Mode is one of the api.Net modes. A gateway's own is vpn.
	Mode string `json:"mode"`
	// Killswitch, when off, lets the modes vpn and gateway fall back to direct
	// while the tunnel is down. A gateway and the other modes ignore it.
	Killswitch bool `json:"killswitch"`
	// DNS are the resolvers for the names of servers, and for Android wherever a
	// tunnel names none.
	DNS []netip.Addr `json:"dns"`
	// DNSOnUplink keeps those resolvers open on the uplink in the modes vpn and gateway.
	DNSOnUplink bool `json:"dns_on_uplink,omitempty"`
	// IPv6 lets IPv6 into a tunnel. It never leaves by the uplink.
	IPv6 bool `json:"ipv6,omitempty"`
	// MTU is the largest packet that the host's way out takes, if that is small.
	MTU int `json:"mtu,omitempty"`
	// Blocked are closed to direct traffic, besides the private ranges: the
	// host's own addresses and the farm's subnets. Allowed overrides both.
	Blocked []netip.Prefix `json:"blocked,omitempty"`
	Allowed []netip.Prefix `json:"allowed,omitempty"`

	VPN     *VPN     `json:"vpn,omitempty"`
	Gateway *Gateway `json:"gateway,omitempty"`
	Proxy   *Proxy   `json:"proxy,omitempty"`
}

// VPN is a tunnel to make.
type VPN struct {
	// Name and Profile are a profile's name and its sanitised text.
	Name    string `json:"name"`
	Profile string `json:"profile"`
	Login
	ExtraArgs []string `json:"extra_args,omitempty"`
	// Avoid is a server, as api.Tunnel names it, to try last.
	Avoid string `json:"avoid,omitempty"`

	Ping        time.Duration `json:"ping"`
	PingRestart time.Duration `json:"ping_restart"`
	// DeadAfter is how long a tunnel may leave probes unanswered.
	DeadAfter time.Duration `json:"dead_after"`
	// Retries is how often each pinned address is tried before the servers'
	// names are looked up again.
	Retries int `json:"retries"`
}

// Gateway is the shared gateway that a member sends everything to.
type Gateway struct {
	Name string `json:"name"`
	// Address is its Alias.
	Address netip.Addr `json:"address"`
}

// Proxy is the proxy that carries all TCP and DNS.
type Proxy struct {
	// Scheme is http or socks5.
	Scheme string `json:"scheme"`
	// Address is HOST:PORT. The host HostName is the machine that runs the sidecar.
	Address string `json:"address"`
	Login
	// DeadAfter is as for a VPN.
	DeadAfter time.Duration `json:"dead_after"`
}

// HostName names the machine that a sidecar runs on.
const HostName = "host.docker.internal"

// Login is a user name and a password.
type Login struct {
	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty"`
}

// Status is what a sidecar enforces now.
type Status struct {
	Version int `json:"version"`
	// Revision differs after each change.
	Revision int64 `json:"revision"`
	// Configured is false until the first Config is in force.
	Configured bool `json:"configured"`
	// Net is filled but for SharedWith, and a gateway's member has no Tunnel.
	Net api.NetStatus `json:"net"`
	// Problem says why Net.Enforced is false.
	Problem string `json:"problem,omitempty"`
}

// DrillLimit is how long a drill may last.
const DrillLimit = 20 * time.Second

// Bait returns the addresses that Android sends to in a drill, IPv4's first. They
// are set aside for documentation, so they are nobody's, and no fence closes them.
func Bait() []netip.Addr {
	return []netip.Addr{netip.MustParseAddr("192.0.2.253"), netip.MustParseAddr("2001:db8:5f::253")}
}

// Drill is what a sidecar saw while it held the rules of a tunnel that is down.
type Drill struct {
	// TCP and UDP count the packets for the Bait that came from Android.
	TCP int `json:"tcp"`
	UDP int `json:"udp"`
	// Escaped counts those that only the drill kept from leaving, other than to a gateway.
	Escaped int `json:"escaped"`
	// Bypasses counts Android's links that do not lead to the sidecar.
	Bypasses int `json:"bypasses"`
	// Fallback says that the kill switch is off, and Names that lookups go around a tunnel that is down.
	Fallback bool `json:"fallback"`
	Names    bool `json:"names"`
}
