package automation

import (
	"cmp"
	"context"
	"fmt"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// share is how a run stands for one Android.
type share struct {
	mine, all api.Tally // all is of the cases that it could have run
	// unfinished is set if a case that it could have run is still due an attempt.
	unfinished bool
}

// counts reports whether a case goes in an Android's tally: it ended there, or
// could only have run there.
func counts(android int, pinned bool, state api.CaseState, attempts []api.Attempt) bool {
	return pinned || state != api.CaseNotRun && attempts[len(attempts)-1].Android == android
}

// shareOf also notes why cases were given up, unless the end of ctx is why.
func (r *run) shareOf(ctx context.Context, android int) (s share) {
	for _, c := range r.queue.Standings(android) {
		s.all.Add(c.State)
		if counts(android, c.Android == android, c.State, c.Attempts) {
			s.mine.Add(c.State)
		}
		if s.unfinished = s.unfinished || c.Why != ""; c.Why != "" && ctx.Err() == nil {
			r.ledger.change(func() { r.ledger.cases[c.Index].Message = c.Why })
		}
	}
	s.unfinished = s.unfinished || s.all.Total() == 0 || r.sharded() && ctx.Err() != nil
	return s
}

// result says how the run ended on an Android. fault is why it was set aside, if
// it was. Whatever fails the run fails it on some Android.
func (r *run) result(ctx context.Context, st *seat, fault error) (string, error) {
	s := r.shareOf(ctx, st.job.Android)
	st.job.Final = r.request == nil || !s.unfinished
	last, tried := r.output(st.job, s.mine)
	switch {
	case ctx.Err() != nil && (s.unfinished || s.mine.NotRun > 0):
		return "", context.Cause(ctx)
	case s.all.Total() == 0:
		return "", cmp.Or(r.listFailure(), fault)
	case st.complaint != "":
		return "", api.Errorf(api.CodeCommandFailed, "%s", st.complaint)
	case !r.single() || r.sharded():
		return r.suiteResult(s, fault)
	case !tried:
		return "", fault
	case s.mine.Passed > 0:
		return r.passed, nil
	case s.mine.Flaky == 0:
		return "", errorOf(last)
	case r.FailOnFlaky:
		return "", api.Errorf(api.CodeCommandFailed, "it passed only when tried again")
	}
	return r.passed + " when tried again", nil
}

func (r *run) suiteResult(s share, fault error) (string, error) {
	stranded := r.sharded() && s.all.NotRun > 0
	switch {
	case fault != nil && (stranded || s.mine.NotRun > 0):
		return "", fmt.Errorf("set aside: %w", fault)
	case s.mine.Failed+s.mine.NotRun > 0, r.FailOnFlaky && s.mine.Flaky > 0:
		return "", api.Errorf(api.CodeCommandFailed, "%s", s.mine)
	case stranded && s.all.Failed == 0:
		return "", api.Errorf(api.CodeCommandFailed, "%d not run", s.all.NotRun)
	case fault != nil:
		return setAsideFor(fault), nil
	case s.mine.Total() == 0:
		return "no case ended here", nil
	}
	return s.mine.String(), nil
}

func setAsideFor(fault error) string {
	if fault == nil {
		return ""
	}
	return "set aside: " + fault.Error()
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
