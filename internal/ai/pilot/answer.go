package pilot

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/teach"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// handBack resumes a run, but only one that was taken over.
const handBack api.Resolution = "hand back"

// answer does something to a session for its maker or an admin, and returns it as it then is.
func (s *Service) answer(caller *auth.Caller, id string, do func(*session) error) (api.PilotSession, error) {
	if err := caller.Require(api.ScopeOperate, "answer for a session of the Pilot"); err != nil {
		return api.PilotSession{}, err
	}
	x, err := s.find(caller, id)
	if err != nil {
		return api.PilotSession{}, err
	}
	if !caller.Has(api.ScopeAdmin) && !x.madeBy(caller) {
		return api.PilotSession{}, api.Errorf(api.CodeForbidden, "the session %s belongs to %s, and only they or an admin may change it", x.ID, x.Owner)
	}
	if err := do(x); err != nil {
		return api.PilotSession{}, err
	}
	return x.view(true), nil
}

// Cancel stops a session or one of its Androids, and returns once that has stopped.
func (s *Service) Cancel(ctx context.Context, caller *auth.Caller, id string, req api.PilotCancelRequest) (api.PilotSession, error) {
	return s.answer(caller, id, func(x *session) error {
		if req.Instance == 0 {
			if x.view(false).State.Ended() {
				return nil
			}
			if _, err := s.opts.Tasks.Cancel(ctx, caller, id); err != nil {
				return err
			}
			return s.opts.Tasks.Wait(ctx, caller, id, nil)
		}
		st, err := x.seat(req.Instance)
		if err != nil {
			return err
		}
		st.stop()
		return x.await(ctx, func() bool { return st.telling().State.Ended() })
	})
}

// Resolve answers for an Android that needs attention.
func (s *Service) Resolve(ctx context.Context, caller *auth.Caller, id string, android int, action api.Resolution) (api.PilotSession, error) {
	if action != api.Resume && action != api.Skip && action != api.Abort {
		return api.PilotSession{}, api.Errorf(api.CodeValidation, "the action is resume, skip or abort, not %.40q", action)
	}
	return s.tell(ctx, caller, id, android, action, api.PilotNeedsAttention, api.PilotTakenOver)
}

// TakeOver pauses a run, and opens it to the recorder's routes.
func (s *Service) TakeOver(ctx context.Context, caller *auth.Caller, id string, android int) (api.PilotSession, error) {
	return s.tell(ctx, caller, id, android, takeOver, api.PilotRunning, api.PilotNeedsAttention, api.PilotTakenOver)
}

// HandBack lets the model go on.
func (s *Service) HandBack(ctx context.Context, caller *auth.Caller, id string, android int) (api.PilotSession, error) {
	return s.tell(ctx, caller, id, android, handBack, api.PilotTakenOver)
}

// tell gives an order to a run that is in one of some states, and returns once its effect shows.
func (s *Service) tell(ctx context.Context, caller *auth.Caller, id string, android int, action api.Resolution, states ...api.PilotState) (api.PilotSession, error) {
	return s.answer(caller, id, func(x *session) error {
		st, err := x.seat(android)
		if err != nil {
			return err
		}
		reply := make(chan error, 1)
		for orders := st.orders; ; {
			x.mu.Lock()
			state, changed := st.telling().State, x.changed
			x.mu.Unlock()
			if orders != nil && !slices.Contains(states, state) {
				return st.notNow(action, state)
			}
			select {
			case orders <- order{action, reply}:
				orders = nil
			case err := <-reply:
				return err
			case <-changed:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	})
}

func (st *seat) notNow(action api.Resolution, state api.PilotState) error {
	what := cmp.Or(map[api.Resolution]string{takeOver: "has no run to take over", handBack: "has not been taken over"}[action], "needs no attention")
	return api.Errorf(api.CodeConflict, "Android %d %s in session %s: it is %s", st.id, what, st.session.ID, state)
}

// Confirm puts the recording of an unverified run in its dataset, on a person's word.
func (s *Service) Confirm(caller *auth.Caller, id string, req api.PilotConfirmRequest) (api.PilotSession, error) {
	return s.answer(caller, id, func(x *session) error {
		st, err := x.seat(req.Instance)
		if err == nil {
			x.change(func() { err = st.confirm(req.Recording) })
		}
		return err
	})
}

// confirm needs the session's lock.
func (st *seat) confirm(recording string) error {
	x := st.session
	for i, r := range slices.Backward(st.runs) {
		if r.State != api.PilotUnverified || cmp.Or(recording, r.Recording) != r.Recording {
			continue
		}
		var cut teach.Cut
		path := st.asidePath(r.Recording)
		if err := readJSON(path, &cut); err != nil {
			return api.Errorf(api.CodeConflict, "the recording %s cannot be read, so run the goal again: %w", r.Recording, err)
		}
		id, err := x.service.opts.Teach.Keep(x.Destination, cut)
		if err != nil {
			return err
		}
		r.State, r.VerifiedBy, r.Recording, r.Code = api.PilotDone, api.VerifiedByPerson, id, ""
		st.runs[i] = r
		st.save()
		_ = os.Remove(path) // or it goes with the session
		return nil
	}
	return api.Errorf(api.CodeConflict, "Android %d has no such unverified run in session %s; `sf ai pilot show %[2]s` lists its runs", st.id, x.ID)
}
