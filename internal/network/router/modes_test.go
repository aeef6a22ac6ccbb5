//go:build linux

package router

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/wan"
)

var resolver = sidecar.RouterAddr.String()

func prefixes(texts ...string) (list []netip.Prefix) {
	for _, text := range texts {
		list = append(list, netip.MustParsePrefix(text))
	}
	return list
}

func (p *pair) checkExit(want netip.Addr) {
	p.t.Helper()
	eventually(p.t, "checking the public address", func(ctx context.Context) error {
		status, err := p.PublicAddress(ctx, wan.AddressURL)
		if err == nil && status.Net.PublicIP != want.String() {
			err = errors.New("got " + status.Net.PublicIP + status.Net.PublicIPError)
		}
		return err
	})
}

func noLeak(t *testing.T, capture *wan.Capture, except ...netip.AddrPort) {
	t.Helper()
	if leaked := capture.Packets().Except(except...); len(leaked) > 0 {
		t.Errorf("leaked by the uplink: %s", leaked)
	}
}

func TestNothingLeavesUntilConfiguredOrInModeNone(t *testing.T) {
	f := newFarm(t)
	p := f.pair()
	capture := f.watch(p)
	if _, err := p.DialADB(t.Context()); !errors.Is(err, sidecar.ErrNoADB) {
		t.Errorf("with no adbd: %v", err)
	}
	none := mode(api.NetNone)
	none.Killswitch, none.DNSOnUplink, none.IPv6, none.Allowed = false, true, true, prefixes("0.0.0.0/0")
	for _, configured := range []bool{false, true} {
		if configured {
			p.configure(none)
		}
		p.adb()
		p.spray(wan.Site, wan.DNS, hostAddr)
		p.refused(wan.Site, wan.HTTPPort)
		if _, err := wan.Lookup(t.Context(), p.android, "udp", resolver, "none.test"); err == nil {
			t.Error("a name was resolved")
		}
		status, err := p.PublicAddress(t.Context(), wan.AddressURL)
		if err != nil || status.Configured != configured || !status.Net.Killswitch || !strings.Contains(status.Net.PublicIPError, "no way out") {
			t.Errorf("got %+v, %v", status, err)
		}
	}
	noLeak(t, capture)

	p.configure(mode(api.NetDirect))
	p.spray(wan.Site)
	if len(capture.Packets()) == 0 {
		t.Error("control: the capture does not see the mode direct")
	}
}

func TestDirect(t *testing.T) {
	f := newFarm(t)
	p := f.pair()
	neighbour, neighbourAddr := f.plug()
	go handle(neighbour.Listen(t, ":80"), echo)
	go handle(f.Near.Listen(t, ":80"), echo)
	config := mode(api.NetDirect)
	config.DNS = []netip.Addr{netip.MustParseAddr(wan.LAN)}
	config.Blocked = prefixes(f.Direct.String()+"/32", wan.ProviderDNS+"/32", "2001:db8::/32")
	p.configure(config)

	p.exits(wan.Site, f.Direct)
	eventually(t, "UDP", func(ctx context.Context) error { return wan.Echo(ctx, p.android, "udp", wan.Site) })
	for _, network := range []string{"udp", "tcp"} {
		if q := f.resolves(p, network, resolver, network+".test"); q.To.String() != wan.LAN {
			t.Errorf("a resolver on the LAN was not asked: %+v", q)
		}
	}
	p.checkExit(f.Direct)
	fenced := []string{wan.LAN, wan.LinkLocal, wan.CGNAT, wan.ProviderDNS, hostAddr, f.Direct.String(), neighbourAddr.String()}
	capture := f.watch(p)
	p.spray(fenced...)
	for _, host := range fenced {
		p.refused(host, 80)
	}
	if status, _ := p.PublicAddress(t.Context(), "http://"+wan.LAN); status.Net.PublicIP != "" {
		t.Error("the check of the public address passed the fence")
	}
	noLeak(t, capture)

	config.Allowed = prefixes("192.168.77.0/24", "203.0.113.0/24")
	p.configure(config)
	p.exits(wan.LAN, f.Direct)
	p.exits(wan.ProviderDNS, f.Direct)
	p.refused(wan.CGNAT, 80)

	config.Allowed = prefixes("0.0.0.0/0")
	p.configure(config)
	for _, host := range fenced {
		eventually(t, "control: reaching "+host, func(ctx context.Context) error {
			conn, err := p.android.DialContext(ctx, "tcp", host+":80")
			if err == nil {
				conn.Close()
			}
			return err
		})
	}
	for _, host := range []string{resolver, p.addr.String()} {
		p.refused(host, sidecar.Port)
	}
}

func TestVPN(t *testing.T) {
	for provider, start := range map[string]func(*wan.WAN, testing.TB, wan.VPNOptions) *wan.VPN{
		api.ProviderOpenVPN: (*wan.WAN).OpenVPN, api.ProviderWireGuard: (*wan.WAN).WireGuard,
	} {
		t.Run(provider, func(t *testing.T) {
			f := newFarm(t)
			server := start(f.WAN, t, wan.VPNOptions{DNS: true, IPv6: true})
			p := f.pair()
			capture := f.watch(p)
			config := through(server)
			config.IPv6 = true
			if status := p.connect(config).Net; status.Provider != provider || status.Profile != server.Name || !status.Killswitch {
				t.Errorf("got %+v", status)
			}
			for _, q := range f.Queries() {
				if q.From == f.Direct && q.Name != server.Name {
					t.Errorf("asked outside the tunnel: %+v", q)
				}
			}
			noLeak(t, capture, server.Endpoint, netip.MustParseAddrPort(wan.DNS+":53"))

			capture = f.watch(p)
			p.exits(wan.Site, server.Exit)
			p.exits(wan.Site6, server.Exit6)
			p.checkExit(server.Exit)
			p.adb()
			if q := f.resolves(p, "udp", resolver, "own.test"); q.From != server.Exit || q.To.String() != wan.ProviderDNS {
				t.Errorf("the tunnel's resolver was not asked: %+v", q)
			}
			if q := f.resolves(p, "udp", wan.DNS, "other.test"); q.From != server.Exit {
				t.Errorf("asked outside the tunnel: %+v", q)
			}
			noLeak(t, capture, server.Endpoint)

			config.IPv6 = false
			p.connect(config)
			capture = f.watch(p)
			p.exits(wan.Site, server.Exit)
			p.refused(wan.Site6, 80)
			noLeak(t, capture, server.Endpoint)
		})
	}
}

func TestGateway(t *testing.T) {
	f := newFarm(t)
	server := f.WireGuard(t, wan.VPNOptions{IPv6: true, DNS: true, ByAddress: true})
	gateway, strict, lax := f.gateway(), f.member(), f.member()
	own, member := through(server), behindGateway()
	own.IPv6, own.Killswitch, member.IPv6 = true, false, true
	gateway.connect(own)
	strict.configure(member)
	member.Killswitch = false
	lax.configure(member)
	fromGateway, fromMember := f.watch(gateway), f.watch(strict)

	for _, p := range []*pair{strict, lax} {
		p.exits(wan.Site, server.Exit)
		p.exits(wan.Site6, server.Exit6)
	}
	strict.checkExit(server.Exit)
	if q := f.resolves(strict, "tcp", resolver, "member.test"); q.From != server.Exit || q.To.String() != wan.ProviderDNS {
		t.Errorf("the gateway's resolver was not asked: %+v", q)
	}
	const laxAddr = "198.19.128.131"
	go handle(lax.private.Listen(t, laxAddr+":80"), echo)
	strict.refused(laxAddr, 80)
	strict.refused(gatewayAddr, sidecar.Port)

	server.Kill()
	gateway.private.Sh(t, "ip link delete tun0")
	lax.exits(wan.Site, f.Direct)
	strict.spray(wan.Site, wan.Site6, wan.DNS)
	strict.refused(wan.Site, 80)
	strict.adb()

	server.Restart()
	own.VPN.Name = "again" // rather than wait for its next attempt
	gateway.connect(own)
	strict.exits(wan.Site, server.Exit)
	lax.exits(wan.Site, server.Exit)
	noLeak(t, fromGateway, server.Endpoint)
	noLeak(t, fromMember)
}

func TestProxy(t *testing.T) {
	f := newFarm(t)
	server := f.Microsocks(t, wan.Login{})
	p := f.pair()
	if status := p.connect(behind(server)).Net; status.Proxy != server.URL() || !status.Killswitch {
		t.Errorf("got %+v", status)
	}
	capture := f.watch(p)
	p.exits(wan.Site, server.Exit)
	p.checkExit(server.Exit)
	p.adb()
	for name, at := range map[string]string{"own.test": resolver, "other.test": wan.ProviderDNS} {
		for _, network := range []string{"udp", "tcp"} {
			if q := f.resolves(p, network, at, network+name); q.From != server.Exit {
				t.Errorf("asked outside the proxy: %+v", q)
			}
		}
	}
	p.spray(wan.Site, wan.LAN)
	p.refused(resolver, proxyPort)
	if _, err := wan.Exit(t.Context(), p.android, wan.LAN); err == nil {
		t.Error("the LAN was reached")
	}
	noLeak(t, capture, server.Endpoint)
}

// The WAN's side of the link takes full packets, which then vanish without a word.
func TestAHostWithASmallMTU(t *testing.T) {
	f := newFarm(t)
	p, size := f.pair(), 100<<10
	f.Net.Sh(t, `ip link set uplink gso_max_segs 1; nft "table inet narrow { chain out { type filter hook postrouting priority 0; oifname uplink meta length > 1400 drop; }; }"`)
	carries := func(patience time.Duration) bool {
		conn, err := p.android.DialContext(t.Context(), "tcp", wan.Site+":"+wan.EchoPort)
		lab.Check(t, err)
		defer conn.Close()
		lab.Check(t, conn.SetDeadline(time.Now().Add(patience)))
		for range size / 2000 { // in pieces, which the WAN sends back as they come
			if _, err = conn.Write(make([]byte, 2000)); err == nil {
				_, err = io.ReadFull(conn, make([]byte, 2000))
			}
			if err != nil {
				return false
			}
		}
		return true
	}
	p.configure(mode(api.NetDirect))
	if carries(time.Second) {
		t.Fatal("the control: nothing is lost")
	}
	for _, config := range []sidecar.Config{
		mode(api.NetDirect), through(f.OpenVPN(t, wan.VPNOptions{})), through(f.OpenVPN(t, wan.VPNOptions{TCP: true})),
		through(f.WireGuard(t, wan.VPNOptions{})), behind(f.Microsocks(t, wan.Login{})),
	} {
		config.MTU = 1400
		if p.configure(config).Net.Tunnel != nil {
			p.await("the tunnel is up", tunnelIs(api.TunnelUp))
		}
		if !carries(patience) {
			t.Errorf("the mode %s loses packets: %+v", config.Mode, config.VPN)
		}
	}
}
