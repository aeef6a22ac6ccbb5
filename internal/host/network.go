package host

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/bits"
	"net"
	"net/netip"
	"os"
	"strconv"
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

// MTU returns the least of the devices that have a default route, or half of
// one as a VPN makes. With none it returns 0.
func (m Machine) MTU() (least int) {
	for _, route := range m.Routes() {
		if mtu, _ := strconv.Atoi(m.Text("/sys/class/net/" + route.Device + "/mtu")); route.To.Bits() <= 1 && mtu > 0 {
			least = min(cmp.Or(least, mtu), mtu)
		}
	}
	return least
}

// Listener is a TCP socket that accepts connections.
type Listener struct {
	At    netip.AddrPort
	Inode string
}

// Listeners returns the machine's listening TCP sockets.
func (m Machine) Listeners() []Listener {
	const listening = "0A"
	var found []Listener
	for line := range strings.Lines(m.Text("/proc/net/tcp") + "\n" + m.Text("/proc/net/tcp6")) {
		if f := strings.Fields(line); len(f) > 9 && f[3] == listening {
			if at, ok := hexEndpoint(f[1]); ok {
				found = append(found, Listener{at, f[9]})
			}
		}
	}
	return found
}

// hexEndpoint reads an address as words in the processor's order, a colon and a port.
func hexEndpoint(text string) (netip.AddrPort, bool) {
	words, digits, _ := strings.Cut(text, ":")
	port, err := strconv.ParseUint(digits, 16, 16)
	var bytes []byte
	for ; err == nil && len(words) >= 8; words = words[8:] {
		var word uint64
		word, err = strconv.ParseUint(words[:8], 16, 32)
		bytes = binary.NativeEndian.AppendUint32(bytes, uint32(word))
	}
	address, ok := netip.AddrFromSlice(bytes)
	return netip.AddrPortFrom(address.Unmap(), uint16(port)), ok && err == nil
}

// Sockets returns the inodes of a process's sockets, if this user may see them.
func (m Machine) Sockets(pid int) map[string]bool {
	inodes := map[string]bool{}
	for _, fd := range m.List(fmt.Sprintf("/proc/%d/fd", pid), "*") {
		target, _ := os.Readlink(m.Path(fd))
		if inode, ok := strings.CutPrefix(target, "socket:["); ok {
			inodes[strings.TrimSuffix(inode, "]")] = true
		}
	}
	return inodes
}
