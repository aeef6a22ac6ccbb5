package pilot

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/platform/task"
)

var errStopped = api.Errorf(api.CodeInterrupted, "the daemon stopped during this run")

// Revive is the task.Reviver of sessions. The runs that were under way fail, and
// those still to do go on, unless they need a value.
func (s *Service) Revive(_ context.Context, owner *auth.Caller, left api.Task) (task.Spec, task.Work, error) {
	x := s.sessions[left.ID]
	if x == nil {
		return task.Spec{}, func(context.Context, *task.Job) (string, error) { return "", task.ErrInterrupted }, nil
	}
	due := x.interrupt()
	x.revived = true
	var cause, why error
	if left.Error != "" {
		cause, why = task.ErrCancelled, task.ErrCancelled
	} else if due {
		f, err := x.replan(owner)
		if err == nil {
			return x.board(owner, f), x.work, nil
		}
		why = api.Errorf(api.CodeInterrupted, "the daemon restarted, and could not go on: %v", err)
	}
	if !x.State.Ended() {
		for _, st := range x.seats {
			st.close(why)
		}
		x.end(cause)
	}
	return task.Spec{}, func(_ context.Context, job *task.Job) (string, error) {
		st, err := x.seat(job.Android)
		if job.Final = true; err != nil || cause != nil {
			return "", cmp.Or(err, cause)
		}
		return st.result()
	}, nil
}

// interrupt ends the runs that the last daemon left under way, and reports whether any is still to do.
func (x *session) interrupt() (due bool) {
	for _, st := range x.seats {
		for i := range st.runs {
			if r := &st.runs[i]; r.Started.IsZero() && !r.State.Ended() {
				due = true
			} else if !r.State.Ended() {
				endRun(r, errStopped)
				st.save()
			}
		}
	}
	return due
}

func (x *session) replan(owner *auth.Caller) (*Flight, error) {
	if x.Repair != nil {
		return nil, errors.New("a repair is not taken up again; start another")
	}
	if x.Given || strings.Contains(x.Success, mask.Mark) {
		return nil, errors.New("its values are never stored; start the session again")
	}
	req := api.PilotRequest{
		Goal: x.Goal, Package: x.Package, Model: x.Model, Secrets: x.Secrets, AllowedPackages: x.AllowedPackages, ClearData: x.ClearData,
	}
	if x.VerifiedBy == api.VerifiedByOperator {
		req.Success = x.Success
	}
	f, err := x.service.Prepare(owner, Mission{Request: req})
	if err != nil {
		return nil, err
	}
	f.limits.MaxSteps = x.MaxSteps
	if c, err := parseCheck(x.Success); err == nil && x.VerifiedBy == api.VerifiedByModel {
		c.evidence = true
		f.check.Store(c)
	}
	return f, nil
}

// Recovered ends the sessions whose tasks were not there to be revived.
func (s *Service) Recovered() {
	for _, x := range s.newest() {
		if !x.revived && !x.State.Ended() {
			x.interrupt()
			x.end(task.ErrInterrupted)
		}
	}
	s.prune()
}
