// Package ingress downloads a file that a caller names by its URL. The download
// is made by a confined process of its own, which has no workdir and no credential.
package ingress

import (
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/superfarm/superfarm/api"
)

const maxURL = 8192

// Policy says what may be downloaded.
type Policy struct {
	// Hosts are exact names.
	Hosts []string
	// ChatGPT also allows the storage accounts of its file parameters.
	ChatGPT  bool
	MaxBytes int64
	// Timeout bounds the whole, and Stall each wait for the other side.
	Timeout, Stall time.Duration
}

// family has a fixed start and end. The name of an Azure account has at most 24 characters.
var family = regexp.MustCompile(`^oaisdmntpr[a-z0-9]{1,14}\.blob\.core\.windows\.net$`)

var hostShape = regexp.MustCompile(`^([a-z0-9_-]+\.)*[a-z][a-z0-9-]*$`)

// Check returns a URL that the policy allows. No error quotes more than its host, since its query may be a key.
func (p Policy) Check(address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	switch {
	case len(address) > maxURL:
		return nil, api.Errorf(api.CodeValidation, "the URL has %d bytes, and the limit is %d", len(address), maxURL)
	case err != nil || u.Hostname() == "":
		return nil, api.Errorf(api.CodeValidation, "that is not a URL such as https://builds.example.com/app.apk")
	case u.Scheme != "https" || u.Port() != "" && u.Port() != "443":
		return nil, api.Errorf(api.CodeRefused, "files are fetched only by https, on port 443")
	case u.User != nil:
		return nil, api.Errorf(api.CodeRefused, "a URL may not hold a user or a password; give a signed link")
	}
	host := hostOf(u)
	if !hostShape.MatchString(host) {
		return nil, api.Errorf(api.CodeRefused, "%.100q is not a host's name in ASCII, and files are not fetched from an address", host)
	}
	if p.ChatGPT && family.MatchString(host) || slices.ContainsFunc(p.Hosts, func(listed string) bool { return canonical(listed) == host }) {
		return u, nil
	}
	return nil, api.Errorf(api.CodeRefused, "files are not fetched from %.255s; an admin can add it to the setting ingress.hosts", host)
}

func hostOf(u *url.URL) string { return canonical(u.Hostname()) }

// canonical changes only ASCII: strings.ToLower would make a k of the Kelvin sign.
func canonical(host string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, strings.TrimSuffix(host, "."))
}

// special are the ranges of IANA's registries that are not globally routable, or
// that carry another address inside; and the one by which Azure serves its own machines.
var special = prefixes(
	"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "168.63.129.16/32", "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24",
	"192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3",
	"::/3", "4000::/2", "8000::/1", "2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20",
)

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

func public(address netip.Addr) bool {
	return address.IsValid() && address.Zone() == "" && !slices.ContainsFunc(special, func(p netip.Prefix) bool { return p.Contains(address.Unmap()) })
}
