// Package proxy carries an Android's TCP and DNS through an HTTP or SOCKS5 proxy.
//
// Many proxies connect only to port 443. Behind one of those a name is given a
// placeholder address, a connection to that address is asked for by the name,
// and plain HTTP is sent as a request to the proxy.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"sync/atomic"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/network/tunnel"
)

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
type Proxy struct {
	options Options
	names   *names
	dns     *resolver

	// server is nil while nothing is to be sent to the proxy.
	server atomic.Pointer[upstream]
	// byName is set while the proxy carries no DNS.
	byName atomic.Bool
	// carried counts the connections that the proxy made for others than the probes.
	carried atomic.Uint64
	// doubt asks for a probe now.
	doubt chan struct{}
}

var errDown = errors.New("the proxy is down")

// New returns a Proxy, which carries nothing until Run has pinned the server.
func New(options Options) *Proxy {
	options.DeadAfter = tunnel.DeadAfter(options.DeadAfter)
	return &Proxy{options: options, names: newNames(), dns: newResolver(options.Resolvers), doubt: make(chan struct{}, 1)}
}

// Run pins the server's address and reports its state until ctx ends.
func (p *Proxy) Run(ctx context.Context) {
	defer p.server.Store(nil)
	defer p.dns.closeIdle(0)
	server, err := p.options.server()
	if err != nil {
		tunnel.Refuse(ctx, p.options.Uplink, tunnel.Faultf(api.FaultConfig, "%v", err))
		return
	}
	keeper := tunnel.Keeper{Uplink: p.options.Uplink, Servers: []tunnel.Server{server}, Retries: 3, Hold: (&monitor{Proxy: p}).hold}
	keeper.Run(ctx)
}

func (o Options) server() (tunnel.Server, error) {
	host, port, err := splitAddress(o.Address)
	switch {
	case err != nil || o.Scheme != schemeHTTP && o.Scheme != schemeSOCKS:
		return tunnel.Server{}, fmt.Errorf("%.80q is not a proxy; give HOST:PORT or socks5://HOST:PORT", o.Scheme+"://"+o.Address)
	case o.Scheme == schemeSOCKS && max(len(o.Username), len(o.Password)) > 255:
		return tunnel.Server{}, errors.New("SOCKS5 cannot send a user name or password of over 255 bytes; store others with `sf vpn credentials`")
	}
	return tunnel.Server{Host: host, Port: port, Proto: "tcp"}, nil
}

// DialContext connects to HOST:PORT through the proxy.
func (p *Proxy) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if network != "tcp" && network != "tcp4" {
		return nil, fmt.Errorf("a proxy carries only TCP, not %s", network)
	}
	host, port, err := splitAddress(address)
	if err != nil {
		return nil, err
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		if host, err = p.hostAt(addr); err != nil {
			return nil, err
		}
	} else if !isPublicName(host) {
		return nil, fmt.Errorf("%.80q is not a name to ask a proxy for", host)
	}
	conn, err := p.connect(ctx, host, port)
	if p.wantsRequest(port, err) {
		near, far := net.Pipe()
		go p.serveHTTP(context.WithoutCancel(ctx), far, host) // until near is closed
		return near, nil
	}
	return conn, err
}

// hostAt returns what to ask the proxy for when an Android connects to addr.
func (p *Proxy) hostAt(addr netip.Addr) (string, error) {
	addr = addr.Unmap().WithZone("")
	if Placeholders().Contains(addr) {
		if name, ok := p.names.nameAt(addr); ok {
			return name, nil
		}
		return "", fmt.Errorf("%s stands for no name", addr)
	}
	if !p.options.Reachable(addr) {
		return "", fmt.Errorf("%s is closed to Androids", addr)
	}
	return addr.String(), nil
}

// connect makes a connection for anyone but the probes.
func (p *Proxy) connect(ctx context.Context, host string, port uint16) (net.Conn, error) {
	server := p.server.Load()
	if server == nil {
		return nil, errDown
	}
	ctx, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	conn, err := server.connect(ctx, host, port)
	if err == nil {
		p.carried.Add(1)
	} else if isFault(err) {
		p.raiseDoubt()
	}
	return conn, err
}

func (p *Proxy) raiseDoubt() {
	select {
	case p.doubt <- struct{}{}:
	default:
	}
}

func splitAddress(address string) (host string, port uint16, err error) {
	host, digits, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, err
	}
	number, err := strconv.ParseUint(digits, 10, 16)
	return host, uint16(number), err
}
