package farm

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/runtime"
)

const maxPath = 4096

// Clone starts a task that makes an Android with the settings of another, and an
// identity of its own. The new one is the task's target.
func (f *Farm) Clone(ctx context.Context, caller *auth.Caller, id int, req api.CloneRequest) (api.Task, error) {
	a, err := f.find(caller, api.ScopeOperate, "clone an Android", id)
	if err != nil {
		return api.Task{}, err
	}
	rec, from := a.record(), runtime.Data{}
	switch {
	case a.info.Attached:
		return api.Task{}, api.Errorf(api.CodeRefused, "Android %d is %s, which cannot be cloned", id, a.info.Noun)
	case req.WithData && rec.running:
		return api.Task{}, api.Errorf(api.CodeConflict, "Android %d runs, and a copy of data that is being written may not boot; `sf stop %[1]d` first", id)
	case req.WithData && (rec.started || rec.spec.DataVolume != ""):
		from.Volume = rec.plan(f.opts.Config()).Volume
	}
	spec := rec.spec
	spec.Name, spec.Autostart, spec.DataVolume, spec.Device.Serial, spec.Device.AndroidID = req.Name, false, "", "", ""
	return f.createFrom(ctx, caller, api.CreateRequest{Runtime: rec.runtime, Template: spec}, from, "clone", fmt.Sprintf("a clone of Android %d", id))
}

// Import starts a task that makes an Android from a copy of a /data folder.
func (f *Farm) Import(ctx context.Context, caller *auth.Caller, req api.ImportRequest) (api.Task, error) {
	if err := caller.Require(api.ScopeAdmin, "read a folder of the host"); err != nil {
		return api.Task{}, err
	}
	switch {
	case !filepath.IsAbs(req.From) || len(req.From) > maxPath:
		return api.Task{}, api.Errorf(api.CodeValidation, "from: %.100q will not do; give the absolute path of a folder on the daemon's machine (at most %d bytes)", req.From, maxPath)
	case req.Template.DataVolume != "":
		return api.Task{}, api.Errorf(api.CodeValidation, "data_volume: a folder is copied into a new volume, never into an adopted one; give one of the two")
	}
	create := api.CreateRequest{Name: req.Name, Runtime: req.Runtime, Template: req.Template}
	return f.createFrom(ctx, caller, create, runtime.Data{Folder: filepath.Clean(req.From)}, "import", "made from a copy of the folder")
}

// createFrom creates one Android, and deletes it again unless it gets its data.
func (f *Farm) createFrom(ctx context.Context, caller *auth.Caller, req api.CreateRequest, from runtime.Data, kind, what string) (api.Task, error) {
	made, err := f.create(ctx, caller, req, from != runtime.Data{})
	if err != nil {
		return api.Task{}, err
	}
	a := f.byID(made[0].ID)
	if a == nil {
		return api.Task{}, deleted(made[0].ID)
	}
	undo := func(ctx context.Context, cause error) error {
		return errors.Join(cause, a.order(context.WithoutCancel(ctx), change{Action: api.ActionDelete, Force: true}))
	}
	spec := task.Spec{Kind: kind, Title: kind, Targets: []int{a.id}, Hold: task.HoldLife}
	started, err := f.opts.Tasks.Start(ctx, caller, spec, func(ctx context.Context, job *task.Job) (string, error) {
		if err := a.fill(ctx, from, job); err != nil {
			return "", undo(ctx, err)
		}
		return fmt.Sprintf("%s; `sf start %d` boots it", what, a.id), nil
	})
	if err != nil {
		return api.Task{}, undo(ctx, err)
	}
	return started, nil
}

func (a *android) fill(ctx context.Context, from runtime.Data, job *task.Job) error {
	if from == (runtime.Data{}) {
		return nil
	}
	copier, ok := a.runtime.(runtime.Copier)
	if !ok {
		return api.Errorf(api.CodeRefused, "data cannot be copied into %s", a.info.Noun)
	}
	if err := copier.CopyData(ctx, a.record().plan(a.farm.opts.Config()), from, reporter(job)); err != nil {
		return err
	}
	if err := a.rewrite(ctx, func(r *record) { r.started, r.filling = true, false }); err != nil {
		return err
	}
	a.update(func() { a.state = a.restingState() })
	return nil
}
