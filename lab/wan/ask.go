package wan

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
)

// A Dialer is somewhere that calls come from, such as a *lab.Net or a *net.Dialer.
type Dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// Exit asks one of a WAN's addresses, by HTTP, where the call came from.
func Exit(ctx context.Context, from Dialer, host string) (netip.Addr, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+net.JoinHostPort(host, HTTPPort), nil)
	if err != nil {
		return netip.Addr{}, err
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
		return from.DialContext(ctx, network, address) // the transport's own context outlives the request
	}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return netip.Addr{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return netip.Addr{}, err
	}
	return netip.ParseAddr(string(body))
}

// Echo sends a word once to the EchoPort of a host, by "tcp" or "udp", and waits for it to come back.
func Echo(ctx context.Context, from Dialer, network, host string) error {
	conn, err := from.DialContext(ctx, network, net.JoinHostPort(host, EchoPort))
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	word := rand.Text()
	if _, err := io.WriteString(conn, word); err != nil {
		return err
	}
	back := make([]byte, len(word))
	if _, err := io.ReadFull(conn, back); err != nil {
		return err
	}
	if string(back) != word {
		return fmt.Errorf("sent %q, and %q came back", word, back)
	}
	return nil
}

// Lookup asks a resolver, by "tcp" or "udp", for the IPv4 addresses of a name.
func Lookup(ctx context.Context, from Dialer, network, resolver, name string) ([]netip.Addr, error) {
	r := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		conn, err := from.DialContext(ctx, network, net.JoinHostPort(resolver, DNSPort))
		if err == nil {
			context.AfterFunc(ctx, func() { conn.Close() })
		}
		return conn, err
	}}
	return r.LookupNetIP(ctx, "ip4", name+".")
}
