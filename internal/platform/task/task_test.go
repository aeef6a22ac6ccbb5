package task

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var owner = auth.Admin("owner")

func manager(t *testing.T, db *sql.DB) *Manager {
	m := NewManager(Options{DB: db, Events: new(event.Hub), Log: slog.New(slog.DiscardHandler), Keep: func() int { return 2 }})
	t.Cleanup(m.Close)
	return m
}

func start(t *testing.T, m *Manager, caller *auth.Caller, spec Spec, work Work) string {
	t.Helper()
	started, err := m.Start(t.Context(), caller, spec, work)
	if err != nil {
		t.Fatal(err)
	}
	return started.ID
}

func ended(t *testing.T, m *Manager, id string) api.Task {
	t.Helper()
	if err := m.Wait(t.Context(), owner, id, nil); err != nil {
		t.Fatal(err)
	}
	got, err := m.Get(t.Context(), owner, id)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// awaitResult follows a task's revisions until it has a result.
func awaitResult(t *testing.T, m *Manager, id string) {
	t.Helper()
	for {
		got, err := m.Summary(t.Context(), owner, id)
		if err == nil && got.Current == 0 {
			err = m.Wait(t.Context(), owner, id, &got.Revision)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got.Current > 0 {
			return
		}
	}
}

func succeed(_ context.Context, job *Job) (string, error) {
	job.Output = &api.Output{Shell: &api.ShellOutput{Stdout: strings.Repeat("x", 1<<14)}}
	return "fine", nil
}

// stickOn2 succeeds except on Android 2, where it hangs.
func stickOn2(ctx context.Context, job *Job) (string, error) {
	if job.Android == 2 {
		<-ctx.Done()
		return "", errors.New("whatever broke as a result")
	}
	return succeed(ctx, job)
}

func TestEachAndroidHasItsResult(t *testing.T) {
	m := manager(t, storetest.Open(t))
	cleaned := false
	got := ended(t, m, start(t, m, owner, Spec{Targets: []int{3, 1, 2}, Cleanup: func() { cleaned = true }}, func(ctx context.Context, job *Job) (string, error) {
		switch job.Android {
		case 2:
			return "", api.Errorf(api.CodeTimeout, "late")
		case 3:
			panic("bad bytes")
		}
		return succeed(ctx, job)
	}))
	if got.State != api.TaskDone || !slices.Equal(got.Failed, []int{2, 3}) || got.Output[1].Shell == nil || !cleaned {
		t.Errorf("got %+v, cleaned %v", got, cleaned)
	}
	if got.Results[1] != (api.Result{OK: true, Detail: "fine"}) || got.Results[2] != (api.Result{Detail: "late", Code: api.CodeTimeout}) || got.Results[3].Code != api.CodeInternal {
		t.Errorf("results %+v", got.Results)
	}
}

func TestCancelKeepsResultsAndSkipsTheRest(t *testing.T) {
	m := manager(t, storetest.Open(t))
	var ran atomic.Int32
	stuck := make(chan struct{})
	id := start(t, m, owner, Spec{Targets: []int{1, 2, 3}, Parallel: 1}, func(ctx context.Context, job *Job) (string, error) {
		if ran.Add(1) == 2 {
			close(stuck)
		}
		return stickOn2(ctx, job)
	})
	<-stuck
	if _, err := m.Cancel(t.Context(), owner, id); err != nil {
		t.Fatal(err)
	}
	got := ended(t, m, id)
	if got.State != api.TaskCancelled || !got.Results[1].OK || got.Results[2].Code != api.CodeCancelled || got.Results[3].Code != api.CodeCancelled || ran.Load() != 2 {
		t.Errorf("got %+v after %d jobs", got, ran.Load())
	}
}

func TestHolds(t *testing.T) {
	for _, c := range []struct {
		first, second Hold
		busy          bool
	}{
		{HoldLife, HoldLife, true}, {HoldLife, HoldScreen, true}, {HoldScreen, HoldScreen, true},
		{HoldScreen, HoldLife, false}, {HoldLife, HoldNothing, false}, {HoldNothing, HoldLife, false},
	} {
		m := manager(t, storetest.Open(t))
		first := start(t, m, owner, Spec{Targets: []int{1, 2}, Hold: c.first}, stickOn2)
		awaitResult(t, m, first)
		cleaned := make(chan struct{})
		_, err := m.Start(t.Context(), owner, Spec{Targets: []int{2, 3}, Hold: c.second, Cleanup: func() { close(cleaned) }}, succeed)
		<-cleaned
		busy, _ := errors.AsType[*api.Error](err)
		if (err != nil) != c.busy || c.busy && (busy.Code != api.CodeBusy || busy.Detail["task"] != first || !slices.Equal(busy.Detail["ids"].([]int), []int{2}) || m.Holder(3) != "") {
			t.Errorf("%+v: %+v", c, busy)
		}
		// An Android that has its result is free, though its task goes on.
		start(t, m, owner, Spec{Targets: []int{1}, Hold: c.second}, succeed)
	}
}

func TestOneCallersLoadOnOneAndroidIsLimited(t *testing.T) {
	m := manager(t, storetest.Open(t))
	var last string
	for range maxLoad {
		last = start(t, m, owner, Spec{Targets: []int{2}}, stickOn2)
	}
	if _, err := m.Start(t.Context(), owner, Spec{Targets: []int{1, 2}}, succeed); api.CodeOf(err) != api.CodeUnavailable {
		t.Errorf("past the limit: %v", err)
	}
	start(t, m, owner, Spec{Targets: []int{1}}, succeed)
	start(t, m, auth.Admin("another"), Spec{Targets: []int{2}}, succeed)
	ended(t, m, start(t, m, owner, Spec{Targets: []int{2}, Hold: HoldLife}, succeed))
	if _, err := m.Cancel(t.Context(), owner, last); err != nil {
		t.Fatal(err)
	}
	ended(t, m, last)
	start(t, m, owner, Spec{Targets: []int{2}}, succeed)
}

func TestEachContainsAPanic(t *testing.T) {
	got := Each([]int{1, 2}, func(android int) (string, error) { return []string{"", "fine"}[android], nil })
	if !got.Results[1].OK || got.Results[2].Code != api.CodeInternal || !slices.Equal(got.Failed, []int{2}) {
		t.Errorf("got %+v", got)
	}
}

func TestTheNextDaemonEndsOrResumes(t *testing.T) {
	db := storetest.Open(t)
	// The first manager is left hanging, as a killed daemon leaves its database.
	killed := manager(t, db)
	once := start(t, killed, owner, Spec{Targets: []int{1, 2}}, stickOn2)
	repeatable := start(t, killed, owner, Spec{Targets: []int{1, 2}, Resume: "again"}, stickOn2)
	awaitResult(t, killed, once)
	awaitResult(t, killed, repeatable)

	next := manager(t, db)
	err := next.Recover(t.Context(), func(string, time.Time) *auth.Caller { return owner }, func(params json.RawMessage) (Work, error) {
		return func(context.Context, *Job) (string, error) { return string(params), nil }, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := next.Get(t.Context(), owner, once); got.State != api.TaskFailed || !got.Results[1].OK || got.Output[1].Shell == nil || got.Results[2].Code != api.CodeInterrupted {
		t.Errorf("the task that cannot be repeated: %+v", got.Results)
	}
	if got := ended(t, next, repeatable); !got.OK() || got.Results[1].Detail != "fine" || got.Results[2].Detail != `"again"` {
		t.Errorf("the task that can: %+v", got.Results)
	}
}

func TestACleanStopLeavesOnlyWhatResumes(t *testing.T) {
	db := storetest.Open(t)
	m := manager(t, db)
	once := start(t, m, owner, Spec{Targets: []int{2}}, stickOn2)
	start(t, m, owner, Spec{Targets: []int{2}, Resume: true}, stickOn2)
	m.Close()
	left, err := load(t.Context(), db, `state = ?`, api.TaskRunning)
	if err != nil || len(left) != 1 || left[0].params == nil || len(left[0].results) > 0 {
		t.Errorf("left %+v, %v", left, err)
	}
	if got := ended(t, m, once); got.State != api.TaskFailed {
		t.Errorf("got %+v", got)
	}
	if _, err := m.Start(t.Context(), owner, Spec{Targets: []int{1}}, succeed); api.CodeOf(err) != api.CodeUnavailable {
		t.Errorf("after Close: %v", err)
	}
}

func TestAFullDiskLeavesNothingRunning(t *testing.T) {
	db := storetest.Open(t)
	m := manager(t, db)
	full := make(chan struct{})
	id := start(t, m, owner, Spec{Targets: []int{1}, Hold: HoldLife}, func(ctx context.Context, job *Job) (string, error) {
		<-full
		return succeed(ctx, job)
	})
	storetest.Fill(t, db)
	close(full)
	if got := ended(t, m, id); !got.OK() || got.Output[1].Shell == nil || m.Holder(1) != "" {
		t.Errorf("got %+v", got.Results)
	}
	if stored, _ := loadOutputs(t.Context(), db, 1); len(stored) > 0 {
		t.Error("the disk was not full")
	}
}

func TestOldTasksGo(t *testing.T) {
	db := storetest.Open(t)
	m := manager(t, db)
	run := func() { ended(t, m, start(t, m, owner, Spec{Targets: []int{1}}, succeed)) }
	ids := func() (ids []string) {
		tasks, _ := m.List(t.Context(), owner, Filter{})
		for _, listed := range tasks {
			ids = append(ids, listed.ID)
		}
		return ids
	}
	start(t, m, owner, Spec{Targets: []int{2}}, stickOn2)
	for range 3 {
		run()
	}
	if got := ids(); len(got) != 4 {
		t.Errorf("young tasks went: %v", got)
	}
	if _, err := db.Exec(`UPDATE tasks SET finished = id WHERE finished > 0`); err != nil {
		t.Fatal(err)
	}
	run()
	if got := ids(); !slices.Equal(got, []string{"t5", "t4", "t1"}) {
		t.Errorf("kept %v", got)
	}
}

func TestAListReachesPastTasksThatItsCallerMayNotSee(t *testing.T) {
	db := storetest.Open(t)
	m := manager(t, db)
	authority, err := auth.Open(t.Context(), db, func() (string, error) { return "x", nil })
	if err != nil {
		t.Fatal(err)
	}
	made, _ := authority.CreateToken(t.Context(), owner, auth.Terms{Name: "narrow", Scope: api.ScopeRead, Androids: []int{1}})
	narrow, _ := authority.Authenticate(made.Token)
	m.Keep = func() int { return 100 }
	const total = 2*storedAtOnce + 5
	for n := 1; n <= total; n++ {
		android := 2
		if n <= 3 || n == total {
			android = 1
		}
		ended(t, m, start(t, m, owner, Spec{Targets: []int{android}}, succeed))
	}
	for _, c := range []struct {
		caller       *auth.Caller
		limit, count int
		last         string
	}{{narrow, 3, 3, "t2"}, {narrow, 0, 4, "t1"}, {owner, 0, total, "t1"}, {owner, total - 4, total - 4, "t5"}} {
		got, err := m.List(t.Context(), c.caller, Filter{Limit: c.limit})
		if err != nil || len(got) != c.count || got[0].ID != FormatID(total) || got[c.count-1].ID != c.last {
			t.Errorf("%s, with the limit %d: %d tasks, %v", c.caller.Name(), c.limit, len(got), err)
		}
	}
}

func TestANarrowTokenSeesItsPart(t *testing.T) {
	db := storetest.Open(t)
	m := manager(t, db)
	authority, err := auth.Open(t.Context(), db, func() (string, error) { return "x", nil })
	if err != nil {
		t.Fatal(err)
	}
	older := ended(t, m, start(t, m, owner, Spec{Targets: []int{1}}, succeed)).ID
	if _, err := db.Exec(`UPDATE tasks SET created = 1`); err != nil {
		t.Fatal(err)
	}
	made, _ := authority.CreateToken(t.Context(), owner, auth.Terms{Name: "narrow", Scope: api.ScopeOperate, Androids: []int{1, 2}})
	narrow, _ := authority.Authenticate(made.Token)

	others := ended(t, m, start(t, m, owner, Spec{Targets: []int{3}}, succeed)).ID
	shared := ended(t, m, start(t, m, owner, Spec{Targets: []int{1, 3}}, succeed)).ID
	private := ended(t, m, start(t, m, owner, Spec{Targets: []int{1}, Private: true}, succeed)).ID
	own := ended(t, m, start(t, m, narrow, Spec{Targets: []int{1}, Private: true}, succeed)).ID
	for id, want := range map[string]struct{ results, outputs int }{older: {}, others: {}, shared: {1, 1}, private: {1, 0}, own: {1, 1}} {
		got, err := m.Get(t.Context(), narrow, id)
		if len(got.Results) != want.results || len(got.Output) != want.outputs || (err != nil) != (want.results == 0) {
			t.Errorf("%s: %d results, %d outputs, %v; want %+v", id, len(got.Results), len(got.Output), err, want)
		}
	}

	wider := start(t, m, owner, Spec{Targets: []int{2, 3}}, stickOn2)
	if _, err := m.Cancel(t.Context(), narrow, wider); api.CodeOf(err) != api.CodeForbidden {
		t.Errorf("cancelling a wider task: %v", err)
	}
	running := start(t, m, narrow, Spec{Targets: []int{2}}, stickOn2)
	if _, err := authority.RevokeToken(t.Context(), owner, "narrow"); err != nil {
		t.Fatal(err)
	}
	if got := ended(t, m, running); got.State != api.TaskCancelled || !strings.Contains(got.Error, "revoked") {
		t.Errorf("after the revocation: %+v", got)
	}
}

func TestOnlyEndedTasksAreRememberedAndOnlyWhileStored(t *testing.T) {
	db := storetest.Open(t)
	m := manager(t, db)
	start(t, m, owner, Spec{Targets: []int{2}}, stickOn2)
	for range maxRecent + 1 {
		ended(t, m, start(t, m, owner, Spec{Targets: []int{1}}, succeed))
	}
	cache := new(recent)
	for _, read := range []string{"first", "second"} {
		all, err := cache.load(t.Context(), db, `true ORDER BY id`)
		if err != nil || len(all) != maxRecent+2 || slices.ContainsFunc(all[1:], func(r *record) bool { return r.results[1].Detail != "fine" }) {
			t.Fatalf("the %s read: %v, %v", read, all, err)
		}
	}
	if len(cache.records) != maxRecent || cache.records[maxRecent+2] == nil {
		t.Errorf("it remembers %v", cache.records)
	}
	if _, err := db.Exec(`DELETE FROM tasks WHERE id > 1`); err != nil {
		t.Fatal(err)
	}
	if left, err := cache.load(t.Context(), db, `true`); err != nil || len(left) != 1 {
		t.Errorf("after pruning: %v, %v", left, err)
	}
	cache = new(recent)
	if _, err := cache.load(t.Context(), db, `true`); err != nil || len(cache.records) > 0 {
		t.Errorf("of a task that runs, it remembers %v (%v)", cache.records, err)
	}
}
