package proxy

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	// maxConnections are carried at once; more are reset.
	maxConnections = 1024
	// halfOpenTime is how long one direction may be silent once the other has ended.
	halfOpenTime = 2 * time.Minute

	// A connection holds a large buffer only while data is waiting, and only so
	// many do at once.
	smallBuffer, largeBuffer = 2 << 10, 64 << 10
	maxLargeBuffers          = 64
)

// Serve carries redirected connections until ctx ends, and then closes them and the listener.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener) error {
	var carriers sync.WaitGroup
	defer carriers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer listener.Close()
	context.AfterFunc(ctx, func() { listener.Close() })

	slots, buffers := make(chan struct{}, maxConnections), new(buffers)
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
		case ctx.Err() != nil:
			return nil // it was closed to stop
		case errors.Is(err, net.ErrClosed):
			return err
		default: // out of descriptors, for now
			_ = pause.For(ctx, 100*time.Millisecond)
			continue
		}
		select {
		case slots <- struct{}{}:
			carriers.Go(func() {
				defer func() { <-slots }()
				p.carry(ctx, conn, buffers)
			})
		default:
			reset(conn)
		}
	}
}

func (p *Proxy) carry(ctx context.Context, client net.Conn, buffers *buffers) {
	defer reset(client) // unless it has been closed in good order
	destination, err := originalDestination(client)
	if err != nil || destination.String() == client.LocalAddr().String() { // it was not redirected
		return
	}
	host, err := p.hostAt(destination.Addr())
	if err != nil {
		return
	}
	server, err := p.connect(ctx, host, destination.Port())
	if p.wantsRequest(destination.Port(), err) {
		p.serveHTTP(ctx, client, host)
	} else if err == nil {
		buffers.relay(ctx, client, server)
	}
}

// reset closes a connection so that its other end sees a failure, not an end.
func reset(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	conn.Close()
}

// buffers are shared by connections. io.Copy would give each direction of an
// idle connection a kernel pipe, which counts against the whole host's limit.
type buffers struct {
	pool sync.Pool
	lent atomic.Int32
}

// relay copies both ways, passing on the end of each by itself, and closes both.
func (b *buffers) relay(ctx context.Context, client, server net.Conn) {
	abort := func() { reset(client); reset(server) }
	defer context.AfterFunc(ctx, abort)()
	var halfOpen atomic.Bool
	oneWay := func(to, from net.Conn) {
		if err := b.copy(to, from, &halfOpen); err != nil {
			abort()
			return
		}
		halfOpen.Store(true)
		_ = to.SetReadDeadline(time.Now().Add(halfOpenTime))
		if to, ok := to.(interface{ CloseWrite() error }); ok {
			_ = to.CloseWrite()
		}
	}
	var upload sync.WaitGroup
	upload.Go(func() { oneWay(server, client) })
	oneWay(client, server)
	upload.Wait()
	client.Close()
	server.Close()
}

func (b *buffers) copy(to, from net.Conn, halfOpen *atomic.Bool) error {
	small := make([]byte, smallBuffer)
	var large *[largeBuffer]byte
	defer func() { b.giveBack(large) }()
	for {
		buffer := small
		if large != nil {
			buffer = large[:]
		}
		if halfOpen.Load() {
			_ = from.SetReadDeadline(time.Now().Add(halfOpenTime))
		}
		n, err := from.Read(buffer)
		if n > 0 {
			if _, err := to.Write(buffer[:n]); err != nil {
				return err
			}
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case n < len(buffer):
			b.giveBack(large)
			large = nil
		case large == nil:
			large = b.borrow()
		}
	}
}

// borrow returns nil if too many are out.
func (b *buffers) borrow() *[largeBuffer]byte {
	if b.lent.Add(1) > maxLargeBuffers {
		b.lent.Add(-1)
		return nil
	}
	if buffer, ok := b.pool.Get().(*[largeBuffer]byte); ok {
		return buffer
	}
	return new([largeBuffer]byte)
}

func (b *buffers) giveBack(buffer *[largeBuffer]byte) {
	if buffer != nil {
		b.pool.Put(buffer)
		b.lent.Add(-1)
	}
}
