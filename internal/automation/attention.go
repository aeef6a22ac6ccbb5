package automation

import (
	"context"
	"fmt"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// stuck names an Android in a run.
type stuck struct {
	task    int64
	android int
}

// attendant puts a step that is stuck before a person.
type attendant struct {
	trial    *trial
	progress api.Progress // the step under way
	// aborted says why the attempt was ended for good, if it was.
	aborted string
}

// attend waits for a person's answer. The Android stays held, and its slot is free meanwhile.
func (a *attendant) attend(ctx context.Context, evidence api.RunFailure) (api.Resolution, error) {
	st := a.trial.seat
	r, key, answer := st.run, stuck{st.run.ledger.id, st.job.Android}, make(chan api.Resolution, 1)
	r.s.stuck.Store(key, answer)
	resume := r.queue.Pause(key.android)
	patience, waiting := r.s.Config().Automation.AttentionTimeout.Duration(), a.progress
	waiting.State, waiting.Attention, waiting.Until = api.RunNeedsAttention, &evidence, time.Now().UTC().Add(patience)
	a.trial.show(waiting)

	var action api.Resolution
	select {
	case action = <-answer:
	case <-time.After(patience):
	case <-ctx.Done():
	}
	// Whoever takes the entry decides, so an answer that was accepted is never lost.
	if _, unanswered := r.s.stuck.LoadAndDelete(key); !unanswered && action == "" {
		action = <-answer
	}
	waiting = a.progress
	waiting.State = api.RunQueued
	a.trial.show(waiting)
	switch {
	case ctx.Err() != nil:
		return api.Abort, context.Cause(ctx)
	case action == "":
		a.aborted = fmt.Sprintf("nobody answered in %s, which is automation.attention_timeout", patience)
		return api.Abort, nil
	case action == api.Abort:
		a.aborted = "a person aborted it"
		return api.Abort, nil
	}
	defer a.trial.show(a.progress)
	return action, resume(ctx)
}

// Resolve answers for an Android whose run needs attention.
func (s *Service) Resolve(ctx context.Context, caller *auth.Caller, taskID string, req api.ResolveRequest) (api.Task, error) {
	if err := farm.Act.Permit(caller); err != nil {
		return api.Task{}, err
	}
	t, id, err := s.find(ctx, caller, taskID)
	if err != nil {
		return api.Task{}, err
	}
	state, inRun := t.States[req.ID]
	switch {
	case req.Action != api.Resume && req.Action != api.Skip && req.Action != api.Abort:
		return api.Task{}, api.Errorf(api.CodeValidation, "the action is resume, skip or abort, not %.40q", req.Action)
	case !caller.Reaches(req.ID):
		return api.Task{}, api.Errorf(api.CodeForbidden, "this token does not reach Android %d", req.ID)
	case !inRun:
		return api.Task{}, api.Errorf(api.CodeNotFound, "Android %d is not in run %s; `sf auto runs %[2]s` shows which are", req.ID, t.ID)
	}
	answer, waiting := s.stuck.LoadAndDelete(stuck{id, req.ID})
	if !waiting {
		return api.Task{}, api.Errorf(api.CodeConflict, "Android %d needs no attention in run %s: it is %s", req.ID, t.ID, state)
	}
	answer.(chan api.Resolution) <- req.Action
	return s.Tasks.Summary(ctx, caller, taskID)
}
