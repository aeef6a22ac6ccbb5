package pilot

import (
	"context"
	"time"
)

// clock ends a context once it has run for so long.
type clock struct {
	timer *time.Timer
	left  time.Duration
	since time.Time
}

func startClock(ctx context.Context, limit time.Duration, cause error) (context.Context, *clock, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	c := &clock{timer: time.AfterFunc(limit, func() { cancel(cause) }), left: limit, since: time.Now()}
	return ctx, c, func() { c.timer.Stop(); cancel(nil) }
}

// pause stops the clock until resume is called.
func (c *clock) pause() (resume func()) {
	if !c.timer.Stop() {
		return func() {}
	}
	c.left -= time.Since(c.since)
	return func() {
		c.since = time.Now()
		c.timer.Reset(c.left)
	}
}
