package outbound

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"
)

// Nothing is dialled here: this is the check that comes just before.
func TestWhichAddressesMayBeDialled(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1:80": true, "10.0.0.1:443": true, "[2001:db8::1]:443": true,
		"169.254.1.1:80": false, "[::ffff:169.254.1.1]:80": false, "[fe80::1%eth0]:80": false, "224.0.0.1:80": false, "nonsense": false,
	} {
		if got := checkAddress(address) == nil; got != want {
			t.Errorf("%s: allowed is %v", address, got)
		}
	}
	for _, address := range metadata {
		if checkAddress("["+netip.AddrFrom16(address.As16()).String()+"]:80") == nil {
			t.Errorf("%s is allowed", address)
		}
	}
}

// A server on loopback stands in for one at an address that is refused.
func TestAScriptReachesAListedHostAtAnyAddress(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	defer func(before []netip.Addr) { metadata = before }(metadata)
	metadata = []netip.Addr{netip.MustParseAddrPort(server.Listener.Addr().String()).Addr()}
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	for want, do := range map[string]func() (*http.Response, error){
		"link-local":   func() (*http.Response, error) { return Do(req, func(*url.URL) error { return nil }) },
		"script_hosts": func() (*http.Response, error) { return DoListed(req, nil) },
		"404":          func() (*http.Response, error) { return DoListed(req, []string{req.Host}) },
	} {
		if reply, err := do(); err == nil {
			if reply.Body.Close(); !strings.Contains(reply.Status, want) {
				t.Errorf("got %s, want %s", reply.Status, want)
			}
		} else if !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
