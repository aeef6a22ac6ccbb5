package simdroid

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

const (
	maxSetting       = 32 << 10
	androidIDSetting = "secure/android_id"
)

var defaultSettings = map[string]string{
	"global/adb_enabled":                  "1",
	"global/airplane_mode_on":             "0",
	"global/auto_time":                    "1",
	"global/auto_time_zone":               "1",
	"global/development_settings_enabled": "1",
	"global/device_name":                  model,
	"global/device_provisioned":           "1",
	"global/stay_on_while_plugged_in":     "0",
	"global/transition_animation_scale":   "1.0",
	"global/wifi_on":                      "1",
	"global/window_animation_scale":       "1.0",
	"secure/default_input_method":         ui.KeyboardPackage + "/.LatinIME",
	"secure/location_mode":                "3",
	"secure/long_press_timeout":           "400",
	"secure/user_setup_complete":          "1",
	"system/accelerometer_rotation":       "1",
	"system/font_scale":                   "1.0",
	"system/screen_brightness":            "102",
	"system/screen_off_timeout":           "2147483647",
	"system/user_rotation":                "0",
}

// setting looks up "namespace/key".
func (s *system) setting(name string) (string, bool) {
	switch value, changed := s.store.get().Settings[name]; {
	case value != nil:
		return *value, true
	case changed:
		return "", false
	case name == androidIDSetting:
		return s.config.AndroidID, true
	}
	value, ok := defaultSettings[name]
	return value, ok
}

func (s *system) Setting(namespace, key string) string {
	value, _ := s.setting(namespace + "/" + key)
	return value
}

// PutSetting is for apps, which call it under the user interface's lock.
func (s *system) PutSetting(namespace, key, value string) {
	s.logFailure("SettingsProvider", s.store.update(func(st *state) { s.write(st, "com.android.settings", namespace+"/"+key, value) }))
}

// write stores a setting. As in SettingsState, to write the value that it has changes nothing, not even its writer.
func (s *system) write(st *state, writer, name, value string) {
	if old, exists := s.setting(name); !exists || old != value {
		if st.Writers[name] = writer; writer == "" {
			delete(st.Writers, name)
		}
	}
	st.Settings[name] = new(strings.Clone(value))
}

// putSettings takes pairs of "namespace/key" and value.
func (s *system) putSettings(pairs ...string) error { return s.putSettingsAs("", pairs...) }

func (s *system) putSettingsAs(writer string, pairs ...string) error {
	defer s.configure()
	return s.store.update(func(st *state) {
		for pair := range slices.Chunk(pairs, 2) {
			s.write(st, writer, pair[0], pair[1])
		}
	})
}

func orNull(text string) string { return cmp.Or(text, "null") }

func (s *system) settingsService(_ context.Context, r *request) error {
	forUser := r.verb == "--user" || slices.Contains(r.args, "--user")
	if r.verb == "--user" {
		r.optional()
		r.verb = r.optional()
	}
	r.options()
	operands, ok := map[string]int{"list": 1, "get": 2, "delete": 2, "put": 3}[r.verb]
	switch {
	case !ok:
		return r.fail(255, "Invalid command: %s", r.verb)
	case len(r.args) < operands:
		return r.fail(255, "Bad arguments")
	case len(r.args) > operands && r.verb != "put":
		return r.fail(255, "Too many arguments")
	case forUser && s.sdk < 29 && (r.verb == "list" || r.verb == "delete"):
		return r.fail(255, "--user not supported for delete and list.")
	}
	namespace := strings.ToLower(r.optional())
	if !slices.Contains([]string{"system", "secure", "global"}, namespace) {
		return r.fail(255, "Invalid namespace '%s'", r.last)
	}
	name := namespace + "/" + r.optional()
	value, exists := s.setting(name)
	switch r.verb {
	case "list":
		s.eachSetting(name, func(key, value string) { r.Printf("%s=%s\n", key, value) })
	case "put":
		if value = r.optional(); len(name)+len(value) > maxSetting {
			return illegalArgument("The name and value of a setting may have %d bytes together", maxSetting)
		}
		if r.UID == vfs.Root {
			return s.putSettingsAs("root", name, value)
		}
		return s.putSettingsAs("com.android.shell", name, value)
	case "delete":
		rows := 0
		if exists {
			defer s.configure()
			if err := s.store.update(func(st *state) { st.Settings[name] = nil; delete(st.Writers, name) }); err != nil {
				return err
			}
			rows = 1
		}
		r.Printf("Deleted %d rows\n", rows)
	case "get":
		if !exists {
			value = "null"
		}
		r.Printf("%s\n", value)
	}
	return nil
}

// dumpSettings is SettingsProvider's dump, without defaults and history.
func (s *system) dumpSettings(b *strings.Builder, _ []string) {
	for _, namespace := range []string{"global", "secure", "system"} {
		fmt.Fprintf(b, "%s SETTINGS (user 0)\n", strings.ToUpper(namespace))
		id := 0
		s.eachSetting(namespace+"/", func(key, value string) {
			id++
			fmt.Fprintf(b, "_id:%d name:%s pkg:%s value:%s\n", id, key, cmp.Or(s.store.get().Writers[namespace+"/"+key], "android"), value)
		})
		b.WriteString("\n")
	}
}

func (s *system) eachSetting(prefix string, visit func(key, value string)) {
	names := slices.AppendSeq([]string{androidIDSetting}, maps.Keys(defaultSettings))
	names = slices.AppendSeq(names, maps.Keys(s.store.get().Settings))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if value, ok := s.setting(name); ok && strings.HasPrefix(name, prefix) {
			visit(name[len(prefix):], value)
		}
	}
}

func (s *system) windowService(_ context.Context, r *request) error {
	d, arg := s.display(), r.optional()
	switch r.verb {
	case "size":
		var w, h uint16
		if _, err := fmt.Sscanf(arg, "%dx%d", &w, &h); err == nil {
			return s.putSettings("global/display_size_forced", fmt.Sprintf("%d,%d", w, h))
		} else if arg == "reset" {
			return s.putSettings("global/display_size_forced", "")
		} else if arg != "" {
			return r.fail(255, "Error: bad size %s", arg)
		}
		r.Printf("Physical size: %dx%d\n", s.config.Width, s.config.Height)
		if d.Width != s.config.Width || d.Height != s.config.Height {
			r.Printf("Override size: %dx%d\n", d.Width, d.Height)
		}
	case "density":
		return s.density(r, arg)
	case "dismiss-keyguard":
		s.ui.DismissKeyguard()
	case since(s, 31, "user-rotation", "set-user-rotation"):
		return s.userRotation(r, arg)
	default:
		return errUnknownCommand
	}
	return nil
}

func (s *system) density(r *request, arg string) error {
	var dpi int
	switch _, err := fmt.Sscan(arg, &dpi); {
	case arg == "":
		r.Printf("Physical density: %d\n", s.config.DPI)
		if dpi := s.display().DPI; dpi != s.config.DPI {
			r.Printf("Override density: %d\n", dpi)
		}
		return nil
	case arg == "reset":
		return s.putSettings("secure/display_density_forced", "")
	case err != nil:
		return r.fail(255, "Error: bad number java.lang.NumberFormatException: For input string: \"%s\"", arg)
	case dpi < minDPI:
		return r.fail(255, "Error: density must be >= %d", minDPI)
	}
	return s.putSettings("secure/display_density_forced", fmt.Sprint(dpi))
}

func (s *system) userRotation(r *request, mode string) error {
	switch {
	case mode == "free":
		return s.putSettings("system/accelerometer_rotation", "1")
	case mode == "lock":
		turns := cmp.Or(r.optional(), "0")
		if !slices.Contains([]string{"0", "1", "2", "3"}, turns) {
			return r.fail(255, "Error: Rotation argument must be -1 or a valid rotation constant.")
		}
		return s.putSettings("system/accelerometer_rotation", "0", "system/user_rotation", turns)
	case mode != "":
		return r.fail(255, "Error: argument needs to be either -d, free or lock.")
	case s.Setting("system", "accelerometer_rotation") == "0":
		r.Printf("lock %s\n", s.Setting("system", "user_rotation"))
	default:
		r.Printf("free\n")
	}
	return nil
}
