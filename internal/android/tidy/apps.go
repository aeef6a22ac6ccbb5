package tidy

import (
	"context"
	"hash/crc32"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/uia2"
)

// App is an installed app.
type App struct {
	Version int64 `json:"v,omitempty"`
	UID     int   `json:"u,omitempty"`
	// Place is a hash of the APK's path, which each install draws anew. It is 0 in the system's image.
	Place    uint32 `json:"p,omitempty"`
	System   bool   `json:"s,omitempty"`
	Disabled bool   `json:"d,omitempty"`
	Running  bool   `json:"r,omitempty"`
}

var appLines = []string{device.ListPackages + "-f -i -U --show-versioncode", device.ListPackages + "-3", device.ListPackages + "-d", "ps -A -o NAME"}

// sideloaders are the installers of an app that came from no store.
var sideloaders = []string{"", "null", shellPackage, "com.android.packageinstaller", "com.google.android.packageinstaller"}

func isHelper(pkg string) bool { return pkg == uia2.ServerPackage || pkg == uia2.TestPackage }

func (s *state) parseApps(answers []answer) error {
	s.apps, s.stored = map[string]App{}, map[string]bool{}
	for line := range strings.Lines(answers[0].text) {
		if rest, ok := strings.CutPrefix(line, "package:"); ok && !s.parseApp(rest) {
			return unreadable("list of apps")
		}
	}
	if len(s.apps) == 0 || slices.ContainsFunc(answers[:3], func(a answer) bool { return a.failed }) {
		return unreadable("list of apps")
	}
	for i, mark := range []func(*App){func(a *App) { a.System = false }, func(a *App) { a.Disabled = true }} {
		for line := range strings.Lines(answers[1+i].text) {
			if pkg, ok := strings.CutPrefix(strings.TrimSpace(line), "package:"); ok && !s.change(pkg, mark) {
				return errUnsteady // the first list lacks it
			}
		}
	}
	for process := range strings.FieldsSeq(answers[3].text) {
		pkg, _, _ := strings.Cut(process, ":")
		s.change(pkg, func(a *App) { a.Running = true })
	}
	return nil
}

// parseApp reads "PATH=NAME versionCode:1 installer=NAME uid:1". The path may hold "=".
func (s *state) parseApp(line string) bool {
	head, tail, _ := strings.Cut(line, " versionCode:")
	cut, words := strings.LastIndexByte(head, '='), strings.Fields(tail)
	if cut < 0 || len(words) == 0 {
		return false
	}
	place, pkg, app := head[:cut], head[cut+1:], App{System: true}
	app.Version, _ = strconv.ParseInt(words[0], 10, 64)
	if strings.HasPrefix(place, "/data/app/") || strings.HasPrefix(place, "/mnt/") {
		app.Place = crc32.ChecksumIEEE([]byte(place)) | 1
	}
	for _, word := range words[1:] {
		if uid, ok := strings.CutPrefix(word, "uid:"); ok {
			app.UID, _ = strconv.Atoi(uid)
		} else if installer, ok := strings.CutPrefix(word, "installer="); ok {
			s.stored[pkg] = !slices.Contains(sideloaders, installer)
		}
	}
	// What has no proper name could not be handed to a command.
	if device.CheckPackage(pkg) == nil {
		s.apps[pkg] = app
	}
	return true
}

func (s *state) change(pkg string, how func(*App)) (known bool) {
	app, known := s.apps[pkg]
	if known {
		how(&app)
		s.apps[pkg] = app
	}
	return known || device.CheckPackage(pkg) != nil
}

// pm acts for the first user alone, so that a work profile keeps its own copy of an app.
func pm(verb, pkg string) string { return adb.Quote("pm", verb, "--user", "0", pkg) }

func (j *job) planApps(p *plan, s state) {
	var updated []string
	for _, pkg := range slices.Sorted(maps.Keys(s.apps)) {
		now := s.apps[pkg]
		was, had := j.b.Apps[pkg]
		switch {
		case isHelper(pkg), !had && now.System: // which only an update of Android adds
			continue
		case !had && j.b.Overdue:
			p.left = append(p.left, "the added app "+pkg+mayBeOwners)
			continue
		case !had:
			p.steps = append(p.steps, step{appRemoved, "the added app " + pkg, pm("uninstall", pkg)})
			continue
		case now.Place == was.Place, now.Place == 0 && now.Version >= was.Version:
		case s.stored[pkg] && now.UID == was.UID && now.Version >= was.Version:
			updated = append(updated, pkg)
		default: // to uninstall it would lose the owner's data
			p.left = append(p.left, "the replaced app "+pkg)
		}
		switch subject := "the disabled app " + pkg; {
		case was.Disabled && !now.Disabled:
			p.steps = append(p.steps, step{appRestored, "the enabled app " + pkg, pm("disable-user", pkg)})
		case was.Disabled || !now.Disabled:
		case now.System && strings.Contains(j.said[subject], "Shell cannot change component state"):
			// The shell can undo all that a shell can do, so this is Android's own doing.
		default:
			p.steps = append(p.steps, step{appRestored, subject, pm("enable", pkg)})
		}
	}
	for _, pkg := range slices.Sorted(maps.Keys(j.b.Apps)) {
		if _, there := s.apps[pkg]; !there && !isHelper(pkg) {
			// This works where the APK is still on the device, as a system app's is.
			p.steps = append(p.steps, step{appRestored, "the removed app " + pkg, pm("install-existing", pkg)})
		}
	}
	if updated != nil {
		p.notes = append(p.notes, "a store updated "+some(updated))
	}
}

const homeIntent = "-a android.intent.action.MAIN -c android.intent.category.HOME"

var activityRecord = regexp.MustCompile(`ActivityRecord\{\w+ u0 ([\w.]+)/`)

// stop ends an app as gently as it can. A forced stop cancels its alarms, and it gets no
// messages until it is opened. Before Android 13, nothing else closes its screens.
func stop(pkg string, open bool) string {
	older := "kill"
	if open {
		older = "force-stop"
	}
	return adb.Quote("am", "stop-app", pkg) + " || " + adb.Quote("am", older, pkg)
}

// stopApps ends the apps that have a screen open, and those of the user's that
// have started since the baseline. One that ran in the background before may be
// the VPN through which the phone is reached.
func (j *job) stopApps(ctx context.Context, s state) error {
	answers, err := ask(ctx, j.d, "dumpsys activity activities | grep 'Hist '", "cmd package resolve-activity --brief "+homeIntent)
	if err != nil {
		return err
	}
	open := map[string]bool{}
	for _, match := range activityRecord.FindAllStringSubmatch(answers[0].text, -1) {
		open[match[1]] = true
	}
	// Android would replace a keyboard that is stopped, and turn off an accessibility service.
	spared := strings.FieldsFunc(strings.Join([]string{
		"android com.android.systemui", answers[1].text, j.b.Settings["secure/default_input_method"],
		j.b.Settings["secure/enabled_accessibility_services"], j.b.Settings["secure/always_on_vpn_app"],
	}, " "), func(r rune) bool { return strings.ContainsRune(" \n/:", r) })
	var stopping, lines []string
	for pkg, app := range s.apps {
		if (open[pkg] || app.Running && !app.System && !j.b.Apps[pkg].Running) && !isHelper(pkg) && !slices.Contains(spared, pkg) {
			stopping, lines = append(stopping, pkg), append(lines, stop(pkg, open[pkg]))
		}
	}
	if answers, err = ask(ctx, j.d, append(lines, "am start "+homeIntent)...); err != nil {
		return err
	}
	for i, pkg := range stopping {
		if !answers[i].failed {
			j.did(appStopped, pkg)
		}
	}
	return nil
}
