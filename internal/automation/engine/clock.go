package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/superfarm/superfarm/api"
)

// clock holds a run to its time.
type clock struct {
	// outer is the caller's context, and run the one that also ends when the time is up.
	outer, run context.Context
	cancel     context.CancelCauseFunc
	timer      *time.Timer
	start, end time.Time
}

func startClock(ctx context.Context, limit time.Duration) *clock {
	c := &clock{outer: ctx, start: time.Now(), end: time.Now().Add(limit)}
	c.run, c.cancel = context.WithCancelCause(ctx)
	c.timer = time.AfterFunc(limit, func() {
		c.cancel(&failure{code: api.CodeTimeout, message: fmt.Sprintf(`the run used up its %v; raise automation.run_timeout, or the flow's "timeouts: {run: SECONDS}" if it has one`, limit)})
	})
	return c
}

func (c *clock) elapsed() time.Duration { return time.Since(c.start) }

// suspend keeps the time that wait takes from counting.
func (c *clock) suspend(wait func()) {
	left := time.Until(c.end)
	c.timer.Stop()
	wait()
	c.end = time.Now().Add(left)
	c.timer.Reset(left)
}

func (c *clock) stop() {
	c.timer.Stop()
	c.cancel(nil)
}
