package filelock

import (
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
)

func TestLockExcludesAndGivesUp(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	synctest.Test(t, func(t *testing.T) {
		unlock, err := Lock(path)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Lock(path); err == nil || !strings.Contains(err.Error(), "another process has held "+path) {
			t.Fatalf("a second Lock: %v", err)
		}
		unlock()
		if unlock, err = Lock(path); err != nil {
			t.Fatalf("Lock after unlock: %v", err)
		}
		unlock()
	})
}
