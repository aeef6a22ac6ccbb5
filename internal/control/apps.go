package control

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/tweak"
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

// EnableApp lets a disabled app run again on the selected Androids.
func (s *Service) EnableApp(ctx context.Context, caller *auth.Caller, req api.AppRequest) (api.Task, error) {
	return s.onApp(ctx, caller, req, "enable", "enabled", func(d *device.Device, ctx context.Context, pkg string) error {
		return d.SetEnabled(ctx, pkg, true)
	})
}

// DisableApp hides an app on the selected Androids, and keeps its data.
func (s *Service) DisableApp(ctx context.Context, caller *auth.Caller, req api.AppRequest) (api.Task, error) {
	if slices.Contains(vital, req.Package) {
		return api.Task{}, api.Errorf(api.CodeRefused, "%s is not disabled, since Android may not start again without it", req.Package)
	}
	return s.onApp(ctx, caller, req, "disable", "disabled", func(d *device.Device, ctx context.Context, pkg string) error {
		return d.SetEnabled(ctx, pkg, false)
	})
}

// vital are the packages without which Android does not boot, or adb cannot enable them again.
var vital = []string{
	"android", "com.android.shell", "com.android.systemui", "com.android.providers.settings",
	"com.android.packageinstaller", "com.google.android.packageinstaller",
	"com.android.permissioncontroller", "com.google.android.permissioncontroller",
}

func (s *Service) onApp(ctx context.Context, caller *auth.Caller, req api.AppRequest, verb, done string, do func(*device.Device, context.Context, string) error) (api.Task, error) {
	if err := device.CheckPackage(req.Package); err != nil {
		return api.Task{}, err
	}
	return s.simple(ctx, caller, req.Selector, "app-"+verb, verb+" "+req.Package, done, func(ctx context.Context, d *device.Device) error {
		defer s.Events.Changed(api.TopicApps)
		return do(d, ctx, req.Package)
	})
}

// Permissions lists what an app on an Android asks for.
func (s *Service) Permissions(ctx context.Context, caller *auth.Caller, id int, pkg string) (api.PermissionList, error) {
	return ask(ctx, s, caller, id, farm.Look, func(ctx context.Context, h *farm.Handle) (api.PermissionList, error) {
		permissions, err := tweak.Permissions(ctx, h.Device(), pkg)
		return api.PermissionList{Package: pkg, Permissions: permissions}, err
	})
}

// Grant gives an app one of its permissions, or all the runtime ones.
func (s *Service) Grant(ctx context.Context, caller *auth.Caller, req api.PermissionRequest) (api.Task, error) {
	return s.permit(ctx, caller, req, "grant", "granted", true)
}

// Revoke takes from an app what Grant gives.
func (s *Service) Revoke(ctx context.Context, caller *auth.Caller, req api.PermissionRequest) (api.Task, error) {
	return s.permit(ctx, caller, req, "revoke", "revoked", false)
}

func (s *Service) permit(ctx context.Context, caller *auth.Caller, req api.PermissionRequest, verb, done string, granted bool) (api.Task, error) {
	name := cmp.Or(req.Permission, tweak.AllPermissions)
	if err := cmp.Or(device.CheckPackage(req.Package), tweak.CheckPermission(name)); err != nil {
		return api.Task{}, err
	}
	short := func(names []string) string {
		return strings.ReplaceAll(strings.Join(names, ", "), "android.permission.", "")
	}
	return s.start(ctx, caller, req.Selector, action{
		Spec: task.Spec{Kind: "app-" + verb, Title: verb + " " + name + " for " + req.Package},
		use:  farm.Act,
		do: func(ctx context.Context, h *farm.Handle, _ *task.Job) (string, error) {
			defer s.Events.Changed(api.TopicApps)
			changed, fixed, err := tweak.Permit(ctx, h.Device(), req.Package, name, granted)
			detail := "nothing to " + verb
			if changed != nil {
				detail = done + " " + short(changed)
			}
			if fixed != nil {
				detail += "; Android does not let these change: " + short(fixed)
			}
			return detail, err
		},
	})
}
