package automation

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/apps"
	"github.com/superfarm/superfarm/internal/automation/suite"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// run is a plan under way.
type run struct {
	*plan
	s      *Service
	caller *auth.Caller
	chosen farm.Chosen
	apps   []*apps.Build
	queue  *suite.Queue
	ledger *ledger
	begun  atomic.Bool // some job has

	restorer    *farm.Restorer // nil without plan.from
	triedBefore map[int]bool   // the Androids that an earlier daemon ran its cases on

	// listing is a lock, held by the Android that is being asked for the cases.
	// It guards listed and listErr.
	listing chan struct{}
	listed  bool
	listErr error

	mu   sync.Mutex
	last map[int]api.Attempt // of a single flow, on each Android
}

func (s *Service) newRun(caller *auth.Caller, chosen farm.Chosen, p *plan) *run {
	return &run{
		plan: p, s: s, caller: caller, chosen: chosen, listing: make(chan struct{}, 1), last: map[int]api.Attempt{},
		ledger: &ledger{s: s, name: p.name, dryRun: p.dryRun, single: p.single()},
	}
}

// line makes the queue, in which these Androids wait for cases.
func (r *run) line(androids []int) {
	r.queue = suite.New(suite.Options{
		Androids: androids, Parallel: r.s.Config().Automation.MaxParallel,
		Retries: r.Retries, Batch: r.batch, StopSequence: r.stopSequence,
	})
}

// enter makes cases the run's: each once if it is sharded, else once for each Android.
func (r *run) enter(ctx context.Context, cases []planned) error {
	places := []*int{nil}
	if !r.sharded() {
		places = nil
		for _, id := range r.chosen.IDs() {
			places = append(places, &id)
		}
	}
	switch total := len(cases) * len(places); {
	case total == 0:
		return api.Errorf(api.CodeValidation, "there is nothing to run")
	case total > maxCases:
		return api.Errorf(api.CodeValidation, "this run would have %d cases, and the limit is %d; choose fewer of them, or fewer Androids", total, maxCases)
	}
	var entered []api.Case
	for _, c := range cases {
		for _, android := range places {
			entered = append(entered, api.Case{Name: c.name, Class: c.class, Tags: c.tags, Properties: c.properties, Android: android})
		}
	}
	r.ledger.change(func() { r.ledger.cases = entered })
	return r.open(ctx, cases, entered)
}

// open gives the queue the cases that were entered, with any attempts that they have.
func (r *run) open(ctx context.Context, cases []planned, entered []api.Case) error {
	known, err := r.s.durations(ctx, cases)
	if err != nil {
		return err
	}
	byKey := map[string]planned{}
	for _, c := range cases {
		byKey[c.key()] = c
	}
	queued := make([]suite.Case, len(entered))
	for i, c := range entered {
		p := byKey[keyOf(c)]
		queued[i] = suite.Case{Android: suite.Anywhere, Cost: cmp.Or(known[p.key()], p.guess, time.Second), InOrder: p.inOrder, Attempts: c.Attempts}
		if c.Android != nil {
			queued[i].Android = *c.Android
		}
	}
	r.listed = true
	r.queue.Open(queued)
	return nil
}

func keyOf(c api.Case) string { return planned{name: c.Name, class: c.Class}.key() }

// work is one Android's share of the run.
func (r *run) work(ctx context.Context, job *task.Job) (string, error) {
	r.begun.Store(true)
	st := &seat{run: r, job: job, life: ctx}
	fault := st.serve(ctx)
	if ctx.Err() != nil {
		fault = nil
	} else if fault != nil {
		r.ledger.setAside(ctx, job.Android, fault)
	}
	if r.sharded() {
		// Its result depends on what becomes of the cases that it failed or left.
		job.Release()
		job.Say(cmp.Or(setAsideFor(fault), "has done its share"))
		select {
		case <-r.queue.Done():
		case <-ctx.Done():
		}
	}
	return r.result(ctx, st, fault)
}

// finish is called when no job is left, or the task was refused.
func (r *run) finish() {
	r.release()
	if r.begun.Load() {
		r.ledger.close(context.Background())
		r.s.tidy(context.Background())
	}
}

func (r *run) release() {
	for _, a := range r.apps {
		a.Close()
	}
	if r.restorer != nil {
		r.restorer.Close()
	}
	if r.close != nil {
		r.close()
	}
}
