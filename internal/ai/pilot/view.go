package pilot

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// Sessions lists those that the caller may see, newest first.
func (s *Service) Sessions(caller *auth.Caller) (api.PilotSessionList, error) {
	list := api.PilotSessionList{Sessions: []api.PilotSession{}}
	if err := caller.Require(api.ScopeRead, "list the Pilot's sessions"); err != nil {
		return list, err
	}
	for _, x := range s.newest() {
		if x.visibleTo(caller) {
			list.Sessions = append(list.Sessions, x.view(false))
		}
	}
	return list, nil
}

func (s *Service) newest() []*session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.sessions), func(a, b *session) int {
		return cmp.Or(b.Created.Compare(a.Created), len(b.ID)-len(a.ID), cmp.Compare(b.ID, a.ID))
	})
}

// Session returns a session with its actions.
func (s *Service) Session(caller *auth.Caller, id string) (api.PilotSession, error) {
	x, err := s.find(caller, id)
	if err != nil {
		return api.PilotSession{}, err
	}
	return x.view(true), nil
}

// Wait returns once a session's revision is another, or ctx has ended.
func (s *Service) Wait(ctx context.Context, caller *auth.Caller, id string, revision int64) error {
	x, err := s.find(caller, id)
	if err == nil {
		_ = x.await(ctx, func() bool { return x.Revision != revision }) // the session is read as it then is
	}
	return err
}

func (s *Service) find(caller *auth.Caller, id string) (*session, error) {
	if err := caller.Require(api.ScopeRead, "read a session of the Pilot"); err != nil {
		return nil, err
	}
	s.mu.Lock()
	x := s.sessions[id]
	s.mu.Unlock()
	if x == nil || !x.visibleTo(caller) {
		return nil, api.Errorf(api.CodeNotFound, "there is no session %.40q; `sf ai pilot sessions` lists them", id)
	}
	return x, nil
}

// madeBy allows for a token's name being given out again.
func (x *session) madeBy(caller *auth.Caller) bool {
	return caller.Name() == x.Owner && !x.Created.Before(caller.Since())
}

// visibleTo keeps an older session from a narrow token: it may be of other Androids with the same ids.
func (x *session) visibleTo(caller *auth.Caller) bool {
	return caller.ReachesAll() || x.madeBy(caller) ||
		!x.Created.Before(caller.Since()) && !slices.ContainsFunc(x.seats, func(st *seat) bool { return !caller.Reaches(st.id) })
}

func (x *session) view(actions bool) api.PilotSession {
	x.mu.Lock()
	defer x.mu.Unlock()
	view := x.PilotSession
	for _, st := range x.seats {
		view.Androids = append(view.Androids, st.view(actions))
		view.Total += len(st.runs)
		view.Verified += st.count(api.PilotDone)
		view.Unverified += st.count(api.PilotUnverified)
		for _, r := range st.runs {
			view.Usage.Add(r.Usage)
		}
	}
	return view
}

// The rest needs the session's lock.

func (st *seat) count(state api.PilotState) (n int) {
	for _, r := range st.runs {
		if r.State == state {
			n++
		}
	}
	return n
}

// telling returns the run that says most of the Android: the one under way, or
// else the best, or else the last that was begun.
func (st *seat) telling() api.PilotRun {
	if i := slices.IndexFunc(st.runs, func(r api.PilotRun) bool { return !r.State.Ended() }); i >= 0 {
		return st.runs[i]
	}
	rank := map[api.PilotState]int{api.PilotDone: 2, api.PilotUnverified: 1}
	best := st.runs[0]
	for _, r := range st.runs {
		if rank[r.State] >= rank[best.State] && !r.Started.IsZero() {
			best = r
		}
	}
	return best
}

func (st *seat) view(actions bool) api.PilotAndroid {
	r := st.telling()
	view := api.PilotAndroid{ID: st.id, State: r.State, Runs: slices.Clone(st.runs)}
	for i := range view.Runs {
		if !actions {
			view.Runs[i].Actions = nil
		}
	}
	doing := r.Reason
	switch r.State {
	case api.PilotQueued:
		doing = "waiting for its turn"
	case api.PilotRunning:
		if doing = "choosing the first step"; len(r.Actions) > 0 {
			doing = r.Actions[len(r.Actions)-1].Words
		}
	case api.PilotReplaying:
		doing = "the check holds; replaying the shortest path"
	case api.PilotTakenOver:
		doing, view.Until = "a person has taken over", st.until
	case api.PilotNeedsAttention:
		view.Until = st.until
	}
	if st.session.Repair != nil {
		view.Message = cmp.Or(r.Reason, doing)
		return view
	}
	view.Message = fmt.Sprintf("run %d of %d: %s", r.N, len(st.runs), doing)
	if r.State.Ended() {
		if view.Message = fmt.Sprintf("%d of %d runs verified", st.count(api.PilotDone), len(st.runs)); r.State != api.PilotDone {
			view.Message += ": " + r.Reason
		}
	}
	return view
}
