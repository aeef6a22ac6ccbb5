package tweak

import (
	"context"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
)

// Grant is what is to become of a permission.
type Grant string

// The grants, by their names as modes of an app operation. Only allFiles tells the last two apart.
const (
	Allow Grant = "allow"
	Deny  Grant = "deny"
	Unset Grant = "default"
)

// allFiles is no runtime permission, but an operation that Settings allows.
const allFiles = "android.permission.MANAGE_EXTERNAL_STORAGE"

// SetPermissions asks want about each permission that an app requests, and
// leaves alone those for which it returns "". It passes over those that nobody
// can change, and over an app that is not installed. Taking a permission away
// ends the app.
func SetPermissions(ctx context.Context, d *device.Device, pkg string, want func(permission string) Grant) error {
	if err := device.CheckPackage(pkg); err != nil {
		return err
	}
	what := "set the permissions of " + pkg
	dump, err := run(ctx, d, what, "dumpsys", "package", pkg)
	if err != nil {
		return err
	}
	requested, granted := parsePermissions(dump)
	var changes []string
	for _, permission := range requested {
		has, known := granted[permission]
		switch grant := want(permission); {
		case grant == "":
		case permission == allFiles:
			// Before Android 11 there is no such operation.
			if _, err := run(ctx, d, what, "appops", "set", "--uid", pkg, "MANAGE_EXTERNAL_STORAGE", string(grant)); err != nil && api.CodeOf(err) != api.CodeCommandFailed {
				return err
			}
		case known && has == (grant == Allow):
		case grant == Allow:
			changes = append(changes, "grant", permission)
		default:
			changes = append(changes, "revoke", permission)
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return changePermissions(ctx, d, what, pkg, changes)
}

// changePermissions takes pairs of verb and permission, and passes over those that pm refuses.
func changePermissions(ctx context.Context, d *device.Device, what, pkg string, changes []string) error {
	const each = `app=$1; shift; while [ $# -gt 0 ]; do pm "$1" "$app" "$2"; shift 2; done; true`
	said, err := run(ctx, d, what, append([]string{"sh", "-c", each, "sh", pkg}, changes...)...)
	if strings.Contains(said, "_RUNTIME_PERMISSIONS") {
		return api.Errorf(api.CodeRefused, "could not %s: this Android does not let adb change them; "+
			`in Developer options turn on "USB debugging (Security settings)" or "Disable permission monitoring"`, what)
	}
	return err
}

// parsePermissions reads `dumpsys package`. It returns the permissions requested
// and not granted at installation, and the state of those that have one. Only
// the first list of each kind counts: later ones are other users', or an older version's.
func parsePermissions(dump string) (requested []string, granted map[string]bool) {
	lists := permissionLists(dump)
	fixed, granted := map[string]bool{}, map[string]bool{}
	for _, item := range lists["install permissions:"] {
		fixed[permissionName(item)] = true
	}
	for _, item := range lists["runtime permissions:"] {
		granted[permissionName(item)] = strings.Contains(item, "granted=true")
	}
	for _, item := range lists["requested permissions:"] {
		if !fixed[permissionName(item)] {
			requested = append(requested, permissionName(item))
		}
	}
	return requested, granted
}

// permissionLists returns the items under each heading.
func permissionLists(dump string) map[string][]string {
	lists := map[string][]string{}
	var heading string
	var depth int
	for line := range strings.Lines(dump) {
		text := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " "))
		if heading != "" && indent > depth {
			lists[heading] = append(lists[heading], text)
		} else if heading = ""; strings.HasSuffix(text, " permissions:") && lists[text] == nil {
			heading, depth, lists[text] = text, indent, []string{}
		}
	}
	return lists
}

func permissionName(item string) string { return item[:strings.IndexAny(item+":", ":,")] }
