// Package loopback is the simulated Android's network: sockets that lead only
// to each other, unless the device is given a way beyond them.
package loopback

import (
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
)

// The failures of sockets, in the words of Android's C library.
var (
	ErrRefused = errors.New("Connection refused")
	ErrInUse   = errors.New("Address already in use")
	ErrInvalid = errors.New("Invalid argument")
	ErrTooMany = errors.New("Too many open files")
	ErrNoRoute = errors.New("Network is unreachable")
)

const (
	maxListeners   = 256
	maxConnections = 1024
	firstEphemeral = 37000
)

// A Dialer connects over "tcp" or "udp" to HOST:PORT.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// Net is one device's sockets. The zero value is ready for use.
type Net struct {
	// Beyond, if set, reaches whatever these sockets do not serve.
	Beyond Dialer

	mu          sync.Mutex
	listeners   map[string]*Listener
	connections int
}

// canonical checks an address such as "tcp:8080" or "localabstract:name".
func canonical(spec string) (string, error) {
	switch kind, name, _ := strings.Cut(spec, ":"); kind {
	case "tcp":
		name = strings.TrimPrefix(strings.TrimPrefix(name, "localhost:"), "127.0.0.1:")
		if port, err := strconv.ParseUint(name, 10, 16); err == nil {
			return "tcp:" + strconv.Itoa(int(port)), nil
		}
	case "localabstract", "localreserved", "localfilesystem":
		if name != "" && len(name) < 108 {
			return spec, nil
		}
	}
	return "", ErrInvalid
}

// Listener is a listening socket.
type Listener struct {
	net    *Net
	spec   string
	accept func(io.ReadWriteCloser) (serve func())
	conns  map[net.Conn]bool // guarded by net.mu
	wg     sync.WaitGroup
}

// Listen calls serve on a new goroutine for each connection to spec, and closes
// the connection when it returns. "tcp:0" picks a free port.
func (n *Net) Listen(spec string, serve func(io.ReadWriteCloser)) (*Listener, error) {
	return n.ListenInOrder(spec, func(conn io.ReadWriteCloser) func() { return func() { serve(conn) } })
}

// ListenInOrder is Listen for a server that tells its connections apart by their
// order. accept gets each as it is made, and must neither block nor use the Net.
func (n *Net) ListenInOrder(spec string, accept func(io.ReadWriteCloser) (serve func())) (*Listener, error) {
	spec, err := canonical(spec)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for port, free := firstEphemeral, spec == "tcp:0"; free; port++ {
		spec = "tcp:" + strconv.Itoa(port)
		free = n.listeners[spec] != nil
	}
	switch {
	case n.listeners[spec] != nil:
		return nil, ErrInUse
	case len(n.listeners) >= maxListeners:
		return nil, ErrTooMany
	case n.listeners == nil:
		n.listeners = map[string]*Listener{}
	}
	l := &Listener{net: n, spec: spec, accept: accept, conns: map[net.Conn]bool{}}
	n.listeners[spec] = l
	return l, nil
}

// Dial connects to a listener. The connection is closed when ctx ends.
func (n *Net) Dial(ctx context.Context, spec string) (io.ReadWriteCloser, error) {
	spec, err := canonical(spec)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	l := n.listeners[spec]
	if l == nil || n.connections >= maxConnections {
		return nil, ErrRefused
	}
	near, far := net.Pipe()
	l.conns[far] = true
	n.connections++
	serve := l.accept(far)
	l.wg.Go(func() {
		stop := context.AfterFunc(ctx, func() { near.Close() })
		defer stop()
		serve()
		far.Close()
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(l.conns, far)
		n.connections--
	})
	return near, nil
}

// Connect reaches a host's port over "tcp" or "udp".
func (n *Net) Connect(ctx context.Context, network, host, port string) (io.ReadWriteCloser, error) {
	if network == "tcp" && (host == "localhost" || host == "127.0.0.1") {
		if conn, err := n.Dial(ctx, "tcp:"+port); !errors.Is(err, ErrRefused) || n.Beyond == nil {
			return conn, err
		}
	}
	if n.Beyond == nil {
		return nil, ErrNoRoute
	}
	return n.Beyond(ctx, network, net.JoinHostPort(host, port))
}

// Spec returns the address, with "tcp:0" resolved to its port.
func (l *Listener) Spec() string { return l.spec }

// Unlisten stops listening, and lets accepted connections run on.
func (l *Listener) Unlisten() error {
	l.net.mu.Lock()
	defer l.net.mu.Unlock()
	if l.net.listeners[l.spec] == l {
		delete(l.net.listeners, l.spec)
	}
	return nil
}

// Close stops listening, ends the accepted connections and waits for them.
func (l *Listener) Close() error {
	err := l.Unlisten()
	l.net.mu.Lock()
	for conn := range l.conns {
		conn.Close()
	}
	l.net.mu.Unlock()
	l.wg.Wait()
	return err
}
