package tweak

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

// AllPermissions stands for each runtime permission that an app asks for.
const AllPermissions = "all"

// CheckPermission refuses what cannot be a permission's name.
func CheckPermission(name string) error {
	if device.CheckPackage(name) != nil {
		return api.Errorf(api.CodeValidation, "%.80q is not a permission; give one such as android.permission.CAMERA, camera or all", name)
	}
	return nil
}

// Permissions lists what an installed app asks for, by name.
func Permissions(ctx context.Context, d *device.Device, pkg string) ([]api.Permission, error) {
	if err := d.RequireApp(ctx, pkg); err != nil {
		return nil, err
	}
	what := "read the permissions of " + pkg
	dump, err := run(ctx, d, what, "dumpsys", "package", pkg)
	if err != nil {
		return nil, err
	}
	all, unsettled := listPermissions(dump)
	if len(unsettled) == 0 {
		return all, nil
	}
	// Up to Android 10 the dump leaves out a runtime permission that was never asked for.
	dangerous, err := run(ctx, d, what, "pm", "list", "permissions", "-g", "-d")
	names := strings.Fields(dangerous)
	for _, i := range unsettled {
		all[i].Runtime = slices.Contains(names, "permission:"+all[i].Name)
	}
	return all, err
}

// listPermissions also returns the places of those of which the dump tells no state.
func listPermissions(dump string) (all []api.Permission, unsettled []int) {
	lists, states := permissionLists(dump), map[string]api.Permission{}
	for _, heading := range []string{"install permissions:", "runtime permissions:"} {
		for _, item := range lists[heading] {
			states[permissionName(item)] = api.Permission{Granted: strings.Contains(item, "granted=true"), Runtime: heading == "runtime permissions:"}
		}
	}
	var names []string
	for _, item := range lists["requested permissions:"] {
		names = append(names, permissionName(item))
	}
	slices.Sort(names)
	for i, name := range slices.Compact(names) {
		p, settled := states[name]
		p.Name = name
		if all = append(all, p); !settled {
			unsettled = append(unsettled, i)
		}
	}
	return all, unsettled
}

// Permit grants or revokes one permission, by its whole name or its last part,
// or else AllPermissions. It returns those that it changed, and those that it
// could not among all.
func Permit(ctx context.Context, d *device.Device, pkg, name string, granted bool) (changed, fixed []string, err error) {
	if err := CheckPermission(name); err != nil {
		return nil, nil, err
	}
	verb, mode := "revoke", Deny
	if granted {
		verb, mode = "grant", Allow
	}
	what := verb + " " + name + " for " + pkg
	before, err := Permissions(ctx, d, pkg)
	if err != nil {
		return nil, nil, err
	}
	wanted, err := pick(before, pkg, name)
	if err != nil {
		return nil, nil, err
	}
	if name != AllPermissions && wanted[0].Name == allFiles {
		_, err := run(ctx, d, what, "appops", "set", "--uid", pkg, "MANAGE_EXTERNAL_STORAGE", string(mode))
		return []string{allFiles}, nil, err
	}
	wanted = slices.DeleteFunc(wanted, func(p api.Permission) bool { return p.Granted == granted })
	if len(wanted) == 0 {
		return nil, nil, nil
	}
	var changes []string
	for _, p := range wanted {
		changes = append(changes, verb, p.Name)
	}
	if err := changePermissions(ctx, d, what, pkg, changes); err != nil {
		return nil, nil, err
	}
	// Newer Androids pass over some refusals in silence, so only the state tells.
	after, err := Permissions(ctx, d, pkg)
	if err != nil {
		return nil, nil, err
	}
	for _, p := range wanted {
		if slices.ContainsFunc(after, func(now api.Permission) bool { return now.Name == p.Name && now.Granted == granted }) {
			changed = append(changed, p.Name)
		} else {
			fixed = append(fixed, p.Name)
		}
	}
	switch {
	case name == AllPermissions || fixed == nil:
		return changed, fixed, nil
	case !wanted[0].Runtime:
		return nil, nil, api.Errorf(api.CodeRefused, "could not %s: %s is no runtime permission on this Android, and is settled when the app is installed", what, fixed[0])
	}
	return nil, nil, api.Errorf(api.CodeRefused, "could not %s: the system or a device policy has fixed %s", what, fixed[0])
}

func pick(requested []api.Permission, pkg, name string) ([]api.Permission, error) {
	if name == AllPermissions {
		return slices.DeleteFunc(slices.Clone(requested), func(p api.Permission) bool { return !p.Runtime }), nil
	}
	var names []string
	var like []api.Permission
	for _, p := range requested {
		if p.Name == name || strings.EqualFold(p.Name, "android.permission."+name) {
			return []api.Permission{p}, nil
		}
		if names = append(names, p.Name); strings.HasSuffix(p.Name, "."+strings.ToUpper(name)) {
			like = append(like, p)
		}
	}
	if len(like) != 1 {
		return nil, api.Errorf(api.CodeNotFound, "%s does not ask for %s%s", pkg, name, cmp.Or(suggest.Hint(name, names), "; `sf app permissions` lists those that it does"))
	}
	return like, nil
}
