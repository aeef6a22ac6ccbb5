package instrument_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/instrument"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/internal/simdroid/junit"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
	"github.com/superfarm/superfarm/lab"
)

const (
	runnerClass = "androidx.test.runner.AndroidJUnitRunner"
	small       = "androidx.test.filters.SmallTest"
	large       = "androidx.test.filters.LargeTest"
)

var awkward = []string{
	"p[0: a, b]", "p[1: [x, y], z]", "p[2: #tag]", "p[3: (open]", "with, a comma", "p[4: $(reboot) 'q' \"d\" \\E]", "p[5: Zoë 😀]",
	"p[6: two\nlines]", "p[7: " + strings.Repeat("long", 600) + "]",
}

func suite() junit.Suite {
	type tests = []junit.Test
	three := func(middle junit.Outcome) tests {
		return tests{{Name: "a"}, {Name: "b", Outcome: middle, Message: "boom"}, {Name: "c"}}
	}
	s := junit.Suite{Version: 1, Coverage: true, Classes: []junit.Class{
		{Name: "f.one.A", Annotations: []string{large}, Tests: tests{{Name: "big"}, {Name: "tiny", Annotations: []string{small, "f.Smoke"}}}},
		{Name: "f.two.B", Annotations: []string{"f.Smoke"}, Tests: tests{{Name: "p[a, b]"}, {Name: "p[c]"}, {Name: "q", Annotations: []string{"f.Slow"}}}},
		{Name: "r.Plain", Tests: tests{
			{Name: "a"}, {Name: "b", Outcome: junit.Fail, Message: "boom"}, {Name: "c", Outcome: junit.Ignore}, {Name: "d", Outcome: junit.Assumption},
		}},
		{Name: "r.Crash", Tests: three(junit.Crash)},
		{Name: "r.Native", Tests: three(junit.NativeCrash)},
		{Name: "r.ANR", Tests: three(junit.ANR)},
		{Name: "r.Hang", Tests: three(junit.Hang)},
		{Name: "r.Ignored", Before: junit.Ignore, Tests: three("")},
		{Name: "r.BeforeFails", Before: junit.Fail, Tests: three("")},
		{Name: "r.BeforeAssumes", Before: junit.Assumption, Tests: three("")},
		{Name: "r.BeforeCrashes", Before: junit.Crash, Tests: three("")},
		{Name: "r.BeforeHangs", Before: junit.Hang, Tests: three("")},
		{Name: "r.AfterFails", After: junit.Fail, Tests: three("")},
		{Name: "r.AfterDies", After: junit.NativeCrash, Tests: three("")},
		{Name: "r.Slow", Tests: tests{{Name: "a", Millis: 50_000}, {Name: "b", Millis: 50_000}}},
		{Name: "r.Unstable", Tests: tests{{Name: "a"}, {Name: "p[Object@{pid}]"}}},
		{Name: "r.Newer", Tests: tests{{Name: "a"}, {Name: "b", MinSDK: 33}}},
		{Name: "r.Once", Tests: tests{{Name: "a", Outcome: junit.FailFirst}}},
		{Name: "r.Args", Tests: tests{{Name: "a", Needs: map[string]string{"url": "a b; $(c) 'd'"}}}},
		{Name: "r.Files", Tests: tests{
			{Name: "first", Millis: 5000, Files: []string{"Files_second.txt", "/sdcard/Pictures/shots/new.png"}},
			{Name: "second", Millis: 5000},
			{Name: "third", Millis: 5000, Outcome: junit.Fail, Files: []string{"view-op-error-1.png", "sub/a.txt"}},
			{Name: "fourth", Millis: 5000},
		}},
		{Name: "r.Awkward", Tests: tests{{Name: "p[0: a, b] and more", Outcome: junit.Crash}}},
	}}
	for _, name := range awkward {
		last := &s.Classes[len(s.Classes)-1]
		last.Tests = append(last.Tests, junit.Test{Name: name})
	}
	return s
}

// rig is a simulated Android with the app and the test APK on it.
type rig struct {
	*testing.T
	android *simdroid.Android
	conn    adb.Conn
	device  *device.Device
	runner  instrument.Runner
	kept    map[string][]byte
}

func (r *rig) list(f api.TestFilter) []instrument.Test {
	r.Helper()
	tests, err := r.runner.List(r.Context(), r.device, f)
	if err != nil {
		r.Fatal(err)
	}
	return tests
}

func (r *rig) Began(instrument.Test)    {}
func (r *rig) Failed(instrument.Result) {}
func (r *rig) Complain(message string)  { r.Error(message) }

func (r *rig) Keep(t instrument.Test, name string, data []byte) (api.Artifact, error) {
	if r.kept == nil {
		return api.Artifact{}, errors.New("no room")
	}
	r.kept[t.Method+"/"+name] = data
	return api.Artifact{Path: name}, nil
}

// run runs tests until each has a result, and counts the processes.
func (r *rig) run(tests []instrument.Test) (all []instrument.Result, processes int) {
	r.Helper()
	for tests = slices.Clone(tests); len(tests) > 0; processes++ {
		results, err := r.runner.Run(r.Context(), r.device, tests, r)
		if err != nil || len(results) == 0 {
			r.Fatalf("%d results: %v", len(results), err)
		}
		for _, result := range results {
			tests = slices.DeleteFunc(tests, func(t instrument.Test) bool { return t == result.Test })
		}
		all = append(all, results...)
	}
	return all, processes
}

func (r *rig) class(name string) []instrument.Test {
	return r.list(api.TestFilter{Classes: []string{name}})
}

func (r *rig) shell(line string) string {
	r.Helper()
	out, err := r.device.Run(r.Context(), device.Command{Argv: []string{"sh", "-c", line}})
	if err != nil {
		r.Fatal(err)
	}
	return string(out.Stdout) + string(out.Stderr)
}

func boot(t *testing.T, apks [][]byte, options ...func(*simdroid.Config)) *rig {
	t.Helper()
	r := &rig{T: t, kept: map[string][]byte{}}
	r.android, r.conn = simtest.Boot(t, options...)
	r.device = device.New(r.conn)
	r.runner = instrument.Runner{Package: "com.example.app.test", Class: runnerClass, Target: "com.example.app", Timeout: time.Minute}
	for _, apk := range apks {
		if err := r.device.Install(t.Context(), bytes.NewReader(apk), int64(len(apk)), device.InstallOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

func build(t *testing.T, o lab.APKOptions) []byte {
	t.Helper()
	data, err := os.ReadFile(lab.APK(t, o))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestOnTheSimulator(t *testing.T) {
	description, _ := json.Marshal(suite())
	options := lab.APKOptions{Package: "com.example.app.test", Runners: []string{runnerClass}}
	app, bare := build(t, lab.APKOptions{}), build(t, options)
	options.Assets = map[string]string{"simulated-tests.json": string(description)}
	apks := [][]byte{app, build(t, options)}
	// Time is the bubble's, so a hang costs none and a busy machine causes none.
	on := func(name string, test func(*rig)) {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(boot(t, apks)) }) })
	}
	on("filters", testFilters)
	on("verdicts", testVerdicts)
	on("awkward names", testAwkwardNames)
	on("files", testFiles)
	on("arguments and data", testArgumentsAndData)
	on("stopped", testStopped)
	on("a test for a newer Android", func(r *rig) {
		old := boot(r.T, apks, func(c *simdroid.Config) { c.Version = "9" })
		old.runner.Coverage = true
		results, _ := old.run(r.class("r.Newer"))
		if got := strings.Join(verdicts(results), ", "); got != "a passed, b skipped" || len(old.kept) != 1 {
			r.Errorf("got %s, and %d files", got, len(old.kept))
		}
	})
	on("nothing to run", func(r *rig) {
		for want, other := range map[string]*rig{
			"cannot run the code of an APK":                 boot(r.T, [][]byte{app, bare}),
			"Unable to find instrumentation info":           boot(r.T, [][]byte{app}),
			"Unable to find instrumentation target package": boot(r.T, apks[1:]),
		} {
			if _, err := other.runner.List(r.Context(), other.device, api.TestFilter{}); err == nil || !strings.Contains(err.Error(), want) {
				r.Errorf("got %v, want %q", err, want)
			}
		}
	})
}

func testFilters(r *rig) {
	type names = []string
	for _, c := range []struct {
		filter api.TestFilter
		want   string
	}{
		{api.TestFilter{Packages: names{"f"}}, "big tiny p[a, b] p[c] q"},
		{api.TestFilter{NotPackages: names{"r", "f.two"}}, "big tiny"},
		{api.TestFilter{Classes: names{"f.two.B#p[a, b]", "f.one.A"}}, "p[a, b] big tiny"},
		{api.TestFilter{Classes: names{"f.two.B#p"}}, "p[a, b] p[c]"},
		{api.TestFilter{Classes: names{"f.two.B", "f.one.A"}, Packages: names{"f.one"}}, "big tiny"},
		{api.TestFilter{Packages: names{"f"}, NotClasses: names{"f.one.A", "f.two.B#p[a, b]"}}, "p[c] q"},
		{api.TestFilter{Annotations: names{"f.Smoke"}, NotAnnotations: names{"f.Slow", "f.InAnotherModule"}}, "tiny p[a, b] p[c]"},
		{api.TestFilter{Sizes: names{"small", "large"}}, "big tiny"},
		{api.TestFilter{Packages: names{"f.one"}, NotSizes: names{"large"}}, "tiny"},
		{api.TestFilter{Classes: names{"f.Missing#a"}}, "initializationError"},

		{api.TestFilter{Annotations: names{"f.Smok"}}, "has no annotation f.Smok;"},
		{api.TestFilter{Classes: names{"f.one.A#tinny"}}, `did you mean "tiny"?`},
		{api.TestFilter{Packages: names{"g"}}, "no test of com.example.app.test passes the filters"},
	} {
		tests, err := r.runner.List(r.Context(), r.device, c.filter)
		var methods []string
		for _, t := range tests {
			methods = append(methods, t.Method)
		}
		if got := strings.Join(methods, " "); got != c.want && (api.CodeOf(err) != api.CodeNotFound || !strings.Contains(err.Error(), c.want)) {
			r.Errorf("%+v: got %q, %v; want %q", c.filter, got, err, c.want)
		}
	}
}

func testVerdicts(r *rig) {
	for _, c := range []struct {
		class, want string
		processes   int
		stack, log  string // of the first failure
	}{
		{"r.Plain", "a passed, b failed test, c skipped, d skipped", 1, "AssertionError: boom", "E TestRunner: failed: b(r.Plain)"},
		{"r.Crash", "a passed, b failed crash, c passed", 2, "IllegalStateException: boom", "FATAL EXCEPTION"},
		{"r.Native", "a passed, b failed crash, c passed", 2, "Fatal signal 11", "Fatal signal 11"},
		{"r.ANR", "a passed, b failed anr, c passed", 2, "", "started: b(r.ANR)"},
		{"r.Hang", "a passed, b failed anr, c passed", 2, "", "started: b(r.Hang)"},
		{"r.Slow", "a passed, b passed", 1, "", ""},
		{"r.Ignored", "skipped", 1, "", ""},
		{"r.Missing", "initializationError failed test", 1, "ClassNotFoundException", ""},
		{"r.BeforeFails", "a failed test, b failed test, c failed test", 1, "beforeClass", ""},
		{"r.BeforeAssumes", "a skipped, b skipped, c skipped", 1, "", ""},
		{"r.BeforeCrashes", "a failed crash, b failed crash, c failed crash", 1, "beforeClass", "FATAL EXCEPTION"},
		{"r.BeforeHangs", "a failed anr, b failed anr, c failed anr", 1, "", "run started"},
		{"r.AfterFails", "a passed, b passed, c failed test", 1, "afterClass", ""},
		{"r.AfterDies", "a passed, b passed, c failed crash", 1, "Fatal signal 11", ""},
	} {
		results, processes := r.run(r.class(c.class))
		if got := strings.Join(verdicts(results), ", "); got != c.want || processes != c.processes {
			r.Errorf("%s: got %s in %d processes, want %s in %d", c.class, got, processes, c.want, c.processes)
		}
		if i := slices.IndexFunc(results, func(r instrument.Result) bool { return r.State == api.CaseFailed }); i >= 0 {
			log := strings.Join(results[i].Logcat, "\n")
			if !strings.Contains(results[i].Stack, c.stack) || !strings.Contains(log, c.log) || strings.Contains(log, "started: a(") {
				r.Errorf("%s: want %q and %q, and only this test's log, in\n%s\n%s", c.class, c.stack, c.log, results[i].Stack, log)
			}
		}
	}
	if !bytes.HasPrefix(r.kept["b/hang.png"], []byte("\x89PNG")) {
		r.Error("there is no screenshot of the hang")
	}
	if results, _ := r.run(r.class("r.Unstable")); results[1].State != api.CaseFailed || !strings.Contains(results[1].Message, "same in every process") {
		r.Errorf("a test that could not be asked for: %+v", results[1])
	}
}

func testAwkwardNames(r *rig) {
	tests := r.class("r.Awkward")[1:] // the first would crash
	var want []string
	for _, name := range awkward {
		want = append(want, name+" passed")
	}
	together, processes := r.run(tests)
	var alone []instrument.Result
	for _, test := range tests {
		results, _ := r.run([]instrument.Test{test})
		alone = append(alone, results...)
	}
	if diff := cmp.Diff(want, verdicts(together)) + cmp.Diff(want, verdicts(alone)); diff != "" || processes != 1 {
		r.Errorf("%d processes\n%s", processes, diff)
	}
	// The control: the runner's own list cannot ask for such a test.
	if out := r.shell(`am instrument -w -r -e class 'r.Awkward#p[1: [x, y], z]' com.example.app.test`); !strings.Contains(out, "ClassNotFoundException") {
		r.Errorf("the runner took the name:\n%s", out)
	}
}

func testFiles(r *rig) {
	r.shell("mkdir -p /sdcard/Pictures/shots; echo mine > /sdcard/Pictures/shots/old.txt")
	r.runner.Coverage, r.runner.Pull = true, []string{"/sdcard/Pictures/shots/", "/sdcard/absent"}
	r.run(r.class("r.Files"))
	want := []string{"first/shots/new.png", "fourth/coverage.ec", "second/Files_second.txt", "third/sub/a.txt", "third/view-op-error-1.png"}
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(r.kept))); diff != "" {
		r.Error(diff)
	}
	if out := r.shell("cat /sdcard/Pictures/shots/old.txt"); out != "mine\n" {
		r.Errorf("a file of the user's: %q", out)
	}

	clear(r.kept)
	r.runner.Coverage = false
	if r.run(r.class("f.one.A")); len(r.kept) > 0 {
		r.Errorf("kept an earlier process's files: %v", slices.Collect(maps.Keys(r.kept)))
	}
	r.kept = nil
	results, _ := r.run(r.class("r.Files#first"))
	if results[0].State != api.CasePassed || !strings.Contains(results[0].Output, "Files_second.txt was not kept: no room") {
		r.Errorf("got %+v", results)
	}
}

func testArgumentsAndData(r *rig) {
	var got []string
	try := func(class string) {
		results, _ := r.run(r.class(class))
		got = append(got, string(results[0].State))
	}
	try("r.Args")
	r.runner.Args = map[string]string{"url": "a b; $(c) 'd'"}
	try("r.Args")
	try("r.Once")
	try("r.Once")
	r.runner.ClearData = true
	try("r.Once")
	if want := "failed passed failed passed failed"; strings.Join(got, " ") != want {
		r.Errorf("got %s, want %s", got, want)
	}
}

func testStopped(r *rig) {
	tests := r.class("r.Hang")
	ctx, cancel := context.WithTimeout(r.Context(), time.Second)
	defer cancel()
	results, err := r.runner.Run(ctx, r.device, tests, r)
	if got := strings.Join(verdicts(results), ", "); got != "a passed, b failed device" || !errors.Is(err, context.DeadlineExceeded) {
		r.Errorf("cancelled: got %s, %v", got, err)
	}
	if pid := r.shell("pidof com.example.app"); pid != "" {
		r.Errorf("the tests run on, as process %s", pid)
	}

	time.AfterFunc(time.Second, func() { r.conn.Close() })
	results, err = r.runner.Run(r.Context(), r.device, tests, r)
	if got := strings.Join(verdicts(results), ", "); got != "a passed, b failed device" || api.CodeOf(err) != api.CodeDeviceUnavailable {
		r.Errorf("disconnected: got %s, %v", got, err)
	}
}

func TestCheck(t *testing.T) {
	type args = map[string]string
	for want, c := range map[string]struct {
		runner instrument.Runner
		filter api.TestFilter
	}{
		"<nil>":            {instrument.Runner{Args: args{"a": "b c", "size": "small"}, Pull: []string{"/sdcard/x"}}, api.TestFilter{Classes: []string{"a.B$C#d[e, #f]"}}},
		"without running":  {runner: instrument.Runner{Args: args{"log": "true"}}},
		"use --clear-data": {runner: instrument.Runner{Args: args{"clearPackageData": "true"}}},
		"NUL":              {runner: instrument.Runner{Args: args{"a": "\x00"}}},
		"32 KiB":           {runner: instrument.Runner{Args: args{"a": strings.Repeat("x", 33<<10)}}},
		"not a path":       {runner: instrument.Runner{Pull: []string{"shots"}}},
		`size "huge"`:      {runner: instrument.Runner{Args: args{"size": "huge"}}},
		"names no class":   {filter: api.TestFilter{Classes: []string{"a.B#"}}},
		"without @":        {filter: api.TestFilter{Annotations: []string{"@Smoke"}}},
	} {
		if got := fmt.Sprint(c.runner.Check(c.filter)); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
