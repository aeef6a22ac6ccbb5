package task

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// Reviver takes up a task of a kind that keeps its own account of how far it
// got. The work is done on each Android that has no result. If the Spec holds
// nothing, the work only closes that account, and Recover waits for it.
type Reviver func(ctx context.Context, owner *auth.Caller, left api.Task) (Spec, Work, error)

// Revive makes the tasks of a kind outlast the daemon. Call it before Recover.
func (m *Manager) Revive(kind string, with Reviver) { m.revivers[kind] = with }

// Recover deals with the tasks that were running when the last daemon stopped.
// One of a kind given to Revive goes to its Reviver. One started with Spec.Resume
// goes on, under HoldLife, with the work that resume returns. Both have their
// owner's grant. Every other ends as failed.
func (m *Manager) Recover(ctx context.Context, owner func(name string, at time.Time) *auth.Caller, resume func(params json.RawMessage) (Work, error)) error {
	left, err := load(ctx, m.DB, `state = ? ORDER BY id`, api.TaskRunning)
	if err != nil {
		return err
	}
	for _, rec := range left {
		var work Work = func(context.Context, *Job) (string, error) { return "", ErrInterrupted }
		caller, spec := auth.Daemon(), Spec{}
		if revive := m.revivers[rec.kind]; revive != nil {
			t, _ := rec.view(caller, nil)
			caller = owner(rec.owner, rec.created)
			spec, work, err = revive(ctx, caller, t)
		} else if rec.params != nil {
			caller, spec.Hold = owner(rec.owner, rec.created), HoldLife
			work, err = resume(rec.params)
		}
		if err != nil {
			return fmt.Errorf("resuming task %s: %w", FormatID(rec.id), err)
		}
		m.Log.Info("found an unfinished task", "task", FormatID(rec.id), "resumed", spec.Hold != HoldNothing)
		if r := m.launch(caller, *rec, spec, work); spec.Hold == HoldNothing {
			<-r.ended
		}
	}
	return nil
}

// outlasts reports whether the next daemon would take a task up again.
func (m *Manager) outlasts(r *run) bool { return r.params != nil || m.revivers[r.kind] != nil }
