package lab

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

// BuiltEnv names a folder that holds the module's programs, built already.
const BuiltEnv = "SF_BUILT"

// The programs of the module that tests run.
const (
	SF      = "github.com/superfarm/superfarm/cmd/sf"
	Standin = "github.com/superfarm/superfarm/lab/standin"
)

// firstEnv is from before a test moves HOME, and Go's caches with it.
var firstEnv = os.Environ()

var built = struct {
	sync.Mutex
	paths map[string]string
}{paths: map[string]string{}}

// Built returns the path of SF or Standin in the enclosure, where every user may
// run it. It is built once, unless BuiltEnv has it.
func Built(t testing.TB, program string) string {
	t.Helper()
	built.Lock()
	defer built.Unlock()
	if built.paths[program] == "" {
		built.paths[program] = BuildIn(t, OpenDir(t), program)
	}
	return built.paths[program]
}

// BuildIn puts SF or Standin in a folder, and returns its path. It needs no enclosure.
func BuildIn(t testing.TB, dir, program string) string {
	t.Helper()
	name := path.Base(program)
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", dir, program)
	cmd.Env = append(slices.Clip(firstEnv), "CGO_ENABLED=0")
	if from := os.Getenv(BuiltEnv); from != "" {
		cmd = exec.Command("install", filepath.Join(from, name), dir)
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return filepath.Join(dir, name)
}

// InModule returns a path of the repository, in some folder of which a test runs.
func InModule(t testing.TB, name string) string {
	t.Helper()
	dir, err := os.Getwd()
	for Check(t, err); dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return filepath.Join(dir, name)
}
