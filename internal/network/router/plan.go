//go:build linux

package router

import (
	"net/netip"
	"slices"

	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/network/tunnel"
)

// The interfaces of the private namespace, besides tunnel.Device.
const (
	loopback     = "lo"
	lanDevice    = "lan0"
	uplinkDevice = "uplink0"
	sharedDevice = "shared0"
)

const (
	dnsPort   = 53
	proxyPort = 7480 // where Android's TCP is redirected to
)

// site is what the container was given. It never changes.
type site struct {
	uplink, shared port
	host           netip.Addr // the uplink's gateway, and outside a pod where the daemon calls from
	serves         bool       // it is a gateway
	pod            *podLink   // nil outside a pod
}

// port is one of the container's interfaces.
type port struct {
	name string // in the container
	addr netip.Prefix
	mtu  int
}

// side is a link between the router and those it routes for.
type side struct {
	device       string
	addr4, addr6 netip.Prefix // the router's
}

func (s site) inside() side {
	if s.serves {
		return s.sharedSide()
	}
	return side{lanDevice, netip.PrefixFrom(sidecar.RouterAddr, 30), netip.MustParsePrefix("fd53:4661:726d::1/64")}
}

func (s site) sharedSide() side {
	return side{sharedDevice, s.shared.addr, netip.PrefixFrom(shared6(s.shared.addr.Addr()), 64)}
}

// shared6 is the IPv6 address of a sidecar on a gateway's network. It ends in
// the IPv4 one, so nobody has to hand it out.
func shared6(addr netip.Addr) netip.Addr {
	bytes := netip.MustParseAddr("fd53:4661:726d:1::").As16()
	copy(bytes[12:], addr.AsSlice())
	return netip.AddrFrom16(bytes)
}

// way is how traffic from the inside leaves.
type way int

const (
	closed way = iota
	direct
	viaTunnel
	viaGateway
	viaProxy
)

// device returns the interface that packets are forwarded to, if they are.
func (w way) device() string {
	switch w {
	case direct:
		return uplinkDevice
	case viaTunnel:
		return tunnel.Device
	case viaGateway:
		return sharedDevice
	default:
		return ""
	}
}

// plan is all that the kernel is to hold. With only its site, it lets nothing out.
type plan struct {
	site
	way     way
	ipv6    bool        // the inside has IPv6
	link    tunnel.Link // open to the sidecar's probes, even while the way is another
	gateway netip.Addr  // a member's, even while the way is another
	fence   fence       // of direct
	mtu     int         // of the host's way out, if that is small

	// These are open on the uplink, to the sidecar alone.
	pins      []tunnel.Endpoint
	resolvers []netip.Addr

	// In a drill the way is that of a tunnel that is down, and the real one is suspended.
	drill     bool
	suspended way
}

// lasting returns the way that the inside's connections take, if need be after a drill.
func (p plan) lasting() way {
	if p.drill {
		return p.suspended
	}
	return p.way
}

// carried returns the inside's networks whose packets take the way out.
func (p plan) carried() (networks []netip.Prefix) {
	has4, has6 := p.way == direct || p.way == viaGateway, p.way == viaGateway
	for _, addr := range p.link.Addresses {
		if p.way == viaTunnel {
			has4, has6 = has4 || addr.Addr().Is4(), has6 || addr.Addr().Is6()
		}
	}
	if has4 {
		networks = append(networks, p.inside().addr4.Masked())
	}
	if has6 && p.ipv6 {
		networks = append(networks, p.inside().addr6.Masked())
	}
	return networks
}

// barrier returns the fence across the way out.
func (p plan) barrier() fence {
	switch {
	case p.way == direct:
		return p.fence
	case p.way.device() == "" || !p.shared.addr.IsValid():
		return fence{}
	case p.ipv6: // members are closed to each other
		return fence{blocked: []netip.Prefix{p.shared.addr.Masked(), p.sharedSide().addr6.Masked()}}
	default:
		return fence{blocked: []netip.Prefix{p.shared.addr.Masked()}}
	}
}

// fence says which destinations are closed. No blocked range lies in an allowed
// one, so "allowed wins" and "the longest prefix wins" are the same.
type fence struct{ allowed, blocked []netip.Prefix }

// newFence returns the fence of the uplink, which carries only IPv4.
func newFence(s site, config sidecar.Config) fence {
	blocked := append([]netip.Prefix{s.uplink.addr, s.shared.addr}, config.Blocked...)
	for _, text := range []string{
		"0.0.0.0/8", "127.0.0.0/8", // this machine
		"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", // private
		"100.64.0.0/10",  // carrier-grade NAT
		"169.254.0.0/16", // link-local, with clouds' metadata
		"192.0.0.0/24",   // protocol assignments
		"198.18.0.0/15",  // benchmarks, and so the farm's own
		"224.0.0.0/3",    // multicast, reserved and broadcast
	} {
		blocked = append(blocked, netip.MustParsePrefix(text))
	}
	f := fence{allowed: ranges4(config.Allowed)}
	f.blocked = slices.DeleteFunc(ranges4(blocked), func(b netip.Prefix) bool {
		return slices.ContainsFunc(f.allowed, func(a netip.Prefix) bool { return covers(a, b) })
	})
	return f
}

// ranges4 returns the IPv4 ranges of a list, each once.
func ranges4(list []netip.Prefix) (ranges []netip.Prefix) {
	for _, prefix := range list {
		if prefix.IsValid() && prefix.Addr().Is4() {
			ranges = append(ranges, prefix.Masked())
		}
	}
	slices.SortFunc(ranges, netip.Prefix.Compare)
	return slices.Compact(ranges)
}

func (f fence) open(addr netip.Addr) bool {
	holds := func(p netip.Prefix) bool { return p.Contains(addr.Unmap()) }
	return slices.ContainsFunc(f.allowed, holds) || !slices.ContainsFunc(f.blocked, holds)
}

func covers(wide, narrow netip.Prefix) bool {
	return wide.Bits() <= narrow.Bits() && wide.Overlaps(narrow)
}

func single(addr netip.Addr) netip.Prefix { return netip.PrefixFrom(addr, addr.BitLen()) }

// everything returns the whole of an address's family.
func everything(addr netip.Addr) netip.Prefix { return netip.PrefixFrom(addr, 0).Masked() }
