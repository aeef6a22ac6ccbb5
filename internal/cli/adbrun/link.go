package adbrun

import (
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	firstPause = 100 * time.Millisecond
	lastPause  = 2 * time.Second
	// refusedPause is longer, since each refusal is a line in the audit log.
	refusedPause = 10 * time.Second
)

// link keeps one Android connected to the server. adb's own reconnecting would
// wait ten seconds between tries, and give up after a minute.
type link struct {
	farm     *client.Client
	id       int
	server   *server
	listener net.Listener
	serial   string
	warn     func(format string, args ...any)
}

// visit is a connection of the server's that has shown its key.
type visit struct {
	net.Conn
	greeting []byte
	over     chan struct{}
}

// keep returns when ctx ends, or at once if the Android cannot be had to begin with.
func (l *link) keep(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	defer serving.Wait()
	defer cancel()
	visits := make(chan visit)
	serving.Go(func() { serve(ctx, l.listener, func(conn net.Conn) { l.vet(ctx, conn, visits) }) })

	tunnel, err := l.farm.ADB(ctx, l.id)
	if err != nil {
		return err
	}
	for tunnel != nil {
		l.carry(ctx, tunnel, visits)
		// Now the device is gone for adb, as one on USB is while it reboots.
		_ = l.server.Detach(ctx, l.serial) // it fails if that is so already
		tunnel = l.reopen(ctx)
	}
	return nil
}

func (l *link) vet(ctx context.Context, conn net.Conn, visits chan<- visit) {
	greeting, err := adb.Vet(conn, l.server.key)
	if err != nil {
		return
	}
	v := visit{conn, greeting, make(chan struct{})}
	select {
	case visits <- v:
		<-v.over
	case <-time.After(lastPause): // adb has dialled by itself, and will be asked again
	case <-ctx.Done():
	}
}

// carry joins the server to the tunnel until either hangs up.
func (l *link) carry(ctx context.Context, tunnel io.ReadWriteCloser, visits <-chan visit) {
	defer tunnel.Close()
	inviting, stop := context.WithCancel(ctx)
	var asking sync.WaitGroup
	defer asking.Wait()
	defer stop()
	asking.Go(func() {
		// The server answers only after the handshake, and refuses while it is still dropping the last connection.
		for more := true; more; more = pause.For(inviting, firstPause) == nil {
			_, _ = l.server.Attach(ctx, l.serial)
		}
	})
	select {
	case v := <-visits:
		defer close(v.over)
		stop()
		if _, err := tunnel.Write(v.greeting); err == nil {
			adb.Splice(v, tunnel) // not v.Conn, which would be half-closed and lingered over
		}
		v.Close()
	case <-ctx.Done():
	}
}

// reopen returns nil if ctx ends, or if the Android is gone for good.
func (l *link) reopen(ctx context.Context) io.ReadWriteCloser {
	told := false
	for wait := firstPause; pause.For(ctx, wait) == nil; {
		select {
		case <-l.server.exited:
			if ctx.Err() == nil {
				l.warn("adb has lost Android %d: its server has ended: %s", l.id, l.server.lastWords())
			}
			return nil
		default:
		}
		tunnel, err := l.farm.ADB(ctx, l.id)
		switch code := api.CodeOf(err); {
		case err == nil:
			return tunnel
		case code == api.CodeUnauthorized, code == api.CodeNotFound, code == api.CodeLeaseEnded: // to insist would get this address locked out
			l.warn("adb has lost Android %d: %s", l.id, err)
			return nil
		case code == api.CodeForbidden:
			if !told {
				l.warn("adb cannot reach Android %d for now: %s", l.id, err)
			}
			told, wait = true, refusedPause
		default:
			wait = min(2*wait, lastPause)
		}
	}
	return nil
}
