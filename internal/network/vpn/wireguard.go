package vpn

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
)

// WireGuard is the part of a profile that only WireGuard has.
type WireGuard struct {
	PrivateKey Key
	// Addresses are this end's, as written: at least one is IPv4.
	Addresses []netip.Prefix
	// MTU is 0 if the profile gives none.
	MTU int
	// Peers has one for each of the profile's Remotes. One is used at a time.
	Peers []Peer
}

// Peer is a WireGuard server.
type Peer struct {
	PublicKey Key
	// PresharedKey is zero if there is none.
	PresharedKey Key
	AllowedIPs   []netip.Prefix
	// Keepalive is in seconds, and 0 for none.
	Keepalive int
}

// Key is a WireGuard key.
type Key [32]byte

// CarriesAll reports whether the peer is a way to the internet, and not just to
// some networks. Providers leave out private ranges, so most of IPv4 counts.
func (p Peer) CarriesAll() bool {
	var size uint64
	for _, prefix := range p.AllowedIPs {
		if prefix.Addr().Is4() {
			size += 1 << (32 - prefix.Bits())
		}
	}
	return size > 3<<30
}

// A section holds the values of [Interface] or of one [Peer] by lower-case name.
// Those of a list add up, and of the others the last counts.
type section map[string][]string

func (s section) last(name string) string {
	if values := s[strings.ToLower(name)]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

func (s section) list(name string) []string {
	return strings.FieldsFunc(strings.Join(s[strings.ToLower(name)], ","), func(r rune) bool { return r == ',' || r == ' ' || r == '\t' })
}

func isWireGuard(lines []string) bool {
	for _, line := range lines {
		if line = uncomment(line); line != "" {
			return line[0] == '['
		}
	}
	return false
}

func uncomment(line string) string {
	line, _, _ = strings.Cut(plainBlanks(line), "#")
	if line = strings.TrimSpace(line); strings.HasPrefix(line, ";") || strings.HasPrefix(line, "```") {
		return ""
	}
	return line
}

func (p *Profile) readWireGuard(lines []string) error {
	p.Provider, p.WireGuard = api.ProviderWireGuard, &WireGuard{}
	own, peers, err := p.readSections(lines)
	if err != nil {
		return err
	}
	servers := slices.DeleteFunc(slices.Clone(peers), func(s section) bool { return s.last("Endpoint") == "" })
	if len(servers) == 0 {
		return invalid("no [Peer] has an Endpoint, so it names no server; if this is a server's configuration, import that of one of its clients")
	}
	if err := p.readInterface(own); err != nil {
		return err
	}
	for _, s := range servers {
		if err := p.readPeer(s, len(servers) == 1); err != nil {
			return err
		}
	}
	switch {
	case len(p.Remotes) == 0 && slices.Contains(p.Dropped, droppedIPv6):
		return errOnlyIPv6()
	case len(p.Remotes) == 0:
		return invalid("it divides traffic among several peers, and a tunnel has one at a time; keep one [Peer], or give each AllowedIPs = 0.0.0.0/0")
	case len(p.Remotes) < len(peers):
		p.drop("Peer")
	}
	return nil
}

func (p *Profile) readSections(lines []string) (own section, peers []section, err error) {
	own = section{}
	var current section
	var allowed []string
	for i, line := range lines {
		line = uncomment(line)
		name, value, assigns := strings.Cut(line, "=")
		name, value = strings.Join(strings.Fields(name), ""), strings.TrimSpace(value) // wg ignores spaces in a name
		switch lower := strings.ToLower(name); {
		case line == "":
		case lower == "[interface]":
			current, allowed = own, []string{"privatekey", "address", "dns", "mtu"}
		case lower == "[peer]":
			current, allowed = section{}, []string{"publickey", "presharedkey", "allowedips", "endpoint", "persistentkeepalive"}
			peers = append(peers, current)
		case line[0] == '[':
			return nil, nil, invalid("line %d: %.40q is not a section of WireGuard's, which has [Interface] and [Peer]", i+1, name)
		case !assigns:
			return nil, nil, invalid("line %d is not of the form Name = value", i+1)
		case slices.Contains(allowed, lower):
			current[lower] = append(current[lower], strings.Trim(value, `"'“”‘’„`)) // no value has a quote of its own
		case (lower == "s1" || lower == "s2") && value != "0", lower == "h1" && value != "1":
			return nil, nil, invalid("line %d: %s belongs to AmneziaWG, whose packets WireGuard cannot read; ask for a plain WireGuard profile", i+1, name)
		default:
			p.drop(name)
		}
	}
	return own, peers, nil
}

func (p *Profile) readInterface(s section) (err error) {
	w := p.WireGuard
	if w.PrivateKey, err = s.key("PrivateKey"); err != nil {
		return err
	}
	if w.Addresses, err = s.prefixes("Address"); err != nil {
		return err
	}
	if !slices.ContainsFunc(w.Addresses, func(a netip.Prefix) bool { return a.Addr().Is4() }) {
		return invalid("[Interface] has no IPv4 Address; add the one that the server gave this client")
	}
	for _, resolver := range s.list("DNS") {
		if !p.addDNS(resolver) {
			p.drop("DNS") // mostly a search domain
		}
	}
	w.MTU, err = s.number("MTU", 576)
	return err
}

// readPeer adds a server. Of several, only those count that can stand in for each other.
func (p *Profile) readPeer(s section, alone bool) (err error) {
	var peer Peer
	if peer.PublicKey, err = s.key("PublicKey"); err != nil {
		return err
	}
	if s.last("PresharedKey") != "" {
		if peer.PresharedKey, err = s.key("PresharedKey"); err != nil {
			return err
		}
	}
	if peer.AllowedIPs, err = s.prefixes("AllowedIPs"); err != nil {
		return err
	}
	if len(peer.AllowedIPs) == 0 {
		return invalid("a [Peer] has no AllowedIPs, so it would carry nothing; add AllowedIPs = 0.0.0.0/0")
	}
	if peer.Keepalive, err = s.number("PersistentKeepalive", 1); err != nil {
		return err
	}
	host, portText, _ := net.SplitHostPort(s.last("Endpoint"))
	switch port, ok := parsePort(portText); {
	case isIPv6(host):
		p.drop(droppedIPv6)
	case !ok || !isHost(host):
		return invalid("Endpoint must be HOST:PORT, with a name or an IPv4 address, not %.60q", s.last("Endpoint"))
	case alone || peer.CarriesAll():
		p.Remotes = append(p.Remotes, Remote{Host: host, Port: port, Proto: "udp"})
		p.WireGuard.Peers = append(p.WireGuard.Peers, peer)
	}
	return nil
}

func (s section) key(name string) (Key, error) {
	if s.last(name) == "" {
		return Key{}, invalid("%s is missing or empty; fill in the key", name)
	}
	key, err := base64.StdEncoding.DecodeString(s.last(name))
	if err != nil || len(key) != len(Key{}) {
		return Key{}, invalid("%s is not a key, which is 44 characters of base64; if it is a placeholder, fill in the key", name)
	}
	return Key(key), nil
}

func (s section) prefixes(name string) ([]netip.Prefix, error) {
	var all []netip.Prefix
	for _, text := range s.list(name) {
		prefix, err := netip.ParsePrefix(text)
		if addr, bad := netip.ParseAddr(text); bad == nil {
			prefix, err = netip.PrefixFrom(addr, addr.BitLen()), nil
		}
		if err != nil {
			return nil, invalid("%s must list addresses such as 10.0.0.2/32, not %.40q", name, text)
		}
		all = append(all, prefix)
	}
	return all, nil
}

// number returns 0 for a setting that is absent or off.
func (s section) number(name string, least int) (int, error) {
	text := s.last(name)
	if text == "" || text == "0" || strings.EqualFold(text, "off") {
		return 0, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > 65535 {
		return 0, invalid("%s must be a number from %d to 65535, not %.40q", name, least, text)
	}
	return n, nil
}

func (p *Profile) writeWireGuard(b *strings.Builder) {
	w, key := p.WireGuard, base64.StdEncoding.EncodeToString
	fmt.Fprintf(b, "[Interface]\nPrivateKey = %s\nAddress = %s\n", key(w.PrivateKey[:]), commas(w.Addresses))
	if len(p.DNS) > 0 {
		fmt.Fprintf(b, "DNS = %s\n", commas(p.DNS))
	}
	if w.MTU != 0 {
		fmt.Fprintf(b, "MTU = %d\n", w.MTU)
	}
	for i, peer := range w.Peers {
		fmt.Fprintf(b, "\n[Peer]\nPublicKey = %s\n", key(peer.PublicKey[:]))
		if peer.PresharedKey != (Key{}) {
			fmt.Fprintf(b, "PresharedKey = %s\n", key(peer.PresharedKey[:]))
		}
		fmt.Fprintf(b, "AllowedIPs = %s\nEndpoint = %s:%d\n", commas(peer.AllowedIPs), p.Remotes[i].Host, p.Remotes[i].Port)
		if peer.Keepalive != 0 {
			fmt.Fprintf(b, "PersistentKeepalive = %d\n", peer.Keepalive)
		}
	}
}

func commas[T fmt.Stringer](values []T) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.String()
	}
	return strings.Join(texts, ", ")
}
