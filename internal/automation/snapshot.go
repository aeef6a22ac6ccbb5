package automation

import (
	"context"
	"fmt"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
)

// openSnapshot opens the one that the run's cases start from, if any. A dry run only checks it.
func (r *run) openSnapshot() (err error) {
	if r.from != "" {
		r.restorer, err = r.s.Farm.OpenSnapshot(r.caller, r.from, r.chosen)
	}
	return err
}

// reset gives the Android the run's snapshot, if it has one, and waits for the boot.
func (st *seat) reset(ctx context.Context) error {
	r, id := st.run, st.job.Android
	if r.restorer == nil || r.dryRun {
		return nil
	}
	// One that could not run the case keeps its data.
	h, err := r.s.Farm.AcquireChosen(ctx, r.caller, r.chosen, id, farm.Act)
	if err != nil {
		return err
	}
	h.Release()
	st.cut()
	opts := farm.RestoreOptions{Again: st.restored || r.triedBefore[id], Force: r.force}
	if _, err := r.restorer.Restore(ctx, id, opts, func(step string) { st.say(r.from + ": " + step) }); err != nil {
		return fmt.Errorf("restoring the snapshot %s: %w", r.from, err)
	}
	st.restored, st.installed = true, false
	if android, _ := r.s.Farm.Get(r.caller, id); android.State == api.StateError {
		return api.Errorf(api.CodeDeviceUnavailable, "it does not boot on the snapshot %s: %s", r.from, android.LastError)
	}
	return nil
}
