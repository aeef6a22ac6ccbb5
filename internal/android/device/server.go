package device

import (
	"context"
	"errors"
	"fmt"
	"image"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/uia2"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

const (
	// serverIdle is how long the server runs on after its last use.
	serverIdle = 2 * time.Minute
	// stopPatience is how long Android gets to end the server.
	stopPatience = 3 * time.Second

	// A server that fails is started again at once. After a second failure within
	// steadyAfter it is left alone, for twice as long each time.
	steadyAfter            = time.Minute
	minBackoff, maxBackoff = 2 * time.Second, 2 * time.Minute
	// maxReconnects is how many lost connections one use of the server outlasts.
	maxReconnects = 5
)

// server is the UiAutomator2 server while it runs.
type server struct {
	*uia2.Server
	idle *time.Timer
	// size is the screen's before rotation, and held when the server last reported a size.
	size, reported image.Point
}

// keeper is what is known of the server between uses. The turn guards it.
type keeper struct {
	server *server
	// orphaned is set if the last server lost its connection, and may still be ending.
	orphaned bool
	supply   *supply
	closed   bool

	backoff  time.Duration
	retryAt  time.Time
	lastFail *noServerError
}

// noServerError says why the server cannot be used, and what would help.
type noServerError struct {
	cause error
	// supply, if set, is putting the server on the device.
	supply *supply
}

func (e *noServerError) Error() string { return e.cause.Error() }

func noServer(format string, args ...any) *noServerError {
	return &noServerError{cause: fmt.Errorf(format, args...)}
}

var errServerHung = errors.New("it did not answer in time")

// withServer calls use, which must be safe to repeat, with a running server. It
// returns a *noServerError, with the server stopped, if that cannot be done
// within limit. With insist it tries even a server that failed a moment ago.
// The caller has the turn.
func (d *Device) withServer(ctx context.Context, limit time.Duration, insist bool, use func(context.Context, *server) error) error {
	if d.reader == uitree.ReaderDump {
		d.stopServer()
		return noServer("automation.hierarchy_reader is %s; set it to auto", uitree.ReaderDump)
	}
	deadline := time.Now().Add(limit)
	for reconnects, restarted := 0, false; ; {
		if d.server == nil {
			if err := d.mayStart(insist); err != nil {
				return err
			}
		}
		ctx, leave, err := d.enter(ctx)
		if err != nil {
			return err
		}
		limited, cancel := context.WithDeadlineCause(ctx, deadline, errServerHung)
		err = d.tryServer(limited, use)
		ended, late := context.Cause(ctx), limited.Err() != nil
		cancel()
		leave()
		if ended != nil || err == nil {
			return ended
		}
		if without, ok := errors.AsType[*noServerError](err); ok {
			return without
		}
		if d.server != nil && errors.Is(d.server.Err(), adb.ErrClosed) {
			err = d.server.Err() // whatever else went wrong followed from that
		}
		d.stopServer()
		switch {
		case disconnected(err) && !late:
			if reconnects++; reconnects > maxReconnects {
				return noServer("%w", err) // which is not the server's fault
			}
		case restarted || late || errors.Is(err, uia2.ErrNoWindow) || !insist && d.failing():
			return d.backOff(err)
		default:
			restarted, d.retryAt = true, time.Now()
		}
	}
}

func disconnected(err error) bool {
	return errors.Is(err, adb.ErrClosed) || api.CodeOf(err) == api.CodeDeviceUnavailable
}

func (d *Device) mayStart(insist bool) error {
	d.collectSupply()
	switch {
	case d.closed || d.access != nil && d.access.Passive():
		return noServer("it is not running")
	case d.supply != nil:
		return d.supply.pending()
	case !insist && time.Now().Before(d.retryAt):
		return d.lastFail
	}
	return nil
}

// failing reports whether the server failed, or its back-off ended, a short while ago.
func (s *shared) failing() bool { return time.Since(s.retryAt) < steadyAfter }

// backOff leaves the server alone for a while, and tells of a cause that is new.
func (s *shared) backOff(cause error) *noServerError {
	if !s.failing() {
		s.backoff, s.lastFail = 0, nil
	}
	s.backoff = min(max(2*s.backoff, minBackoff), maxBackoff)
	s.retryAt = time.Now().Add(s.backoff)
	if s.options.Fallback != nil && (s.lastFail == nil || s.lastFail.Error() != cause.Error()) {
		s.options.Fallback(cause)
	}
	s.lastFail = &noServerError{cause: cause}
	return s.lastFail
}

// enter checks the handle's access. The server's streams belong to no handle, so
// it is the returned context that cuts off a handle which is revoked.
func (d *Device) enter(ctx context.Context) (_ context.Context, leave func(), err error) {
	if d.access == nil {
		return ctx, func() {}, nil
	}
	return d.access.Enter(ctx)
}

func (d *Device) tryServer(ctx context.Context, use func(context.Context, *server) error) error {
	if d.server == nil {
		if err := d.startServer(ctx); err != nil {
			return err
		}
	}
	defer d.server.idle.Reset(serverIdle)
	if err := d.server.Ready(ctx); err != nil {
		return err
	}
	return use(ctx, d.server)
}

func (s *shared) stopServer() {
	if s.server == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), stopPatience)
	defer cancel()
	s.server.idle.Stop()
	s.server.Stop(ctx)
	s.orphaned = ctx.Err() != nil || errors.Is(s.server.Err(), adb.ErrClosed)
	s.server = nil
}

// Close stops the server for good, and any install of it. Readings go on by dump.
func (d *Device) Close() {
	d.turn <- struct{}{}
	defer d.unlock()
	d.closed = true
	d.stopSupply()
	d.stopServer()
}

// StartServer has the UiAutomator2 server running, installed first if need be,
// or says why that cannot be done.
func (d *Device) StartServer(ctx context.Context) error {
	leave, err := d.insistOnServer(ctx, "start the UiAutomator2 server", func(ctx context.Context, s *server) error {
		_, err := s.read(ctx, 0)
		return err
	})
	if err == nil {
		leave()
	}
	return err
}

// insistOnServer is withServer for what no dump can do: it waits for the server
// to be installed. Unless it fails, the caller has the turn until leave.
func (d *Device) insistOnServer(ctx context.Context, what string, use func(context.Context, *server) error) (leave func(), err error) {
	for waited := false; ; waited = true {
		if leave, err = d.takeTurn(ctx, what); err != nil {
			return nil, err
		}
		if err = d.withServer(ctx, d.readTimeout, true, use); err == nil {
			return leave, nil
		}
		leave()
		without, ok := errors.AsType[*noServerError](err)
		if !ok {
			return nil, err
		}
		cause := without.cause
		if without.supply != nil && !waited {
			select {
			case <-without.supply.done:
			case <-ctx.Done():
				return nil, context.Cause(ctx)
			}
			if cause = without.supply.err; cause == nil {
				continue
			}
		}
		if disconnected(cause) {
			return nil, api.Errorf(api.CodeDeviceUnavailable, "could not %s: %w", what, adb.ErrClosed)
		}
		return nil, api.Errorf(api.CodeRefused, "could not %s: the UiAutomator2 server cannot be used: %s", what, cause.Error()).With("reason", "no_server")
	}
}
