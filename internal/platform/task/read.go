package task

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// endedRevision is the revision of every ended task, which no running one has.
const endedRevision = -1

// Filter narrows a list of tasks.
type Filter struct {
	Active bool
	Kind   string
	// Limit is the most to return; 0 means all.
	Limit int
}

// List returns the tasks that the caller may see, newest first, without output.
func (m *Manager) List(ctx context.Context, caller *auth.Caller, filter Filter) ([]api.Task, error) {
	if err := caller.Require(api.ScopeRead, "read tasks"); err != nil {
		return nil, err
	}
	// Memory first: a task leaves it only once the database has all of it.
	seen := map[int64]api.Task{}
	m.mu.Lock()
	for id, r := range m.live {
		if t, ok := r.snapshot(caller); ok {
			seen[id] = t
		}
	}
	m.mu.Unlock()
	if !filter.Active {
		if err := m.addStored(ctx, caller, filter, seen); err != nil {
			return nil, err
		}
	}
	tasks := []api.Task{}
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(seen))) {
		if t := seen[id]; t.Kind == cmp.Or(filter.Kind, t.Kind) && (!filter.Active || !t.State.Ended()) {
			tasks = append(tasks, t)
		}
	}
	return tasks[:min(len(tasks), cmp.Or(filter.Limit, len(tasks)))], nil
}

// storedAtOnce bounds a read of the history, as each task can have thousands of results.
const storedAtOnce = 20

// addStored adds ended tasks that the caller may see, from the newest back, until there are enough.
func (m *Manager) addStored(ctx context.Context, caller *auth.Caller, filter Filter, seen map[int64]api.Task) error {
	wanted := cmp.Or(filter.Limit, math.MaxInt)
	for before, page := int64(math.MaxInt64), min(wanted, storedAtOnce); wanted > 0; page = storedAtOnce {
		stored, err := m.recent.load(ctx, m.Reader, `id < ? AND state != ? AND ? IN ('', kind) ORDER BY id DESC LIMIT ?`, before, api.TaskRunning, filter.Kind, page)
		if err != nil || len(stored) == 0 {
			return err
		}
		for _, rec := range stored {
			if t, ok := rec.view(caller, nil); ok {
				t.Revision = endedRevision
				seen[rec.id] = t
				wanted--
			}
			before = rec.id
		}
	}
	return nil
}

// Summary returns a task without its output.
func (m *Manager) Summary(ctx context.Context, caller *auth.Caller, id string) (api.Task, error) {
	return m.read(ctx, caller, id, false)
}

// Get returns a task with its output.
func (m *Manager) Get(ctx context.Context, caller *auth.Caller, id string) (api.Task, error) {
	return m.read(ctx, caller, id, true)
}

// Wait returns when a task has ended or ctx has; or, if after is not nil, as
// soon as the task's revision is another.
func (m *Manager) Wait(ctx context.Context, caller *auth.Caller, id string, after *int64) error {
	if _, err := m.Summary(ctx, caller, id); err != nil {
		return err
	}
	r := m.running(id)
	if r == nil {
		return nil
	}
	var changed <-chan struct{}
	if after != nil {
		m.mu.Lock()
		revision := r.revision
		changed = r.changed
		m.mu.Unlock()
		if revision != *after {
			return nil
		}
	}
	select {
	case <-changed:
	case <-r.ended:
	case <-ctx.Done():
	}
	return nil
}

// Await waits until a task has ended or ctx has, and returns its summary as it is then.
func (m *Manager) Await(ctx context.Context, caller *auth.Caller, id string) (api.Task, error) {
	if err := m.Wait(ctx, caller, id, nil); err != nil {
		return api.Task{}, err
	}
	return m.Summary(ctx, caller, id)
}

func (m *Manager) read(ctx context.Context, caller *auth.Caller, text string, withOutput bool) (api.Task, error) {
	if err := caller.Require(api.ScopeRead, "read tasks"); err != nil {
		return api.Task{}, err
	}
	id, err := ParseID(text)
	if err != nil {
		return api.Task{}, err
	}
	r := m.running(text)
	if r == nil {
		stored, err := m.recent.load(ctx, m.Reader, `id = ?`, id)
		if err != nil {
			return api.Task{}, err
		}
		if len(stored) == 0 {
			return api.Task{}, notFound(text)
		}
		r = &run{record: *stored[0]}
	}
	m.mu.Lock()
	t, visible := r.snapshot(caller)
	unsaved := r.unsaved
	m.mu.Unlock()
	if !visible {
		return api.Task{}, notFound(text)
	}
	if !withOutput || r.private && !r.ownedBy(caller) && !caller.Has(api.ScopeAdmin) {
		return t, nil
	}

	if t.Output, err = loadOutputs(ctx, m.Reader, id); err != nil {
		return api.Task{}, err
	}
	for _, o := range unsaved {
		if o.output != nil {
			t.Output[o.android] = *o.output
		}
	}
	if outcome, ok := t.Output[Farm]; ok {
		t.Outcome = &outcome
	}
	maps.DeleteFunc(t.Output, func(android int, _ api.Output) bool {
		_, shown := t.Results[android]
		return !shown
	})
	return t, nil
}

// snapshot needs Manager.mu.
func (r *run) snapshot(caller *auth.Caller) (api.Task, bool) {
	t, visible := r.view(caller, r.progress)
	t.Revision = r.revision
	if t.State.Ended() {
		t.Revision = endedRevision
	}
	return t, visible
}
