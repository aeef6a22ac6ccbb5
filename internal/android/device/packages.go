package device

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

// appTimeout is for starting or removing an app, which a slow device takes its time over.
const appTimeout = time.Minute

// ListPackages asks for the first user's apps, on which pm's other commands act.
// From Android 13 on, pm would otherwise mix in those of other users, and lists
// nothing at all if a work profile or Secure Folder is closed to the shell.
const ListPackages = "pm list packages --user 0 "

// Package is an installed app.
type Package struct {
	Name        string
	VersionCode int64
	// System and Disabled are known to Inventory only.
	System, Disabled bool
}

// Packages lists the installed apps by name: all, or only those that did not come with the system.
func (d *Device) Packages(ctx context.Context, thirdParty bool) ([]Package, error) {
	const what = "list the apps"
	c := call{what: what, line: ListPackages + "--show-versioncode"}
	if thirdParty {
		c.line += " -3"
	}
	out, err := d.shell(ctx, c)
	if err != nil {
		return nil, err
	}
	packages := parsePackages(string(out.Stdout))
	if len(packages) == 0 && (!thirdParty || out.ExitCode != 0 || strings.TrimSpace(string(out.Stdout)) != "") {
		return nil, unreadable(what, out)
	}
	return packages, nil
}

// Inventory lists all the installed apps by name, with their kind and state.
func (d *Device) Inventory(ctx context.Context) ([]Package, error) {
	const what = "list the apps"
	lists, stderr, err := d.sections(ctx, what, ListPackages+"--show-versioncode", ListPackages+"-3", ListPackages+"-d")
	if err != nil {
		return nil, err
	}
	all, added, disabled := parsePackages(lists[0]), parsePackages(lists[1]), parsePackages(lists[2])
	if len(all) == 0 {
		return nil, unreadable(what, Output{Stderr: stderr})
	}
	for i, p := range all {
		all[i].System, all[i].Disabled = !slices.Contains(added, Package{Name: p.Name}), slices.Contains(disabled, Package{Name: p.Name})
	}
	return all, nil
}

// VersionNames returns the version name of each installed app that has one.
func (d *Device) VersionNames(ctx context.Context) (map[string]string, error) {
	out, err := d.shell(ctx, call{what: "read the apps' versions", line: `dumpsys package packages | grep -E '^  Package \[|^    versionName='`})
	names, pkg := map[string]string{}, ""
	for line := range strings.Lines(string(out.Stdout)) {
		name, isVersion := field(line, "versionName=")
		if !isVersion {
			pkg = between(line, "[", "]")
		} else if _, seen := names[pkg]; !seen && name != "null" { // a second is the system's own, since updated
			names[pkg] = printable(name)
		}
	}
	return names, err
}

func parsePackages(s string) []Package {
	var packages []Package
	for line := range strings.Lines(s) {
		line, ok := strings.CutPrefix(strings.TrimSpace(line), "package:")
		if name, rest, _ := strings.Cut(line, " "); ok && isPackage(name) {
			version, _ := strconv.ParseInt(between(rest, "versionCode:", " "), 10, 64)
			packages = append(packages, Package{Name: name, VersionCode: version})
		}
	}
	slices.SortFunc(packages, func(a, b Package) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(packages)
}

// unlessMissing returns err, unless the plainer truth is that pkg is not installed.
func (d *Device) unlessMissing(ctx context.Context, pkg string, err error) error {
	packages, listErr := d.Packages(ctx, false)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	names := make([]string, len(packages))
	for i, p := range packages {
		names[i] = p.Name
	}
	if listErr != nil || slices.Contains(names, pkg) {
		return err
	}
	return api.Errorf(api.CodeNotFound, "%s is not installed on this Android%s", pkg, suggest.Hint(pkg, nearNames(pkg, names))).With("reason", "not_installed")
}

// nearNames narrows the choice to the names that extend pkg, such as its .debug build, if there are any.
func nearNames(pkg string, names []string) []string {
	longer := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, pkg+".") })
	if len(longer) > 0 {
		return longer
	}
	return names
}

// ForceStop ends all of an app's processes.
func (d *Device) ForceStop(ctx context.Context, pkg string) error {
	// am says nothing of a package that is not there.
	line := adb.Quote("pm", "path", pkg) + " >/dev/null && " + adb.Quote("am", "force-stop", pkg)
	return d.onPackage(ctx, pkg, call{what: "stop " + pkg, line: line}, "")
}

// ClearData stops an app and deletes its data, as if it were newly installed.
func (d *Device) ClearData(ctx context.Context, pkg string) error {
	return d.onPackage(ctx, pkg, command("clear the data of "+pkg, "pm", "clear", pkg), "Success")
}

// SetEnabled lets an app run, or hides it and keeps it from running. Its data stays.
func (d *Device) SetEnabled(ctx context.Context, pkg string, enabled bool) error {
	if enabled {
		return d.onPackage(ctx, pkg, command("enable "+pkg, "pm", "enable", "--user", "0", pkg), "new state: enabled")
	}
	// Plain "disable" is not for the shell's user.
	return d.onPackage(ctx, pkg, command("disable "+pkg, "pm", "disable-user", "--user", "0", pkg), "new state: disabled")
}

// Uninstall removes an app.
func (d *Device) Uninstall(ctx context.Context, pkg string, keepData bool) error {
	argv := []string{"pm", "uninstall"}
	if keepData {
		argv = append(argv, "-k")
	}
	return d.onPackage(ctx, pkg, command("uninstall "+pkg, append(argv, pkg)...), "Success")
}

// onPackage runs a command about pkg that must print success, as some fail and exit with 0.
func (d *Device) onPackage(ctx context.Context, pkg string, c call, success string) error {
	if err := CheckPackage(pkg); err != nil {
		return err
	}
	c.timeout = appTimeout
	out, err := d.shell(ctx, c)
	if err != nil || out.ExitCode == 0 && strings.Contains(string(out.Stdout), success) {
		return err
	}
	failure := failed(c.what, out)
	if strings.Contains(out.all(), "DELETE_FAILED_") {
		failure.Message += "; an app that came with the system, or that administers the device, cannot be removed"
	}
	return d.unlessMissing(ctx, pkg, failure)
}
