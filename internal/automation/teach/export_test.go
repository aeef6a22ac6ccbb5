package teach

import (
	"testing"
	"time"
)

// SetIdleLimit is for a test that is not parallel.
func SetIdleLimit(t *testing.T, limit time.Duration) {
	old := idleLimit
	idleLimit = limit
	t.Cleanup(func() { idleLimit = old })
}
