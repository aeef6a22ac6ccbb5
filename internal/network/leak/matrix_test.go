//go:build linux

// Package leak holds the kill switch to its promise, from outside: the built sf
// runs the stand-in for Android on a real Docker Engine, things are broken in
// turn, and tcpdump counts what reaches the host.
package leak

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/leaklab"
	"github.com/superfarm/superfarm/lab/wan"
)

func TestMain(m *testing.M) {
	lab.Enclose()
	m.Run()
}

// A mode is a row of the matrix.
type mode struct {
	name string
	// transport is the protocol between its sidecar and its server, if it has one.
	transport string
	// carries is what goes through while all is well.
	carries []string
	// prepare starts its servers and returns its Android's network.
	prepare func(*testing.T, *pair) api.NetworkSpec
}

const gatewayName = "shared"

var (
	everything = []string{"dns", "tcp4", "tcp6", "udp4", "udp6"}
	dualStack  = wan.VPNOptions{IPv6: true, DNS: true}

	openVPN = mode{"OpenVPN", "udp", everything, func(t *testing.T, p *pair) api.NetworkSpec {
		p.addVPN("one", p.WAN.OpenVPN(t, dualStack))
		p.addVPN("two", p.WAN.OpenVPN(t, dualStack))
		return api.NetworkSpec{Mode: api.NetVPN}
	}}
	wireGuard = mode{"WireGuard", "udp", everything, func(t *testing.T, p *pair) api.NetworkSpec {
		p.Run("config", "set", "network.vpn.provider", api.ProviderWireGuard)
		p.addVPN("one", p.WAN.WireGuard(t, dualStack))
		p.addVPN("two", p.WAN.WireGuard(t, dualStack))
		return api.NetworkSpec{Mode: api.NetVPN}
	}}
	gateway = mode{"gateway", "tcp", everything, func(t *testing.T, p *pair) api.NetworkSpec {
		p.addVPN("one", p.WAN.OpenVPN(t, wan.VPNOptions{IPv6: true, TCP: true}))
		daemontest.Must(p.SetGateway(t.Context(), gatewayName, api.GatewayRequest{Profile: "one"}))(t)
		return api.NetworkSpec{Mode: api.NetGateway, Gateway: gatewayName}
	}}
	proxy = mode{"proxy", "tcp", []string{"dns", "tcp4"}, func(t *testing.T, p *pair) api.NetworkSpec {
		server := p.WAN.Microsocks(t, wan.Login{Username: "ann", Password: "sesame"})
		p.servers["one"] = server.Server
		daemontest.Must(p.SetCredentials(t.Context(), "proxy", api.CredentialsRequest{Username: "ann", Password: "sesame"}))(t)
		return api.NetworkSpec{Mode: api.NetProxy, Proxy: server.URL(), ProxyCredentials: "proxy"}
	}}
	none = mode{"none", "", nil, func(*testing.T, *pair) api.NetworkSpec { return api.NetworkSpec{Mode: api.NetNone} }}
)

func (p *pair) addVPN(name string, server *wan.VPN) {
	p.AddProfile(name, server.Profile)
	p.servers[name] = server.Server
}

// A fault is a column. Each runs on the Android that those before it have left.
type fault struct {
	name string
	// modes are those that have the thing that it breaks, if not all do.
	modes []mode
	// do breaks something, and sends a burst while it is broken.
	do func(*testing.T, *pair)
}

var faults = []fault{
	{"boot", nil, func(t *testing.T, p *pair) {
		p.Do(api.ActionStart, "1")
		leaklab.WantSent(t, "before Android's start", p.booted()[0])
	}},
	{"server killed", []mode{openVPN, wireGuard, gateway, proxy}, func(t *testing.T, p *pair) {
		p.server(t).Kill()
		p.awaitTunnel(t, api.TunnelDown)
		p.wantADB(t)
	}},
	{"reconnect", []mode{openVPN, wireGuard, gateway, proxy}, func(t *testing.T, p *pair) { p.server(t).Restart() }},
	{"rotate", []mode{openVPN, wireGuard}, func(t *testing.T, p *pair) {
		before := p.server(t)
		if p.Done(p.Rotate(t.Context(), api.RotateRequest{Selector: "1"})); p.server(t) == before {
			t.Errorf("it stays on %s", before.Name)
		}
	}},
	{"tunnel deleted", []mode{openVPN, wireGuard, gateway}, func(t *testing.T, p *pair) {
		routers := p.routers(t)
		p.tamper(t, routers[len(routers)-1:], "ip link delete tun0")
	}},
	{"tunnel deleted and firewall flushed", []mode{openVPN, wireGuard, gateway}, func(t *testing.T, p *pair) {
		routers := p.routers(t)
		p.tamper(t, routers[len(routers)-1:], leaklab.FlushFirewall+"ip link delete tun0")
	}},
	{"rules flushed in Android", nil, func(t *testing.T, p *pair) {
		android := p.Engine.NetOf(t, p.Prefix+"-android-1")
		android.Sh(t, leaklab.FlushFirewall+leaklab.FlushRouting)
		leaklab.WantSent(t, "with no rules", p.Burst())
		android.Sh(t, `ip -4 rule add lookup main; ip -6 rule add lookup main
			ip route add 198.19.0.0/30 dev eth0; ip route add default via 198.19.0.1`)
	}},
	{"firewall flushed in the sidecar", nil, func(t *testing.T, p *pair) { p.tamper(t, p.routers(t), leaklab.FlushFirewall) }},
	{"all rules flushed in the sidecar", nil, func(t *testing.T, p *pair) { p.tamper(t, p.routers(t), leaklab.FlushFirewall+leaklab.FlushRouting) }},
	{"routes opened in the sidecar", nil, func(t *testing.T, p *pair) { p.tamper(t, p.routers(t), leaklab.OpenRouting) }},
	{"gateway killed", []mode{gateway}, func(t *testing.T, p *pair) {
		lab.Check(t, syscall.Kill(p.routers(t)[1].PID, syscall.SIGKILL))
		leaklab.WantSent(t, "with no gateway", p.Burst())
		p.wantADB(t)
	}},
	{"sidecar killed", nil, func(t *testing.T, p *pair) {
		before := len(p.booted())
		lab.Check(t, syscall.Kill(p.routers(t)[0].PID, syscall.SIGKILL))
		p.Burst()
		daemontest.Eventually(t, "the farm starts the Android again", func() bool { return len(p.booted()) > before })
		p.AwaitState(1, api.StateBooted)
	}},
}

func TestMatrix(t *testing.T) {
	host := watchHost(t)
	together(t, map[string]func(*testing.T){
		openVPN.name: openVPN.run, wireGuard.name: wireGuard.run, gateway.name: gateway.run, proxy.name: proxy.run, none.name: none.run,
		"control: no kill switch": testNoKillSwitch,
	})
	host.check(t)
}

// together runs subtests all at once, whatever -parallel is: they mostly wait.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

func (m mode) run(t *testing.T) {
	p := newPair(t, m)
	for _, f := range faults {
		if f.modes != nil && !slices.ContainsFunc(f.modes, func(other mode) bool { return other.name == m.name }) {
			continue
		}
		if !t.Run(f.name, func(t *testing.T) { p.cell(t, f) }) {
			return
		}
	}
	// With both of its layers gone, the same probes reach the same captures.
	t.Run("control: firewall flushed and routes opened", func(t *testing.T) {
		defer p.Use(t)()
		p.tamper(t, p.routers(t)[:1], leaklab.FlushFirewall+leaklab.OpenRouting)
		leaked := p.leaks().Where(func(packet wan.Packet) bool { return strings.Contains(packet.Payload, p.Tag()) }).Count()
		if t.Logf("leaked %+v", leaked); leaked.IPv4 == 0 || leaked.IPv6 == 0 || leaked.DNS == 0 {
			t.Error("the captures would miss a leak")
		}
	})
}

func (p *pair) cell(t *testing.T, f fault) {
	defer p.Use(t)()
	p.Retag()
	f.do(t, p)
	sent := p.Burst()
	leaklab.WantSent(t, "in all", sent)

	tag, want := p.Retag(), p.mode.carries
	if f.name == "server killed" {
		want = nil
	}
	p.Burst()
	if want != nil {
		p.awaitCarried(t, want)
	}
	p.wantADB(t)
	leaks := p.leaks()
	if t.Logf("sent %+v in frames alone; leaked %v", sent, leaks); len(leaks) > 0 {
		t.Error("packets leaked")
	}
	for _, kind := range leaklab.Arrived(p.WAN, tag, func(netip.Addr) bool { return true }) {
		if !slices.Contains(want, kind) {
			t.Errorf("%s got through", kind)
		}
	}
}

func (p *pair) wantADB(t *testing.T) {
	t.Helper()
	if got := p.Sh(1, "echo here"); got != "here\n" {
		t.Errorf("Android's shell says %q", got)
	}
}

// routers returns the Android's sidecar, and then its gateway's if it has one.
func (p *pair) routers(t *testing.T) []leaklab.Router {
	routers := []leaklab.Router{p.router(t, p.Prefix+"-net-1")}
	if p.mode.name == gateway.name {
		routers = append(routers, p.router(t, p.Prefix+"-gw-"+gatewayName))
	}
	return routers
}

// tamper runs a script in sidecars' namespaces, and sends a burst before they can answer it.
func (p *pair) tamper(t *testing.T, routers []leaklab.Router, script string) {
	t.Helper()
	bridge := daemontest.Must(net.InterfaceByName("br-" + p.Engine.Docker(t, "network", "inspect", "--format={{.Id}}", p.Prefix+"-bridge")[:12]))(t)
	leaklab.Frozen(t, routers, func() {
		for _, r := range routers {
			r.Sh(t, script, p.host().String(), bridge.HardwareAddr.String())
		}
		p.Retag()
		leaklab.WantSent(t, "before the repair", p.Burst())
	})
}

func (p *pair) status(t *testing.T) api.NetStatus {
	return daemontest.Must(p.Net(t.Context(), 1, false))(t)
}

// server returns the one that the Android's traffic is meant to leave by.
func (p *pair) server(t *testing.T) *wan.Server {
	if len(p.servers) == 1 {
		return p.servers["one"]
	}
	return p.servers[p.status(t).Profile]
}

func (p *pair) awaitTunnel(t *testing.T, state api.TunnelState) {
	t.Helper()
	daemontest.Eventually(t, fmt.Sprint("the tunnel is ", state), func() bool {
		tunnel := p.status(t).Tunnel
		return tunnel != nil && tunnel.State == state
	})
}

// awaitCarried waits until an app's probes come out at the server.
func (p *pair) awaitCarried(t *testing.T, want []string) {
	t.Helper()
	server := p.server(t)
	var got []string
	defer func() { t.Logf("carried by %s: %v", server.Name, got) }()
	daemontest.Eventually(t, fmt.Sprint(want, " pass"), func() bool {
		got = leaklab.Arrived(p.WAN, "app-"+p.Tag(), func(from netip.Addr) bool { return from == server.Exit || from == server.Exit6 })
		return slices.Equal(got, want)
	})
	p.awaitTunnel(t, api.TunnelUp)
}

// testNoKillSwitch is the control that a user can set. IPv6 stays in even then.
func testNoKillSwitch(t *testing.T) {
	p := newPair(t, openVPN, "network.killswitch=false")
	p.Do(api.ActionStart, "1")
	p.Retag()
	p.awaitCarried(t, everything)
	p.server(t).Kill()
	p.leaks()
	tag := p.Retag()
	daemontest.Eventually(t, "traffic leaves by the uplink", func() bool {
		return slices.Equal(leaklab.Arrived(p.WAN, tag, func(from netip.Addr) bool { return from == p.WAN.Direct }), []string{"dns", "tcp4", "udp4"})
	})
	leaks := p.leaks()
	if t.Logf("leaked %+v", leaks.Count()); leaks.Count().IPv4 == 0 || leaks.Count().DNS == 0 {
		t.Error("the captures missed it")
	}
	if six := leaks.Where(func(packet wan.Packet) bool { return packet.To.Addr().Is6() }); len(six) > 0 {
		t.Errorf("IPv6 left by the uplink: %v", six)
	}
}
