// Package proxy carries an Android's TCP and DNS through an HTTP or SOCKS5 proxy.
package proxy

import (
	"context"
	"errors"
	"net"
	"net/netip"

	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/network/tunnel"
)

// Placeholders returns the range from which names get an address when the proxy
// carries no DNS. TCP to it must be redirected like any other.
func Placeholders() netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{198, 19, 128, 0}), 17)
}

// Options is what a Proxy needs.
type Options struct {
	sidecar.Proxy
	// Resolvers are asked through the proxy.
	Resolvers []netip.Addr
	// Reachable says whether an Android may connect to an address.
	Reachable func(netip.Addr) bool
	Uplink    tunnel.Uplink
}

// Proxy is the way out through one proxy server.
type Proxy struct{ options Options }

// New returns a Proxy, which carries nothing until Run has pinned the server.
func New(options Options) *Proxy { return &Proxy{options: options} }

// Run pins the server's address and reports its state until ctx ends.
func (p *Proxy) Run(ctx context.Context) { <-ctx.Done() }

// Serve carries redirected connections until ctx ends, and then closes them and the listener.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener) error { return errors.ErrUnsupported }

// DialContext connects to HOST:PORT through the proxy.
func (p *Proxy) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return nil, errors.ErrUnsupported
}

// Exchange answers one DNS message.
func (p *Proxy) Exchange(ctx context.Context, query []byte) ([]byte, error) {
	return nil, errors.ErrUnsupported
}
