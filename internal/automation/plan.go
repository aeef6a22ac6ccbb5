package automation

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// maxCases bounds a run. A case that every Android runs counts once for each.
const maxCases = 50_000

// plan is a run of cases, whether flows or tests. Whoever has some to run fills
// one in and calls Service.start, which does the rest: waiting for Androids,
// installing, sharding, retries, storing and reports.
type plan struct {
	// title is the task's, and name the report's.
	title, name string
	api.SuiteOptions
	// moreApps holds uploads to install after SuiteOptions.App, by their SHA-256.
	moreApps []string
	// dryRun neither holds nor prepares an Android, and installs nothing.
	dryRun bool
	// from is the snapshot that each batch starts from, if any. With force, a
	// safety backup that fails does not stop that.
	from  string
	force bool
	// passed is set for one flow by itself: the result's detail if it passes.
	passed string
	// stopSequence leaves the rest of the cases that are inOrder unrun after one fails.
	stopSequence bool

	// Either cases has the cases, or list finds them on the first Android that is
	// ready. If list fails with validation_error or not_found, the run ends with
	// that error; any other sets the Android aside, and the next one is asked.
	cases []planned
	list  func(context.Context, *seat) ([]planned, error)

	// batch is the most cases that run gets at once; 0 means 1.
	batch int
	// run tries some cases on an Android, and calls end on each as it ends. It may
	// return early: the cases that it has not ended are handed out again. An error
	// blames the Android, as does an attempt of the kind device, and sets it aside.
	run func(context.Context, *seat, []*trial) error

	// request, if not nil, is what Service.replan makes the plan from after a restart.
	request *request
	// close, if not nil, is called once nothing uses the plan any more.
	close func()
}

// planned is a case of a plan. No two have the same class and name.
type planned struct {
	name, class string
	tags        []string
	properties  map[string]string
	// guess is how long it may take, until it has once been seen to pass.
	guess time.Duration
	// inOrder cases run first, one after another, on one Android.
	inOrder bool
}

func (p planned) key() string { return p.class + "#" + p.name }

func (p *plan) single() bool { return p.passed != "" }

func (p *plan) sharded() bool {
	if p.Shard != nil {
		return *p.Shard
	}
	return !p.single()
}

// start begins a plan on the chosen Androids. It calls p.close even if it refuses.
func (s *Service) start(ctx context.Context, caller *auth.Caller, chosen farm.Chosen, p *plan) (api.Task, error) {
	r := s.newRun(caller, chosen, p)
	sealed, err := r.prepare(ctx)
	if err != nil {
		r.release()
		return api.Task{}, err
	}
	spec := r.spec()
	spec.Kind, spec.Title, spec.Targets = api.TaskRun, p.title, chosen.IDs()
	spec.Store = func(tx *sql.Tx, id int64) error { return r.ledger.create(tx, id, sealed) }
	return s.Tasks.Start(ctx, caller, spec, r.work)
}

// prepare does all that can refuse a new run, and returns its sealed request.
func (r *run) prepare(ctx context.Context) ([]byte, error) {
	if r.Retries < 0 || r.Retries > api.MaxRetries {
		return nil, api.Errorf(api.CodeValidation, "retries is from 0 to %d, not %d", api.MaxRetries, r.Retries)
	}
	if err := cmp.Or(r.openApps(ctx), r.openSnapshot()); err != nil {
		return nil, err
	}
	for _, id := range r.chosen.IDs() {
		android, _ := r.s.Farm.Get(r.caller, id) // one that has just gone fails in its turn
		r.ledger.androids = append(r.ledger.androids, api.SuiteAndroid{ID: id, Name: android.Name, Model: android.Model, Release: android.AndroidVersion})
	}
	r.line(r.chosen.IDs())
	if r.list == nil {
		if err := r.enter(ctx, r.cases); err != nil {
			return nil, err
		}
	}
	if r.request == nil || r.s.hasSecretArgs(r.request) {
		r.request = nil
		return nil, nil
	}
	r.request.Chosen = r.chosen
	return r.s.seal(r.request)
}

func (r *run) spec() task.Spec {
	spec := task.Spec{Hold: task.HoldScreen, Queue: r.WaitFor > 0, Cleanup: r.finish}
	if r.dryRun {
		spec.Hold = task.HoldNothing
	}
	return spec
}
