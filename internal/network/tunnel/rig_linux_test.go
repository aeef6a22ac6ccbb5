package tunnel_test

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/network/tunnel"
	"github.com/superfarm/superfarm/internal/network/tunnel/tunneltest"
	"github.com/superfarm/superfarm/lab/wan"
)

func TestMain(m *testing.M) { tunneltest.Main(m) }

const deadAfter = 4 * time.Second

// network routes the WAN's public servers into the tunnel.
type network struct {
	*tunneltest.Uplink
	link atomic.Pointer[tunnel.Link]
	stop func()
}

// start runs a tunnel, and checks at the end of the test that it left nothing.
func start(t *testing.T, config sidecar.VPN) *network {
	if config.DeadAfter == 0 {
		config.DeadAfter = deadAfter
	}
	config.Name, config.Ping, config.PingRestart, config.Retries = "test", 10*time.Second, 2*time.Minute, 5
	n := &network{Uplink: &tunneltest.Uplink{T: t}}
	t.Cleanup(func() {
		if _, err := net.InterfaceByName(tunnel.Device); err == nil || n.link.Load() != nil || len(clients()) > 0 {
			t.Errorf("left behind: device %t, link %v, processes %v", err == nil, n.link.Load(), clients())
		}
	})
	n.stop = tunneltest.Go(t, func(ctx context.Context) {
		tunnel.Run(ctx, config, []netip.Addr{netip.MustParseAddr(wan.DNS)}, n)
	})
	return n
}

func (n *network) Up(link tunnel.Link) error {
	if n.link.Swap(&link) != nil {
		n.T.Error("Up followed Up")
	}
	device, err := netlink.LinkByName(tunnel.Device)
	if err != nil {
		return err
	}
	err = errors.Join(netlink.LinkSetMTU(device, link.MTU), netlink.LinkSetUp(device))
	for _, prefix := range link.Addresses {
		site := wan.Site + "/32"
		if prefix.Addr().Is6() {
			site = wan.Site6 + "/128"
		}
		own, _ := netlink.ParseAddr(prefix.String())
		to, _ := netlink.ParseIPNet(site)
		err = errors.Join(err, netlink.AddrAdd(device, own), netlink.RouteAdd(&netlink.Route{LinkIndex: device.Attrs().Index, Dst: to}))
	}
	return err
}

func (n *network) Down() {
	if n.link.Swap(nil) == nil {
		n.T.Error("Down without Up")
	}
}

// clients returns the folders in /proc of the OpenVPN clients in this network.
func clients() (found []string) {
	own, _ := os.Readlink("/proc/thread-self/ns/net")
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range all {
		if network, _ := os.Readlink(dir + "/ns/net"); network == own && strings.Contains(read(dir+"/cmdline"), "--management") {
			found = append(found, dir)
		}
	}
	return found
}

func read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func wantExit(t *testing.T, site string, want netip.Addr) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	if got, err := wan.Exit(ctx, new(net.Dialer), site); got != want {
		t.Fatalf("%s saw %v (%v), want %v", site, got, err, want)
	}
}

type starter func(*wan.WAN, testing.TB, wan.VPNOptions) *wan.VPN

// forEachKind runs a test with each kind of server.
func forEachKind(t *testing.T, test func(t *testing.T, w *wan.WAN, serve func(wan.VPNOptions) *wan.VPN)) {
	t.Parallel()
	for name, serve := range map[string]starter{
		"wireguard":   (*wan.WAN).WireGuard,
		"openvpn-udp": (*wan.WAN).OpenVPN,
		"openvpn-tcp": func(w *wan.WAN, t testing.TB, o wan.VPNOptions) *wan.VPN {
			o.TCP = true
			return w.OpenVPN(t, o)
		},
	} {
		t.Run(name, func(t *testing.T) {
			tunneltest.Alone(t, func(w *wan.WAN) {
				test(t, w, func(o wan.VPNOptions) *wan.VPN { return serve(w, t, o) })
			})
		})
	}
}

// both returns a profile that names two servers.
func both(t *testing.T, first, second *wan.VPN) string {
	_, peer, isWireGuard := strings.Cut(second.Profile, "[Peer]")
	if !isWireGuard {
		return strings.Replace(first.Profile, "nobind", "remote "+second.Name+" 1194\nnobind", 1)
	}
	second.Net.Sh(t, `
		device=$(wg show interfaces | tr ' ' '\n' | while read -r d; do if ip link show $d >/dev/null 2>&1; then echo $d; fi; done)
		wg set $device peer "$(echo "$1" | sed -n 's/^PrivateKey = //p' | wg pubkey)" allowed-ips 10.8.0.2/32`, first.Profile)
	return first.Profile + "[Peer]" + peer
}
