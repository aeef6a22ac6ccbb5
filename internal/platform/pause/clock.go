package pause

import (
	"context"
	"time"
)

// Clock is a time limit that can be paused. It is not safe for concurrent use.
type Clock struct {
	timer  *time.Timer
	cancel context.CancelCauseFunc
	left   time.Duration
	since  time.Time
}

// StartClock returns a context that ends with a cause once the clock has run for so long.
func StartClock(ctx context.Context, limit time.Duration, cause error) (context.Context, *Clock) {
	ctx, cancel := context.WithCancelCause(ctx)
	return ctx, &Clock{timer: time.AfterFunc(limit, func() { cancel(cause) }), cancel: cancel, left: limit, since: time.Now()}
}

// Pause stops the clock until resume is called.
func (c *Clock) Pause() (resume func()) {
	if !c.timer.Stop() {
		return func() {}
	}
	c.left -= time.Since(c.since)
	return func() {
		c.since = time.Now()
		c.timer.Reset(c.left)
	}
}

// Stop ends the clock and its context.
func (c *Clock) Stop() {
	c.timer.Stop()
	c.cancel(nil)
}
