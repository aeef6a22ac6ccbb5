package lab

import (
	"os"
	"path/filepath"
	"testing"
)

// A test that this kernel cannot confine is handed over to whoever runs it, to
// be run again through guest.sh. See lab/runtests.
const (
	// HandOverEnv is set by a runner that takes on that duty.
	HandOverEnv = "SF_HAND_OVER"
	// HandOverAttr is the attribute that marks such a test in `go test -json`.
	HandOverAttr = "lab-guest"
)

// handOver ends the test if it needs the guest and the runner will take it there.
func handOver(t testing.TB) {
	t.Helper()
	if os.Getenv(HandOverEnv) == "" || exists("/proc/sys/net/vsock/child_ns_mode") || !exists(filepath.Join(cacheDir(), "guest")) {
		return
	}
	t.Attr(HandOverAttr, "true")
	t.Skip("handed over to the guest")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
