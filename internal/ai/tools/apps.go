package tools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/install"
	"github.com/superfarm/superfarm/internal/apps"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

func (d *Deps) appTools() []tool.Tool {
	return []tool.Tool{
		tool.Typed(about(api.ToolRead, "list_apps", "With id, the packages on that Android. Without, the farm's library, with each app_id.", openWorld), d.listApps),
		tool.Typed(about(api.ToolRead, "app_matrix", "Which Android has which version of which app.", openWorld), d.appMatrix),
		tool.Typed(about(api.ToolChange, "install_app", "Install an app of the library. list_apps gives the app_id.", idempotent, openWorld), d.installApp),
		tool.Typed(about(api.ToolChange, "launch_app", "Open an app. On one Android it returns the new screen.", openWorld), d.launchApp),
		tool.Typed(about(api.ToolChange, "open_url", "Open a web address or an app's deep link.", openWorld), d.openURL),
		tool.Typed(about(api.ToolChange, "stop_app", "Force-stop an app.", idempotent), d.stopApp),
		tool.Typed(about(api.ToolDestructive, "uninstall_app", "Remove an app and, unless keep_data, its data.", idempotent), d.uninstallApp),
		tool.Typed(about(api.ToolDestructive, "clear_app_data", "Erase an app's data and sign-ins.", idempotent), d.clearAppData),
	}
}

type listAppsArgs struct {
	ID            int  `json:"id,omitempty"`
	IncludeSystem bool `json:"include_system,omitempty"`
}

func (d *Deps) listApps(_ context.Context, env tool.Env, a *listAppsArgs) (*tool.Action, error) {
	if a.ID == 0 {
		return act("List the library of apps", nil, func(ctx context.Context, env tool.Env) (tool.Result, error) {
			library, err := d.Apps.List(ctx, env.Caller)
			var lines []string
			for _, app := range library.Apps {
				lines = append(lines, fmt.Sprintf("app_id=%s package=%s label=%q version=%q", app.ID, app.Package, d.cut(app.Label, 80), d.cut(app.VersionName, 40)))
			}
			return listed(lines, "Apps in the library", "The library is empty; only the owner can add to it. With id, this lists what an Android has."), err
		}), nil
	}
	return d.readOne(env, a.ID, "List the apps on", func(ctx context.Context, env tool.Env) (tool.Result, error) {
		installed, err := d.Control.Apps(ctx, env.Caller, a.ID, !a.IncludeSystem)
		var lines []string
		for _, app := range installed.Apps {
			line := fmt.Sprintf("%s version=%d", app.Package, app.VersionCode)
			if app.Disabled {
				line += " disabled"
			}
			lines = append(lines, line)
		}
		return listed(lines, "Packages", "It has only the system's apps, which include_system lists."), err
	})
}

type matrixArgs struct {
	Selector string `json:"selector,omitempty" limit:"4096" joined:""`
}

func (d *Deps) appMatrix(_ context.Context, env tool.Env, a *matrixArgs) (*tool.Action, error) {
	a.Selector = cmp.Or(a.Selector, "all")
	chosen, err := d.match(env, &a.Selector)
	if err != nil {
		return nil, err
	}
	return act("Compare the apps on "+whom(a.Selector, chosen), chosen, func(ctx context.Context, env tool.Env) (tool.Result, error) {
		matrix, err := d.Apps.Matrix(ctx, env.Caller, frozen(chosen), false)
		var lines []string
		var unknown []int
		for _, android := range matrix.Androids {
			if android.Error != "" {
				unknown = append(unknown, android.ID)
			}
		}
		for _, app := range matrix.Apps {
			having := map[string][]int{}
			for _, android := range matrix.Androids {
				if cell, ok := app.Installed[android.ID]; ok {
					version := fmt.Sprintf("version %d (%s)", cell.VersionCode, cell.State)
					having[version] = append(having[version], android.ID)
				} else if android.Error == "" {
					having["absent"] = append(having["absent"], android.ID)
				}
			}
			parts := []string{app.Package}
			if app.AppID != "" {
				parts = append(parts, "app_id="+app.AppID)
			}
			for _, version := range slices.Sorted(maps.Keys(having)) {
				parts = append(parts, version+" on "+ranges(having[version]))
			}
			lines = append(lines, strings.Join(parts, "; "))
		}
		result := listed(lines, "Apps", "There are no apps but the system's.")
		if unknown != nil {
			result.Text += fmt.Sprintf(" Those of %s could not be read; an Android must be booted.", ranges(unknown))
		}
		return result, err
	}), nil
}

type installArgs struct {
	some
	AppID string `json:"app_id"`
}

func (d *Deps) installApp(ctx context.Context, env tool.Env, a *installArgs) (*tool.Action, error) {
	library, err := d.Apps.List(ctx, env.Caller)
	if err != nil {
		return nil, err
	}
	// A package stands for its newest version, which is listed first.
	i := slices.IndexFunc(library.Apps, func(app api.LibraryApp) bool { return app.ID == a.AppID })
	if i < 0 {
		i = slices.IndexFunc(library.Apps, func(app api.LibraryApp) bool { return app.Package == a.AppID })
	}
	if i < 0 {
		return nil, api.Errorf(api.CodeNotFound, "the library has no app %.100q; list_apps without an id gives each app_id", a.AppID)
	}
	app := library.Apps[i]
	a.AppID = app.ID
	summary := fmt.Sprintf("Install %q on {}, and grant its permissions", app.ID)
	action, err := d.onEach(env, &a.some, summary, func(ctx context.Context, caller *auth.Caller, selector string) (api.Task, error) {
		chosen, err := d.Farm.Select(caller, selector)
		if err != nil {
			return api.Task{}, err
		}
		build, err := d.Apps.Take(ctx, caller, app.ID)
		if err != nil {
			return api.Task{}, err
		}
		if rebuilt(app, build) {
			build.Close()
			return api.Task{}, api.Errorf(api.CodeConflict, "another build has replaced %s in the library since this was asked for, so nothing was installed; call again", app.ID)
		}
		started, err := d.Apps.Start(ctx, caller, chosen, build, install.Options{InstallOptions: device.InstallOptions{Grant: true}})
		return started.Task, err
	})
	if err == nil {
		action.App = app.Package
	}
	return action, err
}

func rebuilt(was api.LibraryApp, now *apps.Build) bool { return now.Build() != was.Build }

type appArgs struct {
	some
	Package string `json:"package"`
}

// onApp prepares a task on one app. In summary, %q stands for the package.
func (d *Deps) onApp(env tool.Env, a *appArgs, summary string, start func(context.Context, *auth.Caller, api.AppRequest) (api.Task, error)) (*tool.Action, error) {
	if err := device.CheckPackage(a.Package); err != nil {
		return nil, fmt.Errorf("package: %w; list_apps with an id gives the packages", err)
	}
	return d.onEach(env, &a.some, fmt.Sprintf(summary, a.Package), func(ctx context.Context, caller *auth.Caller, selector string) (api.Task, error) {
		return start(ctx, caller, api.AppRequest{Selection: api.Selection{Selector: selector}, Package: a.Package})
	})
}

func (d *Deps) launchApp(_ context.Context, env tool.Env, a *appArgs) (*tool.Action, error) {
	action, err := d.onApp(env, a, "Open %q on {}", func(ctx context.Context, caller *auth.Caller, req api.AppRequest) (api.Task, error) {
		return d.Control.Launch(ctx, caller, api.LaunchRequest{AppRequest: req})
	})
	if err != nil {
		return nil, err
	}
	action.Opens = a.Package
	return reaching(a.Package, d.onScreen(action, step{launch: a.Package})), nil
}

func (d *Deps) stopApp(_ context.Context, env tool.Env, a *appArgs) (*tool.Action, error) {
	action, err := d.onApp(env, a, "Force-stop %q on {}", d.Control.StopApp)
	if err != nil {
		return nil, err
	}
	return reaching(a.Package, d.onScreen(action, step{text: fmt.Sprintf("stop_app: %q", a.Package)})), nil
}

// reaching declares that an action reaches one app and no other.
func reaching(pkg string, action *tool.Action) *tool.Action {
	run := action.Run
	action.Packages = []string{pkg}
	action.Run = func(ctx context.Context, env tool.Env, within []string) (tool.Result, error) {
		if err := confine(within, pkg); err != nil {
			return tool.Result{}, err
		}
		return run(ctx, env, within)
	}
	return action
}

type urlArgs struct {
	some
	URL     string `json:"url" limit:"2048"`
	Package string `json:"package,omitempty"`
}

// localSchemes would show a model the Android's own files, or start what no link may.
var localSchemes = []string{"file", "content", "intent", "android-app", "javascript"}

func (d *Deps) openURL(_ context.Context, env tool.Env, a *urlArgs) (*tool.Action, error) {
	if err := device.CheckURL(a.URL); err != nil {
		return nil, err
	}
	scheme, rest, _ := strings.Cut(a.URL, ":")
	scheme = strings.ToLower(scheme)
	if a.URL = scheme + ":" + rest; slices.Contains(localSchemes, scheme) {
		return nil, api.Errorf(api.CodeRefused, "an agent cannot open a %s: link; give a web address or an app's deep link", scheme)
	}
	summary := fmt.Sprintf("On {}, open the link %q", a.URL)
	if a.Package != "" {
		if err := device.CheckPackage(a.Package); err != nil {
			return nil, err
		}
		summary += fmt.Sprintf(" in %q", a.Package)
	}
	action, err := d.onEach(env, &a.some, summary, func(ctx context.Context, caller *auth.Caller, selector string) (api.Task, error) {
		return d.Control.OpenURL(ctx, caller, api.OpenURLRequest{Selection: api.Selection{Selector: selector}, URL: a.URL, Package: a.Package})
	})
	if err != nil {
		return nil, err
	}
	action.App = cmp.Or(a.Package, tool.AnyApp)
	action.Opens = a.Package
	return d.onScreen(action, step{lacks: "open_url"}), nil
}

type uninstallArgs struct {
	appArgs
	KeepData bool `json:"keep_data,omitempty"`
}

func (d *Deps) uninstallApp(_ context.Context, env tool.Env, a *uninstallArgs) (*tool.Action, error) {
	summary := "Uninstall %q from {}, with its data"
	if a.KeepData {
		summary = "Uninstall %q from {}, and keep its data"
	}
	return d.onApp(env, &a.appArgs, summary, func(ctx context.Context, caller *auth.Caller, req api.AppRequest) (api.Task, error) {
		return d.Control.Uninstall(ctx, caller, api.UninstallRequest{AppRequest: req, KeepData: a.KeepData})
	})
}

func (d *Deps) clearAppData(_ context.Context, env tool.Env, a *appArgs) (*tool.Action, error) {
	return d.onApp(env, a, "Erase the data of %q on {}", d.Control.ClearApp)
}
