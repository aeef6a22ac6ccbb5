// Package pause waits without outlasting a context.
package pause

import (
	"context"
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
