package wan

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// Packet is a captured IP packet.
type Packet struct {
	Time time.Time
	// Link is the index of the link that it came by.
	Link int
	// Protocol is such as "tcp", "udp" or "icmpv4". Only the first two have ports.
	Protocol string
	From, To netip.AddrPort
	// Payload is the start of what TCP or UDP carries.
	Payload string
	// Declines is set in ICMP's "port unreachable": the sender of the datagram that found no socket.
	Declines netip.AddrPort

	neighbourly bool
}

func (p Packet) String() string {
	return fmt.Sprintf("%s %s %s > %s %.60q", p.Time.Format("15:04:05.000"), p.Protocol, p.From, p.To, p.Payload)
}

func decode(data []byte, first gopacket.LayerType, at time.Time) Packet {
	p, decoded := Packet{Time: at}, gopacket.NewPacket(data, first, gopacket.NoCopy)
	var from, to netip.Addr
	var fromPort, toPort uint16
	for _, layer := range decoded.Layers() {
		switch l := layer.(type) {
		case *layers.LinuxSLL2:
			p.Link = int(l.InterfaceIndex)
		case *layers.IPv4:
			from, _ = netip.AddrFromSlice(l.SrcIP)
			to, _ = netip.AddrFromSlice(l.DstIP)
			p.Protocol = strings.ToLower(l.Protocol.String())
		case *layers.IPv6:
			from, _ = netip.AddrFromSlice(l.SrcIP)
			to, _ = netip.AddrFromSlice(l.DstIP)
			p.Protocol = strings.ToLower(l.NextHeader.String())
		case *layers.TCP:
			fromPort, toPort, p.Payload = uint16(l.SrcPort), uint16(l.DstPort), string(l.Payload)
		case *layers.UDP:
			fromPort, toPort, p.Payload = uint16(l.SrcPort), uint16(l.DstPort), string(l.Payload)
		case *layers.ICMPv4:
			if l.TypeCode == layers.CreateICMPv4TypeCode(layers.ICMPv4TypeDestinationUnreachable, layers.ICMPv4CodePort) {
				p.Declines = decode(l.Payload, layers.LayerTypeIPv4, at).From
			}
		case *layers.ICMPv6:
			kind := l.TypeCode.Type() // multicast listeners and neighbour discovery
			p.neighbourly = kind >= layers.ICMPv6TypeMLDv1MulticastListenerQueryMessage && kind <= layers.ICMPv6TypeNeighborAdvertisement ||
				kind == layers.ICMPv6TypeMLDv2MulticastListenerReportMessageV2
		}
	}
	p.From, p.To = netip.AddrPortFrom(from, fromPort), netip.AddrPortFrom(to, toPort)
	return p
}

// Packets are captured packets, in order.
type Packets []Packet

// Where returns those that keep is true of.
func (ps Packets) Where(keep func(Packet) bool) Packets {
	return slices.DeleteFunc(slices.Clone(ps), func(p Packet) bool { return !keep(p) })
}

// Except returns those that go to none of the endpoints, such as a VPN server's.
func (ps Packets) Except(endpoints ...netip.AddrPort) Packets {
	return ps.Where(func(p Packet) bool { return !slices.Contains(endpoints, p.To) })
}

// Count is packets by kind. One to port 53 counts only as DNS.
type Count struct{ IPv4, IPv6, DNS int }

// Count counts them.
func (ps Packets) Count() (c Count) {
	for _, p := range ps {
		switch {
		case p.To.Port() == 53:
			c.DNS++
		case p.To.Addr().Is6():
			c.IPv6++
		default:
			c.IPv4++
		}
	}
	return c
}

// String lists the first few.
func (ps Packets) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%+v", ps.Count())
	for _, p := range ps[:min(len(ps), 10)] {
		text.WriteString("\n\t" + p.String())
	}
	return text.String()
}
