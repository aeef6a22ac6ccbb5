package vault

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A host is one binding: a name or address, and a port.
type host struct {
	name  string // in lower case; an IPv6 address has no brackets
	port  int    // 0 for the scheme's own
	plain bool   // it was bound as http://
}

var (
	hostPattern = regexp.MustCompile(`^\w([\w-]{0,61}\w)?(\.\w([\w-]{0,61}\w)?)*$`)
	// Resolvers take a name that ends in a number for an address, as 0x7f.1.
	numberPattern = regexp.MustCompile(`(?i)(^|\.)(\d+|0x[\da-f]*)$`)
)

// parseHost reads HOST or HOST:PORT, either of which may follow http:// or https://.
func parseHost(text string) (host, error) {
	if strings.Contains(text, "*") {
		return host{}, invalid("%.80q has a wildcard; name each host in full", text)
	}
	full := text
	if !strings.Contains(text, "://") {
		full = "https://" + text
	}
	if u, err := url.Parse(full); err == nil && strings.EqualFold(strings.TrimSuffix(full, "/"), u.Scheme+"://"+u.Host) {
		if h, ok := hostOf(u); ok {
			return h, nil
		}
	}
	return host{}, invalid("%.80q is not a host; give HOST or HOST:PORT in ASCII and with no path, as in api.example.com", text)
}

// hostOf returns the narrowest binding that reaches a URL.
func hostOf(u *url.URL) (h host, ok bool) {
	name := u.Hostname()
	if address, err := netip.ParseAddr(name); err == nil {
		name, ok = address.String(), address.Zone() == "" && address.Is6() == strings.HasPrefix(u.Host, "[")
	} else {
		ok = len(name) <= 253 && hostPattern.MatchString(name) && !numberPattern.MatchString(name)
	}
	h = host{name: strings.ToLower(name), plain: u.Scheme == "http"}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if ok = ok && err == nil && port > 0; int(port) != h.portOr() {
			h.port = int(port)
		}
	}
	return h, ok && (h.plain || u.Scheme == "https")
}

// portOr returns the port, or else the scheme's.
func (h host) portOr() int {
	if h.plain {
		return cmp.Or(h.port, 80)
	}
	return cmp.Or(h.port, 443)
}

func (h host) String() string {
	text := h.name
	if strings.Contains(text, ":") {
		text = "[" + text + "]"
	}
	if h.port != 0 {
		text += ":" + strconv.Itoa(h.port)
	}
	if h.plain {
		return "http://" + text
	}
	return text
}

func (h host) isLoopback() bool {
	address, err := netip.ParseAddr(h.name)
	return h.name == "localhost" || err == nil && address.IsLoopback()
}

// covers reports whether a binding lets a secret go to a request's host.
func (h host) covers(to host) bool {
	downgrade := to.plain && !h.plain && !to.isLoopback()
	return h.name == to.name && (h.port == 0 && to.port == 0 || h.portOr() == to.portOr()) && !downgrade
}

// reaches reports whether a secret may be sent to a URL.
func (t *terms) reaches(u *url.URL) bool {
	to, ok := hostOf(u)
	return ok && slices.ContainsFunc(t.Hosts, func(text string) bool {
		h, err := parseHost(text)
		return err == nil && h.covers(to)
	})
}

// origin names a URL's host in a message.
func origin(u *url.URL) string { return fmt.Sprintf("%.300q", u.Scheme+"://"+u.Host) }
