// Package filelock lets the daemon and commands take turns at a file.
package filelock

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gofrs/flock"
)

const (
	patience = 10 * time.Second
	retry    = time.Millisecond
)

// Lock waits until it alone holds the lock file at path, which it creates if
// need be. It gives up after ten seconds, so that a suspended command cannot
// hang the daemon. A process that dies lets go of its locks.
func Lock(path string) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	lock := flock.New(path)
	switch _, err := lock.TryLockContext(ctx, retry); {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("another process has held %s for %v; resume or stop it, and try again", path, patience)
	case err != nil:
		return nil, fmt.Errorf("cannot take a lock: %w", err)
	}
	return func() { lock.Close() }, nil
}
