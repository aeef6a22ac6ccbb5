package apps

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/install"
	"github.com/superfarm/superfarm/internal/control"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// reportGap is the least time between two reports of an install's progress.
const reportGap = 250 * time.Millisecond

func unlessFalse(flag *bool) bool { return flag == nil || *flag }

// Install installs an app of the library on the selected Androids.
func (s *Service) Install(ctx context.Context, caller *auth.Caller, req api.InstallRequest) (api.Task, error) {
	o := install.Options{InstallOptions: device.InstallOptions{Downgrade: req.Downgrade}, AllLocales: req.AllLocales}
	if !unlessFalse(req.Replace) {
		o.When = install.Absent
	}
	return s.fromLibrary(ctx, caller, req.EnsureRequest, o)
}

// Ensure is Install where the app is missing, older, another build, or without its OBB files.
func (s *Service) Ensure(ctx context.Context, caller *auth.Caller, req api.EnsureRequest) (api.Task, error) {
	return s.fromLibrary(ctx, caller, req, install.Options{When: install.Behind})
}

func (s *Service) fromLibrary(ctx context.Context, caller *auth.Caller, req api.EnsureRequest, o install.Options) (api.Task, error) {
	chosen, err := s.choose(caller, req.Selector)
	if err != nil {
		return api.Task{}, err
	}
	build, err := s.Take(ctx, caller, req.AppID)
	if err != nil {
		return api.Task{}, err
	}
	o.Grant = unlessFalse(req.Grant)
	started, err := s.Start(ctx, caller, chosen, build, o)
	return started.Task, err
}

func (s *Service) choose(caller *auth.Caller, selector string) (farm.Chosen, error) {
	if err := farm.Act.Permit(caller); err != nil {
		return nil, err
	}
	return s.Farm.Select(caller, selector)
}

// Sideload installs an upload on the selected Androids, and does not keep it.
func (s *Service) Sideload(ctx context.Context, caller *auth.Caller, selector string, upload control.Upload, o install.Options) (api.Installation, error) {
	return s.SideloadBuild(ctx, caller, selector, upload, "", o)
}

// SideloadBuild is Sideload for a file that must be a certain build, unless that is "".
func (s *Service) SideloadBuild(ctx context.Context, caller *auth.Caller, selector string, upload control.Upload, build string, o install.Options) (api.Installation, error) {
	chosen, err := s.choose(caller, selector)
	if err != nil {
		return api.Installation{}, err
	}
	app, file, err := s.receive(ctx, upload)
	if err != nil {
		return api.Installation{}, err
	}
	if build != "" && app.Build() != build {
		file.Discard()
		return api.Installation{}, api.Errorf(api.CodeConflict, "another build has replaced %s since this was asked for, so nothing was installed; ask again", upload.Label())
	}
	return s.Start(ctx, caller, chosen, &Build{App: app, File: file, close: file.Discard}, o)
}

// Start begins the task that puts a build on each of the Androids, and then closes it.
func (s *Service) Start(ctx context.Context, caller *auth.Caller, chosen farm.Chosen, build *Build, o install.Options) (api.Installation, error) {
	kind := "install"
	if o.When == install.Behind {
		kind = "ensure"
	}
	spec := task.Spec{Kind: kind, Title: kind + " " + build.Package, Targets: chosen.IDs(), Parallel: s.Config().Control.Concurrency, Cleanup: build.Close}
	t, err := s.Tasks.Start(ctx, caller, spec, s.Farm.Work(caller, chosen, farm.Act, func(ctx context.Context, h *farm.Handle, job *task.Job) (string, error) {
		job.Say("checking")
		outcome, err := s.Put(ctx, h.Device(), build, o, job.Report)
		return outcome.String(), err
	}))
	return api.Installation{Package: build.Package, Task: t}, err
}

// Put installs a build on one Android, within control.install_timeout.
func (s *Service) Put(ctx context.Context, d *device.Device, build *Build, o install.Options, report func(api.Progress)) (install.Outcome, error) {
	timeout := s.Config().Control.InstallTimeout.Duration()
	ctx, cancel := context.WithTimeoutCause(ctx, timeout,
		api.Errorf(api.CodeTimeout, "the install had not ended after %s; if the device is only slow, raise control.install_timeout", timeout))
	defer cancel()
	var reported time.Time
	o.Progress = func(sent, total int64) {
		if now := time.Now(); now.Sub(reported) >= reportGap || sent == total {
			reported = now
			report(api.Progress{Step: int(100 * sent / total), Steps: 100, Message: fmt.Sprintf("installing %s (%s)", build.Package, humanize.IBytes(uint64(total)))})
		}
	}
	outcome, err := install.Run(ctx, d, build.App, build.File, o)
	if outcome.Changed || err != nil { // a failure may have come after the APKs were in
		s.Events.Changed(api.TopicApps)
	}
	return outcome, err
}
