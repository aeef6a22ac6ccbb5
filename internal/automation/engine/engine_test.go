package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// bubble runs a subtest on synctest's clock.
func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func TestDeviceCalls(t *testing.T) {
	for steps, want := range map[string]string{
		"{tap: A}, {tap: B}": "dump, tap 500 50, dump, tap 500 150",
		"{wait_for: A}, {assert: B}, {if: C, then: [home]}, {tap: A}": "dump, tap 500 50",
		"{long_press: A}":                                                              "dump, press 500 50 700ms",
		"{launch: {fresh: true, activity: .X}}":                                        "stop com.app, launch com.app.X",
		"{launch: {wait: {app: com.app}}}, stop_app":                                   "launch com.app, front, stop com.app",
		"{key: enter}, {back: {presses: 2}}, home":                                     "key ENTER, dump, key BACK, dump, key BACK, dump, key HOME",
		"{back: {until: A}}":                                                           "dump",
		"{swipe: up}, {swipe: {direction: right, distance: 1}}":                        "display, swipe 500 1500 500 500, dump, swipe 0 1000 999 1000",
		"{swipe: {from: [0.1, 0], to: [0.9, 1], in: B}}":                               "dump, swipe 100 100 900 199",
		"{tap: A}, {if: {app: com.app}, then: [home]}":                                 "dump, tap 500 50, dump, front, key HOME",
		"{assert: {all: [A, {activity: '/.Main$'}, {gone: C}, {activity: app.Main}]}}": "dump, front",
		"{assert: {any: [{equals: [a, a]}, A]}}":                                       "",
		"{wait_for: A}, {sleep: 0}, {wait_gone: C}":                                    "dump, dump",
	} {
		bubble(t, steps, func(t *testing.T) {
			d := showing(button("A", 0), button("B", 100))
			report, err := play(t, d, steps)
			wantError(t, err, "")
			wantEqual(t, "calls", strings.Join(d.calls, ", "), want)
			wantEqual(t, "time spent pausing", report.Millis, 0)
		})
	}
}

// appearing returns a device that shows "Late" after a while, and "Early" until then.
func appearing(after time.Duration) *fake {
	d, start := showing(), time.Now()
	d.draw = func() []*uitree.Node {
		if time.Since(start) < after {
			return []*uitree.Node{label("Early", 0)}
		}
		return []*uitree.Node{button("Late", 0)}
	}
	return d
}

func TestWaiting(t *testing.T) {
	for _, tt := range []struct {
		steps, err, states string
		ms                 int64
	}{
		{"{tap: Late}", "", "1 done", 3175},
		{"{wait_gone: Early}", "", "1 done", 3175},
		{"{assert: Late}", "", "1 done", 3175},
		{"{tap: Late, timeout: 3}", "", "1 done", 3000},
		{"{tap: Late, timeout: 2}, home", `step 1 (line 2), tap "Late": after 2s, it is not on screen`, "1 failed", 2000},
		{"{wait_for: Never}", "after 20s, it is not on screen", "1 failed", 20000},
		{"{wait_gone: Early, timeout: 0}", `wait for "Early" gone: it is still on screen`, "1 failed", 0},
		{"{tap: Never, timeout: 1, optional: true}, home", "", "1 skipped, 2 done", 1000},
		{"{assert: Never, timeout: 1, optional: true, message: 'no {instance_id}'}", "no 0: after 1s", "1 failed", 1000},
		{"{assert: {equals: [a, b]}}", "the condition does not hold", "1 failed", 0},
		{"{fail: out of stock, optional: true}", "fail: out of stock", "1 failed", 0},
		{"{if: Late, then: [fail], else: [home, home]}, home", "", "1 done, 1 done, 1 done, 2 done", 0},
		{"{if: Late, timeout: 5, then: [home], else: [fail]}", "", "1 done, 1 done", 3175},
		{"{if: Late, timeout: 1, then: [fail]}", "", "1 done", 1000},
		{"{if: Early, optional: true, then: [{tap: Never, timeout: 0}, fail]}, home", "", "1 skipped, 1 skipped, 2 done", 0},
		{"home, {if: Early, optional: true, then: [{assert: Never, timeout: 0}]}", `step 2 (line 2), assert "Never"`, "1 done, 2 failed, 2 failed", 0},
		{"{sleep: 4}, {tap: Late}", "", "1 done, 2 done", 4000},
	} {
		bubble(t, tt.steps, func(t *testing.T) {
			report, err := play(t, appearing(3*time.Second), tt.steps)
			wantError(t, err, tt.err)
			wantEqual(t, "states", states(report), tt.states)
			wantEqual(t, "milliseconds", report.Millis, tt.ms)
			wantEqual(t, "has a failure", report.Failure != nil, err != nil)
		})
	}
}

func TestSlowReadings(t *testing.T) {
	bubble(t, "one is always allowed", func(t *testing.T) {
		d := showing(button("A", 0))
		d.dumpTime = 2 * time.Second
		_, err := play(t, d, "{tap: A, timeout: 0.1}")
		wantError(t, err, "")
	})
	bubble(t, "and it is the step's own", func(t *testing.T) {
		d := appearing(3 * time.Second)
		d.dumpTime = 2 * time.Second
		_, err := play(t, d, "{wait_for: Early}, {tap: Late, timeout: 0}")
		wantError(t, err, "")
	})
	bubble(t, "an old one is not reused", func(t *testing.T) {
		d := showing(button("A", 0))
		_, err := Run(t.Context(), d, parse(t, "steps: [{wait_for: A}, {tap: A}]"), Options{OnStep: func(int, int, string) { time.Sleep(time.Second) }})
		wantError(t, err, "")
		wantEqual(t, "calls", strings.Join(d.calls, ", "), "dump, dump, tap 500 50")
	})
}

func TestTimeLimits(t *testing.T) {
	opts := Options{StepTimeout: 4 * time.Second, RunTimeout: 6 * time.Second, Settle: time.Second}
	for _, tt := range []struct {
		text, err string
		ms        int64
	}{
		{"steps: [home, {tap: B}]", "after 4s", 5000},
		{"timeouts: {step: 2}\nsteps: [{tap: B}]", "after 2s", 2000},
		{"steps: [{tap: B, timeout: 9, optional: true}]", "the run used up its 6s", 6000},
		{"timeouts: {run: 1}\nsteps: [{sleep: 5}]", "step 1 (line 2), sleep 5s: the run used up its 1s", 1000},
	} {
		bubble(t, tt.text, func(t *testing.T) {
			report, err := Run(t.Context(), showing(button("A", 0)), parse(t, tt.text), opts)
			wantError(t, err, tt.err)
			wantEqual(t, "code", api.CodeOf(err), api.CodeTimeout)
			wantEqual(t, "milliseconds", report.Millis, tt.ms)
			wantEqual(t, "elements on screen", len(report.Failure.Screen.Elements), 1)
		})
	}
}

func TestCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(t.Context())
		cause := errors.New("enough")
		time.AfterFunc(time.Second, func() { cancel(cause) })
		d := showing()
		report, err := Run(ctx, d, parse(t, "steps: [{tap: A, optional: true}, home]"), Options{})
		wantEqual(t, "error", err, cause)
		wantEqual(t, "states", states(report), "1 failed")
		wantEqual(t, "milliseconds", report.Millis, 1000)
		wantEqual(t, "input", d.input(), "")
	})
}

func TestDeviceFaults(t *testing.T) {
	const unsure = "may or may not have reached the app"
	always := func(err error) []error { return slices.Repeat([]error{err}, 1000) }
	for _, tt := range []struct {
		steps, call string
		faults      []error
		err, input  string
	}{
		{"{tap: A}", "dump", []error{errNullRoot, errDropped, errNullRoot}, "", "tap 500 50"},
		{"{tap: A, optional: true}", "dump", always(errNullRoot), "after 20s, null root node", ""},
		{"{wait_gone: B}", "dump", always(errDropped), "connection lost", ""},
		{"{if: B, timeout: 1, else: [home]}", "dump", always(errNullRoot), "null root node", ""},
		{"{tap: A}", "dump", []error{api.Errorf(api.CodeForbidden, "access revoked")}, `"A": access revoked`, ""},
		{"{wait_for: {not: {app: com.x}}}", "front", []error{errDropped}, "", ""},
		{"{tap: A, optional: true}, home", "tap", []error{errDropped}, "the tap " + unsure, "tap 500 50"},
		{"{key: enter}", "key", []error{api.Errorf(api.CodeTimeout, "no answer")}, "the key press " + unsure, "key ENTER"},
		{"{tap: A}", "tap", []error{api.Errorf(api.CodeCommandFailed, "%w", adb.ErrRefused)}, `"A": ` + adb.ErrRefused.Error(), "tap 500 50"},
		{"{launch: {fresh: true}}", "launch", []error{errDropped}, "", "stop com.app, launch com.app, stop com.app, launch com.app"},
		{"launch", "launch", []error{api.Errorf(api.CodeNotFound, "not installed")}, "launch com.app: not installed", "launch com.app"},
		{"{launch: , optional: true}", "launch", []error{api.Errorf(api.CodeNotFound, "not installed")}, "", "launch com.app"},
		// Keys work over a video, which never comes to rest.
		{"launch, back", "dump", always(errNullRoot), "", "launch com.app, key BACK"},
	} {
		bubble(t, tt.steps, func(t *testing.T) {
			d := showing(button("A", 0))
			d.faults = map[string][]error{tt.call: tt.faults}
			_, err := play(t, d, tt.steps)
			wantError(t, err, tt.err)
			wantEqual(t, "input", d.input(), tt.input)
			if code := api.CodeOf(err); err != nil && (!errors.Is(err, tt.faults[0]) || code != api.CodeTimeout && code != api.CodeCommandFailed) {
				t.Errorf("the error has the code %s, or hides the device's", code)
			}
		})
	}
}

func TestBackUntil(t *testing.T) {
	for depth, want := range map[int]string{2: "", 5: "", 6: "it is not on screen"} {
		bubble(t, fmt.Sprint(depth), func(t *testing.T) {
			d := showing()
			presses := func() int { return strings.Count(d.input(), "BACK") }
			d.draw = func() []*uitree.Node { return []*uitree.Node{label(fmt.Sprint("Level ", depth-presses()), 0)} }
			_, err := play(t, d, "{back: {until: Level 0}}")
			wantError(t, err, want)
			wantEqual(t, "presses", presses(), min(depth, 5))
		})
	}
}

func TestProgressAndVariables(t *testing.T) {
	f := parse(t, "variables: {who: null}\nsteps:\n- tap: '{who} {instance_id}'\n- if: '{serial}'\n  then:\n  - home:\n    label: \"leave\\nnow\"")
	d := showing(button("Ann 3", 0), label("S1", 100))
	var seen []string
	opts := Options{InstanceID: 3, Serial: "S1", OnStep: func(n, total int, summary string) { seen = append(seen, fmt.Sprint(n, "/", total, " ", summary)) }}

	report, err := Run(t.Context(), d, f, opts)
	if api.CodeOf(err) != api.CodeValidation || len(d.calls) > 0 || report.Flow != "test" || report.Steps == nil {
		t.Errorf("without its variable: %v, %v, %+v", err, d.calls, report)
	}
	opts.Variables = map[string]string{"who": "Ann"}
	report, err = Run(t.Context(), d, f, opts)
	wantError(t, err, "")
	wantEqual(t, "progress", strings.Join(seen, "; "), `1/2 tap "Ann 3"; 2/2 if "S1"; 2/2 leave now`)
	wantEqual(t, "the nested step's line", report.Steps[2].Line, 6)
	wantEqual(t, "the answer", report.Steps[1].Note, "yes")
}

func TestEvidence(t *testing.T) {
	bubble(t, "a slip", func(t *testing.T) {
		report, err := play(t, showing(label("Cancel", 0), withID("com.app:id/ok", button("Save", 100))), "home, {tap: Svae, timeout: 1}")
		wantEqual(t, "error", err.Error(), `step 2 (line 2), tap "Svae": after 1s, it is not on screen; the nearest is {text: "Save", id: "ok"}; on screen: com.app/.Main`)
		f := report.Failure
		wantEqual(t, "evidence", fmt.Sprintln(f.Step, f.Line, f.Summary, f.Sought, len(f.Nearest), f.Nearest[0].Text, len(f.Screen.Elements), f.Screen.Activity),
			"2 2 tap \"Svae\" \"Svae\" 1 Save 2 com.app.Main\n")
	})
	bubble(t, "a character that only looks the same", func(t *testing.T) {
		_, err := play(t, showing(button("Don’t allow", 0)), "{tap: Don't allow}")
		wantError(t, err, `the nearest is {text: "Don\u2019t allow"}`)
	})
	bubble(t, "disabled", func(t *testing.T) {
		_, err := play(t, showing(disabled(button("Save", 0))), "{assert: Save}")
		wantError(t, err, "it is there but disabled")
		wantEqual(t, "code", api.CodeOf(err), api.CodeCommandFailed)
	})
	bubble(t, "another app", func(t *testing.T) {
		d := showing()
		d.front = device.Activity{Package: "com.launcher", Name: "org.Home"}
		_, err := play(t, d, "launch, {tap: Save}")
		wantError(t, err, "com.app has quit, crashed or been covered; on screen: com.launcher/org.Home")
	})
	crash := func() *fake {
		return showing(withID("android:id/alertTitle", label("Notes keeps stopping", 0)), withID("android:id/aerr_close", button("Close app", 100)))
	}
	bubble(t, "a crash ends the wait", func(t *testing.T) {
		report, err := play(t, crash(), "{tap: Save}")
		wantError(t, err, `an app has crashed: Android says "Notes keeps stopping"`)
		wantEqual(t, "milliseconds", report.Millis, 0)
	})
	bubble(t, "a crash in a run that passes", func(t *testing.T) {
		report, err := play(t, crash(), "{wait_gone: Save}, {tap: Close app}, {wait_gone: Save}")
		wantError(t, err, "")
		wantEqual(t, "warnings", fmt.Sprint(report.Warnings), `[an app has crashed: Android says "Notes keeps stopping"]`)
	})
}
