//go:build linux

package router

import (
	"net/netip"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/network/sidecar"
)

func longest(routes []route, table int, to netip.Addr) (best route) {
	for _, r := range routes {
		if r.table == table && r.to.Contains(to) && r.to.Bits() > best.to.Bits() {
			best = r
		}
	}
	return best
}

// Whatever routes a plugin gave, a packet takes the one that it would have, or none.
func TestAPodKeepsItsRoutesBehindTheFence(t *testing.T) {
	addr := rapid.Custom(func(t *rapid.T) netip.Addr {
		return netip.AddrFrom4([4]byte{rapid.SampledFrom([]byte{10, 11}).Draw(t, "a"), 0, 0, rapid.ByteMax(15).Draw(t, "d")})
	})
	ranges := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) netip.Prefix {
		return netip.PrefixFrom(addr.Draw(t, "addr"), rapid.SampledFrom([]int{0, 7, 8, 28, 29, 30, 32}).Draw(t, "bits")).Masked()
	}), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		s := site{uplink: port{addr: netip.MustParsePrefix("10.244.2.5/32")}, host: netip.MustParseAddr("169.254.1.1"), pod: new(podLink)}
		for i, to := range append(ranges.Draw(t, "given"), everything(s.host)) {
			s.pod.routes = append(s.pod.routes, route{to: to, device: uplinkDevice, via: netip.AddrFrom4([4]byte{169, 254, 1, byte(i)}), mtu: 1300 + i})
		}
		config, to := sidecar.Config{Allowed: ranges.Draw(t, "allowed"), Blocked: ranges.Draw(t, "blocked")}, addr.Draw(t, "to")
		p := plan{site: s, way: rapid.SampledFrom([]way{direct, closed, viaProxy}).Draw(t, "way"), fence: newFence(s, config)}
		routes, given := routingFor(p).routes, longest(s.pod.routes, 0, to)
		for _, r := range routes {
			if slices.ContainsFunc(routes, func(other route) bool { return other.table == r.table && other.to == r.to && other != r }) {
				t.Fatalf("%+v collides with another of %+v", r, routes)
			}
		}
		same := func(r route) bool { return r.device == uplinkDevice && r.via == given.via && r.mtu == given.mtu }
		if answer := longest(routes, tableServers, to); !same(answer) {
			t.Fatalf("an answer to the daemon takes %+v, not %+v", answer, given)
		}
		if way, open := longest(routes, tableWay, to), p.way == direct && p.fence.open(to); open && !same(way) || !open && way.device != "" {
			t.Fatalf("open %v, and Android takes %+v; the pod had %+v", open, way, given)
		}
	})
}
