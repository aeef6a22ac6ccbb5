// Package adbport serves each running Android to stock adb, on a port of its
// own or through the API, and carries the client's streams over the farm's one connection to it.
package adbport

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/superfarm/superfarm/internal/admin"
	"github.com/superfarm/superfarm/internal/farm"
)

// maxClients is how many connections one port holds at once.
const maxClients = 64

// Options is what Ports needs.
type Options struct {
	Farm  *farm.Farm
	Admin *admin.Service
	Log   *slog.Logger
	// Bind is the address to listen on. Android N gets the port Base+N, or any
	// free one if Base is 0.
	Bind string
	Base int
}

// Ports implements farm.Ports.
type Ports struct {
	opts Options

	mu   sync.Mutex
	open map[int]*port
	// tunnels counts each Android's clients that came through the API.
	tunnels map[int]int
}

type port struct {
	listener net.Listener
	stop     context.CancelFunc
	serving  sync.WaitGroup

	mu        sync.Mutex
	strangers []net.Conn // have shown no trusted key yet; oldest first
	known     []net.Conn
}

// New returns Ports with none open.
func New(opts Options) *Ports {
	return &Ports{opts: opts, open: map[int]*port{}, tunnels: map[int]int{}}
}

// Open implements farm.Ports. Emulators use the same range, so a port that is
// taken is no failure: the listener moves to a free one.
func (p *Ports) Open(id int) (address, warning string, err error) {
	wanted := 0
	if p.opts.Base != 0 {
		wanted = p.opts.Base + id
	}
	listener, err := p.listen(wanted)
	if err != nil && wanted != 0 {
		if listener, err = p.listen(0); err == nil {
			warning = fmt.Sprintf("port %d is taken, perhaps by an emulator, so its ADB port moved to %d", wanted, listener.Addr().(*net.TCPAddr).Port)
		}
	}
	if err != nil {
		return "", "", fmt.Errorf("%w; check the setting network.adb_bind", err)
	}

	ctx, stop := context.WithCancel(context.Background())
	open := &port{listener: listener, stop: stop}
	open.serving.Go(func() { p.accept(ctx, open, id) })
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open[id] = open

	reachable := *listener.Addr().(*net.TCPAddr)
	if reachable.IP.IsUnspecified() {
		reachable.IP = net.IPv4(127, 0, 0, 1)
	}
	return reachable.String(), warning, nil
}

func (p *Ports) listen(number int) (net.Listener, error) {
	return net.Listen("tcp", net.JoinHostPort(p.opts.Bind, strconv.Itoa(number)))
}

// Close implements farm.Ports. It cuts the port's clients and waits for them.
func (p *Ports) Close(id int) {
	p.mu.Lock()
	open := p.open[id]
	delete(p.open, id)
	p.mu.Unlock()
	if open != nil {
		open.listener.Close()
		open.stop()
		open.serving.Wait()
	}
}

func (p *Ports) accept(ctx context.Context, open *port, id int) {
	for {
		conn, err := open.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of file descriptors, most likely, which passes
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
			continue
		}
		if !open.admit(conn) {
			conn.Close()
			continue
		}
		open.serving.Go(func() {
			defer open.forget(conn)
			p.serve(ctx, conn, id, func() { open.authenticated(conn) })
		})
	}
}

// admit gives a new connection a place. If there is none, it takes that of the
// one that has waited longest without a key, so that silence shuts nobody out.
func (p *port) admit(conn net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.strangers)+len(p.known) >= maxClients {
		if len(p.strangers) == 0 {
			return false
		}
		p.strangers[0].Close()
		p.strangers = p.strangers[1:]
	}
	p.strangers = append(p.strangers, conn)
	return true
}

func (p *port) authenticated(conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.strangers, p.known = without(p.strangers, conn), append(p.known, conn)
}

func (p *port) forget(conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.strangers, p.known = without(p.strangers, conn), without(p.known, conn)
}

func without(conns []net.Conn, conn net.Conn) []net.Conn {
	return slices.DeleteFunc(conns, func(other net.Conn) bool { return other == conn })
}
