package farm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/datadir"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/runtime"
)

const (
	maxPath = 4096
	// copiesAtOnce is how many Androids of one task have their data copied at a time.
	copiesAtOnce = 4
)

// Clone starts a task that makes Androids with the settings of another, and
// identities of their own. The new ones are the task's targets.
func (f *Farm) Clone(ctx context.Context, caller *auth.Caller, id int, req api.CloneRequest) (api.Task, error) {
	a, err := f.find(caller, api.ScopeOperate, "clone an Android", id)
	if err = cmp.Or(err, mayCreate(caller)); err != nil {
		return api.Task{}, err
	}
	d, err := a.data(nil)
	if err != nil {
		return api.Task{}, api.Errorf(api.CodeRefused, "Android %d is %s, which cannot be cloned", id, a.info.Noun)
	}
	info, what := d.Info(), fmt.Sprintf("a clone of Android %d", id)
	create := api.CreateRequest{Count: req.Count, Name: req.Name, Runtime: info.Runtime, Template: withoutIdentity(info.Spec)}
	switch {
	case req.WithData && info.Running:
		return api.Task{}, api.Errorf(api.CodeConflict, "Android %d runs, and a copy of data that is being written may not boot; `sf stop %[1]d` first", id)
	case !req.WithData || !info.Exists:
		return f.createFrom(ctx, caller, create, Filling{Kind: "clone", Fill: func(context.Context, *Data) (string, error) { return what, nil }}, false)
	}
	release, err := a.keepDown(ctx)
	if err != nil {
		return api.Task{}, err
	}
	info, unpin, err := d.pinned()
	if err != nil {
		release()
		return api.Task{}, err
	}
	return f.CreateFrom(ctx, caller, create, Filling{
		Kind: "clone", Origin: info.Origin, Fill: copyOf(info.Origin, info.source(), what),
		Cleanup: func() { unpin(); release() },
	})
}

// withoutIdentity returns the part of a spec that another Android can share.
func withoutIdentity(spec api.Spec) api.Spec {
	spec.Name, spec.Autostart, spec.DataVolume, spec.Device.Serial, spec.Device.AndroidID = "", false, "", "", ""
	return spec
}

// Import starts a task that makes an Android from a copy of a /data folder.
func (f *Farm) Import(ctx context.Context, caller *auth.Caller, req api.ImportRequest) (api.Task, error) {
	if err := caller.Require(api.ScopeAdmin, "read a folder of the host"); err != nil {
		return api.Task{}, err
	}
	if !filepath.IsAbs(req.From) || len(req.From) > maxPath {
		return api.Task{}, api.Errorf(api.CodeValidation, "from: %.100q will not do; give the absolute path of a folder on the daemon's machine (at most %d bytes)", req.From, maxPath)
	}
	origin := Origin{Runtime: cmp.Or(req.Runtime, f.opts.Config().Android.Runtime)}
	return f.CreateFrom(ctx, caller, api.CreateRequest{Name: req.Name, Template: req.Template}, Filling{
		Kind: "import", Origin: origin, Fill: copyOf(origin, runtime.Source{Folder: filepath.Clean(req.From)}, "made from a copy of the folder"),
	})
}

func copyOf(origin Origin, from runtime.Source, what string) func(context.Context, *Data) (string, error) {
	return func(ctx context.Context, d *Data) (string, error) {
		stats, err := d.replace(ctx, origin, from, nil)
		return what + howCopied(stats), err
	}
}

func howCopied(stats datadir.Stats) string {
	if stats.Reflinked {
		return ", with reflinks"
	}
	return ""
}

// Filling says how new Androids get their data.
type Filling struct {
	// Kind and Title are the task's. Without a title it has its kind.
	Kind, Title string
	// Origin gives the runtime and the version, unless the request does.
	Origin Origin
	// Fill calls Replace, once, and says in a few words what the Android is.
	Fill func(context.Context, *Data) (detail string, err error)
	// Claim, if not nil, is told of the new Androids before they have data.
	Claim func(Chosen) error
	// Output, if not nil, is that of each that is filled.
	Output *api.Output
	// Cleanup, if not nil, runs once the task is over or was refused.
	Cleanup func()
}

// CreateFrom starts a task that creates Androids, stopped, and fills each. They
// are its targets. One that does not get its data whole is deleted again, after a
// crash by the next daemon, and cannot be started before that.
func (f *Farm) CreateFrom(ctx context.Context, caller *auth.Caller, req api.CreateRequest, with Filling) (api.Task, error) {
	req.Runtime = cmp.Or(req.Runtime, with.Origin.Runtime)
	req.Template.AndroidVersion = cmp.Or(req.Template.AndroidVersion, with.Origin.Version)
	return f.createFrom(ctx, caller, req, with, true)
}

func (f *Farm) createFrom(ctx context.Context, caller *auth.Caller, req api.CreateRequest, with Filling, filling bool) (api.Task, error) {
	var made []*android
	cleanup := func() {
		for _, a := range made {
			if a.record().filling { // its job never began
				_ = a.discard(ctx) // if it stays, it shows why
			}
		}
		if with.Cleanup != nil {
			with.Cleanup()
		}
	}
	err := with.check(req, filling)
	if err == nil {
		made, err = f.create(ctx, caller, req, filling)
	}
	if err == nil && with.Claim != nil {
		chosen := Chosen{}
		for _, a := range made {
			chosen[a.id] = a.record().uid
		}
		err = with.Claim(chosen)
	}
	if err != nil {
		cleanup()
		return api.Task{}, err
	}
	byID := map[int]*android{}
	spec := task.Spec{Kind: with.Kind, Title: cmp.Or(with.Title, with.Kind), Hold: task.HoldLife, Parallel: copiesAtOnce, Cleanup: cleanup}
	for _, a := range made {
		byID[a.id], spec.Targets = a, append(spec.Targets, a.id)
	}
	started, err := f.opts.Tasks.Start(ctx, caller, spec, func(ctx context.Context, job *task.Job) (detail string, err error) {
		a := byID[job.Android]
		d, err := a.data(job.Say)
		if err == nil {
			detail, err = with.Fill(ctx, d)
		}
		if err == nil && a.record().filling {
			err = errors.New("it was given no data")
		}
		if err != nil {
			return "", errors.Join(err, a.discard(ctx))
		}
		job.Output = with.Output
		return fmt.Sprintf("%s; `sf start %d` boots it", detail, a.id), nil
	})
	if err != nil && !filling {
		for _, a := range made {
			err = errors.Join(err, a.discard(ctx))
		}
	}
	return started, err
}

func (with Filling) check(req api.CreateRequest, filling bool) error {
	switch {
	case !filling:
		return nil
	case req.Template.DataVolume != "":
		return api.Errorf(api.CodeValidation, "data_volume: data is copied into a new volume, never into an adopted one; give one of the two")
	}
	return with.Origin.fits(Origin{Runtime: req.Runtime, Version: req.Template.AndroidVersion})
}

// discard deletes an Android that was never of use.
func (a *android) discard(ctx context.Context) error {
	return a.order(context.WithoutCancel(ctx), change{Action: api.ActionDelete, Force: true})
}
