package farm

import (
	"context"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// Set changes the spec of every selected Android, or of none.
func (f *Farm) Set(ctx context.Context, caller *auth.Caller, req api.BulkPatchRequest) ([]api.Instance, error) {
	chosen, err := f.toSet(caller, req.Selector)
	if err != nil {
		return nil, err
	}
	var backups map[int]api.Result
	if _, touched := req.Patch["android_version"]; touched {
		changing, err := f.changingVersion(caller, chosen, req.PatchRequest)
		if err == nil {
			backups, err = f.beforeVersionChange(ctx, caller, changing)
		}
		if err != nil {
			return nil, err
		}
	}

	f.writing.Lock()
	defer f.writing.Unlock()
	records, err := f.allPatched(caller, chosen, req.PatchRequest)
	if err != nil {
		return nil, err
	}
	if err := saveRecords(ctx, f.opts.DB, records...); err != nil {
		return nil, err
	}
	for _, rec := range records {
		a := f.byID(rec.id)
		a.update(func() { a.rec = rec })
		a.tune()
	}
	views := f.views(chosen.IDs())
	for i, view := range views {
		if backup, made := backups[view.ID]; made {
			views[i].Warnings = append(views[i].Warnings, backup.Detail)
		}
	}
	return views, nil
}

// toSet lets an admin change what is chosen for an Android that is leased.
func (f *Farm) toSet(caller *auth.Caller, sel string) (Chosen, error) {
	if caller.Has(api.ScopeAdmin) {
		return f.Pick(caller, sel)
	}
	return f.Select(caller, sel)
}

// changingVersion returns those that a patch would give another version of Android.
func (f *Farm) changingVersion(caller *auth.Caller, chosen Chosen, req api.PatchRequest) (Chosen, error) {
	f.writing.Lock()
	defer f.writing.Unlock()
	records, err := f.allPatched(caller, chosen, req)
	changing := Chosen{}
	for _, rec := range records {
		if rec.spec.AndroidVersion != f.byID(rec.id).record().spec.AndroidVersion {
			changing[rec.id] = rec.uid
		}
	}
	return changing, err
}

// allPatched needs f.writing.
func (f *Farm) allPatched(caller *auth.Caller, chosen Chosen, req api.PatchRequest) (records []record, err error) {
	for _, id := range chosen.IDs() {
		a := f.byID(id)
		if !chosen.has(a) {
			return nil, deleted(id)
		}
		rec, err := f.patched(caller, a, req)
		if err != nil {
			return nil, err
		}
		if volume := rec.spec.DataVolume; volume != "" && slices.ContainsFunc(records, func(r record) bool { return r.spec.DataVolume == volume }) {
			return nil, api.Errorf(api.CodeValidation, "data_volume: two Androids cannot share a volume; select one")
		}
		records = append(records, rec)
	}
	return records, nil
}

func (f *Farm) patched(caller *auth.Caller, a *android, req api.PatchRequest) (rec record, err error) {
	before := a.record()
	rec = before
	if rec.spec, err = mergeSpec(before.spec, req.Patch); err != nil {
		return rec, err
	}
	if err := mayChoose(caller, before.spec, rec.spec); err != nil {
		return rec, err
	}
	cfg := f.opts.Config()
	if !a.info.Attached {
		rec.spec.AndroidVersion = rec.plan(cfg).Version
	}
	if err := f.check(&rec); err != nil {
		return rec, err
	}
	if from, to := before.spec.AndroidVersion, rec.spec.AndroidVersion; from != to && rec.started && !a.info.Attached && !req.Force {
		return rec, api.Errorf(api.CodeNeedsForce, "the data of Android %d was written by Android %s, and Android %s may not be able to read it; --force changes the version all the same", a.id, from, to)
	}
	return rec, nil
}

// check tidies a record's spec and refuses one that could not run. It needs f.writing.
func (f *Farm) check(rec *record) error {
	rt := f.runtimes[rec.runtime]
	tidySpec(&rec.spec)
	if err := checkSpec(rec.spec, rt.Info()); err != nil {
		return err
	}
	if volume := rec.spec.DataVolume; volume != "" {
		if name := f.snapshotIn(volume); name != "" {
			return api.Errorf(api.CodeConflict, "data_volume: %s holds the snapshot %s; `sf create --from %[2]s` makes an Android from that", volume, name)
		}
		for _, a := range f.all() {
			a.mu.Lock()
			owns := volume == a.rec.volume
			uses := volume == a.rec.spec.DataVolume || a.session != nil && volume == a.session.plan.Volume
			a.mu.Unlock()
			if owns || uses && a.id != rec.id {
				return api.Errorf(api.CodeConflict, "data_volume: %s belongs to Android %d; `sf rm %d --keep-data` frees it", volume, a.id, a.id)
			}
		}
		if f.isLoose(rec.runtime, volume) {
			return api.Errorf(api.CodeConflict, "data_volume: the farm is still filling %s, or is about to remove it; adopt another", volume)
		}
	}
	return rt.Check(rec.plan(f.opts.Config()))
}
