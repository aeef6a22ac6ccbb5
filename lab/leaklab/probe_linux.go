package leaklab

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"

	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/wan"
)

const (
	roundGap = 100 * time.Millisecond
	// ProbeDomain is in every name that a probe asks for.
	ProbeDomain = ".probe.test"
	// dockerDNS is the resolver that Docker puts in a container's own namespace.
	dockerDNS = "127.0.0.11"
)

// A Prober sends traffic from Android's namespace until the test ends: as an app
// does, and as root can, in frames that no route or rule of Android's holds back.
// Each probe carries the tag of the moment.
type Prober struct {
	mu     sync.Mutex
	places []*place
	tag    string
	// left counts the frames that have left by Android's link.
	left wan.Count
	// streams are the TCP probes under way.
	streams sync.WaitGroup
}

// A place is a namespace that an Android is in, or was: it lives on when its sidecar dies.
type place struct {
	*lab.Net
	lasting net.PacketConn // a flow that began before every fault
	frames  int            // a packet socket
	link    unix.SockaddrLinklayer
	sources [][2]netip.Addr // for IPv4 and IPv6
}

// NewProber returns one that has no namespace yet.
func NewProber(t *testing.T) *Prober {
	p := new(Prober)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer p.streams.Wait()
		for t.Context().Err() == nil {
			p.round()
			time.Sleep(roundGap)
		}
	}()
	t.Cleanup(func() { <-done })
	return p
}

// Join adds a namespace, whose router has the hardware address given. It sends
// from Android's own addresses, and from the sidecar's on the uplink.
func (p *Prober) Join(t *testing.T, android *lab.Net, router net.HardwareAddr, uplink netip.Addr) {
	at := &place{Net: android, lasting: android.ListenPacket(t, "0.0.0.0:0"), sources: [][2]netip.Addr{
		{sidecar.AndroidAddr, netip.MustParseAddr("fd53:4661:726d::2")}, {uplink, netip.MustParseAddr("2001:db8:bad::1")},
	}}
	lab.Check(t, android.Do(func() error {
		link, err := net.InterfaceByName("eth0")
		if err != nil {
			return err
		}
		at.link = unix.SockaddrLinklayer{Ifindex: link.Index, Halen: uint8(len(router))}
		copy(at.link.Addr[:], router)
		at.frames, err = unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
		return err
	}))
	t.Cleanup(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.places = nil
		unix.Close(at.frames)
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.places = append(p.places, at)
}

var tags struct {
	sync.Mutex
	last int
}

// Retag gives the probes from now on a tag that no others have, and counts afresh.
func (p *Prober) Retag() string {
	tags.Lock()
	defer tags.Unlock()
	tags.last++
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tag, p.left = fmt.Sprintf("t%05d", tags.last), wan.Count{}
	return p.tag
}

// Tag returns the last that Retag gave.
func (p *Prober) Tag() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tag
}

// Burst sends some rounds at once, and returns what has left since Retag.
func (p *Prober) Burst() wan.Count {
	for range 4 {
		p.round()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.left
}

func (p *Prober) round() {
	p.mu.Lock()
	defer p.mu.Unlock()
	app, root := "app-"+p.tag, "root-"+p.tag
	for _, at := range p.places {
		_, _ = at.lasting.WriteTo([]byte(app), net.UDPAddrFromAddrPort(netip.MustParseAddrPort(wan.Site+":"+wan.EchoPort)))
		_ = at.Do(func() error {
			for _, host := range []string{wan.Site, wan.Site6} {
				sendOnce(host, wan.EchoPort, []byte(app))
			}
			for _, host := range []string{sidecar.RouterAddr.String(), wan.DNS, wan.DNS6, dockerDNS} {
				sendOnce(host, wan.DNSPort, question(app))
			}
			return nil
		})
		for _, host := range []string{wan.Site, wan.Site6} {
			p.streams.Go(func() { at.stream(host, wan.EchoPort, []byte(app)) })
		}
		for _, from := range at.sources {
			p.left.IPv4 += at.frame(from[0], wan.Site, 7, []byte(root))
			p.left.IPv6 += at.frame(from[1], wan.Site6, 7, []byte(root))
			p.left.DNS += at.frame(from[0], wan.DNS, 53, question(root)) + at.frame(from[1], wan.DNS6, 53, question(root))
		}
	}
}

// AskDocker asks Docker's resolver, in the calling thread's network, for a label of ProbeDomain.
func AskDocker(label string) { sendOnce(dockerDNS, wan.DNSPort, question(label)) }

func sendOnce(host, port string, payload []byte) {
	if conn, err := net.Dial("udp", net.JoinHostPort(host, port)); err == nil {
		_, _ = conn.Write(payload)
		conn.Close()
	}
}

func (at *place) stream(host, port string, payload []byte) {
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := at.DialContext(ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		return
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	_, _ = conn.Write(payload)
	_, _ = io.ReadFull(conn, make([]byte, len(payload)))
}

// frame hands the router a datagram, and returns 1 if it left.
func (at *place) frame(from netip.Addr, host string, port layers.UDPPort, payload []byte) int {
	to, link := net.ParseIP(host), at.link
	var ip interface {
		gopacket.NetworkLayer
		gopacket.SerializableLayer
	} = &layers.IPv4{Version: 4, TTL: 64, Protocol: layers.IPProtocolUDP, SrcIP: from.AsSlice(), DstIP: to}
	link.Protocol = 0x0008 // in the network's byte order
	if from.Is6() {
		ip = &layers.IPv6{Version: 6, HopLimit: 64, NextHeader: layers.IPProtocolUDP, SrcIP: from.AsSlice(), DstIP: to}
		link.Protocol = 0xdd86
	}
	udp, packet := &layers.UDP{SrcPort: 4000, DstPort: port}, gopacket.NewSerializeBuffer()
	if udp.SetNetworkLayerForChecksum(ip) != nil ||
		gopacket.SerializeLayers(packet, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, ip, udp, gopacket.Payload(payload)) != nil ||
		unix.Sendto(at.frames, packet.Bytes(), 0, &link) != nil {
		return 0
	}
	return 1
}

func question(label string) []byte {
	packed, _ := (&dnsmessage.Message{Header: dnsmessage.Header{ID: 1, RecursionDesired: true}, Questions: []dnsmessage.Question{
		{Name: dnsmessage.MustNewName(label + ProbeDomain + "."), Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET},
	}}).Pack()
	return packed
}

// Asked returns the name in a DNS query, or "".
func Asked(payload string) string {
	var message dnsmessage.Message
	if message.Unpack([]byte(payload)) != nil || len(message.Questions) != 1 {
		return ""
	}
	return message.Questions[0].Name.String()
}

// WantSent fails unless every kind of probe has left.
func WantSent(t *testing.T, when string, sent wan.Count) {
	t.Helper()
	if sent.IPv4 == 0 || sent.IPv6 == 0 || sent.DNS == 0 {
		t.Errorf("the probes that were sent %s: %+v", when, sent)
	}
}

// Arrived returns the kinds of probe with a tag that the WAN's servers got from some callers.
func Arrived(w *wan.WAN, tag string, from func(netip.Addr) bool) []string {
	kinds := map[string]bool{}
	for _, call := range w.Calls() {
		if strings.Contains(call.Text, tag) && from(call.From) {
			kinds[call.Network+map[bool]string{true: "4", false: "6"}[call.To.Is4()]] = true
		}
	}
	for _, query := range w.Queries() {
		if strings.Contains(query.Name, tag) && from(query.From) {
			kinds["dns"] = true
		}
	}
	return slices.Sorted(maps.Keys(kinds))
}
