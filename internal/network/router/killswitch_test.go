//go:build linux

package router

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/platform/pause"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/wan"
)

const (
	wipeFirewall = "nft flush ruleset"
	// openRouting is worse than a flush: it sends everything to the host.
	openRouting = `
		ip addr replace 2001:db8:9::2/64 dev uplink0 nodad
		ip neigh replace fe80::9 lladdr 02:00:00:00:01:01 dev uplink0
		ip route replace default via ` + hostAddr + ` dev uplink0 onlink; ip route replace default via fe80::9 dev uplink0
		for family in -4 -6; do ip $family rule flush; ip $family rule add pref 1 lookup main; done`
)

func TestEachLayerAloneStopsALeak(t *testing.T) {
	everywhere := []string{wan.Site, wan.Site6, wan.DNS, hostAddr}
	// Each returns the sidecar to damage, the one whose Android sends, and where to.
	for name, set := range map[string]func(*farm) (damaged, sender *pair, hosts []string){
		"none": func(f *farm) (*pair, *pair, []string) {
			p := f.pair()
			p.configure(mode(api.NetNone))
			return p, p, everywhere
		},
		"direct": func(f *farm) (*pair, *pair, []string) {
			p := f.pair()
			p.configure(mode(api.NetDirect))
			return p, p, []string{wan.LAN, wan.LinkLocal, wan.CGNAT, hostAddr}
		},
		"vpn": func(f *farm) (*pair, *pair, []string) {
			p, server := f.pair(), f.WireGuard(f.t, wan.VPNOptions{IPv6: true})
			config := through(server)
			config.IPv6 = true
			p.connect(config)
			p.exits(wan.Site6, server.Exit6)
			return p, p, append(everywhere, server.Exit.String())
		},
		"member": func(f *farm) (*pair, *pair, []string) {
			p := f.member()
			p.configure(behindGateway())
			return p, p, everywhere
		},
		"gateway": func(f *farm) (*pair, *pair, []string) {
			gateway, member, server := f.gateway(), f.member(), f.WireGuard(f.t, wan.VPNOptions{})
			gateway.connect(through(server))
			member.configure(behindGateway())
			member.exits(wan.Site, server.Exit)
			return gateway, member, everywhere
		},
		"proxy": func(f *farm) (*pair, *pair, []string) {
			p, server := f.pair(), f.Microsocks(f.t, wan.Login{})
			p.connect(behind(server))
			return p, p, append(everywhere, server.Exit.String())
		},
	} {
		for lost, damage := range map[string]string{"firewall": wipeFirewall, "routing": openRouting} {
			t.Run(name+" without its "+lost, func(t *testing.T) {
				f := newFarm(t)
				p, sender, hosts := set(f)
				p.freeze()
				capture := f.watch(p)
				p.private.Sh(t, "ip link delete tun0 || true\n"+damage)
				sender.spray(hosts...)
				sprayed := func(p wan.Packet) bool { return p.To.Port() == 7 || p.To.Port() == 53 }
				if leaked := capture.Packets().Where(sprayed); len(leaked) > 0 {
					t.Errorf("leaked: %s", leaked)
				}

				p.private.Sh(t, wipeFirewall+openRouting)
				sender.spray(hosts...)
				if n := capture.Packets().Where(sprayed).Count(); n.IPv4 == 0 || n.DNS == 0 || name == "vpn" && n.IPv6 == 0 {
					t.Errorf("control: with both layers lost, only %+v leaked", n)
				}
			})
		}
	}
}

// rules returns what nft and ip say that the sidecar has loaded.
func (p *pair) rules() string {
	return p.private.Sh(p.t, `nft list ruleset; ip rule; ip -6 rule
		for family in -4 -6; do ip $family route show table all | grep -E 'table 10|default.*table local' | sort; done`)
}

func TestRepair(t *testing.T) {
	f := newFarm(t)
	p, server := f.pair(), f.WireGuard(t, wan.VPNOptions{IPv6: true})
	p.configure(mode(api.NetDirect))
	config := through(server)
	config.IPv6 = true
	if n := p.connect(config).Net.Repairs; n != 0 {
		t.Errorf("%d of its own changes were counted as repairs", n)
	}
	p.exits(wan.Site6, server.Exit6)
	want := p.rules()
	for i, damage := range []string{
		wipeFirewall,
		"nft flush chain inet superfarm output",
		"nft insert rule inet superfarm forward accept",
		"nft 'add chain inet superfarm forward { policy accept; }'",
		"nft 'add table inet superfarm { flags dormant; }'",
		"nft add table ip another",
		"ip rule flush",
		"ip -6 rule flush",
		"ip rule add pref 400 iif lan0 fwmark 0/1 lookup main",
		"ip route flush table 100",
		"ip route replace default via " + hostAddr + " dev uplink0 onlink table 100",
		"ip route add default via " + hostAddr + " dev uplink0 onlink table local",
		"ip -6 route add blackhole 2000::/3 table 100",
		"ip link set uplink0 down",
		"ip addr flush dev lan0",
	} {
		thaw := p.freeze() // so that each is one event
		p.private.Sh(t, damage)
		if p.rules() == want {
			t.Fatalf("control: %q changed nothing", damage)
		}
		thaw()
		status := p.await("it repairs "+damage, func(s sidecar.Status) bool { return s.Net.Repairs > i })
		if got := p.rules(); got != want || !status.Net.Enforced || status.Net.Repairs != i+1 {
			t.Fatalf("after %q: %+v\n%s\nwant\n%s", damage, status, got, want)
		}
	}
	// The tunnel may notice this before the guard does, and then makes its device anew.
	p.private.Sh(t, "ip link set tun0 down")
	eventually(t, "the rules are as they were", func(context.Context) error {
		if got := p.rules(); got != want {
			return fmt.Errorf("%s\nwant\n%s", got, want)
		}
		return nil
	})
	p.exits(wan.Site, server.Exit)
}

func TestWhatCannotBeRepairedIsReported(t *testing.T) {
	f := newFarm(t)
	p := f.member()
	p.configure(behindGateway())
	p.private.Sh(t, "ip link delete shared0")
	p.await("it says why", func(s sidecar.Status) bool { return !s.Net.Enforced && strings.Contains(s.Problem, "shared0") })
	if _, err := p.Configure(t.Context(), mode(api.NetDirect)); err == nil || !strings.Contains(err.Error(), "lets nothing out") {
		t.Errorf("got %v", err)
	}
	p.refused(wan.Site, 80)
}

func TestAndroidCannotChangeItsWayOut(t *testing.T) {
	f := newFarm(t)
	p, server := f.pair(), f.OpenVPN(t, wan.VPNOptions{ByAddress: true})
	p.connect(through(server))
	capture := f.watch(p)
	p.android.Sh(t, wipeFirewall+"; ip rule flush; ip rule add pref 1 lookup main")
	p.exits(wan.Site, server.Exit)
	sent := wan.Watch(t, p.private, "dst port 7 and not src host "+sidecar.AndroidAddr.String())
	for _, source := range []string{p.addr.String(), hostAddr, wan.Site, "198.19.0.5", server.Exit.String()} {
		p.android.Sh(t, "ip addr add $1/32 dev eth0; ip route replace default via $2 src $1", source, resolver)
		p.spray(wan.DNS, wan.ProviderDNS, resolver, p.addr.String())
		p.android.Sh(t, "ip route replace default via $2; ip addr delete $1/32 dev eth0", source, resolver)
	}
	if calls := f.Calls(); len(calls) > 0 || len(sent.Packets()) == 0 {
		t.Errorf("of the forged packets %s\nthese arrived: %+v", sent.Packets(), calls)
	}
	if status, err := p.Status(t.Context()); err != nil || status.Net.Repairs != 0 {
		t.Errorf("got %+v, %v", status, err)
	}
	p.android.Sh(t, "ip link delete eth0")
	p.exits(wan.Site, server.Exit)
	p.adb()
	noLeak(t, capture, server.Endpoint)
}

func TestTunnelDown(t *testing.T) {
	f := newFarm(t)
	p, server := f.pair(), f.WireGuard(t, wan.VPNOptions{})
	config := through(server)
	config.VPN.DeadAfter = 2 * time.Second
	p.connect(config)
	p.checkExit(server.Exit)
	adb, capture := p.adb(), f.watch(p)
	server.Kill()
	if status := p.await("the tunnel is down", tunnelIs(api.TunnelDown)); status.Net.PublicIP != "" || !status.Net.Enforced {
		t.Errorf("got %+v", status)
	}
	p.spray(wan.Site, wan.DNS, server.Exit.String())
	p.refused(wan.Site, 80)
	if _, err := wan.Lookup(t.Context(), p.android, "udp", resolver, "down.test"); err == nil {
		t.Error("a name was resolved")
	}
	lab.Check(t, echoes(adb))
	noLeak(t, capture, server.Endpoint)

	config.DNSOnUplink = true
	p.configure(config)
	if q := f.resolves(p, "udp", resolver, "unprotected.test"); q.From != f.Direct {
		t.Errorf("got %+v", q)
	}
	p.refused(wan.DNS, 53)

	config.DNSOnUplink, config.Killswitch = false, false
	if p.configure(config).Net.Killswitch {
		t.Error("the kill switch is said to be on")
	}
	p.exits(wan.Site, f.Direct)
	p.refused(wan.LAN, 80)
	server.Restart()
	p.exits(wan.Site, server.Exit)
}

// While a server's name is being looked up, the resolver is not Android's.
func TestALookupOpensDNSToTheSidecarAlone(t *testing.T) {
	f := newFarm(t)
	p, server := f.pair(), f.WireGuard(t, wan.VPNOptions{})
	slow := f.Near.ListenPacket(t, hostAddr+":53")
	config := through(server)
	config.DNS = []netip.Addr{netip.MustParseAddr(hostAddr)}
	capture := f.watch(p)
	p.configure(config)
	_, _, err := slow.ReadFrom(make([]byte, maxPacket))
	lab.Check(t, err)
	p.spray(hostAddr)
	if _, err := wan.Lookup(t.Context(), p.android, "udp", resolver, "android.test"); err == nil {
		t.Error("a name was resolved")
	}
	label, _, _ := strings.Cut(server.Name, ".")
	for _, packet := range capture.Packets() {
		if !strings.Contains(packet.Payload, label) {
			t.Errorf("leaked: %s", packet)
		}
	}

	p.connect(through(server))
	if rules := p.rules(); strings.Contains(rules, wan.DNS) || !strings.Contains(rules, server.Exit.String()) {
		t.Errorf("after the lookup:\n%s", rules)
	}
}

func TestReconfigure(t *testing.T) {
	f := newFarm(t)
	p := f.pair()
	first, second := f.OpenVPN(t, wan.VPNOptions{ByAddress: true, TCP: true}), f.WireGuard(t, wan.VPNOptions{ByAddress: true})
	proxy := f.Microsocks(t, wan.Login{})
	viaProxy := behind(proxy)
	viaProxy.Proxy.Address = proxy.Endpoint.String()
	dial := func() net.Conn {
		conn, err := p.android.DialContext(t.Context(), "tcp", wan.Site+":"+wan.EchoPort)
		lab.Check(t, err)
		t.Cleanup(func() { conn.Close() })
		lab.Check(t, echoes(conn))
		return conn
	}
	p.configure(mode(api.NetDirect))
	adb, old := p.adb(), dial()
	p.configure(mode(api.NetNone))

	capture := f.watch(p)
	ctx, stop := context.WithCancel(t.Context())
	var spraying sync.WaitGroup
	defer spraying.Wait()
	defer stop()
	spraying.Go(func() {
		for ctx.Err() == nil {
			p.spray(wan.Site, resolver)
			_ = pause.For(ctx, time.Millisecond)
		}
	})
	for _, step := range []struct {
		config sidecar.Config
		exit   netip.Addr
	}{{through(first), first.Exit}, {through(second), second.Exit}, {viaProxy, proxy.Exit}, {through(first), first.Exit}} {
		if status := p.connect(step.config); status.Net.PublicIP != "" {
			t.Errorf("the last exit's address is still shown: %+v", status)
		}
		p.exits(wan.Site, step.exit)
		p.checkExit(step.exit)
		if err := echoes(old); !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("a connection from before %s: got %v, want a reset", step.config.Mode, err)
		}
		old = dial()

		before, err := p.Status(t.Context())
		lab.Check(t, err)
		if _, err := p.Configure(t.Context(), mode("teleport")); err == nil {
			t.Error("an unknown mode was taken")
		}
		if after := p.configure(step.config); after.Revision != before.Revision || after.Net.Repairs != 0 {
			t.Errorf("a refused Config, or the same again, changed %+v to %+v", before, after)
		}
		lab.Check(t, errors.Join(echoes(old), echoes(adb)))
	}
	noLeak(t, capture, first.Endpoint, second.Endpoint, proxy.Endpoint)
}

func TestSegmentsFitTheTunnel(t *testing.T) {
	f := newFarm(t)
	p := f.pair()
	config := through(f.WireGuard(t, wan.VPNOptions{}))
	config.VPN.Profile = strings.Replace(config.VPN.Profile, "[Interface]\n", "[Interface]\nMTU = 1300\n", 1)
	for config, fits := range map[*sidecar.Config]bool{&config: true, new(mode(api.NetDirect)): false} {
		if p.configure(*config); fits {
			p.await("the tunnel is up", tunnelIs(api.TunnelUp))
		}
		conn, err := p.android.DialContext(t.Context(), "tcp", wan.Site+":"+wan.EchoPort)
		lab.Check(t, err)
		raw, err := conn.(*net.TCPConn).SyscallConn()
		lab.Check(t, err)
		var size int
		lab.Check(t, raw.Control(func(fd uintptr) { size, err = unix.GetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_MAXSEG) }))
		if conn.Close(); err != nil || (size <= 1300-40) != fits {
			t.Errorf("in the mode %s segments have %d bytes (%v)", config.Mode, size, err)
		}
	}
}

func TestTheControlPortIsOpenToTheHostAlone(t *testing.T) {
	f := newFarm(t)
	p := f.pair()
	config := mode(api.NetDirect)
	config.Allowed = prefixes("0.0.0.0/0")
	p.configure(config)
	neighbour, _ := f.plug()
	neighbour.Sh(t, "ip route add 198.19.0.0/30 via $1", p.addr.String())
	go handle(p.android.Listen(t, fmt.Sprint(":", sidecar.ADBPort)), echo)
	dial := func(from *lab.Net, addr netip.Addr, port uint16) error {
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		conn, err := from.DialContext(ctx, "tcp", netip.AddrPortFrom(addr, port).String())
		if err == nil {
			conn.Close()
		}
		return err
	}
	for to, port := range map[netip.Addr]uint16{p.addr: sidecar.Port, sidecar.AndroidAddr: sidecar.ADBPort, sidecar.RouterAddr: dnsPort} {
		if err := dial(neighbour, to, port); !os.IsTimeout(err) {
			t.Errorf("a neighbour calling %s, port %d: got %v, want silence", to, port, err)
		}
	}

	p.freeze()
	p.private.Sh(t, wipeFirewall)
	p.refused(p.addr.String(), sidecar.Port)
	eventually(t, "control: a neighbour, with no firewall", func(context.Context) error { return dial(neighbour, p.addr, sidecar.Port) })
}

func TestAsManyRangesAsAreAllowed(t *testing.T) {
	f := newFarm(t)
	p, config := f.pair(), mode(api.NetDirect)
	for i := range maxRanges - 1 {
		config.Blocked = append(config.Blocked, single(netip.AddrFrom4([4]byte{198, 51, byte(i >> 8), byte(i)})))
	}
	config.Blocked = append(config.Blocked, prefixes(wan.DNS+"/32")...)
	p.configure(config)
	p.exits(wan.Site, f.Direct)
	p.refused(wan.DNS, 80)
}

// Between Docker's start of a container and the start of the sidecar in it, the
// container is a plain machine on both networks, which forwards if the host does.
func TestAContainerThatIsStartingGetsNoTraffic(t *testing.T) {
	f := newFarm(t)
	server := f.WireGuard(t, wan.VPNOptions{ByAddress: true})
	gateway, member := f.gateway(), f.member()
	gateway.connect(through(server))
	member.configure(behindGateway())
	member.exits(wan.Site, server.Exit)

	gateway.process.Kill()
	f.Near.Sh(t, "ip link delete sh1")
	next := &pair{t: t}
	next.android, next.addr = f.plug()
	f.share(next.android, 2)
	next.android.Sh(t, "echo 1 >/proc/sys/net/ipv4/ip_forward; for link in all eth1; do echo 0 >/proc/sys/net/ipv4/conf/$link/rp_filter; done")
	capture := f.watch(next)
	member.spray(wan.Site) // to the hardware address that it remembers
	member.private.Sh(t, "ip neigh flush all")
	member.spray(wan.Site)
	noLeak(t, capture)

	// The control: had the sidecar used the container's addresses.
	next.android.Sh(t, "ip addr add $1/24 dev eth1", gatewayAddr)
	member.private.Sh(t, "ip neigh flush all")
	eventually(t, "a leak shows", func(context.Context) error {
		if member.spray(wan.Site); len(capture.Packets()) == 0 {
			return errors.New("nothing was captured")
		}
		return nil
	})
}
