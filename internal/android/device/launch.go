package device

import (
	"context"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
)

const (
	actionMain = "android.intent.action.MAIN"
	// launcherFlags are NEW_TASK and RESET_TASK_IF_NEEDED, as a tap on the icon sends.
	launcherFlags = "0x10200000"
)

// Launch starts an app and waits until it has drawn. With no activity it does
// what the app's icon does. It returns the activity that came up, which need not
// be the one asked for.
func (d *Device) Launch(ctx context.Context, pkg, activity string) (Activity, error) {
	if err := CheckPackage(pkg); err != nil {
		return Activity{}, err
	}
	target, intent, err := d.launchTarget(ctx, pkg, activity)
	if err != nil {
		return Activity{}, err
	}
	started, err := d.start(ctx, "launch "+pkg, append(intent, "-n", target.String()))
	if api.CodeOf(err) == api.CodeNotFound {
		return Activity{}, d.unlessMissing(ctx, pkg, api.Errorf(api.CodeNotFound,
			"%s has no activity %s; leave the activity out to start the app as its icon does", pkg, target.Name))
	}
	if err != nil || started.Package != "" {
		return started, err
	}
	return target, nil
}

// launchTarget returns the activity to start and the rest of its intent.
func (d *Device) launchTarget(ctx context.Context, pkg, activity string) (Activity, []string, error) {
	if activity != "" {
		if err := CheckActivity(activity); err != nil {
			return Activity{}, nil, err
		}
		class := strings.TrimPrefix(activity, pkg+"/")
		if strings.Contains(class, "/") {
			return Activity{}, nil, api.Errorf(api.CodeValidation, "%s is not an activity of %s", activity, pkg)
		}
		if !strings.Contains(class, ".") {
			class = "." + class
		}
		return activityOf(pkg, class), nil, nil
	}
	icon, category, err := d.icon(ctx, pkg)
	return icon, []string{"-a", actionMain, "-c", category, "-f", launcherFlags}, err
}

// Launcher returns the activity that an app's icon starts.
func (d *Device) Launcher(ctx context.Context, pkg string) (Activity, error) {
	if err := CheckPackage(pkg); err != nil {
		return Activity{}, err
	}
	icon, _, err := d.icon(ctx, pkg)
	return icon, err
}

// icon looks on a phone's home screen and then on a television's.
func (d *Device) icon(ctx context.Context, pkg string) (icon Activity, category string, err error) {
	for _, category := range []string{"android.intent.category.LAUNCHER", "android.intent.category.LEANBACK_LAUNCHER"} {
		intent := []string{"-a", actionMain, "-c", category}
		icons, err := d.resolve(ctx, pkg, "resolve-activity", "--brief", intent)
		if len(icons) > 0 && icons[0].Package != pkg { // Android's chooser: the app has several icons
			icons, err = d.resolve(ctx, pkg, "query-activities", "--components", intent)
		}
		if err != nil {
			return Activity{}, "", err
		}
		if len(icons) > 0 {
			// Debugging libraries add icons of their own to an app.
			own := slices.IndexFunc(icons, func(a Activity) bool { return !strings.Contains(a.Name, "leakcanary") })
			return icons[max(own, 0)], category, nil
		}
	}
	return Activity{}, "", d.unlessMissing(ctx, pkg, api.Errorf(api.CodeNotFound,
		"%s has no icon to launch, or is disabled; name one of its activities", pkg))
}

func (d *Device) resolve(ctx context.Context, pkg, verb, format string, intent []string) ([]Activity, error) {
	text, err := d.text(ctx, command("launch "+pkg, slices.Concat([]string{"cmd", "package", verb, format}, intent, []string{pkg})...))
	return components(text), err
}

// OpenURL opens a link in pkg or, if that is empty, in the app that Android picks.
func (d *Device) OpenURL(ctx context.Context, link, pkg string) error {
	if err := CheckURL(link); err != nil {
		return err
	}
	scheme, _, _ := strings.Cut(link, ":")
	// Android matches schemes by letter case, and apps declare them in lower case.
	intent := []string{"-a", "android.intent.action.VIEW", "-d", strings.ToLower(scheme) + link[len(scheme):]}
	if pkg != "" {
		if err := CheckPackage(pkg); err != nil {
			return err
		}
		intent = append(intent, "-p", pkg)
	}
	_, err := d.start(ctx, "open the URL", intent)
	switch {
	case api.CodeOf(err) != api.CodeNotFound:
		return err
	case pkg == "":
		return api.Errorf(api.CodeNotFound, "no app on this Android opens this %s: URL; install one that does", scheme)
	}
	return d.unlessMissing(ctx, pkg, api.Errorf(api.CodeNotFound, "%s does not open this %s: URL; check its intent filters, or leave the package out", pkg, scheme))
}

// OpenSettings opens the Settings app, whichever package it is, and returns its
// activity. It asks for a task of its own, so that Back returns to what was in front.
func (d *Device) OpenSettings(ctx context.Context) (Activity, error) {
	const flags = "0x18800000" // NEW_TASK, MULTIPLE_TASK and EXCLUDE_FROM_RECENTS
	return d.start(ctx, "open Settings", []string{"-a", "android.settings.SETTINGS", "-f", flags})
}

func (d *Device) start(ctx context.Context, what string, intent []string) (Activity, error) {
	c := command(what, append([]string{"am", "start", "-W"}, intent...)...)
	c.timeout = appTimeout
	out, err := d.shell(ctx, c)
	if err != nil {
		return Activity{}, err
	}
	return parseStart(what, out)
}

// parseStart goes by what `am start -W` printed, as up to Android 14 it exits
// with 0 on an error. "Status: timeout" is a success: the app started, and is slow to draw.
func parseStart(what string, out Output) (Activity, error) {
	said := out.all()
	if complaint, ok := field(said, "Error:"); ok {
		if strings.Contains(complaint, "does not exist") || strings.Contains(complaint, "unable to resolve") {
			return Activity{}, api.Errorf(api.CodeNotFound, "could not %s: %s", what, gist(complaint))
		}
		return Activity{}, failed(what, out)
	}
	if _, ok := field(said, "Status:"); ok && out.ExitCode == 0 {
		name, _ := field(said, "Activity:")
		if all := components(name); len(all) > 0 {
			return all[0], nil
		}
		return Activity{}, nil
	}
	if strings.Contains(said, "Permission Denial") {
		return Activity{}, api.Errorf(api.CodeRefused, "could not %s: the activity is not exported, or needs a permission that adb lacks", what).With("reason", "not_exported")
	}
	return Activity{}, failed(what, out)
}
