//go:build linux

package router

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/network/tunnel"
	"github.com/superfarm/superfarm/lab"
)

func testSite() site {
	return site{uplink: port{addr: netip.MustParsePrefix("198.18.0.2/24")}, host: netip.MustParseAddr(hostAddr)}
}

// The firewall takes the first match and routing the longest, and both must agree with the setting.
func TestBothLayersReadAFenceAlike(t *testing.T) {
	addr := rapid.Custom(func(t *rapid.T) netip.Addr {
		return netip.AddrFrom4([4]byte{rapid.SampledFrom([]byte{10, 11}).Draw(t, "a"), 0, 0, rapid.ByteMax(15).Draw(t, "d")})
	})
	ranges := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) netip.Prefix {
		return netip.PrefixFrom(addr.Draw(t, "addr"), rapid.SampledFrom([]int{0, 7, 8, 28, 29, 30, 32}).Draw(t, "bits"))
	}), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		config, to := sidecar.Config{Allowed: ranges.Draw(t, "allowed"), Blocked: ranges.Draw(t, "blocked")}, addr.Draw(t, "to")
		holds := func(p netip.Prefix) bool { return p.Contains(to) }
		want := slices.ContainsFunc(config.Allowed, holds) || !to.IsPrivate() && !slices.ContainsFunc(config.Blocked, holds)

		p := plan{site: testSite(), way: direct, fence: newFence(testSite(), config)}
		var best route
		for _, r := range routingFor(p).routes {
			if r.table != tableWay || !holds(r.to) {
				continue
			}
			if r.to == best.to && r != best {
				t.Fatalf("%+v and %+v collide", r, best)
			}
			if r.to.Bits() > best.to.Bits() {
				best = r
			}
		}
		if routed := best.device != ""; routed != want || p.fence.open(to) != want {
			t.Fatalf("routed %v, open %v, want %v", routed, p.fence.open(to), want)
		}
	})
}

func TestCheck(t *testing.T) {
	member, gateway := testSite(), testSite()
	member.shared.addr, gateway.serves = netip.MustParsePrefix("198.19.128.130/24"), true
	for _, c := range []struct {
		site   site
		config sidecar.Config
		want   string
	}{
		{member, behindGateway(), ""},
		{testSite(), behindGateway(), "not on the network of the gateway"},
		{gateway, mode(api.NetDirect), "a gateway's mode is vpn"},
		{member, mode(""), "knows no mode"},
		{member, mode(api.NetVPN), "needs a profile"},
		{member, mode(api.NetGateway), "needs a gateway"},
		{member, mode(api.NetProxy), "needs a proxy"},
		{member, sidecar.Config{Mode: api.NetDirect, Blocked: make([]netip.Prefix, 1)}, "is empty"},
		{member, sidecar.Config{Mode: api.NetDirect, Allowed: make([]netip.Prefix, maxRanges+1)}, "at most 1024"},
		{member, sidecar.Config{Mode: api.NetDirect, DNS: make([]netip.Addr, maxResolvers+1)}, "at most 16"},
	} {
		if err := c.site.check(c.config); (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestWhatAServerCannotClaim(t *testing.T) {
	lab.Enclosed(t)
	s := (&router{ctx: t.Context(), site: testSite()}).newSession(mode(api.NetNone))
	defer s.cancel()
	for addr, want := range map[string]string{
		hostAddr + "/32": "farm's own", "198.18.0.2/32": "farm's own", "198.19.0.2/32": "farm's own", "fd00::2/128": "network.ipv6 is off",
	} {
		if err := s.Up(tunnel.Link{Addresses: prefixes(addr)}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("the tunnel's address %s: got %v", addr, err)
		}
	}
	for _, addr := range []string{"127.0.0.1:1194", "198.19.0.2:5555", "224.0.0.1:1194", "[2001:db8::1]:1194", "192.0.2.1:0"} {
		if err := s.Pin([]tunnel.Endpoint{{Addr: netip.MustParseAddrPort(addr), Proto: "udp"}}); err == nil {
			t.Errorf("%s was pinned", addr)
		}
	}
}

func TestPublicAddress(t *testing.T) {
	answers := map[string]string{
		"/clean": "192.0.2.7", "/untidy": "\ufeff 192.0.2.7\r\n", "/mapped": "::ffff:192.0.2.7", "/six": "2001:db8::7\n",
		"/page": "<p>secret 192.0.2.7", "/zone": "fe80::1%secret\x1b[2J", "/empty": "", "/long": "192.0.2.7" + strings.Repeat(" ", 1<<20),
	}
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, ok := answers[r.URL.Path]
		if !ok {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		fmt.Fprint(w, answer)
	})
	server, untrusted := httptest.NewServer(handler), httptest.NewTLSServer(handler)
	defer server.Close()
	defer untrusted.Close()
	const other = "other than an IP address"
	for url, want := range map[string]string{
		server.URL + "/clean": "192.0.2.7", server.URL + "/untidy": "192.0.2.7", server.URL + "/mapped": "192.0.2.7", server.URL + "/six": "2001:db8::7",
		server.URL + "/page": other, server.URL + "/zone": other, server.URL + "/empty": other, server.URL + "/long": other,
		server.URL + "/busy": "status 429", untrusted.URL + "/clean": "certificate", "file:///nothing": "not an http", "::": "not an http",
	} {
		addr, err := publicAddress(t.Context(), new(net.Dialer).DialContext, url+"?key=secret")
		if got := fmt.Sprint(addr, err); !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%s: got %s, want %s", url, got, want)
		}
	}
}
