//go:build linux

package router

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/proxy"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/network/tunnel"
	"github.com/superfarm/superfarm/internal/network/vpn"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

// session is the life of one Config. It is its tunnel's tunnel.Network.
type session struct {
	router   *router
	config   sidecar.Config
	fence    fence
	provider string
	proxy    *proxy.Proxy

	ctx    context.Context
	cancel context.CancelFunc
	work   sync.WaitGroup

	// The router's mutex guards these.
	ending      bool
	lookups     int // under way on the uplink
	pins        []tunnel.Endpoint
	link        *tunnel.Link
	device      int // the index of link's interface
	tunnel      *api.Tunnel
	gatewayDown bool
}

func (r *router) newSession(config sidecar.Config) *session {
	s := &session{router: r, config: config, fence: newFence(r.site, config)}
	// Only endSession ends it, once the way is closed.
	s.ctx, s.cancel = context.WithCancel(context.WithoutCancel(r.ctx))
	connecting := &api.Tunnel{State: api.TunnelConnecting, Since: time.Now()}
	switch config.Mode {
	case api.NetVPN:
		s.tunnel = connecting
		if profile, err := vpn.Parse([]byte(config.VPN.Profile)); err == nil { // else the tunnel says why
			s.provider = profile.Provider
		}
	case api.NetProxy:
		s.tunnel = connecting
		s.proxy = proxy.New(proxy.Options{Proxy: *config.Proxy, Resolvers: config.DNS, Reachable: s.reachable, Uplink: s})
	}
	return s
}

// start begins the session's work, once its rules are in force.
func (s *session) start() error {
	if s.ipv6() && !s.router.site.serves {
		s.work.Go(func() { advertise(s.ctx, s.router.site.inside()) })
	}
	switch s.config.Mode {
	case api.NetVPN:
		s.work.Go(func() { tunnel.Run(s.ctx, *s.config.VPN, s.config.DNS, s) })
	case api.NetGateway:
		if !s.killswitch() {
			s.work.Go(s.followGateway)
		}
	case api.NetProxy:
		listener, err := net.Listen("tcp4", netip.AddrPortFrom(sidecar.RouterAddr, proxyPort).String())
		if err != nil {
			return err
		}
		s.work.Go(func() { s.proxy.Run(s.ctx) })
		s.work.Go(func() {
			if err := s.proxy.Serve(s.ctx, listener); err != nil && s.ctx.Err() == nil {
				slog.Error("connections no longer reach the proxy", "error", err)
			}
		})
	}
	return nil
}

func (s *session) tunnelled() bool {
	return s.config.Mode == api.NetVPN || s.config.Mode == api.NetGateway
}

func (s *session) ipv6() bool { return s.config.IPv6 && s.tunnelled() }

func (s *session) killswitch() bool {
	if s.tunnelled() {
		return s.config.Killswitch || s.router.site.serves
	}
	return s.config.Mode != api.NetDirect
}

// dnsOnUplink reports whether the inside's names may be asked on the uplink
// while the tunnel is down.
func (s *session) dnsOnUplink() bool {
	return s.config.DNSOnUplink && s.tunnelled() && !s.router.site.serves
}

func (s *session) way() way {
	return s.wayWith(s.link != nil && s.tunnel.State == api.TunnelUp, !s.gatewayDown)
}

func (s *session) wayWith(tunnelUp, gatewayUp bool) way {
	switch {
	case s.ending:
		return closed
	case tunnelUp:
		return viaTunnel
	case s.config.Mode == api.NetGateway && gatewayUp:
		return viaGateway
	case s.config.Mode == api.NetProxy:
		return viaProxy
	case s.killswitch():
		return closed
	default:
		return direct
	}
}

func (s *session) plan() plan { return s.planFor(s.way()) }

func (s *session) planFor(w way) plan {
	p := plan{site: s.router.site, way: w, ipv6: s.ipv6(), pins: s.pins, mtu: s.router.site.wayMTU(s.config)}
	if s.link != nil {
		p.link = *s.link
	}
	if p.way == direct {
		p.fence = s.fence
	}
	if s.config.Mode == api.NetGateway {
		p.gateway = s.config.Gateway.Address
	}
	if p.way == direct || s.lookups > 0 || s.dnsOnUplink() {
		p.resolvers = usable(s.config.DNS, false)
	}
	return p
}

func (s *session) describe() api.NetStatus {
	status := api.NetStatus{Mode: s.config.Mode, Killswitch: s.killswitch(), Provider: s.provider, Tunnel: s.tunnel}
	switch s.config.Mode {
	case "":
		status.Mode = api.NetNone
	case api.NetVPN:
		status.Profile = s.config.VPN.Name
	case api.NetGateway:
		status.Gateway = s.config.Gateway.Name
	case api.NetProxy:
		status.Proxy = s.config.Proxy.Scheme + "://" + s.config.Proxy.Address
	}
	return status
}

// Resolve implements tunnel.Uplink.
func (s *session) Resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}, nil
	}
	if host == sidecar.HostName {
		return []netip.Addr{s.router.site.host}, nil
	}
	defer s.router.note(func() { s.lookups-- })
	if err := s.router.change(func() { s.lookups++ }); err != nil {
		return nil, err
	}
	return lookup(ctx, s.askUplink, host)
}

// Pin implements tunnel.Uplink.
func (s *session) Pin(endpoints []tunnel.Endpoint) error {
	pins := slices.DeleteFunc(slices.Clone(endpoints), func(e tunnel.Endpoint) bool {
		return !e.Addr.Addr().Is4() || !away(e.Addr.Addr()) || e.Addr.Port() == 0
	})
	if len(pins) == 0 && len(endpoints) > 0 {
		return fmt.Errorf("%s cannot be reached from a container; the farm's own machine is %s", endpoints[0].Addr, sidecar.HostName)
	}
	return s.router.change(func() { s.pins = pins })
}

// Report implements tunnel.Uplink.
func (s *session) Report(state api.Tunnel) {
	slog.Info("tunnel", "state", state.State, "server", state.Server, "fault", state.Fault, "detail", state.Detail)
	s.router.note(func() {
		if s.tunnel.State != state.State || s.tunnel.Server != state.Server {
			s.router.exit.forget()
		}
		s.tunnel = &state
	})
}

// Up implements tunnel.Network.
func (s *session) Up(link tunnel.Link) error {
	at := s.router.site
	hasIPv6 := s.ipv6()
	if mtu := at.wayMTU(s.config); mtu > 0 {
		overhead := map[string]int{api.ProviderWireGuard: 80, api.ProviderOpenVPN: 120}[s.provider]
		link.MTU = min(link.MTU, mtu-overhead)
		hasIPv6 = hasIPv6 && link.MTU >= tunnel.MinIPv6MTU
	}
	link.Addresses = slices.DeleteFunc(slices.Clone(link.Addresses), func(p netip.Prefix) bool { return p.Addr().Is6() && !hasIPv6 })
	if len(link.Addresses) == 0 {
		return errors.New("the tunnel has no IPv4 address, and network.ipv6 is off")
	}
	for _, addr := range link.Addresses {
		// The server chooses it, and could cut the sidecar off from those it serves.
		taken := []netip.Prefix{single(at.host), single(at.uplink.addr.Addr()), at.inside().addr4, at.inside().addr6}
		if slices.ContainsFunc(taken, addr.Overlaps) {
			return fmt.Errorf("the tunnel's address %s is one of the farm's own; change docker.subnet_pool", addr.Addr())
		}
	}
	device, err := netlink.LinkByName(tunnel.Device)
	if err == nil && link.MTU > 0 {
		err = netlink.LinkSetMTU(device, link.MTU)
	}
	if err == nil {
		err = tune(device) // it may be up already
	}
	if err != nil {
		return fmt.Errorf("setting up %s: %w", tunnel.Device, err)
	}
	return s.router.change(func() { s.link, s.device = &link, device.Attrs().Index })
}

// Down implements tunnel.Network.
func (s *session) Down() {
	s.router.note(func() { s.link = nil })
	if device, err := netlink.LinkByName(tunnel.Device); err == nil { // which the next Up may use
		addrs, _ := netlink.AddrList(device, netlink.FAMILY_ALL)
		for _, addr := range addrs {
			_ = netlink.AddrDel(device, &addr) // it is going away
		}
	}
}

// followGateway lets a member with no kill switch fall back while its gateway has no tunnel.
func (s *session) followGateway() {
	const patience = 3 // probes in a row
	for missed, down := 0, false; ; {
		if missed++; s.gatewayCarries() {
			missed = 0
		}
		if now := missed >= patience; now != down {
			down = now
			s.router.note(func() { s.gatewayDown = now })
		}
		if pause.For(s.ctx, time.Second) != nil {
			return
		}
	}
}
