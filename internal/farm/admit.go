package farm

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

// turnstile lets the Androids of Keepers boot a few at a time, and spaced out.
type turnstile struct {
	booting *semaphore.Weighted
	// front is held by the one whose turn is next, and guards last.
	front *semaphore.Weighted
	last  time.Time
}

func newTurnstile(atOnce int) *turnstile {
	return &turnstile{booting: semaphore.NewWeighted(int64(atOnce)), front: semaphore.NewWeighted(1)}
}

// pass waits for a turn and then asks enter, for one Android at a time. Unless
// that fails, call booted when the boot has ended either way.
func (t *turnstile) pass(ctx context.Context, gap time.Duration, enter func() error) (booted func(), err error) {
	if t.front.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer t.front.Release(1)
	if t.booting.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	booted = sync.OnceFunc(func() { t.booting.Release(1) })
	if err = pause.For(ctx, time.Until(t.last.Add(gap))); err == nil {
		err = enter()
	}
	if err != nil {
		booted()
		return nil, err
	}
	t.last = time.Now()
	return booted, nil
}

// admit is runtime.Start.Admit.
func (a *android) admit(ctx context.Context, s *session) (booted func(), err error) {
	a.report(s, "waiting for its turn")
	return a.farm.turns.pass(ctx, a.farm.opts.Config().Performance.StartStaggerSeconds.Duration(), func() error {
		over := a.farm.opts.OverCapacity(a.farm.occupants(a))
		if over != "" && a.farm.opts.Config().Performance.EnforceCapacity && !s.forced {
			return api.Errorf(api.CodeOverCapacity, "the host has no room for Android %d: %s; stop some others, or give --force (`sf host capacity` explains)", a.id, over)
		}
		if over != "" {
			over = "it was started over the host's capacity: " + over
		}
		a.update(func() { s.occupies, s.roomWarning = true, over })
		return nil
	})
}

// occupants counts the Androids of Keepers that take up the host, but for one.
func (f *Farm) occupants(except *android) (n int) {
	for _, a := range f.all() {
		a.mu.Lock()
		if a != except && a.session != nil && a.session.occupies {
			n++
		}
		a.mu.Unlock()
	}
	return n
}
