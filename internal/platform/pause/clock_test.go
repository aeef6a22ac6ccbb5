package pause

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAClockCountsOnlyWhileItRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, spent := time.Now(), errors.New("spent")
		ctx, c := StartClock(t.Context(), time.Minute, spent)
		defer c.Stop()
		for range 2 {
			time.Sleep(20 * time.Second)
			resume := c.Pause()
			c.Pause()() // one within another
			time.Sleep(time.Hour)
			resume()
		}
		<-ctx.Done()
		if took := time.Since(began); took != 2*time.Hour+time.Minute || !errors.Is(context.Cause(ctx), spent) {
			t.Errorf("it ended after %v with %v", took, context.Cause(ctx))
		}
	})
}
