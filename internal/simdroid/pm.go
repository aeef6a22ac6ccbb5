package simdroid

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

const firstAppUID = 10100

// app returns an installed app's manifest.
func (s *system) app(pkg string) (ui.Manifest, bool) {
	all := s.ui.Apps()
	if i := slices.IndexFunc(all, func(m ui.Manifest) bool { return m.Package == pkg }); i >= 0 {
		return all[i], true
	}
	return ui.Manifest{}, false
}

func (s *system) appUID(pkg string) int {
	if app, ok := s.store.get().Packages[pkg]; ok {
		return app.UID
	}
	return 10000 + int(hash(pkg)%(firstAppUID-10000))
}

// apkPaths lists an app's files, the base first.
func (s *system) apkPaths(pkg string) []string {
	app, ok := s.store.get().Packages[pkg]
	if !ok {
		return []string{systemAPK(pkg)}
	}
	paths := []string{app.Dir + "/base.apk"}
	for _, split := range app.Splits {
		paths = append(paths, app.Dir+"/"+splitFile(split))
	}
	return paths
}

func (s *system) packageService(ctx context.Context, r *request) error {
	switch r.verb {
	case "list":
		return s.list(r)
	case "resolve-activity", "query-activities":
		return s.resolveActivity(r)
	case "install", "install-create", "install-write", "install-commit", "install-abandon":
		return s.installCommand(ctx, r)
	case "uninstall":
		return s.uninstall(r)
	case "grant", "revoke":
		return s.grant(r)
	case "enable", "disable", "disable-user", "default-state":
		return s.setEnabled(r)
	case "path", "clear":
		r.options()
		pkg := r.optional()
		switch _, ok := s.app(pkg); {
		case pkg == "":
			return r.fail(1, "Error: no package specified")
		case !ok && r.verb == "path":
			return exitError(1)
		case r.verb == "path":
			r.Printf("package:%s\n", strings.Join(s.apkPaths(pkg), "\npackage:"))
		case !ok || s.clearData(pkg) != nil:
			return r.fail(1, "Failed")
		default:
			r.Printf("Success\n")
		}
		return nil
	}
	return errUnknownCommand
}

func (s *system) list(r *request) error {
	switch what := r.optional(); what {
	case "packages", "package":
		return s.listPackages(r)
	case "instrumentation":
		return s.listInstrumentation(r)
	case "users":
		r.Printf("Users:\n\tUserInfo{0:Owner:c13} running\n")
		if s.Faults().WorkProfile {
			r.Printf("\tUserInfo{10:Work profile:1030} running\n")
		}
	case "libraries":
		r.Printf("library:%s\n", strings.Join(sharedLibraries, "\nlibrary:"))
	case "permissions":
		r.Printf("Dangerous Permissions:\n\ngroup:android.permission-group.UNDEFINED\n")
		for _, name := range runtimePermissions {
			r.Printf("  permission:android.permission.%s\n", name)
		}
	case "features":
		r.Printf("feature:android.hardware.screen.landscape\nfeature:android.hardware.screen.portrait\nfeature:android.hardware.touchscreen\n")
	default:
		return r.fail(255, "Error: unknown list type '%s'", what)
	}
	return nil
}

func (s *system) listPackages(r *request) error {
	// From Android 13 on it goes through all users, and prints only at the end.
	if s.sdk >= 33 && s.Faults().WorkProfile && r.UID != vfs.Root && !slices.Contains(r.args, "--user") {
		return exceptionError("java.lang.SecurityException: Shell does not have permission to access user 10")
	}
	options, filter := r.options(), r.optional()
	for _, option := range options {
		if !slices.Contains([]string{"-f", "-3", "-s", "-e", "-d", "-u", "-U", "-i", "-a", "--show-versioncode"}, option) {
			return r.fail(255, "Error: Unknown option: %s", option)
		}
	}
	has := func(option string) bool { return slices.Contains(options, option) }
	var b strings.Builder
	for _, app := range s.ui.Apps() {
		if has("-d") && !app.Disabled || has("-e") && app.Disabled || has("-3") && app.System || has("-s") && !app.System || !strings.Contains(app.Package, filter) {
			continue
		}
		b.WriteString("package:")
		if has("-f") {
			b.WriteString(s.apkPaths(app.Package)[0] + "=")
		}
		b.WriteString(app.Package)
		if has("--show-versioncode") {
			fmt.Fprintf(&b, " versionCode:%d", app.VersionCode)
		}
		if has("-i") {
			b.WriteString("  installer=null")
		}
		if has("-U") {
			fmt.Fprintf(&b, " uid:%d", s.appUID(app.Package))
		}
		b.WriteString("\n")
	}
	r.Printf("%s", b.String())
	return nil
}

func (s *system) resolveActivity(r *request) error {
	in := r.intent("--brief", "--components")
	if r.err != nil {
		return r.err
	}
	var found []string
	if component, err := s.ui.Resolve(in.Intent); err == nil && (r.verb == "resolve-activity" || in.Package != "") {
		found = []string{component}
	} else if in.Package == "" && r.verb == "query-activities" {
		for _, app := range s.ui.Apps() {
			in.Package = app.Package
			if component, err := s.ui.Resolve(in.Intent); err == nil {
				found = append(found, component)
			}
		}
	}
	bare, indent := slices.Contains(in.options, "--components"), ""
	switch {
	case found == nil && r.verb == "resolve-activity":
		r.Printf("No activity found\n")
	case found == nil:
		r.Printf("No activities found\n")
	case r.verb == "query-activities" && !bare:
		r.Printf("%d activities found:\n", len(found))
		indent = "    "
	}
	for i, component := range found {
		if indent != "" {
			r.Printf("  Activity #%d:\n", i)
		}
		if !bare {
			r.Printf("%spriority=0 preferredOrder=0 match=0x108000 specificIndex=-1 isDefault=%t\n", indent, in.Action != ui.ActionMain)
		}
		if pkg, class, _ := strings.Cut(component, "/"); in.options == nil {
			r.Printf("%sActivityInfo:\n%[1]s  name=%s\n%[1]s  packageName=%[3]s\n", indent, class, pkg)
		} else {
			r.Printf("%s%s\n", indent, ui.ShortComponent(component))
		}
	}
	return nil
}

// The commoner permissions of each kind. Any other can be granted like a runtime one.
var (
	runtimePermissions = strings.Fields(`ACCESS_COARSE_LOCATION ACCESS_FINE_LOCATION CALL_PHONE CAMERA POST_NOTIFICATIONS READ_CALENDAR READ_CONTACTS
		READ_EXTERNAL_STORAGE READ_PHONE_STATE READ_SMS RECORD_AUDIO SEND_SMS WRITE_CALENDAR WRITE_CONTACTS WRITE_EXTERNAL_STORAGE`)
	normalPermissions = strings.Fields(`ACCESS_NETWORK_STATE ACCESS_WIFI_STATE BLUETOOTH CHANGE_WIFI_STATE FOREGROUND_SERVICE INTERNET
		MODIFY_AUDIO_SETTINGS NFC RECEIVE_BOOT_COMPLETED USE_BIOMETRIC VIBRATE WAKE_LOCK`)
)

// isNormal reports whether a permission comes with the install, and stays.
func isNormal(permission string) bool {
	name, own := strings.CutPrefix(permission, "android.permission.")
	return own && slices.Contains(normalPermissions, name)
}

func (s *system) grant(r *request) error {
	r.options()
	pkg, permission := r.optional(), r.optional()
	app, ok := s.app(pkg)
	switch {
	case pkg == "":
		return r.fail(1, "Error: no package specified")
	case permission == "":
		return r.fail(1, "Error: no permission specified")
	case !ok:
		return illegalArgument("Unknown package: %s", pkg)
	case !slices.Contains(app.Permissions, permission):
		return exceptionError(fmt.Sprintf("java.lang.SecurityException: Package %s has not requested permission %s", pkg, permission))
	case isNormal(permission):
		return exceptionError(fmt.Sprintf("java.lang.SecurityException: Permission %s requested by %s is not a changeable permission type", permission, pkg))
	case r.verb == "revoke" && s.Granted(pkg, permission):
		s.ui.ForceStop(pkg)
	}
	return s.setGrant(pkg, permission, r.verb == "grant")
}

// setEnabled takes whole packages only. The shell may not use "disable".
func (s *system) setEnabled(r *request) error {
	r.options()
	pkg, disable := r.optional(), strings.HasPrefix(r.verb, "disable")
	s.installing.Lock()
	defer s.installing.Unlock()
	switch _, ok := s.app(pkg); {
	case pkg == "":
		return r.fail(1, "Error: no package or component specified")
	case !ok:
		return illegalArgument("Unknown package: %s", pkg)
	case r.verb == "disable" && r.UID == vfs.Shell:
		return exceptionError(fmt.Sprintf("java.lang.SecurityException: Shell cannot change component state for %s/null to 2", pkg))
	}
	err := s.store.update(func(st *state) {
		if st.Disabled[pkg] = true; !disable {
			delete(st.Disabled, pkg)
		}
	})
	if err != nil {
		return err
	}
	s.ui.SetDisabled(pkg, disable)
	states := map[string]string{"enable": "enabled", "disable": "disabled", "disable-user": "disabled-user", "default-state": "default"}
	r.Printf("Package %s new state: %s\n", pkg, states[r.verb])
	return nil
}

// clearData stops an app, and removes its files and its grants.
func (s *system) clearData(pkg string) error {
	s.ui.ForceStop(pkg)
	for _, dir := range []string{dataDir(pkg), "/sdcard/Android/data/" + pkg} {
		if err := s.fs.RemoveAll(vfs.Root, dir); err != nil {
			return err
		}
	}
	return s.store.update(func(st *state) {
		maps.DeleteFunc(st.Grants, func(key string, _ bool) bool { return strings.HasPrefix(key, pkg+"/") })
	})
}

func (s *system) uninstall(r *request) error {
	keepData, pkg := slices.Contains(r.options(), "-k"), r.optional()
	if pkg == "" {
		r.Printf("Error: package name not specified\n")
		return exitError(1)
	}
	s.installing.Lock()
	app, ok := s.store.get().Packages[pkg]
	if ok = ok && s.store.update(func(st *state) { delete(st.Packages, pkg); delete(st.Disabled, pkg) }) == nil; ok {
		s.ui.SetDisabled(pkg, false)
		s.ui.Uninstall(pkg)
		s.restoreBuiltin(pkg)
		s.logFailure("PackageManager", s.fs.RemoveAll(vfs.Root, app.Dir))
		if !keepData {
			s.logFailure("PackageManager", s.clearData(pkg))
			s.logFailure("PackageManager", s.fs.RemoveAll(vfs.Root, "/sdcard/Android/obb/"+pkg))
		}
	}
	s.installing.Unlock()
	if !ok {
		r.Printf("Failure [DELETE_FAILED_INTERNAL_ERROR]\n")
		return exitError(1)
	}
	r.Printf("Success\n")
	return nil
}
