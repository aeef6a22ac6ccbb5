package wan_test

import (
	"bufio"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/net/proxy"

	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/wan"
)

func TestMain(m *testing.M) {
	lab.Enclose()
	goleak.VerifyTestMain(m)
}

func wantExit(t *testing.T, from wan.Dialer, host string, want netip.Addr) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if got, err := wan.Exit(ctx, from, host); got != want {
		t.Fatalf("%s saw %v (%v), want %v", host, got, err, want)
	}
}

func TestServicesAndCapture(t *testing.T) {
	t.Parallel()
	w := wan.New(t)
	capture := w.Capture(t)
	if idle := capture.Packets(); len(idle) > 0 {
		t.Errorf("an idle link carried %v", idle)
	}
	for _, host := range []string{wan.Site, wan.Site6, wan.Site6, wan.LAN} {
		lab.Check(t, wan.Echo(t.Context(), w.Near, "udp", host))
	}
	found, err := wan.Lookup(t.Context(), w.Near, "udp", wan.DNS6, "Some.test")
	if !slices.Equal(found, []netip.Addr{netip.MustParseAddr(wan.Site)}) {
		t.Errorf("some.test is %v (%v)", found, err)
	}
	if got := capture.Packets(); got.Count() != (wan.Count{IPv4: 2, IPv6: 2, DNS: 1}) || got[0].Payload != w.Calls()[0].Text {
		t.Errorf("captured %v", got)
	}
	want := wan.Query{Network: "udp", From: w.Direct6, To: netip.MustParseAddr(wan.DNS6), Name: "some.test", Type: dnsmessage.TypeA}
	if got := w.Queries(); !slices.Equal(got, []wan.Query{want}) {
		t.Errorf("the resolver logged %v", got)
	}
	if _, err := wan.Lookup(t.Context(), w.Near, "tcp", wan.DNS, "no.invalid"); err == nil || !strings.Contains(err.Error(), "no such host") {
		t.Errorf("no.invalid: %v", err)
	}
	lab.Check(t, wan.Echo(t.Context(), w.Near, "tcp", wan.CGNAT))
	wantExit(t, w.Near, wan.LinkLocal, w.Direct)
	wantExit(t, w.Near, wan.Site6, w.Direct6)
}

func TestEachSourceHasItsWAN(t *testing.T) {
	t.Parallel()
	near, wans := lab.NewNet(t), map[string]*wan.WAN{}
	for _, source := range []string{"10.1.0.1", "10.2.0.1"} {
		near.Sh(t, "ip addr add $1 dev lo", source)
		wans[source] = wan.Join(t, near, netip.MustParsePrefix(source+"/32"))
	}
	for source, w := range wans {
		if route := near.Sh(t, "ip route get $1 from $2", wan.Site, source); !strings.Contains(route, "dev "+w.Link+" ") {
			t.Errorf("from %s: %s", source, route)
		}
	}
	if err := wan.Echo(t.Context(), near, "udp", wan.Site); err == nil {
		t.Error("another source has a route")
	}
}

// checkVPN takes a connect that brings a tunnel up with the real client.
func checkVPN(t *testing.T, w *wan.WAN, server *wan.VPN, connect func() *lab.Process) {
	for range 2 {
		// Only while the client runs: it has no kill switch, so a late packet leaves by the uplink.
		client := connect()
		capture := w.Capture(t)
		wantExit(t, w.Near, wan.Site, server.Exit)
		wantExit(t, w.Near, wan.Site6, server.Exit6)
		_, err := wan.Lookup(t.Context(), w.Near, "udp", wan.TunnelDNS, "inside.test")
		lab.Check(t, err)
		outside := capture.Packets().Except(server.Endpoint).Where(func(p wan.Packet) bool { return p.Declines != server.Endpoint })
		if len(outside) > 0 {
			t.Errorf("outside the tunnel: %v", outside)
		}
		client.Kill()
		server.Restart()
	}
	if last := w.Queries()[len(w.Queries())-1]; last.From != server.Exit || last.To.String() != wan.ProviderDNS {
		t.Errorf("the last question was %v", last)
	}
}

func TestAClosedPortNamesWhomItDeclines(t *testing.T) {
	t.Parallel()
	w := wan.New(t)
	capture := w.Capture(t)
	conn, err := w.Net.DialContext(t.Context(), "udp", netip.AddrPortFrom(w.Direct, 9).String())
	lab.Check(t, err)
	defer conn.Close()
	_, _ = conn.Write([]byte("late"))
	_, _ = conn.Read(make([]byte, 1)) // until it is refused
	if got := capture.Packets(); len(got) != 1 || got[0].Declines.String() != conn.LocalAddr().String() {
		t.Errorf("captured %v", got)
	}
}

func TestOpenVPN(t *testing.T) {
	for _, tcp := range []bool{false, true} {
		t.Run(fmt.Sprint("tcp=", tcp), func(t *testing.T) {
			t.Parallel()
			w, dir := wan.New(t), t.TempDir()
			server := w.OpenVPN(t, wan.VPNOptions{TCP: tcp, IPv6: true, DNS: true, Login: wan.Login{Username: "ann", Password: "open sesame"}})
			connect := func(password, outcome string) *lab.Process {
				client := lab.Start(t, w.Near.Command("openvpn", "--config", lab.WriteFile(t, dir, "client", server.Profile),
					"--disable-dco", "--auth-user-pass", lab.WriteFile(t, dir, "login", "ann\n"+password+"\n")))
				client.AwaitOutput(t, outcome)
				return client
			}
			if !tcp {
				connect("wrong", "AUTH_FAILED").Kill()
			}
			checkVPN(t, w, server, func() *lab.Process { return connect("open sesame", "Initialization Sequence Completed") })
		})
	}
}

func TestWireGuard(t *testing.T) {
	t.Parallel()
	w := wan.New(t)
	server := w.WireGuard(t, wan.VPNOptions{IPv6: true, DNS: true})
	conf := lab.WriteFile(t, t.TempDir(), "client", regexp.MustCompile(`(?m)^(Address|DNS) .*`).ReplaceAllString(server.NewProfile(), ""))
	checkVPN(t, w, server, func() *lab.Process {
		client := lab.Start(t, w.Near.Command("wireguard-go", "--foreground", "client"))
		client.Await(t, wan.WireGuardListens("client"))
		w.Near.Sh(t, `wg setconf client $3; ip addr add 10.8.0.3/24 dev client; ip addr add fd00:8::3 dev client nodad; ip link set client up
			ip route add $1 dev client; ip route add $2 dev client`, wan.Site, wan.Site6, conf)
		return client
	})
}

// through is a Dialer that goes by a proxy.
type through struct {
	near  *lab.Net
	proxy *wan.Proxy
	login wan.Login
}

type plainDialer struct{ *lab.Net }

func (d plainDialer) Dial(network, address string) (net.Conn, error) {
	return d.DialContext(context.Background(), network, address)
}

func (d through) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if d.proxy.Scheme == "socks5" {
		socks, _ := proxy.SOCKS5("tcp", d.proxy.Endpoint.String(), &proxy.Auth{User: d.login.Username, Password: d.login.Password}, plainDialer{d.near})
		return socks.Dial(network, address)
	}
	conn, err := d.near.DialContext(ctx, network, d.proxy.Endpoint.String())
	if err != nil {
		return nil, err
	}
	_, _ = io.WriteString(conn, "CONNECT "+address+" HTTP/1.1\r\nHost: "+address+"\r\nProxy-Authorization: Basic "+
		base64.StdEncoding.EncodeToString([]byte(d.login.Username+":"+d.login.Password))+"\r\n\r\n")
	if status, err := http.ReadResponse(bufio.NewReader(conn), nil); err != nil || status.StatusCode != http.StatusOK { //nolint:bodyclose // the body is the tunnel
		conn.Close()
		return nil, fmt.Errorf("refused: %v", status)
	}
	return conn, nil
}

func TestProxies(t *testing.T) {
	t.Parallel()
	w, login := wan.New(t), wan.Login{Username: "ann", Password: "sesame"}
	for _, p := range []*wan.Proxy{w.Squid(t, login), w.Tinyproxy(t, login), w.Microsocks(t, login)} {
		wantExit(t, through{w.Near, p, login}, wan.Site, p.Exit)
		if _, err := wan.Exit(t.Context(), through{w.Near, p, wan.Login{Username: "ann", Password: "wrong"}}, wan.Site); err == nil {
			t.Errorf("%s took a wrong password", p.Name)
		}
		undo := p.Silence()
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if _, err := w.Near.DialContext(ctx, "tcp", p.Endpoint.String()); err == nil {
			t.Errorf("%s is not silent", p.Name)
		}
		cancel()
		undo()
		p.Restart()
		wantExit(t, through{w.Near, p, login}, wan.Site, p.Exit)
	}
}
