package maestro

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/tweak"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

// permissions maps "all", a group's name or a permission's to allow, deny or unset.
type permissions []entry

var (
	allowAll = permissions{{"all", "allow"}}
	unsetAll = permissions{{"all", "unset"}}

	// permissionGroups holds what Maestro's short names stand for, after android.permission.
	permissionGroups = map[string]string{
		"bluetooth":     "BLUETOOTH_CONNECT BLUETOOTH_SCAN",
		"calendar":      "READ_CALENDAR WRITE_CALENDAR",
		"camera":        "CAMERA",
		"contacts":      "READ_CONTACTS WRITE_CONTACTS",
		"location":      "ACCESS_COARSE_LOCATION ACCESS_FINE_LOCATION",
		"medialibrary":  "READ_EXTERNAL_STORAGE READ_MEDIA_AUDIO READ_MEDIA_IMAGES READ_MEDIA_VIDEO WRITE_EXTERNAL_STORAGE",
		"microphone":    "RECORD_AUDIO",
		"notifications": "POST_NOTIFICATIONS",
		"phone":         "ANSWER_PHONE_CALLS CALL_PHONE",
		"sms":           "READ_SMS RECEIVE_SMS SEND_SMS",
		"storage":       "READ_EXTERNAL_STORAGE WRITE_EXTERNAL_STORAGE",
	}
)

// permissions only warns of what it does not know, as flows share their lists with iOS.
func (o *options) permissions() (list permissions) {
	for _, f := range o.fields("permissions") {
		name, value := f.Key.Value, f.Value.Value
		if hint := suggest.Hint(name, slices.Sorted(maps.Keys(permissionGroups))); hint != "" && permissionGroups[name] == "" && name != "all" && name != "photos" {
			o.warn(f.Key, "Android has no permission %.40q%s", name, hint)
		}
		if !isScripted(value) && !slices.Contains([]string{"allow", "deny", "unset"}, value) {
			o.warn(f.Value, "on Android, %.40q takes the permission away; the values are allow, deny and unset", value)
		}
		list = append(list, entry{name, value})
	}
	return list
}

func (p *player) setPermissions(ctx context.Context, app string, list permissions) error {
	e := p.evaluator(ctx)
	grants := map[string]tweak.Grant{}
	for _, item := range list {
		grant := cmp.Or(map[string]tweak.Grant{"allow": tweak.Allow, "deny": tweak.Deny}[e.text(item.value)], tweak.Unset)
		grants[item.name] = grant
		for member := range strings.FieldsSeq(permissionGroups[item.name]) {
			grants["android.permission."+member] = grant
		}
	}
	if e.err != nil || len(grants) == 0 {
		return e.err
	}
	return p.Command(ctx, func() error {
		err := tweak.SetPermissions(ctx, p.Device, app, func(name string) tweak.Grant { return cmp.Or(grants[name], grants["all"]) })
		if api.CodeOf(err) == api.CodeRefused { // Maestro goes on too, and the flow may answer the dialogs itself
			p.Warn("%v", err)
			return nil
		}
		return err
	})
}
