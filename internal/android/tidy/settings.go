package tidy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
)

// Android and its makers' apps keep their own state among the settings, under
// names that no list could hold. But the provider records who last changed each
// one, so we put back what a holder's hand changed, and leave what Android did.

const shellPackage = "com.android.shell"

var (
	namespaces   = []string{"system", "secure", "global"}
	settingLines = []string{
		settings("list", "system"), settings("list", "secure"), settings("list", "global"),
		`dumpsys settings | grep -E '^_id:|^[A-Z]+ SETTINGS '`,
	}

	// hands are the writers that act for a person, besides the apps that were added.
	hands = []string{shellPackage, "root", "com.android.settings"}

	// choices are put back whoever wrote them: the system does, when asked through
	// a service or a quick setting, and never of its own accord. The value is what
	// Android assumes where there is none. It keeps a proxy or a scale in force
	// when the setting is only deleted, and writes some back by itself.
	choices = map[string]string{
		"system/font_scale": "1.0", "system/accelerometer_rotation": "0", "system/user_rotation": "0",
		"system/screen_off_timeout": "", "system/screen_brightness_mode": "", "system/time_12_24": "",
		"secure/default_input_method": "", "secure/enabled_accessibility_services": "",
		"global/window_animation_scale": "1.0", "global/transition_animation_scale": "1.0", "global/animator_duration_scale": "1.0",
		"global/http_proxy": ":0", "global/private_dns_mode": "", "global/private_dns_specifier": "",
		"global/auto_time": "", "global/auto_time_zone": "", "global/stay_on_while_plugged_in": "",
	}

	// untouched are the farm's way to the device, and what modes puts back.
	untouched = []string{"global/adb_enabled", "global/adb_wifi_enabled", "global/display_size_forced", "secure/display_density_forced"}

	dumpHeading = regexp.MustCompile(`^([A-Z]+) SETTINGS \(user (\d+)`)
	dumpRow     = regexp.MustCompile(`^_id:\S+ name:(.*?)(?: pkg:(\S+))? value:`)

	errUnsteady = errors.New("two lists disagree")
)

// null is how Android prints a setting that has no value.
const null = "null"

// settings returns a command on a key of the first user's, or on a whole namespace.
func settings(verb, key string, value ...string) string {
	words := adb.Quote(slices.Concat([]string{verb}, strings.SplitN(key, "/", 2), value)...)
	if verb == "list" || verb == "delete" {
		// Android 9 refuses to be told the user for these, and takes the first by itself.
		return "settings --user 0 " + words + " || settings " + words
	}
	return "settings --user 0 " + words
}

func parseWriters(dump string) map[string]string {
	writers, namespace := map[string]string{}, ""
	for line := range strings.Lines(dump) {
		if m := dumpHeading.FindStringSubmatch(line); m != nil {
			if namespace = strings.ToLower(m[1]); m[2] != "0" || !slices.Contains(namespaces, namespace) {
				namespace = ""
			}
		} else if m := dumpRow.FindStringSubmatch(line); m != nil && namespace != "" {
			writers[namespace+"/"+m[1]] = m[2]
		}
	}
	return writers
}

// parseList reads `settings list`, which escapes nothing: a line may be a
// setting, or more of the one before. It returns the keys that it cannot be sure of.
func (s *state) parseList(namespace, list string) (doubtful []string) {
	var last string
	before := map[string]string{}
	for line := range strings.Lines(list) {
		key, value, found := s.cutName(namespace, strings.TrimSuffix(line, "\n"))
		switch _, again := s.settings[key]; {
		case !found:
			doubtful = append(doubtful, last)
		case again:
			doubtful = append(doubtful, last, key, before[key])
		default:
			s.settings[key], before[key], last = value, last, key
		}
	}
	slices.Sort(doubtful)
	return slices.DeleteFunc(slices.Compact(doubtful), func(key string) bool { return key == "" })
}

func (s *state) cutName(namespace, line string) (key, value string, found bool) {
	for i, c := range line {
		if c != '=' {
			continue
		}
		key = namespace + "/" + line[:i]
		if _, found = s.writers[key]; found {
			return key, line[i+1:], true
		}
	}
	return "", "", false
}

func (s *state) readSettings(ctx context.Context, d *device.Device, answers []answer) error {
	s.settings, s.writers = map[string]string{}, parseWriters(answers[len(namespaces)].text)
	var doubtful, lines []string
	listed := 0
	for i, namespace := range namespaces {
		if answers[i].failed || answers[i].text == "" {
			return unreadable("list of settings")
		}
		doubtful = append(doubtful, s.parseList(namespace, answers[i].text)...)
		listed += len(answers[i].text)
	}
	for _, key := range doubtful {
		lines = append(lines, settings("get", key))
	}
	values, err := ask(ctx, d, lines...)
	if err != nil {
		return err
	}
	for i, key := range doubtful {
		s.settings[key] = strings.TrimSuffix(values[i].text, "\n")
	}
	// Unless every byte is accounted for, a setting was missed, and would later pass for an added one.
	for key, value := range s.settings {
		_, name, _ := strings.Cut(key, "/")
		listed -= len(name + "=" + value + "\n")
	}
	if listed != 0 {
		return errUnsteady
	}
	return nil
}

func (j *job) byHolder(s state, key string) bool {
	writer := s.writers[key]
	_, had := j.b.Apps[writer]
	return slices.Contains(hands, writer) || !had && !s.apps[writer].System && strings.Contains(writer, ".")
}

func (j *job) planSettings(p *plan, s state) {
	both := maps.Clone(s.settings)
	maps.Copy(both, j.b.Settings)
	for _, key := range slices.Sorted(maps.Keys(both)) {
		was, had := j.b.Settings[key]
		now, has := s.settings[key]
		assumed, chosen := choices[key]
		byHolder, unset := !has || j.byHolder(s, key), !had || was == null
		line := settings("put", key, was)
		switch {
		case slices.Contains(untouched, key), had && has && was == now, unset && !has, !byHolder && !chosen:
			continue
		case !unset:
		case !byHolder && (now == assumed || now == null):
			continue
		case assumed != "" && now != assumed: // the next pass deletes it
			line = settings("put", key, assumed)
		default:
			line = settings("delete", key)
		}
		p.steps = append(p.steps, step{setBack, fmt.Sprintf("the setting %.100q", key), line})
	}
}

// modes is the state that a service keeps, and that a setting at most mirrors.
// A device may lack any of the commands.
var modes = []struct {
	name, get string
	value     *regexp.Regexp // its last group that matches is the value
	set       string
	words     map[string]string // for set, where they are not the value itself
}{
	{"size", "wm size", regexp.MustCompile(`(Physical) size: \S+\s*(?:Override size: (\d+x\d+))?`), "wm size", map[string]string{"Physical": "reset"}},
	{"density", "wm density", regexp.MustCompile(`(Physical) density: \S+\s*(?:Override density: (\d+))?`), "wm density", map[string]string{"Physical": "reset"}},
	{"night", "cmd uimode night", regexp.MustCompile(`^Night mode: (yes|no|auto|custom_\w+)`), "cmd uimode night", nil},
	{
		"airplane", "cmd connectivity airplane-mode", regexp.MustCompile(`^(enabled|disabled)`), "cmd connectivity airplane-mode",
		map[string]string{"enabled": "enable", "disabled": "disable"},
	},
	{"timezone", "getprop persist.sys.timezone", regexp.MustCompile(`^(\w[\w/+-]*)`), "cmd alarm set-timezone", nil},
}

func (s *state) parseModes(answers []answer) {
	s.modes = map[string]string{}
	for i, m := range modes {
		for n, group := range m.value.FindStringSubmatch(answers[i].text) {
			if n > 0 && group != "" {
				s.modes[m.name] = cmp.Or(m.words[group], group)
			}
		}
	}
}

func (j *job) planModes(p *plan, s state) {
	for _, m := range modes {
		if was := j.b.Modes[m.name]; was != "" && s.modes[m.name] != was {
			line := m.set + " " + adb.Quote(was)
			p.steps = append(p.steps, step{setBack, fmt.Sprintf("what %q sets", line), line})
		}
	}
}
