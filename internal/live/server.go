package live

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/scrcpy"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	// maxStarting servers start at once: each is a Java process, and containers share the host's cores.
	maxStarting = 8
	// startTurn is how long one keeps its place, so that hung devices hold up no others.
	startTurn = time.Second

	// A server that dies maxDeaths times in a row, each time before it has run for steady, is given up.
	maxDeaths    = 3
	steady       = 10 * time.Second
	restartPause = 200 * time.Millisecond
	// reconnectPatience is how long viewers wait for an Android whose connection broke.
	reconnectPatience = 15 * time.Second
)

// errRestart ends a server that is to start again at once.
var errRestart = errors.New("the settings have changed")

// launch starts a server through h. It lasts until it is closed, or ctx or h ends.
func (s *Service) launch(ctx context.Context, h *farm.Handle, opts scrcpy.Options) (*scrcpy.Session, error) {
	select {
	case s.starting <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	leave := sync.OnceFunc(func() { <-s.starting })
	defer leave()
	defer time.AfterFunc(startTurn, leave).Stop()
	return scrcpy.Start(ctx, h, h.Scrcpy(), opts)
}

// keep calls serve, which runs one server to its end, again after each lost
// connection and each death of a server that had worked. It returns why it stopped.
func keep(h *farm.Handle, serve func(context.Context) (worked bool, err error)) error {
	ctx := h.Context()
	for deaths := 0; ; {
		lost, err := h.Lost(ctx)
		if err != nil {
			return err
		}
		began := time.Now()
		worked, err := serve(ctx)
		if errors.Is(err, errRestart) {
			continue
		}
		if worked && time.Since(began) > steady {
			deaths = 0
		}
		deaths++
		// A stream can break a moment before its connection is seen to.
		if err := pause.For(ctx, restartPause); err != nil {
			return err
		}
		select {
		case <-lost:
			if deaths >= 2*maxDeaths {
				return api.Errorf(api.CodeDeviceUnavailable, "the connection to the Android keeps breaking: %v", err)
			}
			if err := awaitReturn(h); err != nil {
				return err
			}
		default:
			if !worked && deaths == 1 || deaths >= maxDeaths {
				return &serverError{err}
			}
		}
	}
}

func awaitReturn(h *farm.Handle) error {
	ctx, cancel := context.WithTimeout(h.Context(), reconnectPatience)
	defer cancel()
	if h.AwaitBoot(ctx) == nil || h.Context().Err() != nil {
		return context.Cause(h.Context())
	}
	return api.Errorf(api.CodeDeviceUnavailable, "the connection to the Android broke, and is not back after %s", reconnectPatience)
}

// serverError says that scrcpy's server does not run on an Android that is otherwise well.
type serverError struct{ cause error }

func (e *serverError) Error() string { return e.cause.Error() }

// advice is a worker's error with its fix. The farm's own, such as that of a missing file, name theirs already.
func advice(id int, err error) string {
	if failed, ok := errors.AsType[*serverError](err); ok && api.CodeOf(failed.cause) == "" {
		return fmt.Sprintf("%s; `sf selftest %d` shows what works on it", err, id)
	}
	return err.Error()
}
