package simdroid_test

import (
	"bytes"
	"io"
	"regexp"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const notes = "dev.superfarm.notes"

func version(v string) func(*simdroid.Config) { return func(c *simdroid.Config) { c.Version = v } }

func dataDir(dir string) func(*simdroid.Config) { return func(c *simdroid.Config) { c.DataDir = dir } }

type result struct {
	stdout, stderr string
	code           int
}

func runWith(t testing.TB, conn adb.Conn, line string, stdin io.Reader) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	code, err := adb.Shell(t.Context(), conn, adb.Command{Line: line, Stdin: stdin, Stdout: &stdout, Stderr: &stderr})
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return result{stdout.String(), stderr.String(), code}
}

// must runs a command that has to succeed quietly, and returns its output.
func must(t testing.TB, conn adb.Conn, line string) string {
	t.Helper()
	r := runWith(t, conn, line, nil)
	if r.code != 0 || r.stderr != "" {
		t.Fatalf("%s: %+v", line, r)
	}
	return r.stdout
}

// step is a command, and regular expressions for all of its two outputs.
type step struct {
	line, stdout, stderr string
	code                 int
}

func play(t *testing.T, conn adb.Conn, steps ...step) {
	t.Helper()
	whole := func(expr, text string) bool {
		return regexp.MustCompile(`(?s)^(?:` + expr + `)$`).MatchString(strings.TrimSuffix(text, "\n"))
	}
	for _, s := range steps {
		if r := runWith(t, conn, s.line, nil); r.code != s.code || !whole(s.stdout, r.stdout) || !whole(s.stderr, r.stderr) {
			t.Errorf("%s\n got: %d %.600q %.600q\nwant: %d %q %q", s.line, r.code, r.stdout, r.stderr, s.code, s.stdout, s.stderr)
		}
	}
}

func TestIdentity(t *testing.T) {
	_, conn := simtest.Boot(t, func(c *simdroid.Config) { c.Serial, c.AndroidID, c.Version = "SF7", "00ff", "12" })
	play(t, conn,
		step{line: "getprop ro.product.manufacturer; getprop ro.product.model", stdout: "Super Farm\nSimulated Android"},
		step{line: "getprop ro.serialno; getprop ro.build.version.sdk; getprop nope x; settings get secure android_id", stdout: "SF7\n31\nx\n00ff"},
		step{line: `[ "$PPID" = "$(pidof adbd)" ] && id -u && readlink /proc/self/ns/pid`, stdout: `2000\npid:\[\d+\]`},
		step{line: "su 0 id -u; su root sh -c 'ls /data'", stdout: "0\napp\ndata\nlocal\nmedia"},
		step{line: "su -c id", stderr: "su: invalid uid/gid '-c'", code: 1},
		step{line: "ls /data/data", stderr: "ls: /data/data: Permission denied", code: 1},
		step{line: "frob", stderr: "/system/bin/sh: frob: inaccessible or not found", code: 127},
		step{line: "setprop persist.sys.locale fr-FR", stderr: "Failed to set property.*", code: 1},
		step{line: "su 0 setprop ro.product.model Pixel", stderr: "Failed to set property.*", code: 1},
		step{line: "setprop debug.x 1; getprop debug.x", stdout: "1"},
	)
}

func TestUsingAnApp(t *testing.T) {
	_, conn := simtest.Boot(t)
	play(t, conn,
		step{line: "monkey -p " + notes + " 1", stdout: ".*Events injected: 1.*"},
		step{line: "dumpsys window displays | grep mCurrentFocus", stdout: `  mCurrentFocus=Window\{\w+ u0 ` + notes + `/.*\}`},
		step{line: "am start -W -d notes://new -a android.intent.action.VIEW", stdout: "Starting.*Complete"},
		step{line: "input keyevent TAB"},
		step{line: "input text 'a%sb%%s'; input keyevent KEYCODE_C 32 DEL; uiautomator dump; grep -o 'text=.a[^\"]*' /sdcard/window_dump.xml",
			stdout: "UI hierchary dumped to: /sdcard/window_dump.xml\ntext=\"a b% c"},
		step{line: "input text Zoë", stderr: "\nException occurred while executing 'text':\njava.lang.NullPointerException.*", code: 255},
		step{line: "input tap 1", stderr: `.*Argument expected after "1".*`, code: 255},
		step{line: "screencap -p | head -c 4 | tail -c 3; screencap | wc -c", stdout: "PNG3686416"},
		step{line: "am crash " + notes + "; logcat -d -b crash -v raw | head -1", stdout: "FATAL EXCEPTION: main"},
		step{line: "am force-stop " + notes + "; pidof " + notes, code: 1},
	)
}
