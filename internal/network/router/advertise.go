//go:build linux

package router

import (
	"context"
	"encoding/binary"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/net/ipv6"

	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	advertEvery    = 200 * time.Second
	advertLifetime = 30 * time.Minute
	advertGap      = 500 * time.Millisecond // however often Android asks
)

// advertise gives Android an IPv6 address and route until ctx ends, and then
// takes the route back.
func advertise(ctx context.Context, lan side) {
	for {
		err := advertiseOn(ctx, lan)
		if ctx.Err() != nil {
			return
		}
		slog.Warn("Android is not told of IPv6", "error", err)
		_ = pause.For(ctx, time.Second)
	}
}

func advertiseOn(ctx context.Context, lan side) error {
	link, err := netlink.LinkByName(lan.device)
	if err != nil {
		return err
	}
	config := net.ListenConfig{Control: bound(lan.device).Control}
	raw, err := config.ListenPacket(ctx, "ip6:58", "::")
	if err != nil {
		return err
	}
	defer raw.Close()
	conn := ipv6.NewPacketConn(raw)
	var only ipv6.ICMPFilter
	only.SetAll(true)
	only.Accept(ipv6.ICMPTypeRouterSolicitation)
	if err := errors.Join(conn.SetICMPFilter(&only), conn.SetMulticastLoopback(false)); err != nil {
		return err
	}
	send := func(lifetime time.Duration) error {
		_, err := conn.WriteTo(advertisement(lan.addr6, lifetime),
			&ipv6.ControlMessage{HopLimit: 255, IfIndex: link.Attrs().Index}, &net.IPAddr{IP: net.IPv6linklocalallnodes})
		return err
	}
	defer send(0) //nolint:errcheck // the route then expires, and is refused meanwhile
	defer context.AfterFunc(ctx, func() { _ = raw.SetReadDeadline(time.Unix(1, 0)) })()
	for solicitation := make([]byte, 64); ; {
		if err := errors.Join(send(advertLifetime), raw.SetReadDeadline(time.Now().Add(advertEvery))); err != nil {
			return err
		}
		if err := pause.For(ctx, advertGap); err != nil {
			return err
		}
		if _, _, err := raw.ReadFrom(solicitation); ctx.Err() != nil || err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
}

// advertisement is that of RFC 4861, 4.2, with one prefix (4.6.2). The kernel
// fills in the checksum.
func advertisement(prefix netip.Prefix, lifetime time.Duration) []byte {
	const hopLimit, prefixOption, onLinkAndAutonomous = 64, 3, 0xc0
	seconds := uint32(lifetime.Seconds())
	b := []byte{byte(ipv6.ICMPTypeRouterAdvertisement), 0, 0, 0, hopLimit, 0}
	b = binary.BigEndian.AppendUint16(b, uint16(seconds))
	b = append(b, make([]byte, 8)...) // the timers are left to the host
	b = append(b, prefixOption, 4, byte(prefix.Bits()), onLinkAndAutonomous)
	b = binary.BigEndian.AppendUint32(b, seconds) // valid
	b = binary.BigEndian.AppendUint32(b, seconds) // preferred
	b = append(b, make([]byte, 4)...)
	return append(b, prefix.Masked().Addr().AsSlice()...)
}
