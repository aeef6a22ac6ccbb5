package integration_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

func TestThePythonExample(t *testing.T) {
	python := lab.MCPPython(t)
	f, out := booted(t, 2), t.TempDir()
	saveSnapshot(t, f, 1, "base")
	setReset(t, f, "all", map[string]any{"snapshot": "base"})
	evaluate := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), python, append([]string{"../../../examples/python/evaluate.py"}, args...)...)
		cmd.Env = []string{"SUPERFARM_URL=" + f.URL(), "SUPERFARM_TOKEN=" + f.Token}
		output, _ := cmd.CombinedOutput() // it says how it went
		return string(output)
	}
	if got := evaluate("--episodes", "3", "--out", out); !strings.HasSuffix(got, "\n3 of 3 proven\n") || len(dt.Must(filepath.Glob(out+"/l*.zip"))(t)) != 3 {
		t.Errorf("got %s", got)
	}
	// An agent that has typed the title and not saved it gets no credit.
	if got := evaluate("--episodes", "1", "--max-steps", "2"); !strings.HasSuffix(got, "\n0 of 1 proven\n") {
		t.Errorf("got %s", got)
	}
	if got := evaluate("--selector", "9"); !strings.HasPrefix(got, "evaluate.py: the request is for 1") {
		t.Errorf("got %s", got)
	}
}
