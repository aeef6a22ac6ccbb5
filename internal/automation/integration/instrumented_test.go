package integration_test

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/simdroid/junit"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
	"github.com/superfarm/superfarm/lab"
)

// testFarm is a farm, with an app and its test APK to upload.
type testFarm struct {
	*dt.Farm
	t          *testing.T
	app, tests string
}

func (f testFarm) upload(c *client.Client, apk string) string {
	return dt.Must(c.UploadForRuns(f.t.Context(), dt.File("some.apk", apk)))(f.t).SHA256
}

func (f testFarm) request(c *client.Client, class string) api.TestRequest {
	return api.TestRequest{
		Selector: "all", TestAPK: f.upload(c, f.tests), Runner: "AndroidJUnitRunner",
		TestFilter: api.TestFilter{Classes: []string{class}}, SuiteOptions: api.SuiteOptions{App: f.upload(c, f.app)},
	}
}

func (f testFarm) run(req api.TestRequest) (api.Task, api.SuiteReport) {
	task := f.Ended(f.StartTests(f.t.Context(), req))
	return task, dt.Must(f.RunReport(f.t.Context(), task.ID))(f.t)
}

// processes counts those of the app that Android 1 has started.
func (f testFarm) processes() int {
	return strings.Count(f.Sh(1, "logcat -d"), "for added application")
}

func TestInstrumentedSuites(t *testing.T) {
	t.Parallel()
	var many []junit.Test
	for i := range 12 {
		many = append(many, junit.Test{Name: fmt.Sprintf("p[%d: a, #b]", i)})
	}
	description, _ := json.Marshal(junit.Suite{Version: 1, Classes: []junit.Class{
		{Name: "a.Many", Tests: many},
		{Name: "a.Mixed", Tests: []junit.Test{
			{Name: "crashes", Outcome: junit.Crash}, {Name: "passes"}, {Name: "flakes", Outcome: junit.FailFirst}, {Name: "skips", Outcome: junit.Ignore},
		}},
		{Name: "a.Hangs", Tests: []junit.Test{{Name: "hangs", Outcome: junit.Hang}}},
		{Name: "a.Files", Tests: []junit.Test{{Name: "../../up", Files: []string{"..shot.png", "sub/nul.txt", "a b;$(c).txt"}}}},
	}})
	build := func(o lab.APKOptions) string { return string(dt.Must(os.ReadFile(lab.APK(t, o)))(t)) }
	app, tests := build(lab.APKOptions{}), build(lab.APKOptions{
		Package: "com.example.app.test", Runners: []string{"androidx.test.runner.AndroidJUnitRunner", ".Own"},
		Assets: map[string]string{"simulated-tests.json": string(description)},
	})
	on := func(name string, androids int, test func(*testing.T, testFarm)) {
		t.Run(name, func(t *testing.T) {
			f := testFarm{dt.Start(t, "automation.read_timeout=1"), t, app, tests}
			if androids > 0 {
				f.Boot(androids)
			}
			test(t, f)
		})
	}

	on("each test runs once, past a broken Android", 3, func(t *testing.T, f testFarm) {
		f.Faults(2, "storage-full")
		task, report := f.run(f.request(f.Client, "a.Many"))
		for _, c := range report.Cases {
			if c.State != api.CasePassed || len(c.Attempts) != 1 || c.Attempts[0].Android == 2 {
				t.Errorf("got %+v", c)
			}
		}
		if !task.OK() || len(report.Cases) != len(many) {
			t.Errorf("%d cases; %+v", len(report.Cases), task.Results)
		}
	})
	on("those that hang keep no other from its tests", 8, func(t *testing.T, f testFarm) {
		const healthy = 4
		for id := 1; id <= 8; id++ {
			if id != healthy {
				f.Faults(id, "hang")
			}
		}
		req := f.request(f.Client, "a.Many")
		req.Shard = new(false)
		task := dt.Must(f.StartTests(t.Context(), req))(t)
		dt.Eventually(t, "a first result", func() bool {
			task = dt.Must(f.TaskInBrief(t.Context(), task.ID))(t)
			return task.Current > 0
		})
		if !task.Results[healthy].OK {
			t.Errorf("the first results are %+v", task.Results)
		}
	})
	on("a crash, and retries", 1, func(t *testing.T, f testFarm) {
		req := f.request(f.Client, "a.Mixed")
		req.Retries = 1
		task, report := f.run(req)
		var got []string
		for _, c := range report.Cases {
			got = append(got, fmt.Sprint(c.Name, " ", c.State, " ", len(c.Attempts), " ", c.Attempts[0].Kind))
		}
		if diff := cmp.Diff([]string{"crashes failed 2 crash", "passes passed 1 ", "flakes flaky 2 test", "skips skipped 1 "}, got); diff != "" || task.OK() {
			t.Error(task.Results, diff)
		}
	})
	on("processes", 1, func(t *testing.T, f testFarm) {
		req := f.request(f.Client, "a.Many")
		var got []int
		for _, change := range []func(){func() {}, func() { req.Isolate = true }, func() { req.DryRun = true }} {
			change()
			before := f.processes()
			f.run(req)
			got = append(got, f.processes()-before-1) // one lists them
		}
		if !slices.Equal(got, []int{1, len(many), 0}) {
			t.Errorf("together, isolated and in a dry run they took %v processes", got)
		}
	})
	on("files stay in their folder, and missing coverage fails the run", 1, testKeptFiles)
	on("the screen is the tests' until they are cancelled", 1, testCancelledTests)
	on("rights", 2, func(t *testing.T, f testFarm) {
		_, reader := f.As(api.ScopeRead, "")
		dt.Refused(reader.StartTests(t.Context(), f.request(f.Client, "a.Many")))(t, api.CodeForbidden, "operate")
		_, narrow := f.As(api.ScopeOperate, "2")
		if task := f.Done(narrow.StartTests(t.Context(), f.request(narrow, "a.Many"))); !slices.Equal(task.Targets, []int{2}) {
			t.Errorf("a token for Android 2 ran on %v", task.Targets)
		}
	})
	on("where adbd is root, only an admin runs code", 0, func(t *testing.T, f testFarm) {
		android, conn := simtest.Boot(t)
		_, _ = io.ReadAll(dt.Must(conn.Open(t.Context(), "root:"))(t))
		<-conn.Done() // as adbd restarts
		dt.Must(f.Attach(t.Context(), api.AttachRequest{Targets: []string{simtest.Listen(t, android)}}))(t)
		f.AwaitState(1, api.StateBooted)
		_, operator := f.As(api.ScopeOperate, "")
		if task := f.Ended(operator.StartTests(t.Context(), f.request(operator, "a.Many"))); task.Results[1].Code != api.CodeForbidden || f.processes() > 0 {
			t.Errorf("got %+v", task.Results)
		}
		f.Done(f.StartTests(t.Context(), f.request(f.Client, "a.Many")))
	})
	on("refusals", 1, func(t *testing.T, f testFarm) {
		other := f.upload(f.Client, build(lab.APKOptions{Package: "com.example.app.debug", Unsigned: true}))
		for words, change := range map[string]func(*api.TestRequest){
			"wrong way round":    func(r *api.TestRequest) { r.App, r.TestAPK = r.TestAPK, r.App },
			"is no test APK":     func(r *api.TestRequest) { r.TestAPK = other },
			"same build variant": func(r *api.TestRequest) { r.App = other },
			"several runners":    func(r *api.TestRequest) { r.Runner = "" },
			"has no runner":      func(r *api.TestRequest) { r.Runner = "Runner" },
			"without running":    func(r *api.TestRequest) { r.Args = map[string]string{"log": "true"} },
		} {
			req := f.request(f.Client, "a.Many")
			change(&req)
			dt.Refused(f.StartTests(t.Context(), req))(t, api.CodeValidation, words)
		}
	})
}

func testKeptFiles(t *testing.T, f testFarm) {
	req := f.request(f.Client, "a.Files")
	req.Coverage = true
	task, report := f.run(req)
	files := report.Cases[0].Attempts[0].Artifacts
	for _, file := range files {
		if !fs.ValidPath(file.Path) || path.Dir(file.Path) != path.Dir(files[0].Path) || strings.Count(file.Path, "/") != 2 || strings.ContainsAny(file.Path, " ;$") {
			t.Errorf("a file is at %q", file.Path)
		}
	}
	if len(files) != 3 || task.OK() || !strings.Contains(fmt.Sprint(report.Errors), "no coverage data") {
		t.Errorf("got %+v and %q", files, report.Errors)
	}
}

func testCancelledTests(t *testing.T, f testFarm) {
	task := dt.Must(f.StartTests(t.Context(), f.request(f.Client, "a.Hangs")))(t)
	dt.Eventually(t, "the test runs", func() bool { return dt.Must(f.Run(t.Context(), task.ID))(t).Progress[1].Case == "hangs" })
	if got := f.Raw("GET /api/instances/1/screen", "", dt.Bearer(f.Token)); !strings.Contains(got.Body, "an instrumented test") {
		t.Errorf("the screen was read under a test: %.200s", got.Body)
	}
	f.Ended(f.CancelRun(t.Context(), task.ID))
	if pid := f.Sh(1, "pidof com.example.app || true"); pid != "" {
		t.Errorf("the test runs on, as process %s", pid)
	}
	if c := dt.Must(f.RunReport(t.Context(), task.ID))(t).Cases[0]; c.State != api.CaseNotRun {
		t.Errorf("got %+v", c)
	}
}
