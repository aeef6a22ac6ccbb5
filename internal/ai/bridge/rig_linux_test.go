package bridge_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/bridge/runner"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) { dt.Main(m) }

// rig is a farm with the workdir app, and a bridge that runs lab/agent.
type rig struct {
	*dt.Farm
	t           *testing.T
	dir, socket string
	// stopBridge returns once the bridge has ended.
	stopBridge func()
}

func start(t *testing.T, yaml string, settings ...string) *rig {
	t.Parallel()
	short := lab.ShortDir(t)
	r := &rig{t: t, dir: dt.Must(filepath.EvalSymlinks(t.TempDir()))(t), socket: filepath.Join(short, "bridge.sock")}
	r.Farm = dt.Start(t, append([]string{"android.runtime=sim", "ai.bridge.socket=" + r.socket, fmt.Sprintf("workdirs.app={path: %q, write: true}", r.dir)}, settings...)...)
	config := dt.Must(runner.ReadConfig(lab.WriteFile(t, short, "bridge.yaml", yaml)))(t)
	ctx, stop := context.WithCancel(context.Background())
	ready, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		if err := runner.Serve(ctx, runner.Options{Config: config, Socket: r.socket, Private: []string{string(r.Home)}, Ready: func() { close(ready) }, Log: t.Logf}); err != nil {
			t.Error(err)
			close(ready)
		}
	}()
	r.stopBridge = func() { stop(); <-ended }
	t.Cleanup(r.stopBridge)
	<-ready
	return r
}

func (r *rig) put(files ...string) {
	for i := 0; i < len(files); i += 2 {
		lab.WriteFile(r.t, r.dir, files[i], files[i+1])
	}
}

func (r *rig) disk(path string) string {
	text, err := os.ReadFile(filepath.Join(r.dir, path))
	if err != nil {
		return "(none)"
	}
	return string(text)
}

func scripted(agent, script string) api.AgentRequest {
	return api.AgentRequest{Agent: agent, Workdir: "app", Prompt: "script:\n" + script}
}

func (r *rig) submit(script string) api.Task {
	r.t.Helper()
	return dt.Must(r.SubmitAgentTask(r.t.Context(), scripted("scripted", script)))(r.t)
}

// ended returns a task's end and its report, as text. Unless the words are in that, the test fails.
func (r *rig) ended(t api.Task, words ...string) string {
	r.t.Helper()
	r.Ended(t, nil)
	got := dt.Must(r.AgentTask(r.t.Context(), t.ID))(r.t)
	lines := []string{fmt.Sprintf("%s: %s", got.Task.State, cmp.Or(got.Task.Error, got.Task.Message))}
	for _, e := range got.Report.Events {
		lines = append(lines, e.Kind+": "+e.Text)
	}
	for _, c := range got.Report.Changes {
		lines = append(lines, fmt.Sprintf("%s %s applied=%t", c.Kind, c.Path, c.Applied), c.Diff)
	}
	text := strings.Join(lines, "\n") + "\n"
	has(r.t, text, words...)
	if writer := dt.Must(r.Workdirs(r.t.Context()))(r.t).Workdirs[0].Writer; writer != "" {
		r.t.Errorf("%s still holds the workdir", writer)
	}
	return text
}

func has(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, w := range words {
		if !strings.Contains(text, w) {
			t.Errorf("%q is not in:\n%s", w, text)
		}
	}
}

func lacks(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, w := range words {
		if strings.Contains(text, w) {
			t.Errorf("%q is in:\n%s", w, text)
		}
	}
}

func (r *rig) pending() (card api.Approval) {
	r.t.Helper()
	dt.Eventually(r.t, "a request", func() bool {
		for _, card = range dt.Must(r.Approvals(r.t.Context(), api.ApprovalPending, 1))(r.t).Approvals {
			return true
		}
		return false
	})
	return card
}

func (r *rig) approve() {
	r.t.Helper()
	dt.Must(r.Approve(r.t.Context(), r.pending().ID, api.ApproveRequest{}))(r.t)
}
