package farm

import (
	"cmp"
	"context"
	"fmt"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/runtime"
)

// Create makes Androids, stopped: all that were asked for, or none.
func (f *Farm) Create(ctx context.Context, caller *auth.Caller, req api.CreateRequest) ([]api.Instance, error) {
	made, err := f.create(ctx, caller, req, false)
	if err != nil {
		return nil, err
	}
	views := make([]api.Instance, len(made))
	for i, a := range made {
		views[i] = a.view(f.opts.Config())
	}
	return views, nil
}

func mayCreate(caller *auth.Caller) error {
	if err := caller.Require(api.ScopeOperate, "create Androids"); err != nil {
		return err
	}
	if !caller.ReachesAll() {
		return api.Errorf(api.CodeForbidden, "this token is held to some Androids, so it cannot create others")
	}
	return nil
}

func (f *Farm) create(ctx context.Context, caller *auth.Caller, req api.CreateRequest, filling bool) ([]*android, error) {
	if err := mayCreate(caller); err != nil {
		return nil, err
	}
	cfg, count, spec := f.opts.Config(), cmp.Or(req.Count, 1), req.Template
	if err := checkCount(count, req.ID, spec); err != nil {
		return nil, err
	}
	spec.Name = cmp.Or(req.Name, spec.Name)
	// Its data belongs to one version, so that does not follow later changes of the default.
	spec.AndroidVersion = cmp.Or(spec.AndroidVersion, cfg.Android.DefaultVersion)
	if err := mayChoose(caller, api.Spec{}, spec); err != nil {
		return nil, err
	}
	rt, err := f.runtimeToCreate(cmp.Or(req.Runtime, cfg.Android.Runtime))
	if err != nil {
		return nil, err
	}

	f.writing.Lock()
	defer f.writing.Unlock()
	records, err := f.newRecords(count, rt.Info().Name)
	if err != nil {
		return nil, err
	}
	if req.ID != 0 {
		if !f.isFree(req.ID) {
			return nil, api.Errorf(api.CodeConflict, "id: there is an Android %d already; give another id, or leave it out for the lowest that is free", req.ID)
		}
		records[0].id = req.ID
	}
	ids := make([]int, count)
	for i, rec := range records {
		ids[i] = rec.id
	}
	var volumes map[int]string
	if keeper, ok := rt.(runtime.Keeper); ok {
		volumes = keeper.NameVolumes(ctx, ids)
	}
	for i := range records {
		rec := &records[i]
		rec.spec, rec.filling, rec.volume = spec, filling, cmp.Or(volumes[rec.id], fmt.Sprintf("sf-data-%d-%s", rec.id, rec.uid[10:16]))
		if spec.Name != "" && count > 1 {
			rec.spec.Name = fmt.Sprintf("%s-%d", spec.Name, rec.id)
		}
		if err := f.check(rec); err != nil {
			return nil, err
		}
	}
	if err := saveRecords(ctx, f.opts.DB, records...); err != nil {
		return nil, err
	}
	made := make([]*android, count)
	for i, rec := range records {
		made[i] = f.add(rec, nil)
	}
	return made, nil
}

func checkCount(count, id int, spec api.Spec) error {
	switch {
	case count < 1 || count > api.MaxCreate:
		return api.Errorf(api.CodeValidation, "count: %d is not from 1 to %d", count, api.MaxCreate)
	case id < 0 || id > api.MaxID:
		return api.Errorf(api.CodeValidation, "id: %d is not from 1 to %d", id, api.MaxID)
	case count > 1 && (id != 0 || spec.DataVolume != "" || spec.Device.Serial != "" || spec.Device.AndroidID != ""):
		return api.Errorf(api.CodeValidation, "count: an id, data volume, serial or Android id belongs to one Android; create them one at a time")
	}
	return nil
}

// isFree reports whether a new Android can have an id. One that a task still
// holds is not free: the newcomer would be busy.
func (f *Farm) isFree(id int) bool { return f.byID(id) == nil && f.opts.Tasks.Holder(id) == "" }

func (f *Farm) runtimeToCreate(name string) (runtime.Runtime, error) {
	const instead = "use --runtime docker or kubernetes, attach a phone or an emulator with `sf attach`, or make simulated Androids with --runtime sim"
	switch rt := f.runtimes[name]; {
	case rt != nil && rt.Info().Attached:
		return nil, api.Errorf(api.CodeValidation, "runtime: %s is not created but attached, with `sf attach`", rt.Info().Noun)
	case rt != nil:
		return rt, nil
	default:
		return nil, api.Errorf(api.CodeValidation, "runtime: there is none called %.40q%s", name, cmp.Or(suggest.Hint(name, f.Runtimes()), ": "+instead))
	}
}

// newRecords returns blank records with the lowest free ids. It needs f.writing.
func (f *Farm) newRecords(count int, runtime string) ([]record, error) {
	if err := context.Cause(f.life); err != nil {
		return nil, err
	}
	var records []record
	for id := 1; id <= api.MaxID && len(records) < count; id++ {
		if f.isFree(id) {
			records = append(records, record{id: id, runtime: runtime, uid: newUID(), created: store.Now()})
		}
	}
	if len(records) < count {
		return nil, api.Errorf(api.CodeRefused, "a farm holds %d Androids and this one has room for %d more; remove some with `sf rm`", api.MaxID, len(records))
	}
	return records, nil
}

// add makes a stored record part of the farm. It needs f.writing.
func (f *Farm) add(rec record, first *link) *android {
	a := f.newAndroid(rec)
	if first != nil {
		a.probe = first.probe // from now on, not only once booted, it is not attached again
	}
	f.put(a.id, a)
	a.launch(first, asked)
	a.announce()
	return a
}
