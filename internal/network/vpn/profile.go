// Package vpn reads, sanitises and stores VPN profiles and their credentials.
//
// A profile is somebody else's file. It is never passed on: Parse keeps the
// settings on an allow-list, checks their values, and writes a new file from
// what it understood, so that no other parser can find more in it.
package vpn

import (
	"bytes"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// MaxSize is the most bytes that a profile may have, with its files inlined.
const MaxSize = 256 << 10

const (
	maxRemotes = 1024
	maxDNS     = 16
	maxDropped = 200

	droppedHeader = "# Dropped: "
	// These stand among the dropped names for what has no name of its own.
	droppedIPv6       = "(IPv6-server)"
	droppedUnreadable = "(unreadable)"
)

// Profile is a sanitised profile. It holds secrets.
type Profile struct {
	// Provider is api.ProviderOpenVPN or api.ProviderWireGuard.
	Provider string
	// Remotes are the servers, at least one, each of which can carry the tunnel.
	Remotes []Remote
	// Shuffle asks for the servers to be tried in a random order.
	Shuffle bool
	// DNS are the resolvers that the profile names.
	DNS []netip.Addr
	// Dropped are the names of the settings that were left out, sorted.
	Dropped []string
	// NeedsLogin says that the server wants a user name and a password, and that
	// the profile has none of its own.
	NeedsLogin bool
	// WireGuard is nil for OpenVPN.
	WireGuard *WireGuard

	options options
	login   sidecar.Login
}

// Remote is a server.
type Remote struct {
	// Host is a DNS name or an IPv4 address.
	Host string
	Port uint16
	// Proto is udp or tcp.
	Proto string

	options options // of its <connection> block
}

// Parse sanitises an OpenVPN or a WireGuard profile. It reads no file, and
// refuses a profile that needs one. Its errors never quote a secret.
func Parse(text []byte) (*Profile, error) { return parse(text, nil) }

// A finder returns the file of that base name that lies beside a profile.
type finder func(name string) ([]byte, error)

func parse(text []byte, beside finder) (*Profile, error) {
	if len(text) > MaxSize {
		return nil, tooLarge("the profile")
	}
	text = textfile.Decode(text)
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, invalid("it is not text, so not an OpenVPN or WireGuard profile")
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, invalid("the file is empty")
	}
	lines := strings.Split(string(text), "\n")
	p := &Profile{}
	var err error
	if isWireGuard(lines) {
		err = p.readWireGuard(lines)
	} else {
		err = p.readOpenVPN(lines, beside)
	}
	if err != nil {
		return nil, err
	}
	p.readHeader(lines)
	slices.Sort(p.Dropped)
	p.Dropped = slices.Compact(p.Dropped)
	switch {
	case len(p.Remotes) > maxRemotes:
		return nil, invalid("it names %d servers; the limit is %d", len(p.Remotes), maxRemotes)
	case len(p.Dropped) > maxDropped:
		return nil, invalid("it has %d unknown settings; the limit is %d", len(p.Dropped), maxDropped)
	case len(p.Text()) > MaxSize:
		return nil, tooLarge("the profile with its files")
	}
	return p, nil
}

// Text returns the sanitised file. Parsing it gives the same profile.
func (p *Profile) Text() string {
	var b strings.Builder
	b.WriteString("# Sanitised by Super Farm, and again at each use.\n")
	// OpenVPN refuses a long line even if it is a comment.
	for names := range slices.Chunk(p.Dropped, 5) {
		b.WriteString(droppedHeader + strings.Join(names, ", ") + "\n")
	}
	if p.WireGuard != nil {
		p.writeWireGuard(&b)
	} else {
		p.writeOpenVPN(&b)
	}
	return b.String()
}

// readHeader carries over what an earlier sanitising dropped.
func (p *Profile) readHeader(lines []string) {
	for _, line := range lines {
		if names, ok := strings.CutPrefix(line, droppedHeader); ok {
			for name := range strings.SplitSeq(names, ",") {
				p.drop(strings.TrimSpace(name))
			}
		} else if !strings.HasPrefix(line, "#") && strings.TrimSpace(line) != "" {
			return
		}
	}
}

// drop lists a name. One that looks like none may be a stray secret, or be meant
// for a terminal, and is not repeated.
func (p *Profile) drop(name string) {
	if name != droppedIPv6 && (name == "" || len(name) > 40 || !only(name, alphanumeric+"-_")) {
		name = droppedUnreadable
	}
	p.Dropped = append(p.Dropped, name)
}

// addDNS reports whether text is a resolver that a tunnel could reach.
func (p *Profile) addDNS(text string) bool {
	addr, err := netip.ParseAddr(text)
	if addr = addr.Unmap(); err != nil || !addr.IsGlobalUnicast() || addr.Zone() != "" || len(p.DNS) == maxDNS {
		return false
	}
	if !slices.Contains(p.DNS, addr) {
		p.DNS = append(p.DNS, addr)
	}
	return true
}

const (
	digits       = "0123456789"
	alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" + digits
)

// only reports whether s is made of the given characters.
func only(s, chars string) bool { return strings.Trim(s, chars) == "" }

// plainBlanks undoes the special spaces that text copied from a web page can have.
func plainBlanks(line string) string {
	return strings.Map(func(c rune) rune {
		switch {
		case c == '\u200b':
			return -1
		case unicode.Is(unicode.Zs, c):
			return ' '
		}
		return c
	}, line)
}

func isIPv6(host string) bool {
	addr, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return err == nil && addr.Is6()
}

// isHost reports whether host is an IPv4 address or could be a DNS name.
func isHost(host string) bool {
	if only(host, digits+".") {
		_, err := netip.ParseAddr(host)
		return err == nil
	}
	for label := range strings.SplitSeq(strings.TrimSuffix(host, "."), ".") {
		if label == "" || len(label) > 63 || label[0] == '-' || !only(label, alphanumeric+"-_") {
			return false
		}
	}
	// A line of OpenVPN's has to hold it, with a port and a protocol.
	return len(host) <= 220
}

func parsePort(text string) (uint16, bool) {
	port, err := strconv.ParseUint(text, 10, 16)
	return uint16(port), err == nil && port != 0
}

func invalid(format string, args ...any) error {
	return api.Errorf(api.CodeValidation, format, args...)
}

func tooLarge(what string) error {
	return api.Errorf(api.CodeTooLarge, "%s is too large: the limit is %d KiB", what, MaxSize>>10)
}

func errOnlyIPv6() error {
	return invalid("its server has an IPv6 address, and servers are reached over IPv4 only; give the server's name or its IPv4 address")
}
