package farm

import (
	"context"
	"sync"

	"github.com/superfarm/superfarm/api"
)

// These orders keep an Android down while its data is read or swapped. They leave
// its record alone, so after a crash the next daemon runs it again. A start or a
// stop that comes between them changes the record, and counts from the release.
const (
	actionHold    api.Action = "hold"
	actionRelease api.Action = "release"
	// actionDismantle removes all but the data of an Android that is held.
	actionDismantle api.Action = "dismantle"
)

// keepDown stops the Android until release is called. Holds may overlap.
func (a *android) keepDown(ctx context.Context) (release func(), err error) {
	return a.keepDownAs(ctx, "stopped to copy its data")
}

// keepDownAs is keepDown with what those who use the Android are told.
func (a *android) keepDownAs(ctx context.Context, why string) (release func(), err error) {
	if err := a.order(ctx, change{Action: actionHold, why: why}); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() {
		_ = a.order(context.WithoutCancel(ctx), change{Action: actionRelease}) // it fails only as the daemon stops
	}), nil
}

// CheckIdle refuses Androids that a task holds. A stop may cut a flow off, and a copy of data may not.
func (f *Farm) CheckIdle(chosen Chosen) error {
	for _, id := range chosen.IDs() {
		if holder := f.opts.Tasks.Holder(id); holder != "" {
			return api.Errorf(api.CodeBusy, "Android %d is busy with task %s, so nothing was started; wait for it, or run `sf tasks %[2]s --cancel`", id, holder).
				With("task", holder).With("ids", []int{id})
		}
	}
	return nil
}

func (a *android) held() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.holds > 0
}

// The rest of this file is for the reconciler.

func (a *android) beginHold(ctx context.Context, why string) error {
	a.mu.Lock()
	a.holds++
	first := a.holds == 1
	if first {
		a.hadRoom = a.state == api.StateBooted
	}
	a.mu.Unlock()
	if !first {
		return nil
	}
	a.letGo(why) // first, since a session clears the mark
	a.oweStart(ctx, true)
	err := a.takeDown(ctx, why, false, true)
	if err != nil {
		a.endHold()
	}
	return err
}

func (a *android) endHold() {
	a.mu.Lock()
	a.holds--
	resume, forced := a.holds == 0 && a.rec.running, a.hadRoom
	a.mu.Unlock()
	if resume {
		a.beginSession(nil, forced, asked)
	}
}
