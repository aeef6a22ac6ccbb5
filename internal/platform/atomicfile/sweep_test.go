package atomicfile

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"testing"
)

func TestSweepTakesOnlyAbandonedDrafts(t *testing.T) {
	dir := t.TempDir()
	draft := func(pid int) string { return fmt.Sprintf("%s%d-ABCDEFGH-1", DraftPrefix, pid) }
	dead := draft(math.MaxInt32)
	stays := map[string]bool{
		"a/b/" + dead:         false,
		"a/" + dead + "/file": false,
		draft(os.Getpid()):    false, // of an earlier process with this id
		DraftPrefix + "1":     false, // of 0.9.0
		draft(os.Getppid()):   true,
		"skipped/" + dead:     true,
		"a/b/file":            true,
	}
	for name := range stays {
		if err := WriteJSON(filepath.Join(dir, name), 1, ""); err != nil {
			t.Fatal(err)
		}
	}
	// The sweep falls within a write of this process, which must outlast it.
	if err := WriteFunc(filepath.Join(dir, "own"), 0o600, func(io.Writer) error { return Sweep(t.Context(), dir, "skipped") }); err != nil {
		t.Fatal(err)
	}
	for name, want := range stays {
		if _, err := os.Stat(filepath.Join(dir, name)); (err == nil) != want {
			t.Errorf("%s: it should stay: %t; got %v", name, want, err)
		}
	}
}
