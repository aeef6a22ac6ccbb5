// Package wan is a closed stand-in for the internet: a network namespace with a
// resolver, servers that tell who called, and real VPN servers and proxies. One
// veth joins it to the network under test, and tcpdump can watch that link.
//
// Every WAN has the same addresses, and any number can exist at once.
package wan

import (
	"fmt"
	"net/netip"
	"sync"
	"testing"

	"github.com/superfarm/superfarm/lab"
)

// The addresses of a WAN. Each of them serves all the ports below.
const (
	// Site and Site6 are a public server. Every name under .test that is no
	// server's own resolves to them.
	Site  = "203.0.113.80"
	Site6 = "2001:db8:113::80"
	// DNS and DNS6 are the public resolver.
	DNS  = lab.Resolver
	DNS6 = "2001:db8:113::53"
	// ProviderDNS is the resolver behind a VPN's TunnelDNS.
	ProviderDNS = "203.0.113.54"

	// LAN, LinkLocal and CGNAT are machines in the ranges that are not public.
	LAN       = "192.168.77.10"
	LinkLocal = "169.254.77.10"
	CGNAT     = "100.64.77.10"
)

// The ports of each address.
const (
	// EchoPort sends back what it gets, by TCP and UDP, and logs it: see [WAN.Calls].
	EchoPort = "7"
	// DiscardPort reads TCP to its end, and then answers with the number of bytes.
	DiscardPort = "9"
	// DNSPort answers by TCP and UDP, and logs each question: see [WAN.Queries].
	DNSPort = "53"
	// HTTPPort answers each request with the caller's address.
	HTTPPort = "80"
)

// AddressURL tells its caller's address.
const AddressURL = "http://address.test/"

var addresses = []string{Site, Site6, DNS, DNS6, ProviderDNS, LAN, LinkLocal, CGNAT}

// WAN is one closed internet.
type WAN struct {
	// Net is its own network, and Near the one that it is joined to.
	Net, Near *lab.Net
	// Link is the veth's name in Near.
	Link string
	// Direct and Direct6 are Near's addresses: a caller that uses no tunnel has them.
	Direct, Direct6 netip.Addr
	// Router and Router6 are the other end of the link.
	Router, Router6 netip.Addr

	mu      sync.Mutex
	names   map[string][]netip.Addr
	queries []Query
	calls   []Call
	servers byte
	pki     *pki
}

// New makes a WAN, joined to a new network that has its default routes there.
func New(t testing.TB) *WAN {
	t.Helper()
	return Join(t, lab.NewNet(t))
}

// Join makes a WAN for the length of the test, and points the default routes of
// near at it. If sources are given, only packets from them take those routes,
// so that one network can have a WAN for each test.
func Join(t testing.TB, near *lab.Net, sources ...netip.Prefix) *WAN {
	t.Helper()
	n := takeLink(t)
	w := &WAN{
		Net: lab.NewNet(t), Near: near, Link: fmt.Sprint("wan", n), names: map[string][]netip.Addr{},
		Router:  netip.AddrFrom4([4]byte{192, 0, 2, 4*n + 1}),
		Direct:  netip.AddrFrom4([4]byte{192, 0, 2, 4*n + 2}),
		Router6: netip.MustParseAddr(fmt.Sprintf("2001:db8:2:%x::1", n)),
		Direct6: netip.MustParseAddr(fmt.Sprintf("2001:db8:2:%x::2", n)),
	}
	table := "main"
	if len(sources) > 0 {
		table = fmt.Sprint(1000 + int(n))
	}
	near.Sh(t, `
		ip link add $1 type veth peer name uplink netns $2
		echo 0 >/proc/sys/net/ipv6/conf/$1/accept_dad
		for link in all $1; do echo 0 >/proc/sys/net/ipv4/conf/$link/rp_filter; done
		ip addr add $3/30 dev $1; ip addr add $4/64 dev $1 nodad; ip link set $1 up
		ip route add default via $5 table $7; ip -6 route add default via $6 table $7`,
		w.Link, w.Net.Path, w.Direct.String(), w.Direct6.String(), w.Router.String(), w.Router6.String(), table)
	t.Cleanup(func() { _ = near.Command("ip", "link", "delete", w.Link).Run() }) // the test may have moved it
	for _, source := range sources {
		w.route(t, source, table)
	}
	w.Net.Sh(t, `
		echo 1 >/proc/sys/net/ipv4/ip_forward; echo 1 >/proc/sys/net/ipv6/conf/all/forwarding
		ip addr add $1/30 dev uplink; ip addr add $2/64 dev uplink nodad; ip link set uplink up
		ip link add servers address 02:00:00:00:00:01 type bridge mcast_snooping 0
		ip addr add 198.51.100.1/24 dev servers; ip addr add 2001:db8:100::1/64 dev servers nodad; ip link set servers up
		shift 2
		for address; do echo "addr add $address dev lo nodad"; done | ip -batch -`,
		append([]string{w.Router.String(), w.Router6.String()}, addresses...)...)
	w.serve(t)
	return w
}

// route sends what comes from a source by a table, unless Near has a route of its own.
func (w *WAN) route(t testing.TB, source netip.Prefix, table string) {
	t.Helper()
	const rules = `
		ip $1 rule $2 pref 100 from $3 lookup main suppress_prefixlength 0
		ip $1 rule $2 pref 200 from $3 lookup $4`
	family := "-4"
	if source.Addr().Is6() {
		family = "-6"
	}
	w.Near.Sh(t, rules, family, "add", source.String(), table)
	t.Cleanup(func() { w.Near.Sh(t, rules, family, "delete", source.String(), table) })
}

// links says which of the subnets 192.0.2.4N/30 are in use.
var links struct {
	sync.Mutex
	taken [64]bool
}

func takeLink(t testing.TB) byte {
	t.Helper()
	links.Lock()
	defer links.Unlock()
	for n, taken := range links.taken {
		if taken {
			continue
		}
		links.taken[n] = true
		t.Cleanup(func() {
			links.Lock()
			defer links.Unlock()
			links.taken[n] = false
		})
		return byte(n)
	}
	t.Fatalf("there are %d WANs already", len(links.taken))
	return 0
}
