package workdir

import (
	"context"
	"io"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/appfile"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/install"
	"github.com/superfarm/superfarm/internal/automation"
	"github.com/superfarm/superfarm/internal/control"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/workdir/tree"
)

func (s *Service) openFile(caller *auth.Caller, name, path string) (*tree.File, error) {
	return reading(s, caller, name, func(_ folder, t *tree.Tree) (*tree.File, error) { return t.OpenFile(path) })
}

// App checks and describes the APK or the bundle at a path.
func (s *Service) App(ctx context.Context, caller *auth.Caller, name, path string) (*appfile.App, error) {
	f, err := s.openFile(caller, name, path)
	if err != nil {
		return nil, err
	}
	build, err := s.Apps.Open(ctx, control.Upload{Name: path}.Label(), io.NewSectionReader(f, 0, f.Size()), func() { f.Close() })
	if err != nil {
		return nil, err
	}
	build.Close()
	return build.App, nil
}

// Install installs a copy of the app at a path, which a new build may overwrite meanwhile.
// Unless build is empty, the file must still be that one.
func (s *Service) Install(ctx context.Context, caller *auth.Caller, name string, req api.WorkdirInstallRequest, build string) (api.Installation, error) {
	f, err := s.openFile(caller, name, req.Path)
	if err != nil {
		return api.Installation{}, err
	}
	defer f.Close()
	file := control.Upload{Name: req.Path, Size: f.Size(), Body: io.NewSectionReader(f, 0, f.Size())}
	return s.Apps.SideloadBuild(ctx, caller, req.Selector, file, build, install.Options{InstallOptions: device.InstallOptions{Grant: true}})
}

// Freeze reads and checks the flows at a path, for a run.
func (s *Service) Freeze(ctx context.Context, caller *auth.Caller, name string, req api.WorkdirRunRequest) (*automation.Frozen, error) {
	return s.freeze(ctx, caller, name, req, caller.IsLent())
}

// FreezeMended is Freeze for a flow that a model has just changed, whoever runs it.
func (s *Service) FreezeMended(ctx context.Context, caller *auth.Caller, name string, req api.WorkdirRunRequest) (*automation.Frozen, error) {
	return s.freeze(ctx, caller, name, req, true)
}

func (s *Service) freeze(ctx context.Context, caller *auth.Caller, name string, req api.WorkdirRunRequest, forModel bool) (*automation.Frozen, error) {
	return reading(s, caller, name, func(f folder, t *tree.Tree) (*automation.Frozen, error) {
		e, err := t.Stat(req.Path)
		if err != nil {
			return nil, err
		}
		run := api.RunRequest{Selector: req.Selector, Path: e.Path, Variables: req.Variables, DryRun: req.DryRun}
		files := t.FS(caller.Has(api.ScopeAdmin) && !forModel)
		return s.Automation.FreezeFiles(ctx, caller, files, run, forModel && (s.openToChange(f) || s.Automation.StoredAreOpen()))
	})
}

// openToChange reports whether any of a workdir's files can be changed through any workdir.
func (s *Service) openToChange(f folder) bool {
	for _, other := range s.Config().Workdirs {
		if other.Write && overlap(f.Path, other.Path) {
			return true
		}
	}
	return false
}

// Run starts the flows at a path.
func (s *Service) Run(ctx context.Context, caller *auth.Caller, name string, req api.WorkdirRunRequest) (api.Task, error) {
	run, err := s.Freeze(ctx, caller, name, req)
	if err != nil {
		return api.Task{}, err
	}
	return run.Start(ctx, caller)
}
