package automation

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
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
	apps   []*app
	queue  *suite.Queue
	ledger *ledger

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
			entered = append(entered, api.Case{Name: c.name, Class: c.class, Tags: c.tags, Android: android})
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
		job.Report(api.Progress{Message: cmp.Or(setAsideFor(fault), "has done its share")})
		select {
		case <-r.queue.Done():
		case <-ctx.Done():
		}
	}
	return r.result(ctx, st, fault)
}

func setAsideFor(fault error) string {
	if fault == nil {
		return ""
	}
	return "set aside: " + fault.Error()
}

// result says how the run ended on an Android. fault is why it was set aside, if
// it was. Whatever fails the run fails it on some Android.
func (r *run) result(ctx context.Context, st *seat, fault error) (string, error) {
	var mine, all api.Tally
	id, unfinished := st.job.Android, r.sharded() && ctx.Err() != nil
	for i, c := range r.queue.Standings() {
		all.Add(c.State)
		if c.Android != id && c.Android != suite.Anywhere {
			continue
		}
		if n := len(c.Attempts); c.Android == id || c.State != api.CaseNotRun && c.Attempts[n-1].Android == id {
			mine.Add(c.State)
		}
		if unfinished = unfinished || c.Why != ""; c.Why != "" && ctx.Err() == nil {
			r.ledger.change(func() { r.ledger.cases[i].Message = c.Why })
		}
	}
	unfinished = unfinished || all.Total() == 0
	st.job.Final = r.request == nil || !unfinished
	last, tried := r.output(st.job, mine)
	alone := r.single() && !r.sharded()

	switch {
	case ctx.Err() != nil && (unfinished || mine.NotRun > 0):
		return "", context.Cause(ctx)
	case all.Total() == 0:
		return "", cmp.Or(r.listFailure(), fault)
	case alone && !tried:
		return "", fault
	case alone && mine.Failed > 0:
		return "", errorOf(last)
	case fault != nil && (mine.NotRun > 0 || r.sharded() && all.NotRun > 0):
		return "", fmt.Errorf("set aside: %w", fault)
	case st.complaint != "":
		return "", api.Errorf(api.CodeCommandFailed, "%s", st.complaint)
	case mine.Failed+mine.NotRun > 0, r.FailOnFlaky && mine.Flaky > 0:
		return "", api.Errorf(api.CodeCommandFailed, "%s", mine)
	case r.sharded() && all.NotRun > 0 && all.Failed == 0:
		return "", api.Errorf(api.CodeCommandFailed, "%d not run", all.NotRun)
	case alone && mine.Flaky > 0:
		return r.passed + " when tried again", nil
	case alone:
		return r.passed, nil
	case fault != nil:
		return setAsideFor(fault), nil
	}
	return mine.String(), nil
}

// output gives a job its output, and returns its last attempt at a single flow.
func (r *run) output(job *task.Job, mine api.Tally) (last api.Attempt, tried bool) {
	r.mu.Lock()
	last, tried = r.last[job.Android]
	r.mu.Unlock()
	out := api.Output{Run: last.Run}
	if !r.single() || r.sharded() || r.Retries > 0 {
		out.Suite = &mine
	}
	if out != (api.Output{}) {
		job.Output = &out
	}
	return last, tried
}

func errorOf(a api.Attempt) error {
	return api.Errorf(cmp.Or(a.Code, api.CodeCommandFailed), "%s", a.Message)
}

func (r *run) listFailure() error {
	r.listing <- struct{}{}
	defer func() { <-r.listing }()
	return r.listErr
}

// finish is called when no job is left, or the task was refused.
func (r *run) finish() {
	r.release()
	if r.ledger.id != 0 {
		r.ledger.close(context.Background())
		r.s.tidy(context.Background())
	}
}

func (r *run) release() {
	for _, a := range r.apps {
		a.Close()
	}
	if r.close != nil {
		r.close()
	}
}
