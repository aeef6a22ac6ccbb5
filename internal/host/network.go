package host

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"net"
	"net/netip"
	"strings"
)

// Addresses returns the addresses of the network that the program is in, each
// with the length of its subnet. No file lists them, so Root does not matter.
func (Machine) Addresses() []netip.Prefix {
	addresses, _ := net.InterfaceAddrs()
	var found []netip.Prefix
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			found = append(found, prefix)
		}
	}
	return found
}

// Route is an IPv4 route.
type Route struct {
	To     netip.Prefix
	Device string
}

// Routes returns the main IPv4 routing table.
func (m Machine) Routes() []Route {
	var routes []Route
	for line := range strings.Lines(m.Text("/proc/net/route")) {
		var device, unused string
		var to, mask uint32
		if _, err := fmt.Sscanf(line, "%s %x %s %s %s %s %s %x", &device, &to, &unused, &unused, &unused, &unused, &unused, &mask); err != nil {
			continue // the heading
		}
		var address [4]byte
		binary.NativeEndian.PutUint32(address[:], to)
		routes = append(routes, Route{netip.PrefixFrom(netip.AddrFrom4(address), bits.OnesCount32(mask)), device})
	}
	return routes
}
