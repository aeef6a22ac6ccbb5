package main

import (
	"io"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/net/ipv6"

	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

// beyond returns an address that the container reaches only through its gateway.
// Its port 80 tells each caller the address that it called from.
func (c *container) beyond() string {
	address := strings.Replace(c.gateway, "198.18.", "198.19.", 1)
	lab.Here(c.t).Sh(c.t, "ip addr add $1/32 dev lo", address)
	tellCaller(c.t, net.JoinHostPort(address, "80"))
	return address
}

func tellCaller(t *testing.T, address string) {
	l := lab.Here(t).Listen(t, address)
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			_, _ = io.WriteString(conn, conn.RemoteAddr().(*net.TCPAddr).IP.String())
			conn.Close()
		}
	}()
}

// serveUDP answers each datagram.
func serveUDP(t *testing.T, address string, answer func([]byte) []byte) {
	conn := lab.Here(t).ListenPacket(t, address)
	go func() {
		for buf := make([]byte, 1500); ; {
			n, from, err := conn.ReadFrom(buf)
			if err != nil {
				return
			}
			_, _ = conn.WriteTo(answer(buf[:n]), from)
		}
	}()
}

func TestBootUndoesAFirewallInItsNamespace(t *testing.T) {
	t.Parallel()
	c := create(t)
	server := c.beyond()
	lab.Enclosed(t, "iptables-nft", "nft")
	c.net.Sh(t, `ip rule add pref 5 to $1 prohibit; ip -6 rule add pref 5 prohibit; ip route add 192.0.2.0/24 via $2 table 7
		iptables-nft -A INPUT -j DROP; iptables-nft -A OUTPUT -p tcp --dport 81 -j REJECT`, server, c.gateway)
	if _, err := c.net.DialContext(t.Context(), "tcp", server+":80"); err == nil {
		t.Fatal("the control connected")
	}

	d := c.start().awaitBoot().device()
	expect(t, d, "nc "+server+" 80", c.address)
	got := c.net.Sh(t, "ip rule; ip -6 rule; ip route show table all; iptables-nft -S")
	for text, want := range map[string]bool{
		"prohibit": false, "lookup main": false, "192.0.2.0": false, "INPUT -j DROP": false,
		"32000:\tfrom all unreachable": true, "default via " + c.gateway + " dev eth0 table 10": true, "FORWARD -j DROP": true, "--dport 81": true,
	} {
		if strings.Contains(got, text) != want {
			t.Errorf("%q should be there: %v\n%s", text, want, got)
		}
	}
}

func TestASecondBootInOneNamespaceHasNoGateway(t *testing.T) {
	t.Parallel()
	c := create(t)
	server := c.beyond()
	expect(t, c.start().awaitBoot().device(), "nc "+server+" 80", c.address)
	lab.Check(t, c.init().Kill())
	c.exit()
	expect(t, c.start().awaitBoot().device(), "nc "+server+" 80", "nc: connect: Network is unreachable")
}

func TestWithoutEth0NothingReachesIt(t *testing.T) {
	t.Parallel()
	c := create(t)
	c.net.Sh(t, "ip link set eth0 down; ip link set eth0 name eth1; ip link set eth1 up")
	dt.Must(c.net.DialContext(t.Context(), "udp", c.gateway+":9"))(t).Close()
	c.start().awaitBoot()
	if _, err := c.net.DialContext(t.Context(), "udp", c.gateway+":9"); err == nil || !strings.Contains(c.log(), "no network") {
		t.Errorf("%v: %s", err, c.log())
	}
}

func TestWithoutNetAdminItNeverBoots(t *testing.T) {
	t.Parallel()
	c := create(t)
	c.wrapper = []string{lab.Program(t, "setpriv"), "--bounding-set=-net_admin", "--inh-caps=-net_admin"}
	c.start().await("netd fails", func() bool { return strings.Contains(c.log(), "netd cannot start") })
	expect(t, c.device(), "getprop sys.boot_completed", "")
}

func TestItsShellUsesTheNetwork(t *testing.T) {
	t.Parallel()
	c := create(t)
	server := c.beyond()
	serveUDP(t, server+":7", func(b []byte) []byte { return b })
	serveUDP(t, server+":53", func(query []byte) []byte {
		var m dnsmessage.Message
		if m.Unpack(query) != nil {
			return nil
		}
		m.Response, m.Authoritative, m.Additionals = true, true, nil
		if q := m.Questions[0]; q.Type == dnsmessage.TypeA && q.Name.String() == "server.test." {
			m.Answers = []dnsmessage.Resource{{
				Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: netip.MustParseAddr(server).As4()},
			}}
		}
		answer, _ := m.Pack()
		return answer
	})
	d := c.start("androidboot.redroid_net_ndns=1", "androidboot.redroid_net_dns1="+server).awaitBoot().device()
	expect(t, d, "nc server.test 80", c.address)
	expect(t, d, "nc other.test 80", "nc: connect: No address associated with hostname")
	expect(t, d, "nc "+server+" 81", "nc: connect: Connection refused")
	expect(t, d, "echo ping | nc -u -q 1 "+server+" 7", "ping")
	expect(t, d, "nc -w 1 "+c.gateway+"00 80", "nc: Timeout") // nobody has that address
}

func TestIPv6ComesOnlyFromAdvertisements(t *testing.T) {
	t.Parallel()
	c := create(t)
	lab.Here(t).Sh(t, "ip addr add fe80::1/64 dev $1 nodad; ip addr add 2001:db8:1::1/64 dev $1 nodad; ip addr add 2001:db8:2::1/128 dev lo nodad", c.link)
	tellCaller(t, "[2001:db8:2::1]:80")
	c.net.Sh(t, "ip addr add 2001:db8:1::2/64 dev eth0; ip -6 route add default via 2001:db8:1::1")
	dt.Must(c.net.DialContext(t.Context(), "tcp", "[2001:db8:2::1]:80"))(t).Close()

	d := c.start().awaitBoot().device()
	const call = "nc 2001:db8:2::1 80 | cut -d: -f1-3"
	expect(t, d, call, "nc: connect: Network is unreachable")

	socket := dt.Must(net.ListenPacket("ip6:ipv6-icmp", "fe80::1%"+c.link))(t)
	defer socket.Close()
	router := ipv6.NewPacketConn(socket)
	lab.Check(t, router.SetMulticastHopLimit(255))
	const forever = "\xff\xff\xff\xff"
	advertisement := "\x86\x00\x00\x00\x40\x00\x07\x08" + strings.Repeat("\x00", 8) + // a router for 1800 s
		"\x03\x04\x40\xc0" + forever + forever + "\x00\x00\x00\x00" + string(net.ParseIP("2001:db8:1::")) // a /64 to take an address from
	index := dt.Must(net.InterfaceByName(c.link))(t).Index
	dt.Must(socket.WriteTo([]byte(advertisement), &net.IPAddr{IP: net.IPv6linklocalallnodes, Zone: strconv.Itoa(index)}))(t)
	c.await("it has both routes, and an address", func() bool {
		got := c.net.Sh(t, "ip -6 route show table all proto static; ip -6 addr show scope global -tentative")
		return strings.Contains(got, "default via fe80::1") && strings.Contains(got, "2001:db8:1::/64 dev") && strings.Contains(got, "inet6")
	})
	// To be listed is not yet to be in use.
	c.await("it has a way there", func() bool {
		return strings.Contains(c.net.Sh(t, "ip -6 route get 2001:db8:2::1 2>&1 || true"), "src 2001:db8:1:")
	})
	expect(t, d, call, "2001:db8:1")
}
