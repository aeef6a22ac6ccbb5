package sidecar

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/netip"
)

// A Dialer connects to the port of one sidecar, or of whatever else has an Identity.
type Dialer func(context.Context) (net.Conn, error)

// Direct dials an address.
func Direct(at netip.AddrPort) Dialer {
	return func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", at.String())
	}
}

// Secure returns a Dialer whose peer must prove that it is the one named, and is shown the daemon's certificate.
func (a *Authority) Secure(name string, dial Dialer) Dialer { return dial.with(a.clientTLS(name)) }

func (dial Dialer) with(config *tls.Config) Dialer {
	return func(ctx context.Context) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, ioTimeout)
		defer cancel()
		conn, err := dial(ctx)
		if err != nil {
			return nil, err
		}
		secure := tls.Client(conn, config)
		if err := secure.HandshakeContext(ctx); err != nil {
			conn.Close()
			return nil, err
		}
		return secure, nil
	}
}

// Guard returns a listener whose connections carry nothing unless they come from the daemon.
func (id Identity) Guard(listener net.Listener) (net.Listener, error) {
	config, err := id.serverTLS()
	return tls.NewListener(listener, config), err
}

// RelayProtocol is what a request asks to upgrade to, to be given a bare connection by Relayed.
const RelayProtocol = "superfarm-tls"

// Relayed returns a listener that also takes connections through a proxy for HTTP,
// as Kubernetes' API server is. One may begin with a request to upgrade, which is
// granted to anyone: TLS then starts within it, and the proxy can neither read nor call.
func Relayed(listener net.Listener) net.Listener { return relayListener{listener} }

type relayListener struct{ net.Listener }

func (l relayListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &relayConn{Conn: conn}, nil
}

// relayConn looks at its first bytes when it is first read, under the handshake's deadline.
type relayConn struct {
	net.Conn
	rest io.Reader
}

func (c *relayConn) Read(p []byte) (int, error) {
	if c.rest == nil {
		buffer := bufio.NewReader(io.LimitReader(c.Conn, maxHeader))
		if err := c.grant(buffer); err != nil {
			return 0, err
		}
		c.rest = resume(c.Conn, buffer)
	}
	return c.rest.Read(p)
}

func (c *relayConn) grant(buffer *bufio.Reader) error {
	if first, err := buffer.Peek(1); err != nil || first[0] != http.MethodGet[0] {
		return err
	}
	request, err := http.ReadRequest(buffer)
	if err != nil {
		return err
	}
	if request.Header.Get("Upgrade") != RelayProtocol {
		return http.ErrNotSupported
	}
	_, err = io.WriteString(c.Conn, switching(RelayProtocol))
	return err
}

func switching(protocol string) string {
	return "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: " + protocol + "\r\n\r\n"
}
