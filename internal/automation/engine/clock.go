package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

// clock holds a run to its time.
type clock struct {
	// outer is the caller's context, and run the one that also ends when the time is up.
	outer, run context.Context
	*pause.Clock
	start time.Time
}

func startClock(ctx context.Context, limit time.Duration) *clock {
	c := &clock{outer: ctx, start: time.Now()}
	c.run, c.Clock = pause.StartClock(ctx, limit, &failure{
		code: api.CodeTimeout, message: fmt.Sprintf(`the run used up its %v; raise automation.run_timeout, or the flow's "timeouts: {run: SECONDS}" if it has one`, limit),
	})
	return c
}

func (c *clock) elapsed() time.Duration { return time.Since(c.start) }

// suspend keeps the time that wait takes from counting.
func (c *clock) suspend(wait func()) {
	defer c.Pause()()
	wait()
}
