// Package tunnel keeps one VPN tunnel alive: OpenVPN as a child process, or
// WireGuard in this one.
//
// It works in the network namespace of the whole process, and knows nothing of
// firewalls and routes: those are its Network's.
package tunnel

import (
	"context"
	"net/netip"

	"github.com/superfarm/superfarm/api"
)

// Device is the name of the tunnel's interface.
const Device = "tun0"

// Uplink is the way to the servers. Its methods are called one at a time.
type Uplink interface {
	// Resolve looks up a server's name, opening DNS on the uplink just for that.
	Resolve(ctx context.Context, host string) ([]netip.Addr, error)
	// Pin makes these the only destinations that are open on the uplink.
	Pin(endpoints []Endpoint) error
	// Report is told of each change of state.
	Report(api.Tunnel)
}

// Network is what a tunnel needs from the router.
type Network interface {
	Uplink
	// Up gives Device its addresses and MTU, raises it, and routes traffic to it.
	Up(Link) error
	// Down follows each Up, even one that failed. Device may be gone already.
	Down()
}

// Endpoint is one address of a server.
type Endpoint struct {
	Addr  netip.AddrPort // always IPv4
	Proto string         // udp or tcp
}

// Link describes a tunnel that works.
type Link struct {
	// Addresses are this end's: at most one of each family, as /32 or /128, so
	// that a server cannot claim a subnet of the router's.
	Addresses []netip.Prefix
	MTU       int
	// DNS are the resolvers that the server or the profile names, if any.
	DNS []netip.Addr
}

// MinIPv6MTU is the MTU below which Linux takes IPv6 off a device.
const MinIPv6MTU = 1280
