package lease

import (
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/platform/store"
)

// ownRoad marks the steps that came by the lease's own routes.
const ownRoad = "LEASE"

// note adds a step to a lease's trajectory, and returns its number. The work stands whether or not the disk takes it.
func (s *Service) note(l *lease, step api.Step, seen *api.Observation) int {
	step.Time = store.Now()
	n, err := l.trail.Add(step, seen, s.opts.Masker())
	if err != nil {
		s.opts.Log.Error("cannot add to a trajectory", "lease", l.ID, "error", err)
	}
	return n
}

// Witness puts what a caller did by any other road in the trajectory of the lease
// under which it did so, and returns that lease's id or "". input may be nil.
func (s *Service) Witness(caller *auth.Caller, entry api.AuditEntry, input any) string {
	if caller == nil {
		return ""
	}
	s.mu.Lock()
	under := s.leases[caller.Lease()]
	if under == nil && len(entry.Androids) > 0 {
		for _, h := range s.holdings {
			// A tool's call is recorded under the agent's token, not what that was lent.
			if l := s.leases[h.Lease]; l != nil && l.Agent && l.State.Holds() && entry.Method == "TOOL" && caller.Name() == l.Owner && slices.Contains(entry.Androids, h.ID) {
				under = l
			}
		}
	}
	if under != nil {
		under.heard = time.Now()
	}
	s.mu.Unlock()
	if under == nil {
		return ""
	}
	step := api.Step{Road: entry.Method, What: excerpt.Cut(auth.Redact(entry.Path), 300), Androids: entry.Androids, Task: entry.Task, Input: input}
	if entry.Status >= http.StatusBadRequest {
		step.Error = http.StatusText(entry.Status)
	}
	s.note(under, step, nil)
	return under.ID
}

// Saw puts a screen that a holder has read by a tool in its trajectory.
func (s *Service) Saw(caller *auth.Caller, id string, android int, tree *uitree.Tree) {
	l, _, err := s.working(caller, id, android)
	if err != nil {
		return
	}
	if screen, err := s.list(tree); err == nil {
		s.note(l, api.Step{Road: ownRoad, What: "observe", Androids: []int{android}}, &api.Observation{Screen: screen})
	}
}

// Trajectory returns a lease and what was done under it.
func (s *Service) Trajectory(caller *auth.Caller, id string) (api.Trajectory, error) {
	_, t, err := s.trajectory(caller, id)
	return t, err
}

// Export writes a trajectory with its screens as a zip.
func (s *Service) Export(caller *auth.Caller, id string, w io.Writer) error {
	l, t, err := s.trajectory(caller, id)
	if err != nil {
		return err
	}
	return l.trail.Export(t, w)
}

func (s *Service) trajectory(caller *auth.Caller, id string) (l *lease, t api.Trajectory, err error) {
	s.mu.Lock()
	if l, err = s.find(caller, id); err == nil {
		t.Lease = s.view(l, s.queue())
	}
	s.mu.Unlock()
	if err != nil {
		return nil, t, err
	}
	t.Steps, t.Full, err = l.trail.Steps()
	t.Lease = mask.Value(s.opts.Masker(), t.Lease)
	return l, t, err
}
