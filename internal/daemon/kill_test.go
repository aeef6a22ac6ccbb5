package daemon_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/store"
)

func TestKilledUnderRunningTasks(t *testing.T) {
	t.Parallel()
	f := dt.New(t)
	f.Spawn()
	f.Boot(2)
	f.Sh(1, "echo kept > /sdcard/mark")
	f.Faults(2, "hang")
	command := dt.Must(f.Shell(t.Context(), api.ShellRequest{Selection: api.Selection{Selector: "1,2"}, Argv: []string{"echo", "hi"}}))(t)
	start := dt.Must(f.Bulk(t.Context(), api.BulkRequest{Action: api.ActionStart, Selector: f.Sims(1, "never-boots")}))(t)
	dt.Eventually(t, "Android 1 has answered", func() bool { return dt.Must(f.Task(t.Context(), command.ID))(t).Current == 1 })

	f.Halt()
	f.Spawn()
	got := dt.Must(f.Task(t.Context(), command.ID))(t)
	if got.State != api.TaskFailed || got.Output[1].Shell.Stdout != "hi\n" || got.Results[2].Code != api.CodeInterrupted {
		t.Errorf("the command: %+v", got)
	}
	// The start is taken up again, and can end well once its Android can boot.
	if a := f.Android(3); a.Busy != start.ID {
		t.Errorf("got %+v", a)
	}
	f.Faults(3)
	f.Done(start, nil)
	f.AwaitState(1, api.StateBooted)
	if got := f.Sh(1, "cat /sdcard/mark"); got != "kept\n" {
		t.Errorf("got %q", got)
	}
}

func TestALongAnswerIsInTheAuditLogBeforeItIsSent(t *testing.T) {
	t.Parallel()
	work := dt.Must(filepath.EvalSymlinks(t.TempDir()))(t)
	// It is more than the sockets hold, so its handler waits for us.
	dt.Must(0, os.WriteFile(filepath.Join(work, "large"), make([]byte, 8<<20), 0o600))(t)
	f := dt.Start(t, fmt.Sprintf("workdirs.work={path: %q, binary: true}", work))
	req := dt.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, f.URL()+"/api/workdirs/work/binary?path=large", nil))(t)
	req.Header.Set("Authorization", "Bearer "+f.Token)
	answer, err := new(http.Transport).RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	if got := dt.Must(f.Audit(t.Context(), 1, false))(t).Entries; len(got) != 1 || got[0].Detail != "large" || got[0].Status != http.StatusOK {
		t.Errorf("got %+v", got)
	}
}

func TestAResumedTaskGoesNoFurtherThanItWasMeantTo(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Sims(1)
	deletion := f.Do(api.ActionDelete, "1")
	f.Sims(1) // another Android 1
	token, operator := f.As(api.ScopeOperate, "")
	start := dt.Must(operator.Bulk(t.Context(), api.BulkRequest{Action: api.ActionStart, Selector: f.Sims(1, "never-boots")}))(t)
	f.AwaitState(2, api.StateRunning)
	f.Halt()

	// As if the end of the deletion had never reached the disk.
	db := dt.Must(store.Open(t.Context(), f.Home.Database()))(t)
	dt.Must(db.Exec(`UPDATE tasks SET state = 'running', finished = 0 WHERE id = 1; DELETE FROM task_results WHERE task = 1`))(t)
	db.Close()
	f.Serve()
	f.Done(deletion, nil)
	f.Android(1)

	dt.Must(f.RevokeToken(t.Context(), token.Name))(t)
	if got := f.Ended(start, nil); got.State != api.TaskCancelled {
		t.Errorf("the revoked token's start: %+v", got)
	}
}
