//go:build linux

package kube_test

import (
	"encoding/base64"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/kubelab"
	"github.com/superfarm/superfarm/lab/leaklab"
	"github.com/superfarm/superfarm/lab/wan"
)

// watched is a pod behind a VPN, whose every packet its node captures.
type watched struct {
	rig
	*leaklab.Prober
	server  *wan.VPN
	capture *wan.Capture
	judged  int

	// These follow the pod as it is replaced.
	addresses []netip.Addr
	router    leaklab.Router
	android   *lab.Net
}

func testLeaks(t *testing.T, node int, provider string) {
	w := &watched{rig: start(t, "network.ipv6=true", "network.vpn.dead_after_seconds=5", "network.vpn.provider="+provider), Prober: leaklab.NewProber(t)}
	file, serve := "one.ovpn", w.WAN.OpenVPN
	if provider == api.ProviderWireGuard {
		file, serve = "one.conf", w.WAN.WireGuard
	}
	w.server = serve(t, wan.VPNOptions{IPv6: true, DNS: true})
	dt.Must(w.ImportProfiles(t.Context(), dt.File(file, w.server.Profile), true))(t)
	// All but the bulk of other tests: the sidecars' answers to their daemons, and the cluster's own traffic.
	w.capture = wan.Watch(t, w.Nodes[node].Net, fmt.Sprintf("not (tcp and (port %d or port 6443 or port 5000 or port 10250 or port 7700 or host 127.0.0.1))", sidecar.Port))
	spec := w.on(node)
	spec.Network.VPNProfile = "one"
	spec.ExtraBootArgs = []string{"androidboot.standin_faults=secure-lock"} // which spares the selftest its checks of the screen
	w.Do(api.ActionStart, w.create(spec))
	w.follow()
	w.checkSecret()

	link := func() (gateway, hardware string) {
		words := strings.Fields(w.router.Sh(t, "ip -4 neigh show dev uplink0 | grep '[.]1 lladdr' | head -n 1"))
		return words[0], words[2]
	}
	tamper := func(script string) {
		gateway, hardware := link()
		leaklab.Frozen(t, []leaklab.Router{w.router}, func() {
			w.router.Sh(t, script, gateway, hardware)
			w.Retag()
			leaklab.WantSent(t, "before the repair", w.Burst())
		})
	}
	for _, fault := range []struct {
		name string
		do   func()
	}{
		{"boot", func() {}},
		{"the selftest's drill", func() {
			checks := w.Ended(w.Selftest(t.Context(), 1)).Output[1].Selftest.Checks
			if got := checks[slices.IndexFunc(checks, func(c api.Check) bool { return c.ID == "killswitch" })]; got.Status != api.CheckOK {
				t.Errorf("%+v", got)
			}
		}},
		{"server killed", func() {
			w.server.Kill()
			dt.Eventually(t, "the tunnel is down", func() bool { w.Burst(); return w.Android(1).Net.Tunnel.State == api.TunnelDown })
			leaklab.WantSent(t, "with no server", w.Burst())
			w.Keeps(1, "")
			w.server.Restart()
		}},
		{"tunnel deleted and firewall flushed", func() { tamper(leaklab.FlushFirewall + "ip link delete tun0") }},
		{"all rules flushed", func() { tamper(leaklab.FlushFirewall + leaklab.FlushRouting) }},
		{"routes opened", func() { tamper(leaklab.OpenRouting) }},
		{"sidecar killed", func() {
			w.Recovers(1, func() {
				lab.Check(t, syscall.Kill(w.router.PID, syscall.SIGKILL))
				w.Burst()
			})
			w.follow()
		}},
	} {
		w.Retag()
		fault.do()
		tag := w.Retag()
		leaklab.WantSent(t, "after "+fault.name, w.Burst())
		dt.Eventually(t, "all passes the tunnel after "+fault.name, func() bool {
			return len(leaklab.Arrived(w.WAN, "app-"+tag, func(from netip.Addr) bool { return from == w.server.Exit || from == w.server.Exit6 })) == 5
		})
		if leaks := w.leaks(); len(leaks) > 0 {
			t.Errorf("%s: leaked %v", fault.name, leaks)
		}
	}

	// The control: with both of its layers gone, the same probes reach the same capture.
	tamper(leaklab.FlushFirewall + leaklab.OpenRouting)
	if leaked := w.leaks().Count(); leaked.IPv4 == 0 || leaked.DNS == 0 || leaked.IPv6 == 0 {
		t.Errorf("the capture would miss a leak: %+v", leaked)
	}
}

// follow finds the present pod, and sends probes from it.
func (w *watched) follow() {
	pod := w.pod(1)
	w.addresses = append(w.addresses, netip.MustParseAddr(pod.Status.PodIP))
	w.router, w.android = leaklab.RouterOf(w.t, kubelab.PID(pod.Name, "/sf", "sidecar")), lab.NetOf(w.t, kubelab.PID(pod.Name, "/init"))
	w.Join(w.t, w.android, w.router.Link(w.t, "lan0").HardwareAddr, w.addresses[len(w.addresses)-1])
}

// leaks returns what the pod has sent its node since the last call, but for the
// tunnel's transport and a lookup of its server's name.
func (w *watched) leaks() wan.Packets {
	packets := w.capture.Packets()
	defer func() { w.judged = len(packets) }()
	return packets[w.judged:].Where(func(p wan.Packet) bool {
		from, server := p.From.Addr(), w.server.Endpoint
		ours := slices.Contains(w.addresses, from) || from == sidecar.AndroidAddr || from.Is6()
		return ours && p.To != server && p.Declines != server && leaklab.Asked(p.Payload) != w.server.Name+"."
	})
}

// checkSecret sees that the profile is in a Secret, and nowhere in the pod.
func (w *watched) checkSecret() {
	stored, _ := base64.StdEncoding.DecodeString(w.kubectl("get", "secrets", "-l", "io.superfarm.instance=1", "-o", "jsonpath={.items[0].data.config}"))
	pod := w.kubectl("get", "pod", w.podName(1), "-o", "json")
	if !strings.Contains(string(stored), w.server.Name) || strings.Contains(pod, w.server.Name) || strings.Contains(pod, "PRIVATE KEY") {
		w.t.Errorf("its Secret holds %d bytes, and its pod is %s", len(stored), pod)
	}
}
