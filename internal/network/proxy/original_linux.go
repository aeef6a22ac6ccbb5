package proxy

import (
	"cmp"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"

	"golang.org/x/sys/unix"
)

// originalDestination returns where a redirected IPv4 connection was going.
func originalDestination(conn net.Conn) (to netip.AddrPort, err error) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return to, errors.ErrUnsupported
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return to, err
	}
	// The option is a sockaddr_in. This getter is used for its size alone.
	var option *unix.IPv6Mreq
	failure := raw.Control(func(fd uintptr) { option, err = unix.GetsockoptIPv6Mreq(int(fd), unix.SOL_IP, unix.SO_ORIGINAL_DST) })
	if err := cmp.Or(failure, err); err != nil {
		return to, err
	}
	sockaddr := option.Multiaddr
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte(sockaddr[4:])), binary.BigEndian.Uint16(sockaddr[2:])), nil
}
