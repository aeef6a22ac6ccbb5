package tunnel

import (
	"math/rand/v2"
	"net/netip"
	"slices"

	"golang.org/x/net/icmp"
	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
	"golang.org/x/sys/unix"
)

// prober provokes answers through the tunnel, with probes of three kinds since
// providers filter one or another. It reads none: any packet that comes out of
// the tunnel is the answer, a refusal included. Its sockets are bound to the
// device, so that no route can take a probe elsewhere.
type prober struct {
	peers, resolvers []netip.Addr
	sockets          []int
}

func newProber(peers, resolvers []netip.Addr) *prober {
	return &prober{peers: peers, resolvers: resolvers[:min(len(resolvers), 3)]}
}

// echo is the cheap probe, which is nearly always enough.
func (p *prober) echo() {
	for _, addr := range slices.Concat(p.peers, p.resolvers) {
		message := icmp.Message{Type: ipv4.ICMPTypeEcho, Body: &icmp.Echo{ID: rand.N(1 << 16), Seq: 1}}
		protocol := unix.IPPROTO_ICMP
		if addr.Is6() {
			message.Type, protocol = ipv6.ICMPTypeEchoRequest, unix.IPPROTO_ICMPV6
		}
		packet, _ := message.Marshal(nil)
		p.send(addr, unix.SOCK_RAW, protocol, 0, packet)
	}
}

func (p *prober) all() {
	p.close()
	p.echo()
	// A question for the root's address, which every resolver has a short answer to.
	query := []byte{byte(rand.N(256)), byte(rand.N(256)), 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1}
	for _, addr := range slices.Concat(p.peers, p.resolvers) {
		p.send(addr, unix.SOCK_DGRAM, 0, 53, query)
		p.send(addr, unix.SOCK_STREAM, 0, 53, nil)
	}
}

// send fails in silence, as a probe that is lost does.
func (p *prober) send(addr netip.Addr, kind, protocol, port int, payload []byte) {
	family, to := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: addr.As16(), Port: port})
	if addr.Is4() {
		family, to = unix.AF_INET, &unix.SockaddrInet4{Addr: addr.As4(), Port: port}
	}
	fd, err := unix.Socket(family, kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return
	}
	p.sockets = append(p.sockets, fd)
	if unix.BindToDevice(fd, Device) != nil {
		return
	}
	if kind == unix.SOCK_STREAM {
		// Closing then leaves nothing to be sent again once the device is gone.
		_ = unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
		_ = unix.Connect(fd, to)
	} else {
		_ = unix.Sendto(fd, payload, 0, to)
	}
}

// close gives up on the probes that are under way.
func (p *prober) close() {
	for _, fd := range p.sockets {
		unix.Close(fd)
	}
	p.sockets = p.sockets[:0]
}

// firstHost returns where a subnet's server usually is.
func firstHost(own netip.Prefix) []netip.Addr {
	if first := own.Masked().Addr().Next(); own.Contains(first) && first != own.Addr() {
		return []netip.Addr{first}
	}
	return nil
}
