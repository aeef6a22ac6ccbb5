package redroid_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/redroid"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
	"github.com/superfarm/superfarm/lab"
)

const egg, traceur, notes = "com.android.egg", "com.android.traceur", "dev.superfarm.notes"

// android is a simulated Android that counts its commands, and can have them rewritten.
type android struct {
	adb.Conn
	t        *testing.T
	sim      *simdroid.Android
	commands int
	rewrite  *strings.Replacer
}

func boot(t *testing.T, version string, packages ...string) *android {
	sim, conn := simtest.Boot(t, func(c *simdroid.Config) {
		c.Version, c.SystemPackages = version, append([]string{egg, traceur}, packages...)
	})
	return &android{Conn: conn, t: t, sim: sim, rewrite: strings.NewReplacer()}
}

func (a *android) Open(ctx context.Context, service string) (adb.Stream, error) {
	a.commands++
	return a.Conn.Open(ctx, a.rewrite.Replace(service))
}

// prepare expects a warning with each of the words, and no other.
func (a *android) prepare(s redroid.Setup, words ...string) (commands int) {
	a.t.Helper()
	a.commands = 0
	warnings, err := redroid.Prepare(a.t.Context(), device.New(a), s)
	if err != nil || !slices.EqualFunc(warnings, words, strings.Contains) {
		a.t.Errorf("got %q, %v; want %q", warnings, err, words)
	}
	return a.commands
}

func (a *android) expect(line, want string) {
	a.t.Helper()
	var out strings.Builder
	_, err := adb.Shell(a.t.Context(), a.Conn, adb.Command{Line: line, Stdout: &out, Stderr: &out})
	if got := strings.Join(strings.Fields(strings.ReplaceAll(out.String(), "package:", "")), " "); got != want || err != nil {
		a.t.Errorf("%s: got %q, %v; want %q", line, got, err, want)
	}
}

const disabled, scales = "pm list packages -d", "settings list global | grep _scale= | cut -d= -f2"

func everything() redroid.Setup {
	return redroid.Setup{
		Trim: true, DisableAnimations: true, AndroidID: "00FF00ff00ff00ff", Locale: "en_us", Timezone: "Europe/Berlin",
		Props: map[string]string{"ro.at.boot": "1", "debug.a": `it's "$(id)" *`, "persist.b": "2"},
	}
}

func TestPrepareOnEachVersion(t *testing.T) {
	for version := 9; version <= 16; version++ {
		a := boot(t, fmt.Sprint(version))
		if first, second := a.prepare(everything()), a.prepare(everything()); first != 2 || second != 1 {
			t.Errorf("Android %d: %d commands, then %d", version, first, second)
		}
		a.expect(disabled+"; "+scales, egg+" "+traceur+" 0 0 0")
		a.expect("settings get secure android_id; getprop persist.sys.timezone; settings get global auto_time_zone", "00ff00ff00ff00ff Europe/Berlin 0")
		a.expect("getprop debug.a; getprop persist.b; getprop ro.at.boot", `it's "$(id)" * 2`)

		if place := (redroid.Setup{Geo: " 52.52, -13.405"}); version < 12 {
			a.prepare(place, "device.geo: setting the location needs Android 12")
		} else {
			a.prepare(place)
			a.expect("dumpsys location | grep -c 'mock location=.* 52.520000,-13.405000'", "3")
		}
	}
}

func TestAnEmptySetupChangesNothing(t *testing.T) {
	if commands := boot(t, "13").prepare(redroid.Setup{}); commands != 1 {
		t.Errorf("%d commands", commands)
	}
}

func TestTrimmingFollowsTheSettings(t *testing.T) {
	a := boot(t, "13")
	a.expect("pm disable-user "+traceur+" >/dev/null", "") // by its owner, for good
	a.prepare(redroid.Setup{Trim: true, TrimExtra: []string{notes, "not.installed"}})
	a.expect(disabled, egg+" "+traceur+" "+notes)
	a.prepare(redroid.Setup{Trim: true, TrimExtra: []string{notes}, TrimKeep: []string{notes}})
	a.expect(disabled, egg+" "+traceur)
	a.prepare(redroid.Setup{TrimExtra: []string{notes}})
	a.expect(disabled, traceur)

	// As if it had been stopped before it saved that.
	a.expect("pm disable-user "+egg+" >/dev/null", "")
	a.prepare(redroid.Setup{})
	a.prepare(redroid.Setup{})
	a.expect(disabled+"; settings list global | grep superfarm", traceur)
}

func TestTrimmingManyPackages(t *testing.T) {
	var many []string
	for i := range 100 {
		many = append(many, fmt.Sprint("com.example.app", i))
	}
	a := boot(t, "13", many...)
	a.prepare(redroid.Setup{Trim: true, TrimExtra: many})
	a.expect(disabled+" example | wc -l", "100")
}

func TestAChangeOnTheDeviceOutlastsARestart(t *testing.T) {
	a, s := boot(t, "13"), everything()
	a.prepare(s)
	const state = "getprop persist.sys.timezone; getprop persist.sys.locale; " + scales
	a.expect("cmd alarm set-timezone Asia/Tokyo; su 0 setprop persist.sys.locale fr-FR; settings put global animator_duration_scale 5", "")
	a.prepare(s)
	a.expect(state, "Asia/Tokyo fr-FR 5 0 0")
	s.Timezone, s.Locale, s.DisableAnimations = "UTC", "de-DE", false
	a.prepare(s, "after the next restart")
	a.expect(state, "UTC de-DE 1 1 1")
}

func TestBadInputIsAWarning(t *testing.T) {
	a := boot(t, "13")
	a.prepare(redroid.Setup{
		Trim: true, TrimExtra: []string{"a; reboot", "com.android.settings"}, AndroidID: "abc", Timezone: "Mars/Base", Locale: "no such", Geo: "91,0",
		Props: map[string]string{"service.adb.root": "1"},
	}, "not a package name", "com.android.settings stays enabled", "device.android_id", "no time zone", "cannot be set", "device.locale", "no location")
	a.prepare(redroid.Setup{Trim: true, Geo: "Berlin"}, "not latitude,longitude")
	a.expect(disabled+"; getprop service.adb.root", egg+" "+traceur)
}

func TestARefusalIsAWarningAndIsTriedAgain(t *testing.T) {
	a, s := boot(t, "13"), everything()
	s.Locale = "de-DE"
	a.sim.SetFaults(simdroid.Faults{NoRoot: true})
	a.rewrite = strings.NewReplacer("disable-user --user 0 "+egg, "disable "+egg, "disable-user", "enable", "set-timezone Europe/Berlin", "set-timezone Nowhere")
	a.prepare(s, "needs root", "could not disable "+egg+": Exception occurred while executing 'disable': java.lang.SecurityException: Shell cannot",
		"could not disable "+traceur+": Package "+traceur+" new state: enabled", "does not know that zone", "could not set the property persist.b")
	a.expect(scales, "0 0 0")

	a.sim.SetFaults(simdroid.Faults{})
	a.rewrite = strings.NewReplacer()
	a.prepare(s, "after the next restart")
	a.expect(disabled+"; getprop persist.sys.timezone", egg+" "+traceur+" Europe/Berlin")
}

func TestAnAndroidThatMisbehaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := boot(t, "13")
		for _, faults := range []simdroid.Faults{{Garbage: true}, {NeverBoots: true}} {
			a.sim.SetFaults(faults)
			a.prepare(everything(), "settings cannot be read")
		}
		a.sim.SetFaults(simdroid.Faults{Hang: true})
		if _, err := redroid.Prepare(t.Context(), device.New(a), everything()); api.CodeOf(err) != api.CodeTimeout {
			t.Errorf("hung: %v", err)
		}
		a.Close()
		if _, err := redroid.Prepare(t.Context(), device.New(a), everything()); api.CodeOf(err) != api.CodeDeviceUnavailable {
			t.Errorf("gone: %v", err)
		}
	})
}

// The script also runs in Android's own shell, where stubs play its programs.
func TestPrepareThroughTheRealAdbdAndMksh(t *testing.T) {
	const note = `echo "${0##*/} $*" >>/data/local/tmp/calls`
	adbd := lab.ADBD(t, lab.Mksh,
		lab.Stub("sh", `exec mksh "$@"`),
		lab.Stub("settings", note), lab.Stub("cmd", note), lab.Stub("setprop", "exit 1"), lab.Stub("su", note),
		lab.Stub("getprop", `[ $# = 1 ] && echo Europe/Berlin || echo '[ro.product.locale]: [en-US]'`),
		lab.Stub("pm", `case "$*" in
			*-e) echo package:`+egg+`; echo package:`+traceur+`;;
			*egg) echo "Package $4 new state: disabled-user";;
			*traceur) printf '\nNo /* way\n\tat a.Stack\n' >&2; exit 255;;
		esac`))
	conn, err := adb.Dial(t.Context(), adbd.Address, adb.Options{})
	lab.Check(t, err)
	defer conn.Close()
	warnings, err := redroid.Prepare(t.Context(), device.New(conn), everything())
	if !slices.Equal(warnings, []string{"could not disable " + traceur + ": No /* way"}) || err != nil {
		t.Errorf("%q, %v", warnings, err)
	}
	calls, err := os.ReadFile(adbd.Path("/data/local/tmp/calls"))
	lab.Check(t, err)
	for _, want := range []string{`su 0 setprop debug.a it's "$(id)" *`, "settings put global superfarm_timezone Europe/Berlin", "settings put global superfarm_animations off"} {
		if !strings.Contains(string(calls), want+"\n") {
			t.Errorf("no %q in\n%s", want, calls)
		}
	}
}
