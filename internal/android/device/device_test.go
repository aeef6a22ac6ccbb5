package device

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
)

// limitedCalls are all the calls that promise limits of their own.
func limitedCalls(ctx context.Context, d *Device) map[string]func() error {
	p := image.Pt(1, 1)
	return map[string]func() error{
		"Probe": func() error { return errOf(d.Probe(ctx)) }, "Props": func() error { return errOf(d.Props(ctx)) },
		"Display": func() error { return errOf(d.Display(ctx)) }, "Battery": func() error { return errOf(d.Battery(ctx)) },
		"Storage": func() error { return errOf(d.Storage(ctx)) }, "Wake": func() error { return d.Wake(ctx) },
		"Prepare": func() error { return errOf(d.Prepare(ctx)) }, "Foreground": func() error { return errOf(d.Foreground(ctx)) },
		"KeyboardShown": func() error { return errOf(d.KeyboardShown(ctx)) }, "Dump": func() error { return errOf(d.Dump(ctx)) },
		"Screenshot": func() error { return errOf(d.Screenshot(ctx)) }, "Tap": func() error { return d.Tap(ctx, p) },
		"Swipe": func() error { return d.Swipe(ctx, p, p, time.Second) }, "Key": func() error { return d.Key(ctx, KeyHome) },
		"Type": func() error { return d.Type(ctx, "a%sb") }, "ClearField": func() error { return d.ClearField(ctx, 500) },
		"Launch": func() error { return errOf(d.Launch(ctx, "a.b", "")) }, "ForceStop": func() error { return d.ForceStop(ctx, "a.b") },
		"ClearData": func() error { return d.ClearData(ctx, "a.b") }, "Uninstall": func() error { return d.Uninstall(ctx, "a.b", false) },
		"OpenURL": func() error { return d.OpenURL(ctx, "a:b", "") }, "Packages": func() error { return errOf(d.Packages(ctx, true)) },
		"Logcat": func() error { return errOf(d.Logcat(ctx, LogcatOptions{})) }, "SetLocale": func() error { return d.SetLocale(ctx, "de", true) },
		"SetTimezone": func() error { return d.SetTimezone(ctx, "UTC") }, "SetProxy": func() error { return d.SetProxy(ctx, "") },
		"SetAnimations": func() error { return d.SetAnimations(ctx, true) }, "SetDarkMode": func() error { return d.SetDarkMode(ctx, true) },
		"Stat": func() error { return errOf(d.Stat(ctx, "/a")) }, "List": func() error { return errOf(d.List(ctx, "/a")) },
		"SetFontScale": func() error { return d.SetFontScale(ctx, 1) }, "SetLocation": func() error { return d.SetLocation(ctx, 1, 1, 1) },
	}
}

func TestEveryCallSurvivesABadDevice(t *testing.T) {
	cancelled := errors.New("the task was cancelled")
	revoked := api.Errorf(api.CodeForbidden, "access was revoked")
	for name, c := range map[string]struct {
		reply  reply
		cancel bool
		want   func(error) bool
	}{
		"hung": {reply{hang: true}, false, func(err error) bool { return api.CodeOf(err) == api.CodeTimeout }},
		"dropped": {reply{drop: true}, false, func(err error) bool {
			return api.CodeOf(err) == api.CodeDeviceUnavailable && errors.Is(err, adb.ErrClosed)
		}},
		"revoked":   {reply{refuse: revoked}, false, func(err error) bool { return errors.Is(err, revoked) }},
		"cancelled": {reply{hang: true}, true, func(err error) bool { return errors.Is(err, cancelled) }},
	} {
		for method := range limitedCalls(t.Context(), nil) {
			synctest.Test(t, func(t *testing.T) {
				ctx := t.Context()
				if c.cancel {
					var stop func()
					ctx, stop = context.WithTimeoutCause(ctx, time.Second, cancelled)
					defer stop()
				}
				d, s := scripted(t, c.reply)
				if err := limitedCalls(ctx, d)[method](); !c.want(err) || len(s.sent(""))-len(s.sent("cat "+receiptFile)) != 1 && method != "Prepare" {
					t.Errorf("%s when %s: %v, after %q", method, name, err, s.sent(""))
				}
			})
		}
	}
}

func TestGarbageIsAPrintableError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		garbage := strings.Repeat("\x1b[2J\x00\xff\x07 garbage\n", 500)
		d, _ := scripted(t, reply{stdout: garbage, stderr: garbage, exit: 3})
		for method, call := range limitedCalls(t.Context(), d) {
			if err := call(); api.CodeOf(err) == "" || printable(err.Error()) != err.Error() || len(err.Error()) > 1000 {
				t.Errorf("%s: %q", method, err)
			}
		}
	})
}

func TestOutputLimits(t *testing.T) {
	d, _ := scripted(t, reply{when: "getprop", stdout: strings.Repeat("y", outputLimit+1), hang: true}, reply{stdout: "0123456789", stderr: "abc", exit: 9})
	wantError(t, errOf(d.Props(t.Context())), api.CodeCommandFailed, "more than 4.0 MiB")
	out, err := d.Run(t.Context(), Command{Argv: []string{"x"}, Limit: 4})
	must(t, err)
	equal(t, "Run", out, Output{Stdout: []byte("0123"), Stderr: []byte("abc"), ExitCode: 9, Truncated: true})
}

func TestBadArgumentsSendNothing(t *testing.T) {
	d, _ := scripted(t) // any command fails the test
	ctx, p := t.Context(), image.Pt(1, 1)
	errs := []error{
		errOf(d.Run(ctx, Command{})), errOf(d.Run(ctx, Command{Argv: []string{"echo", "a\x00b"}})),
		d.Tap(ctx, image.Pt(-1, 5)), d.Swipe(ctx, p, image.Pt(1, 1<<20), time.Second), d.Swipe(ctx, p, p, 0), d.LongPress(ctx, p, time.Hour),
		d.Key(ctx, KeyHome, 0), d.ClearField(ctx, -1), d.ClearField(ctx, MaxText+1),
		d.Type(ctx, strings.Repeat("a", 500)+"\xeb"), d.Type(ctx, "a\rb"), d.Type(ctx, "\x7f"), d.Type(ctx, strings.Repeat("a", MaxText+1)),
		errOf(d.Launch(ctx, "a.b", "-S")), errOf(d.Launch(ctx, "a.b", "c.d/.E")),
		d.OpenURL(ctx, "example.com", ""), d.OpenURL(ctx, "--user:0", ""), d.OpenURL(ctx, "https://a\nb", ""), d.OpenURL(ctx, "a:b", "-x"),
		d.Install(ctx, strings.NewReader(""), 0, InstallOptions{}), errOf(d.Pull(ctx, "-rf", nil)),
		errOf(d.Logcat(ctx, LogcatOptions{Lines: -1})), errOf(d.Logcat(ctx, LogcatOptions{Priority: "loud"})), errOf(d.Logcat(ctx, LogcatOptions{Package: "-s"})),
		d.SetLocale(ctx, "", false), d.SetLocale(ctx, "English", false), d.SetLocale(ctx, "--help", false),
		d.SetTimezone(ctx, ""), d.SetTimezone(ctx, "Local"), d.SetTimezone(ctx, "Europe/Atlantis"), d.SetTimezone(ctx, "../etc/passwd"),
		d.SetFontScale(ctx, 0), d.SetFontScale(ctx, math.NaN()), d.SetLocation(ctx, 91, 0, 0), d.SetLocation(ctx, 0, math.Inf(1), 0),
	}
	for _, proxy := range []string{"host", "http://host:80", "me:secret@host:80", "host:0", "host:70000", "-h:80", "a b:80", "[::1]:80"} {
		errs = append(errs, d.SetProxy(ctx, proxy))
	}
	for _, pkg := range []string{"", "-k", "--user", "a..b", "a.b ", "a.b;id", "a.1b", "a/b", strings.Repeat("a", 256)} {
		errs = append(errs, d.ForceStop(ctx, pkg), d.ClearData(ctx, pkg), d.Uninstall(ctx, pkg, false), errOf(d.Launch(ctx, pkg, "")))
	}
	for i, err := range errs {
		if api.CodeOf(err) != api.CodeValidation || strings.Contains(err.Error(), "secret") {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func TestTypedTextIsInNoError(t *testing.T) {
	const secret = "hunter2"
	for _, r := range []reply{
		{stderr: "java.lang.IllegalArgumentException: " + secret, exit: 255},
		{stdout: "Error: Invalid arguments: " + secret},
		{stderr: "sh: input " + secret + ": not found", exit: 127},
		{stderr: secret + " requires INJECT_EVENTS permission", exit: 255},
		{refuse: fmt.Errorf("%w: input text %s", adb.ErrRefused, secret)},
		{refuse: fmt.Errorf("%w: input text %s", adb.ErrOffline, secret)},
	} {
		d, _ := scripted(t, r)
		err := d.Type(t.Context(), secret)
		if err == nil {
			t.Errorf("%+v passed for success", r)
		}
		for ; err != nil; err = errors.Unwrap(err) {
			if strings.Contains(fmt.Sprintf("%v %#v", err, err), secret) {
				t.Errorf("%+v leaks: %v", r, err)
			}
		}
	}
	d, _ := scripted(t, reply{stdout: "Error: " + secret})
	wantError(t, d.Key(t.Context(), KeyHome), api.CodeCommandFailed, secret) // other input does quote the device
	if err := CheckTypable("abc\a"); strings.Contains(err.Error(), "\a") || !strings.Contains(err.Error(), "character 4") {
		t.Error(err)
	}
}

func TestXiaomisThemeExceptionIsNoFailure(t *testing.T) {
	const noise = "java.io.FileNotFoundException: /data/system/theme_config/theme_compatibility.xml: open failed\n\tat a.B.<clinit>(B.java:1)\n"
	d, _ := scripted(t, reply{stderr: noise, stdout: dialog})
	must(t, errOf(d.Dump(t.Context())))
	d, _ = scripted(t, reply{when: "keyevent", stderr: "java.lang.IllegalStateException\n"}, reply{stderr: noise})
	must(t, d.Tap(t.Context(), image.Pt(1, 1)))
	wantError(t, d.Key(t.Context(), KeyHome), api.CodeCommandFailed, "IllegalStateException")
}

func TestAnUnansweredRootPromptIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, s := scripted(t, reply{when: "su ", hang: true}, reply{stdout: "2000\n"})
		wantError(t, errOf(d.Run(t.Context(), Command{Argv: []string{"true"}, Root: true})), api.CodeTimeout, "whether Shell may have root")
		equal(t, "prompts", len(s.sent("su ")), 1)
	})
}

func TestPrepare(t *testing.T) {
	power := func(wakefulness string, showing, secure bool) string {
		return fmt.Sprintf("  mWakefulness=%s\n::sf::\nKeyguardServiceDelegate\n showing=true\n secure=%t\n KeyguardStateMonitor\n  mIsShowing=%t\n", wakefulness, secure, showing)
	}
	battery := func(level, status int) string {
		return fmt.Sprintf("present: true\nstatus: %d\nlevel: %d\n", status, level)
	}
	ready, swipe, pin, asleep := power("Awake", false, true), power("Awake", true, false), power("Awake", true, true), power("Dozing", true, false)
	for name, c := range map[string]struct {
		power, battery string
		freeKiB        int
		then           []string // the power's next states; the last one stays
		calls          int
		warning, err   string
	}{
		"ready":           {power: ready, battery: battery(80, 3), freeKiB: 1e6, calls: 1},
		"redroid":         {power: ready, battery: capture(t, "dumpsys-battery--redroid12--1"), freeKiB: 1e6, calls: 1},
		"unreadable":      {power: "::sf::\n", freeKiB: -1, calls: 1},
		"flat, charging":  {power: ready, battery: battery(2, 2), freeKiB: 1e6, calls: 1},
		"low battery":     {power: ready, battery: battery(15, 3), freeKiB: 1e6, calls: 1, warning: "15%"},
		"flat":            {power: asleep, battery: battery(5, 4), freeKiB: 1e6, calls: 1, err: "charge the phone"},
		"low storage":     {power: ready, freeKiB: 100 << 10, calls: 1, warning: "100 MiB"},
		"full":            {power: ready, freeKiB: 10 << 10, calls: 1, err: "10 MiB"},
		"asleep":          {power: asleep, freeKiB: 1e6, then: []string{ready}, calls: 3},
		"swipe lock":      {power: asleep, freeKiB: 1e6, then: []string{swipe, ready}, calls: 5},
		"trusted PIN":     {power: pin, freeKiB: 1e6, then: []string{pin, ready}, calls: 5},
		"PIN":             {power: pin, freeKiB: 1e6, then: []string{pin}, err: "PIN, pattern or password"},
		"will not wake":   {power: asleep, freeKiB: 1e6, then: []string{asleep}, err: "does not turn on"},
		"will not unlock": {power: swipe, freeKiB: 1e6, then: []string{swipe}, err: "does not go away"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				replies := []reply{
					{when: "df -k", stdout: fmt.Sprintf("%s::sf::\n%s::sf::\n/dev/x 9000000 1 %d 1%% /data\n", c.power, c.battery, c.freeKiB)},
					{when: "input keyevent 224", times: 1}, {when: "wm dismiss-keyguard"},
				}
				for i, state := range c.then {
					replies = append(replies, reply{when: "dumpsys power", stdout: state, times: min(len(c.then)-1-i, 1)})
				}
				d, s := scripted(t, replies...)
				warnings, err := d.Prepare(t.Context())
				if c.err != "" {
					wantError(t, err, api.CodeRefused, c.err)
				} else {
					must(t, err)
				}
				if got := strings.Join(warnings, "|"); (got == "") != (c.warning == "") || !strings.Contains(got, c.warning) {
					t.Errorf("warnings %q", warnings)
				}
				if c.calls > 0 {
					equal(t, "calls", len(s.sent("")), c.calls)
				}
			})
		})
	}
}

func TestWakeSendsNoInputBlind(t *testing.T) {
	d, _ := scripted(t, reply{when: "dumpsys power", stdout: "::sf::\n", stderr: "sh: dumpsys: not found", exit: 127})
	wantError(t, d.Wake(t.Context()), api.CodeCommandFailed, "state of the screen")
}

func TestFactsAreSharedUntilForgotten(t *testing.T) {
	d, first := scripted(t, probed("9", "28"))
	_, second := scripted(t, probed("9", "28"))
	other := d.Through(second)
	must(t, errOf(d.Probe(t.Context())))
	wantError(t, other.SetDarkMode(t.Context(), true), api.CodeRefused, "Android 10 or later", "Android 9")
	equal(t, "calls with the fact known", len(second.sent("")), 0)
	d.Forget()
	wantError(t, other.SetLocation(t.Context(), 1, 2, 3), api.CodeRefused, "Android 12 or later")
	equal(t, "calls", []int{len(first.sent("")), len(second.sent(""))}, []int{1, 1})
}

func TestSettingsAreReadBack(t *testing.T) {
	for method, call := range limitedCalls(t.Context(), New(&script{t: t, replies: []reply{probed("14", "34"), {when: "id -u <", stdout: "0\n"}, {stdout: "null\n"}}})) {
		if strings.HasPrefix(method, "Set") {
			wantError(t, call(), api.CodeCommandFailed, "took the command")
		}
	}
	d, _ := scripted(t, reply{when: "settings put", stderr: "java.lang.SecurityException: Permission denial", exit: 255},
		reply{when: "cmd locale", stderr: "Unknown command: set-device-locale", exit: 255}, reply{when: "id -u", stdout: "2000\n"})
	wantError(t, d.SetAnimations(t.Context(), false), api.CodeRefused, "Developer options")
	wantError(t, d.SetLocale(t.Context(), "de_de", true), api.CodeRefused, "changing the language needs root")

	d, s := scripted(t, reply{when: "set-device-locale de-DE", stdout: "de-DE\n"})
	must(t, d.SetLocale(t.Context(), "de_de", true))
	equal(t, "calls where no root or restart is needed", len(s.sent("")), 1)
}

func TestReboot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, r := range []reply{{}, {drop: true}, {hang: true}, {refuse: adb.ErrClosed}} {
			d, s := scripted(t, reply{when: "true"}, r)
			must(t, d.Reboot(t.Context()))
			equal(t, "services", s.sent("reboot"), []string{"reboot:"})
		}
		d, _ := scripted(t, reply{stdout: "reboot (reboot,) failed"})
		wantError(t, d.Reboot(t.Context()), api.CodeCommandFailed, "failed")
		d, _ = scripted(t, reply{refuse: adb.ErrClosed})
		wantError(t, d.Reboot(t.Context()), api.CodeDeviceUnavailable)
	})
}
