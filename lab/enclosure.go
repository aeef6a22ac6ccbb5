package lab

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// enclosureMark exists only inside an enclosure, and holds its name. Unlike a
// variable of the environment, it cannot be inherited by a process outside.
const enclosureMark = "/run/superfarm-lab"

// Resolver is the address in an enclosure's /etc/resolv.conf. Package wan serves it.
const Resolver = "203.0.113.53"

// whyOpen says why this process is in no enclosure.
var whyOpen = "TestMain does not call lab.Enclose"

// Enclose moves the whole program into an enclosure: a network with only
// loopback, and its own processes and mounts. /run and the temporary folder are
// empty there, changes to /etc and /opt stay inside, and host-wide sysctls are
// read-only. All that starts in it ends with the program, even after kill -9.
//
// Call it first in TestMain. It runs the program again inside, and exits with
// that one's code. If it cannot, it returns, and [Enclosed] says why.
func Enclose() {
	if !exists(enclosureMark) {
		whyOpen = enclose().Error()
	}
}

// Enclosed ends a test that is in no enclosure, or lacks a program: the rig is Missing.
func Enclosed(t testing.TB, programs ...string) {
	t.Helper()
	if !exists(enclosureMark) {
		Missing(t, "no enclosure: %s", whyOpen)
	}
	for _, name := range programs {
		Program(t, name)
	}
}

// Cgroup names a control group that is removed, with all below it, when the enclosure ends.
func Cgroup(t testing.TB) string {
	t.Helper()
	Enclosed(t)
	name, err := os.ReadFile(enclosureMark)
	Check(t, err)
	return "/" + strings.TrimSpace(string(name))
}

// OpenDir returns a new folder that every user may enter, with a path that is
// short enough for sockets. It lasts as long as the enclosure.
func OpenDir(t testing.TB) string {
	t.Helper()
	Enclosed(t)
	dir, err := os.MkdirTemp("", "") //nolint:usetesting // a test's own is private, with a long path
	Check(t, err)
	Check(t, os.Chmod(dir, 0o755))
	return dir
}

// WriteFile writes a file that every user may read and run, and returns its path.
func WriteFile(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Check(t, os.WriteFile(path, []byte(text), 0o755))
	return path
}

// Lasting returns a t for making what several tests share: nothing made with it
// is undone before the enclosure ends. Failures still go to t.
func Lasting(t testing.TB) testing.TB { return lasting{t} }

type lasting struct{ testing.TB }

func (lasting) Cleanup(func()) {}

func (l lasting) TempDir() string { return OpenDir(l) }

// Check ends the test if a step of making a rig failed.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
