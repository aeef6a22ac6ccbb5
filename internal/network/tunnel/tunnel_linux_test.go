package tunnel_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/network/tunnel"
	"github.com/superfarm/superfarm/internal/network/tunnel/tunneltest"
	"github.com/superfarm/superfarm/lab/wan"
)

func TestCarriesBothFamiliesAndRemakesItsDevice(t *testing.T) {
	forEachKind(t, func(t *testing.T, w *wan.WAN, serve func(wan.VPNOptions) *wan.VPN) {
		server := serve(wan.VPNOptions{IPv6: true, DNS: true})
		wantExit(t, wan.Site, w.Direct) // the control
		n := start(t, sidecar.VPN{Profile: server.Profile})
		for _, harm := range []string{"delete tun0", "set tun0 down", ""} {
			n.WantUp(server.Server)
			wantExit(t, wan.Site, server.Exit)
			wantExit(t, wan.Site6, server.Exit6)
			if harm != "" {
				w.Near.Sh(t, "ip link "+harm)
				n.WantFault(api.FaultTun, "tun0 was deleted")
			}
		}
		link := n.link.Load()
		if len(link.Addresses) != 2 || !link.Addresses[0].IsSingleIP() || !link.Addresses[1].IsSingleIP() || link.MTU < 1400 || fmt.Sprint(link.DNS) != "["+wan.TunnelDNS+"]" {
			t.Errorf("link is %+v", link)
		}
		if pinned := n.Pinned(); len(pinned) != 1 || pinned[0].Addr != server.Endpoint || (pinned[0].Proto == "tcp") != strings.HasSuffix(t.Name(), "tcp") {
			t.Errorf("pinned %v", pinned)
		}
		if lookups := slices.DeleteFunc(w.Queries(), func(q wan.Query) bool { return q.Name != server.Name }); len(lookups) != 1 {
			t.Errorf("the server was looked up %d times", len(lookups))
		}
	})
}

// The servers push a ping-restart of a minute, and nothing uses the tunnel.
func TestASilentServerIsReplaced(t *testing.T) {
	forEachKind(t, func(t *testing.T, _ *wan.WAN, serve func(wan.VPNOptions) *wan.VPN) {
		first, second := serve(wan.VPNOptions{}), serve(wan.VPNOptions{})
		n := start(t, sidecar.VPN{Profile: both(t, first, second), Avoid: first.Endpoint.String()})
		n.WantUp(second.Server)
		second.Silence()
		if got := n.WantFault(api.FaultUnreachable, "has answered nothing"); got.Server != second.Endpoint.String() {
			t.Errorf("blamed %s", got.Server)
		}
		n.WantUp(first.Server)
		wantExit(t, wan.Site, first.Exit)
	})
}

func TestAServerThatComesBackIsFound(t *testing.T) {
	forEachKind(t, func(t *testing.T, _ *wan.WAN, serve func(wan.VPNOptions) *wan.VPN) {
		server := serve(wan.VPNOptions{ByAddress: true})
		server.Kill()
		n := start(t, sidecar.VPN{Profile: server.Profile})
		n.WantFault(api.FaultUnreachable, server.Endpoint.String())
		server.Restart()
		n.Recover()
		wantExit(t, wan.Site, server.Exit)
	})
}

func TestOneKindOfProbeIsEnough(t *testing.T) {
	t.Parallel()
	for name, passes := range map[string]string{"icmp": "meta l4proto icmp", "udp": "udp dport 53", "tcp": "tcp dport 53"} {
		t.Run(name, func(t *testing.T) {
			tunneltest.Alone(t, func(w *wan.WAN) {
				server := w.OpenVPN(t, wan.VPNOptions{})
				filter(t, server, passes+" accept;")
				n := start(t, sidecar.VPN{Profile: server.Profile})
				n.WantUp(server.Server)
				n.WantSteady(deadAfter * 3 / 2)
			})
		})
	}
	t.Run("handshake", func(t *testing.T) {
		tunneltest.Alone(t, func(w *wan.WAN) {
			server := w.WireGuard(t, wan.VPNOptions{})
			filter(t, server, "")
			n := start(t, sidecar.VPN{Profile: server.Profile, DeadAfter: 8 * time.Second})
			n.WantUp(server.Server)
			n.WantSteady(10 * time.Second)
		})
	})
	t.Run("none", func(t *testing.T) {
		tunneltest.Alone(t, func(w *wan.WAN) {
			server := w.OpenVPN(t, wan.VPNOptions{})
			filter(t, server, "")
			start(t, sidecar.VPN{Profile: server.Profile}).WantFault(api.FaultUnreachable, "nothing comes back")
		})
	})
}

// filter makes a server drop what comes through the tunnel, but for what some rules accept.
func filter(t *testing.T, server *wan.VPN, rules string) {
	server.Net.Sh(t, "echo 1 >/proc/sys/net/ipv6/conf/all/disable_ipv6") // or its kernel speaks unasked
	server.Net.Sh(t, `nft "$1"`, "table inet filter { chain in { type filter hook prerouting priority raw; policy drop; iifname eth0 accept; "+rules+" }; }")
}

func TestAnUnknownNameIsAskedForAgain(t *testing.T) {
	tunneltest.Alone(t, func(w *wan.WAN) {
		server := w.WireGuard(t, wan.VPNOptions{})
		w.SetName(server.Name)
		n := start(t, sidecar.VPN{Profile: server.Profile})
		n.WantFault(api.FaultDNS, server.Name)
		w.SetName(server.Name, netip.MustParseAddr(wan.Site6), server.Exit)
		n.Recover()
		if got, want := n.Pinned(), []tunnel.Endpoint{{Addr: server.Endpoint, Proto: "udp"}}; !slices.Equal(got, want) {
			t.Errorf("pinned %v, want %v", got, want)
		}
	})
}

func TestAWireGuardKeyThatTheServerDoesNotKnow(t *testing.T) {
	tunneltest.Alone(t, func(w *wan.WAN) {
		server := w.WireGuard(t, wan.VPNOptions{})
		n := start(t, sidecar.VPN{Profile: server.Profile + "PresharedKey = " + strings.Repeat("B", 42) + "A=\n"})
		n.WantFault(api.FaultUnreachable, "a key that it does not know")
	})
}

func TestAHostWithoutTun(t *testing.T) {
	forEachKind(t, func(t *testing.T, w *wan.WAN, serve func(wan.VPNOptions) *wan.VPN) {
		server := serve(wan.VPNOptions{})
		w.Near.Sh(t, "mount -t tmpfs none /dev/net") // in this test's own mounts
		start(t, sidecar.VPN{Profile: server.Profile}).WantFault(api.FaultTun, "/dev/net/tun")
	})
}
