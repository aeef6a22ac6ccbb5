package daemon_test

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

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

func TestKilledAtRandomMoments(t *testing.T) {
	t.Parallel()
	f := dt.New(t, "tasks.keep=100000")
	f.Spawn()
	f.Boot(4)
	random := rand.New(rand.NewPCG(1, 2))
	var mu sync.Mutex
	var tasks []string
	androids := 4
	for range 8 {
		c, busy := f.Client, make(chan struct{}, 1)
		keepDoing := func(ctx context.Context, start func() (api.Task, error)) {
			for ctx.Err() == nil {
				if task, err := start(); err == nil {
					mu.Lock()
					tasks = append(tasks, task.ID)
					mu.Unlock()
					select {
					case busy <- struct{}{}:
					default:
					}
					_, _ = c.WaitTask(ctx, task.ID, nil)
				}
			}
		}
		ctx, stop := context.WithCancel(t.Context())
		var load sync.WaitGroup
		for _, start := range []func() (api.Task, error){
			func() (api.Task, error) {
				return c.Bulk(ctx, api.BulkRequest{Action: api.ActionRestart, Selector: "1,2"})
			},
			func() (api.Task, error) {
				return c.StartRun(ctx, api.RunRequest{Selector: "3,4", Name: "examples/add-note"})
			},
			func() (api.Task, error) {
				if _, err := c.Create(ctx, api.CreateRequest{Runtime: api.RuntimeSim}); err == nil {
					androids++
				}
				return c.Shell(ctx, dt.Command(3, "sleep", "0.02"))
			},
		} {
			load.Go(func() { keepDoing(ctx, start) })
		}
		<-busy
		time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
		f.Halt()
		stop()
		load.Wait()
		f.Spawn()
	}

	for _, id := range tasks {
		if got := f.Ended(f.Task(t.Context(), id)); got.Current != got.Total || got.Kind == "restart" && !got.OK() {
			t.Errorf("got %+v", got)
		}
	}
	dt.Eventually(t, "no task runs", func() bool { return len(dt.Must(f.Tasks(t.Context(), true, 0))(t).Tasks) == 0 })
	if got := len(dt.Must(f.Instances(t.Context(), "all"))(t).Instances); got < androids {
		t.Errorf("%d Androids were acknowledged and %d are left", androids, got)
	}
	if verdict := dt.Must(f.VerifyAudit(t.Context()))(t); !verdict.OK || verdict.Entries == 0 {
		t.Errorf("the audit log: %+v", verdict)
	}
	f.Do(api.ActionStart, "1-4")
	f.Done(f.StartRun(t.Context(), api.RunRequest{Selector: "1-4", Name: "examples/add-note"}))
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
