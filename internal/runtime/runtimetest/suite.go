// Package runtimetest is the one suite that every runtime must pass. It drives
// a whole daemon through the public client, as a user would.
package runtimetest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"image/png"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

// Rig is a farm whose Android 1 is booted, and how that Android may differ.
type Rig struct {
	Farm *dt.Farm
	// Cut breaks the connection to the Android, which then comes back by itself.
	Cut func()
	// ShellOnly is for an adbd that is not on Android.
	ShellOnly bool
	// Dial is a command line that prints what the device's port %d says.
	Dial string
	// FileSize is the size of the file to push and pull.
	FileSize int64
	// Untried is what the selftest cannot show of this Android.
	Untried Untried
}

// Awkward holds texts that a shell would love to interpret.
var Awkward = []string{
	`it's`, `"quoted"`, `$(echo no)`, "`echo no`", `$HOME`, `# not a comment`, `~`, `a & b; c | d`, "two\nlines", "tab\t", `*`, `back\slash`, `-n`, ``, `Zoë 東京 😀`, `%s`, `!!`, `{a,b}`,
}

// Run runs the suite. The cases share the rig, and each leaves the Android booted.
func Run(t *testing.T, rig Rig) {
	for _, c := range []struct {
		name   string
		screen bool
		run    func(*testing.T, Rig)
	}{
		{"exit codes and streams", false, exitCodes},
		{"any text arrives intact", false, anyText},
		{"a command is cut off at its time limit", false, timeLimit},
		{"push and pull", false, pushAndPull},
		{"data outlasts stop, restart and recreate", false, lifecycle},
		{"a reverse outlasts a lost connection", false, reverse},
		{"stock adb", false, stockADB},
		{"screen and input", true, screenAndInput},
		{"the example flow", true, exampleFlow},
		{"selftest", true, selftest},
		{"it outlasts the daemon", false, daemonRestart},
		{"delete", false, remove},
	} {
		if c.screen && rig.ShellOnly {
			continue
		}
		ok := t.Run(c.name, func(t *testing.T) {
			defer rig.Farm.Use(t)()
			c.run(t, rig)
		})
		if !ok {
			return
		}
	}
}

func exitCodes(t *testing.T, rig Rig) {
	f := rig.Farm
	for _, code := range []int{0, 1, 7, 255} {
		got := f.Ended(f.Shell(t.Context(), dt.Command(1, "sh", "-c", fmt.Sprintf(`printf 'out\377'; echo err >&2; exit %d`, code))))
		out := got.Output[1].Shell
		if got.OK() != (code == 0) || out.ExitCode != code || string(out.StdoutRaw) != "out\xff" || out.Stderr != "err\n" {
			t.Errorf("exit %d: %+v %+v", code, got.Results, out)
		}
	}
}

func anyText(t *testing.T, rig Rig) {
	f := rig.Farm
	got := f.Done(f.Shell(t.Context(), dt.Command(1, append([]string{"printf", "<%s>"}, Awkward...)...))).Output[1].Shell.Stdout
	if want := "<" + strings.Join(Awkward, "><") + ">"; got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func timeLimit(t *testing.T, rig Rig) {
	f, slow := rig.Farm, dt.Command(1, "sleep", "600")
	slow.Timeout = 0.2
	if got := f.Ended(f.Shell(t.Context(), slow)); got.Results[1].Code != api.CodeTimeout || got.Output[1].Shell.ExitCode != -1 {
		t.Errorf("got %+v", got.Results)
	}
	if got := f.Sh(1, "echo still here"); got != "still here\n" {
		t.Errorf("afterwards: %q", got)
	}
}

func pushAndPull(t *testing.T, rig Rig) {
	const name = "a b'$(c).bin"
	f, sent, received := rig.Farm, sha256.New(), sha256.New()
	content := io.TeeReader(io.LimitReader(rand.NewChaCha8([32]byte{}), rig.FileSize), sent)
	f.Done(f.Push(t.Context(), "1", client.Upload{Name: name, Body: content, Size: rig.FileSize}, client.PushOptions{Remote: "/data/local/tmp/new/"}))
	if n := dt.Must(f.Pull(t.Context(), 1, "/data/local/tmp/new/"+name, received))(t); n != rig.FileSize || !bytes.Equal(sent.Sum(nil), received.Sum(nil)) {
		t.Errorf("%d other bytes came back", n)
	}
	if files := dt.Must(f.Files(t.Context(), 1, "/data/local/tmp/new"))(t).Files; len(files) != 1 || files[0].Name != name || files[0].Size != rig.FileSize {
		t.Errorf("the folder holds %+v", files)
	}
	dt.Refused(f.Pull(t.Context(), 1, "/data/local/tmp/absent", io.Discard))(t, api.CodeNotFound, "absent")
	f.Sh(1, "rm -r /data/local/tmp/new")
}

func lifecycle(t *testing.T, rig Rig) {
	f := rig.Farm
	f.Sh(1, "echo kept > /data/local/tmp/mark")
	f.Do(api.ActionStop, "1")
	if a := f.Android(1); a.State != api.StateStopped || a.ADBPort != 0 {
		t.Errorf("stopped: %+v", a)
	}
	if got := f.Ended(f.Shell(t.Context(), dt.Command(1, "true"))).Results[1]; got.Code != api.CodeDeviceUnavailable {
		t.Errorf("a command while stopped: %+v", got)
	}
	for _, action := range []api.Action{api.ActionStart, api.ActionStart, api.ActionRestart, api.ActionRecreate} {
		f.Do(action, "1")
		if got := f.Sh(1, "cat /data/local/tmp/mark"); got != "kept\n" {
			t.Errorf("after %s: %q", action, got)
		}
	}
}

func reverse(t *testing.T, rig Rig) {
	const port = 18080
	f := rig.Farm
	hears := func(want string) bool {
		out := f.Ended(f.Shell(t.Context(), dt.Command(1, "sh", "-c", fmt.Sprintf(rig.Dial, port)))).Output[1].Shell
		return out != nil && out.Stdout == want && (out.ExitCode == 0) == (want != "")
	}
	for _, greeting := range []string{"first", "second"} {
		if got := dt.Must(f.Reverse(t.Context(), api.ReverseRequest{Selector: "1", Port: port, To: dt.Greeter(t, greeting)}))(t); len(got.Failed) > 0 || !hears(greeting) {
			t.Fatalf("%s backend: %+v", greeting, got)
		}
	}
	boots := func() int { return strings.Count(fmt.Sprint(dt.Must(f.Logs(t.Context(), 1, 200))(t)), "booted") }
	before := boots()
	rig.Cut()
	dt.Eventually(t, "it is back, with its reverse", func() bool { return boots() > before && hears("second") })

	dt.Must(f.Reverse(t.Context(), api.ReverseRequest{Selector: "1", Port: port, Remove: true}))(t)
	if !hears("") {
		t.Error("the port still answers")
	}
}

func stockADB(t *testing.T, rig Rig) {
	f, adb := rig.Farm, lab.ADBServer(t)
	f.Trust(adb, api.TrustRequest{})
	adb.Connect(t, f.Android(1).Serial)
	if got := adb.Run(t, "shell", "echo through the farm"); got != "through the farm\n" {
		t.Errorf("got %q", got)
	}
	_, backend, _ := strings.Cut(dt.Greeter(t, "from the client's host"), ":")
	adb.Run(t, "reverse", "tcp:18081", "tcp:"+backend)
	if got := adb.Run(t, "shell", fmt.Sprintf(rig.Dial, 18081)); got != "from the client's host" {
		t.Errorf("reverse: %q", got)
	}
	// Forwarded to the reversed port, a connection crosses the farm twice.
	if got := dt.Hear(t, "127.0.0.1:"+strings.TrimSpace(adb.Run(t, "forward", "tcp:0", "tcp:18081"))); got != "from the client's host" {
		t.Errorf("forward: %q", got)
	}
}

func screenAndInput(t *testing.T, rig Rig) {
	f, one := rig.Farm, api.InputTarget{IDs: []int{1}}
	find := func(query string) (api.Screen, api.Element) {
		screen := dt.Must(f.Screen(t.Context(), 1, client.ScreenOptions{Find: query}))(t)
		if len(screen.Elements) != 1 {
			t.Fatalf("%s: %+v", query, screen)
		}
		return screen, screen.Elements[0]
	}
	tap := func(query string) {
		screen, e := find(query)
		x, y := float64(e.Bounds[0]+e.Bounds[2])/2, float64(e.Bounds[1]+e.Bounds[3])/2
		dt.Must(f.Tap(t.Context(), api.TapRequest{InputTarget: one, X: x / float64(screen.Width), Y: y / float64(screen.Height)}))(t)
	}
	f.Done(f.LaunchApp(t.Context(), api.LaunchRequest{AppRequest: api.AppRequest{Selection: api.Selection{Selector: "1"}, Package: "dev.superfarm.notes"}}))
	tap("desc:New note")
	tap("id:title")
	const text = `it's "$(a)" #1 ~ & 100%s`
	dt.Must(f.TypeText(t.Context(), api.TextRequest{InputTarget: one, Value: text}))(t)
	screen, field := find("id:title")
	if field.Text != text {
		t.Errorf("the field holds %q", field.Text)
	}
	shot := dt.Must(png.DecodeConfig(bytes.NewReader(dt.Must(f.Screenshot(t.Context(), 1))(t))))(t)
	if shot.Width != screen.Width || shot.Height != screen.Height {
		t.Errorf("the screenshot is %dx%d, the screen %dx%d", shot.Width, shot.Height, screen.Width, screen.Height)
	}
}

func exampleFlow(t *testing.T, rig Rig) {
	f := rig.Farm
	if report := f.Done(f.StartRun(t.Context(), api.RunRequest{Selector: "1", Name: "examples/add-note"})).Output[1].Run; len(report.Steps) < 5 {
		t.Errorf("got %+v", report)
	}
}

func selftest(t *testing.T, rig Rig) {
	f := rig.Farm
	report := f.Done(f.Selftest(t.Context(), 1)).Output[1].Selftest
	for _, check := range report.Checks {
		// Only the simulator's runtime brings a server of scrcpy's, and no test downloads one.
		if report.Runtime != api.RuntimeSim && (check.ID == "scrcpy" && check.Status == api.CheckWarn || check.Detail == "scrcpy's server does not run") {
			continue
		}
		rig.Untried.Judge(t, check)
	}
	if a := f.Android(1); report.Runtime != a.Runtime || report.Simulated != a.Simulated {
		t.Errorf("the report is labelled %q, %v", report.Runtime, report.Simulated)
	}
}

// Untried names the checks of a selftest that must be skipped, and those that must warn.
// All others must hold.
type Untried struct{ Skips, Warns []string }

// Judge fails the test unless a check has the status that it must.
func (u Untried) Judge(t *testing.T, check api.Check) {
	t.Helper()
	want := api.CheckOK
	if slices.Contains(u.Skips, check.ID) {
		want = api.CheckSkip
	} else if slices.Contains(u.Warns, check.ID) {
		want = api.CheckWarn
	}
	if check.Status != want {
		t.Errorf("want %s: %+v", want, check)
	}
}

func daemonRestart(t *testing.T, rig Rig) {
	f := rig.Farm
	f.Restarted()
	f.AwaitState(1, api.StateBooted)
	if got := f.Sh(1, "cat /data/local/tmp/mark"); got != "kept\n" {
		t.Errorf("got %q", got)
	}
}

func remove(t *testing.T, rig Rig) {
	f := rig.Farm
	f.Do(api.ActionDelete, "1")
	f.Restarted()
	dt.Refused(f.Instance(t.Context(), 1))(t, api.CodeNotFound, "no Android 1")
}
