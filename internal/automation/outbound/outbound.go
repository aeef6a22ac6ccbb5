// Package outbound sends the HTTP requests of flows, to where they may go.
package outbound

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
)

const (
	maxRedirects   = 10
	maxHeaderBytes = 256 << 10
)

// Do sends a request. allow is asked about its URL, and about that of each
// redirect. An error never quotes a URL, which may hold a key.
func Do(req *http.Request, allow func(*url.URL) error) (*http.Response, error) {
	return send(req, allow, &net.Dialer{ControlContext: func(_ context.Context, _, address string, _ syscall.RawConn) error { return checkAddress(address) }})
}

// DoListed is Do for a script, which has no secret of the vault. It reaches the
// hosts that an admin has listed, whatever their addresses.
func DoListed(req *http.Request, hosts []string) (*http.Response, error) {
	return send(req, func(u *url.URL) error { return Listed(hosts, u) }, new(net.Dialer))
}

func send(req *http.Request, allow func(*url.URL) error, dialer *net.Dialer) (*http.Response, error) {
	client := &http.Client{
		// The host's proxy settings are not the flow's, and a run leaves no connection behind.
		Transport: gate{allow, &http.Transport{DialContext: dialer.DialContext, ForceAttemptHTTP2: true, DisableKeepAlives: true, MaxResponseHeaderBytes: maxHeaderBytes}},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if len(via) > maxRedirects {
				return fmt.Errorf("it was redirected more than %d times", maxRedirects)
			}
			if via[0].Referer() == "" {
				next.Header.Del("Referer")
			}
			return nil
		},
	}
	reply, err := client.Do(req)
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err
	}
	return reply, err
}

// gate checks every request, so those that a redirect asks for too.
type gate struct {
	allow func(*url.URL) error
	next  http.RoundTripper
}

func (g gate) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := g.allow(req.URL); err != nil {
		return nil, err
	}
	return g.next.RoundTrip(req)
}

// metadata holds the addresses, not link-local, where clouds give out a machine's credentials.
var metadata = []netip.Addr{netip.MustParseAddr("fd00:ec2::254"), netip.MustParseAddr("100.100.100.200")}

// checkAddress is given what a name has resolved to, just before that is dialled.
func checkAddress(address string) error {
	at, err := netip.ParseAddrPort(address)
	if ip := at.Addr().Unmap().WithZone(""); err != nil || ip.IsLinkLocalUnicast() || ip.IsMulticast() || slices.Contains(metadata, ip) {
		return errors.New("flows may not reach link-local, multicast or cloud metadata addresses")
	}
	return nil
}

// Listed refuses a URL whose host is not among those of automation.script_hosts.
// A host that is listed without a port allows them all.
func Listed(hosts []string, u *url.URL) error {
	usualPort := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	if usualPort == "" || u.Hostname() == "" {
		return errors.New("its URL must start with http:// or https://, and a host")
	}
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), usualPort))
	if !slices.ContainsFunc(hosts, func(host string) bool {
		return strings.EqualFold(host, address) || strings.EqualFold(strings.Trim(host, "[]"), u.Hostname())
	}) {
		return fmt.Errorf("scripts may not reach %.300s; an admin can add it to the setting automation.script_hosts, which holds for all but leases and flows that an agent may have written", address)
	}
	return nil
}
