// Package pause waits without outlasting a context.
package pause

import (
	"context"
	"sync"
	"time"
)

// For waits for d. If ctx has ended by then, it returns the cause.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// Until returns once done is true, or the cause if ctx ends first. It calls done
// under mu, and again each time that *changed is closed and replaced under mu.
func Until(ctx context.Context, mu sync.Locker, changed *chan struct{}, done func() bool) error {
	for {
		mu.Lock()
		over, next := done(), *changed
		mu.Unlock()
		if over {
			return nil
		}
		select {
		case <-next:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
