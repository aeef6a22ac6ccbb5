// Package adbport serves each running Android to stock adb, on a port of its
// own, and carries the client's streams over the farm's one connection to it.
package adbport

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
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
}

type port struct {
	listener net.Listener
	stop     context.CancelFunc
	serving  sync.WaitGroup
}

// New returns Ports with none open.
func New(opts Options) *Ports { return &Ports{opts: opts, open: map[int]*port{}} }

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
	places := make(chan struct{}, maxClients)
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
		select {
		case places <- struct{}{}:
			open.serving.Go(func() {
				defer func() { <-places }()
				p.serve(ctx, conn, id)
			})
		default:
			conn.Close()
		}
	}
}
