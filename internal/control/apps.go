package control

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/apk"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// Launch opens an app on the selected Androids.
func (s *Service) Launch(ctx context.Context, caller *auth.Caller, req api.LaunchRequest) (api.Task, error) {
	err := device.CheckPackage(req.Package)
	if req.Activity != "" {
		err = cmp.Or(err, device.CheckActivity(req.Activity))
	}
	if err != nil {
		return api.Task{}, err
	}
	return s.show(ctx, caller, req.Selector, "launch", "launch "+req.Package, func(ctx context.Context, d *device.Device) (string, error) {
		activity, err := d.Launch(ctx, req.Package, req.Activity)
		return "launched " + activity.String(), err
	})
}

// OpenURL opens a link on the selected Androids.
func (s *Service) OpenURL(ctx context.Context, caller *auth.Caller, req api.OpenURLRequest) (api.Task, error) {
	err := device.CheckURL(req.URL)
	if req.Package != "" {
		err = cmp.Or(err, device.CheckPackage(req.Package))
	}
	if err != nil {
		return api.Task{}, err
	}
	// A link can hold a secret, so the title leaves it out.
	return s.show(ctx, caller, req.Selector, "open-url", "open a link", func(ctx context.Context, d *device.Device) (string, error) {
		return "opened", d.OpenURL(ctx, req.URL, req.Package)
	})
}

// show brings something to the screen of each Android that is fit for use.
func (s *Service) show(ctx context.Context, caller *auth.Caller, selector, kind, title string, do func(context.Context, *device.Device) (string, error)) (api.Task, error) {
	return s.start(ctx, caller, selector, action{
		Spec: task.Spec{Kind: kind, Title: title},
		use:  farm.Act,
		do: func(ctx context.Context, h *farm.Handle, _ *task.Job) (string, error) {
			warnings, err := h.Device().Prepare(ctx)
			if err != nil {
				return "", err
			}
			detail, err := do(ctx, h.Device())
			return strings.Join(append([]string{detail}, warnings...), "; "), err
		},
	})
}

// StopApp ends an app's processes on the selected Androids.
func (s *Service) StopApp(ctx context.Context, caller *auth.Caller, req api.AppRequest) (api.Task, error) {
	return s.onApp(ctx, caller, req, "stop", "stopped", (*device.Device).ForceStop)
}

// ClearApp deletes an app's data on the selected Androids.
func (s *Service) ClearApp(ctx context.Context, caller *auth.Caller, req api.AppRequest) (api.Task, error) {
	return s.onApp(ctx, caller, req, "clear", "cleared", (*device.Device).ClearData)
}

// Uninstall removes an app from the selected Androids.
func (s *Service) Uninstall(ctx context.Context, caller *auth.Caller, req api.UninstallRequest) (api.Task, error) {
	return s.onApp(ctx, caller, req.AppRequest, "uninstall", "uninstalled", func(d *device.Device, ctx context.Context, pkg string) error {
		return d.Uninstall(ctx, pkg, req.KeepData)
	})
}

func (s *Service) onApp(ctx context.Context, caller *auth.Caller, req api.AppRequest, verb, done string, do func(*device.Device, context.Context, string) error) (api.Task, error) {
	if err := device.CheckPackage(req.Package); err != nil {
		return api.Task{}, err
	}
	return s.simple(ctx, caller, req.Selector, "app-"+verb, verb+" "+req.Package, done, func(ctx context.Context, d *device.Device) error {
		return do(d, ctx, req.Package)
	})
}

// Sideload installs an uploaded APK on the selected Androids.
func (s *Service) Sideload(ctx context.Context, caller *auth.Caller, selector string, upload Upload, opts device.InstallOptions) (api.Installation, error) {
	chosen, err := s.Farm.Select(caller, selector)
	if err != nil {
		return api.Installation{}, err
	}
	file, err := s.Spool(upload, Limit{MiB: s.Config().Control.MaxAppMB, Setting: "control.max_app_mb"})
	if err != nil {
		return api.Installation{}, err
	}
	info, err := apk.Read(file, file.Size)
	switch {
	case err != nil:
		err = api.Errorf(api.CodeValidation, "%s: %w; give a plain .apk, as a build makes it", upload.label(), err)
	case info.Split != "" || info.NeedsSplits:
		err = api.Errorf(api.CodeValidation, "%s is one part of a split app, which cannot be installed alone; build a universal APK", upload.label())
	}
	if err != nil {
		file.Discard()
		return api.Installation{}, err
	}
	return s.Install(ctx, caller, chosen, Package{Name: info.Package, Content: io.NewSectionReader(file, 0, file.Size), Discard: file.Discard}, opts)
}

// Package is an app that is ready to be installed.
type Package struct {
	Name    string
	Content *io.SectionReader
	// Discard, if not nil, is called once nothing reads Content any more.
	Discard func()
}

// Install hands a package to the package manager of each of the Androids.
func (s *Service) Install(ctx context.Context, caller *auth.Caller, chosen farm.Chosen, pkg Package, opts device.InstallOptions) (api.Installation, error) {
	limits := s.Config().Control
	timeout, size := limits.InstallTimeout.Duration(), pkg.Content.Size()
	t, err := s.startOn(ctx, caller, chosen, action{
		Spec: task.Spec{Kind: "install", Title: "install " + pkg.Name, Parallel: limits.Concurrency, Cleanup: pkg.Discard},
		use:  farm.Act,
		do: func(ctx context.Context, h *farm.Handle, job *task.Job) (string, error) {
			ctx, cancel := context.WithTimeoutCause(ctx, timeout,
				api.Errorf(api.CodeTimeout, "the install had not ended after %s; if the device is only slow, raise control.install_timeout", timeout))
			defer cancel()
			job.Report(api.Progress{Message: "installing"})
			// A question first: a hung device then fails in seconds, and frees its place.
			if _, err := h.Device().Probe(ctx); err != nil {
				return "", err
			}
			return "installed " + pkg.Name, h.Device().Install(ctx, io.NewSectionReader(pkg.Content, 0, size), size, opts)
		},
	})
	return api.Installation{Package: pkg.Name, Task: t}, err
}
