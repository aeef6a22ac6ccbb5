package adb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
)

// unlistenTimeout bounds the wait for a device to remove a listener.
const unlistenTimeout = 5 * time.Second

const anyPort = "tcp:0"

type openFunc func(ctx context.Context, service string) (Stream, error)

// reversals knows which specs a Conn listens on. adbd would silently hand a
// listener from one Reversal to the next.
type reversals struct{ specs sync.Map }

// reversal is a Reversal on either kind of Conn. They differ only in the target
// that the device is told to open, and in how such a connection gets to accept.
type reversal struct {
	all     *reversals
	open    openFunc
	target  string
	serve   func(Stream)
	release func() // stops connections from arriving at the target
	spec    string
	asked   string // the spec before the device has resolved it
	lines   Lines

	ctx      context.Context // ends on Close
	cancel   context.CancelFunc
	unlisten sync.Once
}

func (all *reversals) prepare(open openFunc, spec, target string, serve func(Stream), release func()) *reversal {
	r := &reversal{all: all, open: open, asked: spec, target: target, serve: serve, release: release}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	return r
}

func (r *reversal) listen(ctx context.Context) (Reversal, error) {
	if err := r.install(ctx, r.asked); err != nil {
		r.all.specs.CompareAndDelete(r.asked, r)
		r.release()
		r.cancel()
		return nil, err
	}
	return r, nil
}

func (r *reversal) install(ctx context.Context, spec string) (err error) {
	switch {
	case !strings.Contains(spec, ":") || strings.HasPrefix(spec, "norebind:") ||
		strings.ContainsFunc(spec, func(r rune) bool { return r == ';' || unicode.IsControl(r) }):
		return errorf(ErrRefused, "%q is no place to listen: write tcp:PORT or localabstract:NAME", spec)
	case spec != anyPort:
		if _, taken := r.all.specs.LoadOrStore(spec, r); taken {
			return errorf(ErrRefused, "%w", failError("cannot bind listener: Address already in use"))
		}
	}
	if r.spec, err = r.forward(ctx, spec); err != nil {
		return err
	}
	// An adb server files each target under the spec as it was asked for, and
	// aborts if the device opens one that a later "tcp:0" has displaced.
	if r.spec != spec {
		if _, err := r.forward(ctx, r.spec); err != nil {
			return err
		}
		r.all.specs.Store(r.spec, r)
		r.all.specs.CompareAndDelete(spec, r)
	}
	return nil
}

// forward has the device listen on spec, and returns the listener's name: adbd
// names a new TCP listener after the port that it reports.
func (r *reversal) forward(ctx context.Context, spec string) (string, error) {
	s, err := r.request(ctx, "forward:"+spec+";"+r.target)
	if err != nil {
		return "", err
	}
	defer s.Close()
	if err := readStatus(s); errors.As(err, new(failError)) {
		return "", errorf(ErrRefused, "%w", err)
	} else if err != nil {
		return "", err
	}
	port, err := readCounted(s)
	if errors.Is(err, io.EOF) && spec != anyPort {
		return spec, nil
	} else if err != nil {
		return "", fmt.Errorf("learn where the device listens: %w", cutShort(err))
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", errorf(ErrProtocol, "the device says that it listens on port %q", printable(port))
	}
	return "tcp:" + port, nil
}

func (r *reversal) request(ctx context.Context, command string) (Stream, error) {
	s, err := r.open(ctx, "reverse:"+command)
	if err != nil {
		return nil, err
	}
	return bind(ctx, s), nil
}

// accept returns what serves the next connection that was made on the device.
func (r *reversal) accept() func(context.Context, Stream) {
	turn := r.lines.Take(r.asked)
	return func(_ context.Context, s Stream) {
		defer s.Close()
		defer context.AfterFunc(r.ctx, func() { s.Close() })()
		r.serve(turn.Mark(s))
	}
}

func (r *reversal) Spec() string { return r.spec }

func (r *reversal) Unlisten() (err error) {
	r.unlisten.Do(func() {
		// A listener does not outlive the connection that made it.
		if err = r.remove(); errors.Is(err, ErrClosed) {
			err = nil
		}
		r.release()
		r.all.specs.CompareAndDelete(r.spec, r)
	})
	return err
}

// remove has the device close the listener, unless another host has taken it over.
func (r *reversal) remove() error {
	ctx, cancel := context.WithTimeoutCause(context.Background(), unlistenTimeout,
		errorf(ErrOffline, "it did not remove the listener on %s in %v", r.spec, unlistenTimeout))
	defer cancel()
	s, err := r.request(ctx, "list-forward")
	if err != nil {
		return err
	}
	list, err := readCounted(s)
	s.Close()
	if err != nil || !strings.Contains(list, " "+r.spec+" "+r.target+"\n") {
		return cutShort(err)
	}
	if s, err = r.request(ctx, "killforward:"+r.spec); err != nil {
		return err
	}
	defer s.Close()
	return readStatus(s)
}

func (r *reversal) Close() error {
	r.cancel()
	return r.Unlisten()
}
