package farm

import (
	"cmp"
	"context"
	"fmt"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// Restorer puts one snapshot on chosen Androids, as often as asked. It keeps the
// data that the name had when it was opened, whatever becomes of the name.
type Restorer struct {
	farm     *Farm
	caller   *auth.Caller
	chosen   Chosen
	snapshot snapshot
	unpin    func()
}

// OpenSnapshot refuses one that the caller may not use, or that some chosen
// Android cannot take. Close the Restorer when done.
func (f *Farm) OpenSnapshot(caller *auth.Caller, name string, chosen Chosen) (*Restorer, error) {
	f.writing.Lock()
	defer f.writing.Unlock()
	s, err := f.findSnapshot(caller, name)
	if err != nil {
		return nil, err
	}
	for _, id := range chosen.IDs() {
		d, err := f.Data(caller, chosen, id, nil)
		if err == nil {
			err = d.Accepts(s.origin())
		}
		if err != nil && api.CodeOf(err) != api.CodeNotFound { // one that has gone fails in its turn
			return nil, fmt.Errorf("Android %d cannot take the snapshot %s, so none was changed: %w", id, name, err)
		}
	}
	return &Restorer{farm: f, caller: caller, chosen: chosen, snapshot: s, unpin: f.pin(s.Volume)}, nil
}

// Close lets go of the data.
func (r *Restorer) Close() { r.unpin() }

// RestoreOptions say what becomes of the data that an Android had.
type RestoreOptions struct {
	// Again says that it came from this Restorer, and so needs no safety backup.
	Again bool
	// Force goes on without one that fails.
	Force bool
}

// Restore replaces an Android's data. One that runs has booted again, or has
// failed to, when it returns.
func (r *Restorer) Restore(ctx context.Context, id int, opts RestoreOptions, report func(step string)) (detail string, err error) {
	d, err := r.farm.Data(r.caller, r.chosen, id, report)
	if err != nil {
		return "", err
	}
	s, note := r.snapshot, ""
	stats, err := d.replace(ctx, s.origin(), s.source(), func() (err error) {
		if !opts.Again {
			note, err = d.Safeguard(ctx, r.caller, api.BeforeRestore, opts.Force)
		}
		return err
	})
	return "restored from " + s.Name + howCopied(stats) + note, err
}

// RestoreSnapshot starts a task that replaces the data of the selected Androids.
func (f *Farm) RestoreSnapshot(ctx context.Context, caller *auth.Caller, name string, req api.SnapshotRestoreRequest) (api.Task, error) {
	chosen, err := f.Select(caller, req.Selector)
	if err != nil {
		return api.Task{}, err
	}
	if err := f.CheckIdle(chosen); err != nil {
		return api.Task{}, err
	}
	r, err := f.OpenSnapshot(caller, name, chosen)
	if err != nil {
		return api.Task{}, err
	}
	spec := task.Spec{
		Kind: api.TaskSnapshotRestore, Title: "restore snapshot " + name, Targets: chosen.IDs(),
		Hold: task.HoldLife, Parallel: copiesAtOnce, Cleanup: r.Close,
	}
	return f.opts.Tasks.Start(ctx, caller, spec, func(ctx context.Context, job *task.Job) (string, error) {
		return r.Restore(ctx, job.Android, RestoreOptions{Force: req.Force}, job.Say)
	})
}

// CreateFromSnapshot starts a task that makes Androids with a snapshot's data, and
// with the settings that its Android had wherever the request has none.
func (f *Farm) CreateFromSnapshot(ctx context.Context, caller *auth.Caller, name string, req api.CreateRequest) (api.Task, error) {
	return f.CreateClaimed(ctx, caller, name, req, nil)
}

// CreateClaimed is CreateFromSnapshot with a Filling's Claim.
func (f *Farm) CreateClaimed(ctx context.Context, caller *auth.Caller, name string, req api.CreateRequest, claim func(Chosen) error) (api.Task, error) {
	if err := mayCreate(caller); err != nil {
		return api.Task{}, err
	}
	r, err := f.OpenSnapshot(caller, name, nil)
	if err != nil {
		return api.Task{}, err
	}
	s := r.snapshot
	var patch map[string]any
	unread := convert(req.Template, &patch)
	if req.Template.Network != (api.NetworkSpec{}) { // one way out, not a mix of two
		s.spec.Network = api.NetworkSpec{}
	}
	if req.Template, err = mergeSpec(s.spec, patch); unread != nil || err != nil {
		r.Close()
		return api.Task{}, cmp.Or(unread, err)
	}
	return f.CreateFrom(ctx, caller, req, Filling{
		Kind: api.TaskSnapshotCreate, Title: "create from snapshot " + name, Origin: s.origin(), Cleanup: r.Close,
		Fill: copyOf(s.origin(), s.source(), "made from "+name), Claim: claim,
	})
}
