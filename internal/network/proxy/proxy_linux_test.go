package proxy

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/network/tunnel/tunneltest"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/wan"
)

func TestMain(m *testing.M) { tunneltest.Main(m) }

const deadAfter = 6 * time.Second

// Squid's own rules, but that the WAN's echo stands in for a TLS server.
var squidDefaults = []string{"acl SSL_ports port 443 7", "acl Safe_ports port 80 443 7", "http_access deny !Safe_ports", "http_access deny CONNECT !SSL_ports"}

type kind struct {
	start  func(*wan.WAN, testing.TB, wan.Login) *wan.Proxy
	login  wan.Login
	byName bool
}

func kinds() map[string]kind {
	plain, odd := wan.Login{Username: "zoe", Password: "secret"}, wan.Login{Username: "zoe@example.test", Password: `p:a%20"ss /@東`}
	return map[string]kind{
		"microsocks": {(*wan.WAN).Microsocks, odd, false},
		"squid":      {func(w *wan.WAN, t testing.TB, l wan.Login) *wan.Proxy { return w.Squid(t, l) }, odd, false},
		"tinyproxy":  {func(w *wan.WAN, t testing.TB, l wan.Login) *wan.Proxy { return w.Tinyproxy(t, l) }, plain, false},
		"squid-443":  {func(w *wan.WAN, t testing.TB, l wan.Login) *wan.Proxy { return w.Squid(t, l, squidDefaults...) }, odd, true},
		"tinyproxy-443": {func(w *wan.WAN, t testing.TB, l wan.Login) *wan.Proxy {
			return w.Tinyproxy(t, l, "ConnectPort 443", "ConnectPort 7")
		}, plain, true},
	}
}

func forEachKind(t *testing.T, test func(*testing.T, *wan.WAN, kind, *wan.Proxy)) {
	t.Parallel()
	for name, k := range kinds() {
		t.Run(name, func(t *testing.T) {
			tunneltest.Alone(t, func(w *wan.WAN) { test(t, w, k, k.start(w, t, k.login)) })
		})
	}
}

type rig struct {
	*Proxy
	*tunneltest.Uplink
	t *testing.T
}

func start(t *testing.T, server *wan.Proxy, login wan.Login) *rig {
	uplink := &tunneltest.Uplink{T: t}
	p := New(Options{
		Proxy:     sidecar.Proxy{Scheme: server.Scheme, Address: fmt.Sprint(server.Name, ":", server.Endpoint.Port()), Login: sidecar.Login(login), DeadAfter: deadAfter},
		Resolvers: []netip.Addr{netip.MustParseAddr(wan.DNS)},
		Reachable: func(addr netip.Addr) bool { return !addr.IsPrivate() },
		Uplink:    uplink,
	})
	tunneltest.Go(t, p.Run)
	return &rig{p, uplink, t}
}

// app returns a network whose TCP is all redirected to the Proxy.
func (r *rig) app(w *wan.WAN) (app *lab.Net, stop func()) {
	app = lab.NewNet(r.t)
	w.Near.Sh(r.t, `
		ip link add lan0 type veth peer name eth0 netns $1; ip addr add 198.19.0.1/30 dev lan0; ip link set lan0 up
		nft 'table ip app { chain in { type nat hook prerouting priority dstnat; iifname lan0 meta l4proto tcp redirect to :7001; }; }'`, app.Path)
	app.Sh(r.t, "ip addr add 198.19.0.2/30 dev eth0; ip link set eth0 up; ip route add default via 198.19.0.1")
	listener := w.Near.Listen(r.t, "198.19.0.1:7001")
	return app, tunneltest.Go(r.t, func(ctx context.Context) {
		if err := r.Serve(ctx, listener); err != nil {
			r.t.Error(err)
		}
	})
}

func (r *rig) lookUp(name string) string {
	r.t.Helper()
	answer, err := r.Exchange(r.t.Context(), question(name, dnsmessage.TypeA))
	lab.Check(r.t, err)
	addr := addressIn(r.t, answer)
	if !addr.IsValid() {
		r.t.Fatalf("%s has no address", name)
	}
	return addr.String()
}

func soon(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func dial(t *testing.T, from wan.Dialer, host, port string) *net.TCPConn {
	t.Helper()
	conn, err := from.DialContext(soon(t), "tcp", net.JoinHostPort(host, port))
	lab.Check(t, err)
	t.Cleanup(func() { conn.Close() })
	lab.Check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return conn.(*net.TCPConn)
}

func TestCarriesTCPAndDNS(t *testing.T) {
	forEachKind(t, func(t *testing.T, w *wan.WAN, k kind, server *wan.Proxy) {
		r := start(t, server, k.login)
		r.WantUp(server.Server)
		if log := server.Log(); strings.Contains(log, `connection to host "`+server.Endpoint.Addr().String()) {
			t.Errorf("a probe made the proxy call itself:\n%s", log)
		}
		app, _ := r.app(w)
		w.SetName("site.test", netip.MustParseAddr(wan.Site))
		site := r.lookUp("site.test")
		if Placeholders().Contains(netip.MustParseAddr(site)) != k.byName || r.lookUp("SITE.test") != site {
			t.Errorf("site.test is at %s", site)
		}
		for _, way := range []struct {
			from wan.Dialer
			host string
		}{{app, site}, {app, wan.Site}, {r, "site.test"}, {r, site}} {
			lab.Check(t, wan.Echo(soon(t), way.from, "tcp", way.host))
			if got, err := wan.Exit(soon(t), way.from, way.host); got != server.Exit {
				t.Errorf("%s saw %v (%v)", way.host, got, err)
			}
		}

		// A piece at a time: microsocks does not read while it waits to write.
		conn := dial(t, app, site, wan.EchoPort)
		for range 20 {
			sent := strings.Repeat(rand.Text(), 1500)
			go io.WriteString(conn, sent) //nolint:errcheck // the reader notices
			if back, err := io.ReadAll(io.LimitReader(conn, int64(len(sent)))); string(back) != sent {
				t.Fatalf("%d of %d bytes came back (%v)", len(back), len(sent), err)
			}
		}

		for _, closed := range []string{wan.LAN, Placeholders().Addr().String()} {
			if wan.Echo(soon(t), app, "tcp", closed) == nil || wan.Echo(soon(t), r, "tcp", closed) == nil {
				t.Errorf("%s was reached", closed)
			}
		}
		if slices.ContainsFunc(w.Calls(), func(c wan.Call) bool { return c.From != server.Exit }) ||
			slices.ContainsFunc(w.Queries(), func(q wan.Query) bool { return q.From != server.Exit && q.Name != server.Name }) {
			t.Errorf("something went around the proxy: %v %v", w.Calls(), w.Queries())
		}
		r.WantSteady(0)
	})
}

func TestFaults(t *testing.T) {
	forEachKind(t, func(t *testing.T, _ *wan.WAN, k kind, server *wan.Proxy) {
		wrong := start(t, server, wan.Login{Username: k.login.Username, Password: "wrong"})
		wrong.WantFault(api.FaultAuth, "refused the user name")
		if _, err := wrong.DialContext(soon(t), "tcp", wan.Site+":7"); !errors.Is(err, errDown) {
			t.Errorf("a wrong password is sent again: %v", err)
		}
		start(t, server, wan.Login{}).WantFault(api.FaultAuth, "needs a user name")

		r := start(t, server, k.login)
		r.WantUp(server.Server)
		server.Kill()
		r.WantFault(api.FaultUnreachable, server.Endpoint.String())
		server.Restart()
		r.Recover()
		lab.Check(t, wan.Echo(soon(t), r, "tcp", wan.Site))
		server.Silence()
		r.WantFault(api.FaultUnreachable, server.Endpoint.String())

		server.Name = "nowhere.invalid"
		start(t, server, k.login).WantFault(api.FaultDNS, server.Name)
	})
}

func TestTheWrongKindOfProxy(t *testing.T) {
	forEachKind(t, func(t *testing.T, _ *wan.WAN, k kind, server *wan.Proxy) {
		server.Scheme = map[string]string{"http": "socks5", "socks5": "http"}[server.Scheme]
		if got := start(t, server, k.login).Next(); got.State != api.TunnelDown || !strings.Contains(got.Detail, fixScheme) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAProxyThatLosesItsOwnWayOut(t *testing.T) {
	tunneltest.Alone(t, func(w *wan.WAN) {
		server := w.Microsocks(t, wan.Login{})
		r := start(t, server, wan.Login{})
		r.WantUp(server.Server)
		server.Net.Sh(t, "ip route add unreachable 203.0.113.0/24")
		r.WantFault(api.FaultUnreachable, "no longer reaches anything")
		server.Net.Sh(t, "ip route delete unreachable 203.0.113.0/24")
		r.Recover()
		if got := r.lookUp("site.test"); got != wan.Site {
			t.Errorf("site.test is at %s", got)
		}
	})
}

// Its own firewall drops what it sends to the resolver, so it never answers a probe.
func TestAProxyThatCannotReachTheResolvers(t *testing.T) {
	forEachKind(t, func(t *testing.T, _ *wan.WAN, k kind, server *wan.Proxy) {
		server.Net.Sh(t, `nft "$1"`, "table ip filter { chain out { type filter hook output priority 0; ip daddr "+wan.DNS+" meta l4proto tcp drop; }; }")
		r := start(t, server, k.login)
		r.WantUp(server.Server)
		lab.Check(t, wan.Echo(soon(t), r, "tcp", r.lookUp("site.test")))
		r.WantSteady(deadAfter)
	})
}

func TestAProxyThatAllowsOnlySomeNames(t *testing.T) {
	tunneltest.Alone(t, func(w *wan.WAN) {
		server := w.Squid(t, wan.Login{}, "acl sites dstdomain -n site.test", "http_access deny !sites")
		r := start(t, server, wan.Login{})
		r.WantFault(api.FaultUnreachable, "turns every probe away")
		if err := wan.Echo(soon(t), r, "tcp", "other.test"); !errors.Is(err, errDenied) {
			t.Errorf("got %v", err)
		}
		lab.Check(t, wan.Echo(soon(t), r, "tcp", r.lookUp("site.test")))
		r.WantUp(server.Server)
		r.WantSteady(deadAfter / 2)
	})
}

func TestPlainHTTP(t *testing.T) {
	tunneltest.Alone(t, func(w *wan.WAN) {
		const web = "203.0.113.81"
		w.Net.Sh(t, "ip addr add "+web+" dev lo")
		w.SetName("web.test", netip.MustParseAddr(web))
		go http.Serve(w.Net.Listen(t, web+":80"), http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) { //nolint:errcheck // it ends with the listener
			body, _ := io.ReadAll(r.Body)
			fmt.Fprint(reply, r.Method, " ", r.Host, r.RequestURI, " ", string(body), r.Header.Get("Proxy-Authorization"))
		}))
		k := kinds()["squid-443"]
		server := k.start(w, t, k.login)
		r := start(t, server, k.login)
		r.WantUp(server.Server)
		app, _ := r.app(w)
		conn := dial(t, app, r.lookUp("web.test"), "80")
		replies := bufio.NewReader(conn)
		for _, c := range [][2]string{
			{"GET /a%2Fb?x=1;y HTTP/1.1\r\nHost: web.test\r\n\r\n", "GET web.test/a%2Fb?x=1;y "},
			{"POST / HTTP/1.1\r\nHost: web.test\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n", "POST web.test/ hi"},
			{"GET / HTTP/1.1\r\nHost: " + wan.LAN + "\r\n\r\n", "GET web.test/ "},
			{"GET http://" + wan.LAN + "/ HTTP/1.1\r\nHost: web.test\r\n\r\n", "GET web.test/ "},
			{"GET / HTTP/1.1\r\nHost: web.test:7\r\n\r\n", "GET web.test/ "},
			{"CONNECT " + wan.LAN + ":7 HTTP/1.1\r\nHost: web.test\r\n\r\n", "the proxy carries only plain requests to port 80\n"},
		} {
			fmt.Fprint(conn, c[0])
			reply, err := http.ReadResponse(replies, nil)
			lab.Check(t, err)
			if got, _ := io.ReadAll(reply.Body); string(got) != c[1] {
				t.Errorf("%q gave %q, want %q", c[0], got, c[1])
			}
			reply.Body.Close()
		}
	})
}

func TestConnectionsAreBoundedAndEndWithServe(t *testing.T) {
	tunneltest.Alone(t, func(w *wan.WAN) {
		server := w.Microsocks(t, wan.Login{})
		r := start(t, server, wan.Login{})
		r.WantUp(server.Server)
		app, stop := r.app(w)
		var conns []net.Conn
		for range maxConnections {
			conn := dial(t, app, wan.Site, wan.EchoPort)
			_, err := converse(conn, []byte("hi"), 2)
			lab.Check(t, err)
			conns = append(conns, conn)
		}
		if err := wan.Echo(soon(t), app, "tcp", wan.Site); !errors.Is(err, syscall.ECONNRESET) && !errors.Is(err, syscall.EPIPE) {
			t.Errorf("one too many: %v", err)
		}
		conns[0].Close()
		tunneltest.Await(t, "a free place", func() bool { return wan.Echo(soon(t), app, "tcp", wan.Site) == nil })
		stop()
		if _, err := conns[1].Read(make([]byte, 1)); !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("after Serve: %v", err)
		}
	})
}
