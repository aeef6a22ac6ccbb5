package simdroid_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
)

func faults(t *testing.T, specs ...string) simdroid.Faults {
	t.Helper()
	f, err := simdroid.ParseFaults(specs)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestParseFaults(t *testing.T) {
	want := simdroid.Faults{Slow: time.Second, Drop: 0.5, NeverIdle: true, Unplugged: true}
	if got := faults(t, " Slow = 1s,drop=0.5,", "never_idle", "", "battery=0%"); got != want {
		t.Errorf("got %+v", got)
	}
	for spec, want := range map[string]string{
		"slwo=1s": `did you mean "slow"?`, "zzzzzzzz": "the faults are slow, ", "slow=200": "as in slow=200ms", "slow=-1s": "needs a time",
		"drop=5": "from 0 to 1", "drop=NaN": "from 0 to 1", "hang=no": "takes no value", "battery": "0 to 100",
	} {
		if _, err := simdroid.ParseFaults([]string{spec}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}

func TestEveryFaultIsDistinctAndDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/simulator.md")
	if err != nil {
		t.Fatal(err)
	}
	seen := []simdroid.Faults{{}}
	for _, kind := range simdroid.FaultKinds() {
		if slices.Contains(seen, faults(t, kind.Example)) {
			t.Errorf("%s sets nothing of its own", kind.Name)
		}
		seen = append(seen, faults(t, kind.Example))
		if row := fmt.Sprintf("| `%s` | %s |", kind.Example, kind.Summary); !strings.Contains(string(page), row) {
			t.Errorf("docs/simulator.md lacks %s", row)
		}
	}
}

func FuzzParseFaults(f *testing.F) {
	f.Add("slow=1s,drop=0.5,battery=3,hang")
	f.Fuzz(func(t *testing.T, spec string) {
		if f, _ := simdroid.ParseFaults([]string{spec}); f.Slow < 0 || f.Boot > time.Hour || !(f.Drop >= 0 && f.Drop <= 1) || f.Battery > 100 {
			t.Errorf("%q gave %+v", spec, f)
		}
	})
}

// Each fault shows at once, and the same command is its control once it is cleared.
func TestFaultsComeAndGo(t *testing.T) {
	const dump = "echo old >/sdcard/d; uiautomator dump /sdcard/d; head -c 3 /sdcard/d"
	const policy = "wm dismiss-keyguard; dumpsys window policy | grep -E ' (showing|secure)='"
	for spec, s := range map[string]step{
		"never-boots":       {line: "getprop sys.boot_completed; pm list packages", stderr: "cmd: Can't find service: package", code: 20},
		"null-root=1":       {line: dump, stdout: "old", stderr: "ERROR: null root node returned by UiTestAutomationBridge."},
		"screencap-warning": {line: "screencap -p >/dev/null", stderr: `\[Warning\] Multiple displays.*`},
		"asleep":            {line: "dumpsys power | grep mWakefulness=", stdout: ".*Asleep"},
		"locked":            {line: "dumpsys window policy | grep mIsShowing", stdout: ".*=true"},
		"secure-lock":       {line: policy, stdout: ".*showing=true.*secure=true"},
		"rotated":           {line: "dumpsys window displays | grep -o 'cur=[0-9x]*'", stdout: "cur=1280x720"},
		"battery=4":         {line: "dumpsys battery | grep -E 'AC|level'", stdout: ".*false\n  level: 4"},
		"storage-full":      {line: "echo a | cat >/sdcard/f", stderr: ".*No space left on device", code: 1},
		"no-root":           {line: "su 0 id", stderr: ".*su: inaccessible or not found", code: 127},
		"input-denied":      {line: "input tap 1 1", stderr: ".*INJECT_EVENTS.*", code: 255},
		"garbage":           {line: "echo a", stdout: ".{999}.*"},
		"emoji-crash": {
			line:   "settings put global device_name 😀; am start -a android.settings.DEVICE_INFO_SETTINGS &>/dev/null; uiautomator dump; logcat -d -b crash -t 1 | grep -o 'Bad surr.*'; logcat -c",
			stdout: `Bad surrogate pair \(U\+d83d U\+2026\)`, stderr: "Killed ",
		},
	} {
		t.Run(spec, func(t *testing.T) {
			android, conn := simtest.Boot(t)
			android.SetFaults(faults(t, spec))
			play(t, conn, s)
			faulty := runWith(t, conn, s.line, nil)
			android.SetFaults(simdroid.Faults{})
			if healthy := runWith(t, conn, s.line, nil); healthy == faulty || healthy.code != 0 || healthy.stderr != "" {
				t.Errorf("after clearing: %+v", healthy)
			}
		})
	}
}

func TestFaultsOfTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		android, conn := simtest.Boot(t, func(c *simdroid.Config) { c.Faults.Boot = time.Minute })
		takes := func(spec string, want time.Duration, s step) {
			t.Helper()
			android.SetFaults(faults(t, spec))
			start := time.Now()
			if play(t, conn, s); time.Since(start).Round(100*time.Millisecond) != want {
				t.Errorf("%s: %s took %v, want %v", spec, s.line, time.Since(start), want)
			}
		}
		const booted = "getprop sys.boot_completed"
		takes("boot=1m", time.Minute, step{line: booted + "; sleep 60; " + booted, stdout: "\n1"})
		takes("boot=1m", time.Minute, step{line: "su 0 setprop ctl.restart zygote; " + booted + "; sleep 60; " + booted, stdout: "\n1"})
		takes("slow=3s", 3*time.Second, step{line: "true"})
		takes("animate=2s", 2*time.Second, step{line: "am start " + notes + "; uiautomator dump", stdout: ".*dumped.*"})
		takes("animate=2s", 0, step{line: "settings put global transition_animation_scale 0; input keyevent HOME; uiautomator dump", stdout: ".*dumped.*"})
		takes("never-idle", 10*time.Second, step{line: "uiautomator dump & sleep 1; uiautomator dump; wait", stderr: "Killed \nERROR: could not get idle state."})

		android.SetFaults(faults(t, "hang"))
		start := time.Now()
		time.AfterFunc(time.Hour, func() { android.SetFaults(simdroid.Faults{}) })
		if must(t, conn, "true"); time.Since(start) < time.Hour {
			t.Error("a hung Android answered")
		}
	})
}

func TestHandshakes(t *testing.T) {
	trusted, err := adb.GenerateKey()
	stranger, err2 := adb.GenerateKey()
	if err := errors.Join(err, err2); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		android, err := simdroid.Boot(simdroid.Config{DataDir: t.TempDir(), Keys: []*adb.PublicKey{trusted.Public()}})
		if err != nil {
			t.Fatal(err)
		}
		var wg sync.WaitGroup
		defer wg.Wait()
		defer android.Close()
		for _, c := range []struct {
			fault string
			key   *adb.Key
			want  error
		}{
			{"", stranger, adb.ErrUnauthorized}, {"unauthorized", trusted, adb.ErrUnauthorized},
			{"offline", trusted, adb.ErrOffline}, {"bad-protocol", trusted, adb.ErrProtocol}, {"", trusted, nil},
		} {
			android.SetFaults(faults(t, c.fault))
			near, far := net.Pipe()
			wg.Go(func() { _ = android.ServeConn(t.Context(), far) })
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			conn, err := adb.Connect(ctx, near, adb.Options{Keys: []*adb.Key{c.key}})
			if cancel(); !errors.Is(err, c.want) {
				t.Errorf("%q: got %v, want %v", c.fault, err, c.want)
			}
			if err == nil {
				android.SetFaults(faults(t, "offline"))
				<-conn.Done()
				conn.Close()
			}
		}
	})
}

func TestDropsFollowTheSeed(t *testing.T) {
	// history has a letter for each command: answered, or lost before or after.
	history := func(seed uint64) string {
		dir, letters := t.TempDir(), ""
		android, _ := simtest.Boot(t, dataDir(dir), func(c *simdroid.Config) { c.Seed, c.Faults.Drop = seed, 0.6 })
		for i := range 20 {
			_, lost := adb.Shell(t.Context(), simtest.Connect(t, android), adb.Command{Line: fmt.Sprint("touch /sdcard/", i)})
			_, missing := os.Stat(fmt.Sprint(dir, "/media/0/", i))
			letters += map[[2]bool]string{{false, false}: ".", {true, true}: "b", {true, false}: "a"}[[2]bool{lost != nil, missing != nil}]
		}
		return letters
	}
	first, again, other := history(1), history(1), history(2)
	if len(first) != 20 || first != again || first == other || !strings.Contains(first, "a") || !strings.Contains(first, "b") || !strings.Contains(first, ".") {
		t.Errorf("got %s, %s and %s", first, again, other)
	}
}
