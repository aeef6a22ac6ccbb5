//go:build linux

package integration_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

// scrcpyStandIn takes the options that scrcpy 4.1's cli.c does, of those that the
// farm uses, within its ranges. Like scrcpy it reaches the device through $ADB,
// and passes on a greeting from there. Its window is a file, named by the title's id.
const scrcpyStandIn = `#!/bin/sh
fail() { echo "ERROR: $*" >&2; exit 1; }
for arg; do
	value=${arg#*=} most=
	case $arg in
	--serial=?*) serial=$value ;;
	--window-title=*) window=$WINDOWS/${value%%:*} ;;
	--no-audio | --always-on-top) ;;
	--video-bit-rate=?*) most=2147483647 ;;
	--max-size=?* | --max-fps=?* | --window-width=?* | --window-height=?*) most=65535 ;;
	--window-x=?* | --window-y=?*) most=32767 ;;
	*) fail "unrecognized option $arg" ;;
	esac
	[ -z "$most" ] || [ "$value" -le $most ] || fail "could not parse $arg"
done
greeting=$("$ADB" -s "$serial" shell echo "'[server] INFO: Device:'") || fail "no device"
trap 'sleep "${SLOW:-0}"; rm "$window"; exit' TERM
printf '%s\n' $$ "$@" >"$window"
echo "$greeting"
while [ -e "$window" ]; do sleep 0.02; done
`

// windowRig is a farm of three booted Androids, on a machine with a display, Debian's adb and the stand-in.
type windowRig struct {
	*dt.Farm
	t       *testing.T
	adb     *lab.ADB
	windows string
}

func newWindowRig(t *testing.T) windowRig {
	r, bin := windowRig{t: t, adb: lab.ADBServer(t), windows: t.TempDir()}, t.TempDir()
	lab.Check(t, os.WriteFile(filepath.Join(bin, "scrcpy"), []byte(scrcpyStandIn), 0o700))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("DISPLAY", "stand-in")
	t.Setenv("WINDOWS", r.windows)
	r.Farm = dt.Start(t, "adb.server="+r.adb.Address, "adb.binary="+r.adb.Program)
	r.Boot(3)
	return r
}

func windowsOf(selector string) api.WindowRequest {
	return api.WindowRequest{InputTarget: api.InputTarget{Selector: selector}}
}

// are checks that the farm lists these windows, and that these are there.
func (r windowRig) are(ids ...int) {
	r.t.Helper()
	dt.Eventually(r.t, fmt.Sprint("the windows are ", ids), func() bool {
		var listed, there []int
		for _, w := range dt.Must(r.Windows(r.t.Context()))(r.t).Windows {
			listed = append(listed, w.ID)
		}
		for _, entry := range dt.Must(os.ReadDir(r.windows))(r.t) {
			there = append(there, dt.Must(strconv.Atoi(entry.Name()))(r.t))
		}
		return slices.Equal(listed, ids) && slices.Equal(there, ids)
	})
}

// run returns the process id of a window's scrcpy, and then its arguments.
func (r windowRig) run(id int) []string {
	r.t.Helper()
	return strings.Split(strings.TrimSpace(string(dt.Must(os.ReadFile(filepath.Join(r.windows, strconv.Itoa(id))))(r.t))), "\n")
}

func (r windowRig) succeeds(results api.Results, err error) api.Results {
	r.t.Helper()
	if err != nil || len(results.Failed) > 0 {
		r.t.Fatalf("%+v, %v", results, err)
	}
	return results
}

func TestWindowsOpenTileAndClose(t *testing.T) {
	r := newWindowRig(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if got := dt.Must(r.OpenWindows(ctx, windowsOf("1")))(t).Results[1]; got.OK || !strings.Contains(got.Detail, "sf adb trust") {
		t.Errorf("with a key that is not trusted: %+v", got)
	}
	r.Trust(r.adb, api.TrustRequest{Name: "user"})
	r.Set("stream.scrcpy_extra_args=--always-on-top")
	dt.Must(r.Patch(ctx, 1, api.PatchRequest{Patch: map[string]any{"name": "one"}}))(t)
	for event, err := range r.Events(ctx) {
		if lab.Check(t, err); event.Type == api.EventHello {
			r.succeeds(r.OpenWindows(ctx, windowsOf("1")))
		} else if slices.Contains(event.Changed, api.TopicWindows) {
			break
		}
	}
	first := r.run(1)
	if want := []string{
		"--serial=" + r.Android(1).Serial, "--window-title=1: one", "--no-audio", "--video-bit-rate=2000000", "--max-size=720", "--max-fps=20", "--always-on-top",
	}; !slices.Equal(first[1:], want) {
		t.Errorf("got %q, want %q", first[1:], want)
	}
	if got := r.succeeds(r.OpenWindows(ctx, windowsOf("1,2"))); got.Results[1].Detail != "is open already" || r.run(1)[0] != first[0] {
		t.Errorf("got %+v", got)
	}
	r.are(1, 2)

	r.adb.Connect(t, r.Android(3).Serial) // the user's own, which must stay
	r.succeeds(r.TileWindows(ctx, api.GridRequest{InputTarget: api.InputTarget{Selector: "all"}, Width: 600, Height: 2000}))
	r.are(1, 2, 3)
	if one, three := r.run(1), r.run(3); one[0] == first[0] || !slices.Contains(one, "--window-y=40") || slices.Contains(three, "--window-y=40") {
		t.Errorf("in a tall area: %q and %q", one, three)
	}
	r.succeeds(r.CloseWindows(ctx, windowsOf("2,3")))
	r.are(1)
	if devices := r.adb.Run(t, "devices"); strings.Contains(devices, r.Android(2).Serial) || !strings.Contains(devices, r.Android(3).Serial) {
		t.Errorf("adb is left with %s", devices)
	}
	lab.Check(t, os.Remove(filepath.Join(r.windows, "1"))) // as its user closes it
	r.are()

	r.Set("stream.scrcpy_extra_args=--no-such")
	if got := dt.Must(r.OpenWindows(ctx, windowsOf("1")))(t).Results[1]; got.Code != api.CodeCommandFailed || !strings.Contains(got.Detail, "unrecognized option --no-such") {
		t.Errorf("got %+v", got)
	}
}

func TestAWindowEndsWithItsTokenItsAndroidOrTheDaemon(t *testing.T) {
	r, ctx := newWindowRig(t), t.Context()
	r.Trust(r.adb, api.TrustRequest{Name: "user"})
	made, narrow := r.As(api.ScopeOperate, "1")
	r.succeeds(r.OpenWindows(ctx, windowsOf("all")))
	if got := dt.Must(narrow.Windows(ctx))(t).Windows; len(got) != 1 || len(r.succeeds(narrow.CloseAllWindows(ctx)).Results) != 1 {
		t.Errorf("a narrow token sees %v", got)
	}
	r.are(2, 3)
	t.Setenv("SLOW", "0.3")
	r.succeeds(narrow.OpenWindows(ctx, windowsOf("1")))
	t.Setenv("SLOW", "")
	dt.Must(r.RevokeToken(ctx, made.Name))(t)
	if got := r.succeeds(r.OpenWindows(ctx, windowsOf("1"))).Results[1]; got.Detail != "opened" {
		t.Errorf("in place of one that is closing: %+v", got)
	}
	r.are(1, 2, 3)
	r.Do(api.ActionStop, "2")
	r.are(1, 3)
	if got := dt.Must(r.OpenWindows(ctx, windowsOf("2")))(t).Results[2]; got.Code != api.CodeDeviceUnavailable {
		t.Errorf("of a stopped Android: %+v", got)
	}
	if r.Halt(); len(dt.Must(os.ReadDir(r.windows))(t)) > 0 {
		t.Error("a window outlived the daemon")
	}
}

func TestAMachineWithoutWindowsSaysWhatItLacks(t *testing.T) {
	f, bin := dt.Start(t), t.TempDir()
	f.Sims(17)
	for _, name := range []string{"DISPLAY", "WAYLAND_DISPLAY"} {
		t.Setenv(name, "")
	}
	t.Setenv("PATH", bin)
	lacks := func(words string) {
		t.Helper()
		dt.Refused(f.OpenWindows(t.Context(), windowsOf("1")))(t, api.CodeRefused, words)
		if list := dt.Must(f.Windows(t.Context()))(t); list.Available || !strings.Contains(list.Reason, words) {
			t.Errorf("got %+v, want %q", list, words)
		}
	}
	lacks("install scrcpy")
	lab.Check(t, os.WriteFile(filepath.Join(bin, "scrcpy"), []byte(scrcpyStandIn), 0o700))
	lacks("no display")
	t.Setenv("WAYLAND_DISPLAY", "stand-in")
	lacks("adb.binary")
	dt.Refused(f.OpenWindows(t.Context(), windowsOf("all")))(t, api.CodeValidation, "up to 16")
}
