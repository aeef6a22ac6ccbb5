package integration_test

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"fmt"
	"image/png"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

const (
	quick = "steps: [home]"
	// gated stays at step 2 until openGate.
	gated = "steps: [home, {wait_for: {app: com.android.settings}, timeout: 600}, home]"
)

func openGate(t *testing.T, f *dt.Farm, id int) {
	t.Helper()
	f.Done(f.LaunchApp(t.Context(), api.LaunchRequest{AppRequest: api.AppRequest{Selection: api.Selection{Selector: fmt.Sprint(id)}, Package: "com.android.settings"}}))
}

// awaitRun waits until a run is as wanted, and returns it.
func awaitRun(t *testing.T, f *dt.Farm, id, what string, is func(api.Task) bool) (run api.Task) {
	t.Helper()
	dt.Eventually(t, what, func() bool {
		run = dt.Must(f.Run(t.Context(), id))(t)
		return is(run)
	})
	return run
}

func atGate(t *testing.T, f *dt.Farm, id string, android int) {
	t.Helper()
	awaitRun(t, f, id, "it is at the gate", func(run api.Task) bool { return strings.HasPrefix(run.Progress[android].Message, "wait for") })
}

// folder uploads files, and returns the request that runs them as the folder "flows".
func folder(t testing.TB, c *client.Client, selector string, files map[string]string) api.RunRequest {
	t.Helper()
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		dt.Must(io.WriteString(dt.Must(archive.Create(name))(t), files[name]))(t)
	}
	dt.Must(0, archive.Close())(t)
	sent := dt.Must(c.UploadForRuns(t.Context(), dt.File("flows.zip", packed.String())))(t)
	return api.RunRequest{Selector: selector, Name: "flows", Bundle: sent.SHA256}
}

// outcome words a run as "name:state@android,android ...".
func outcome(t *testing.T, c *client.Client, id string) (string, api.SuiteReport) {
	t.Helper()
	report := dt.Must(c.RunReport(t.Context(), id))(t)
	var words []string
	for _, c := range report.Cases {
		var on []string
		for _, a := range c.Attempts {
			on = append(on, fmt.Sprint(a.Android))
		}
		words = append(words, fmt.Sprintf("%s:%s@%s", c.Name, c.State, strings.Join(on, ",")))
	}
	return strings.Join(words, " "), report
}

func expect(t *testing.T, f *dt.Farm, run api.Task, ok bool, want string) api.SuiteReport {
	t.Helper()
	got, report := outcome(t, f.Client, run.ID)
	if got != want || run.OK() != ok {
		t.Fatalf("got %s\nwant %s, ok %v\n%+v\n%+v", got, want, ok, run, report.Errors)
	}
	return report
}

const failsOn1 = `steps: [home, {assert: {not: {equals: ["{instance_id}", "1"]}}, timeout: 0}]`

func TestAFolderIsShardedAndRetried(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(2)
	req := folder(t, f.Client, "all", map[string]string{
		"flaky.yaml":    failsOn1,
		"maestro.yaml":  "appId: dev.superfarm.notes\n---\n- runFlow: sub/open.yaml",
		"sub/open.yaml": "appId: dev.superfarm.notes\n---\n- launchApp",
	})
	req.Retries = 1
	run := f.Ended(f.StartRun(t.Context(), req))
	report := expect(t, f, run, true, "flaky:flaky@1,2 maestro:passed@2")
	if file := report.Cases[1].Attempts[0].Run.Steps[1].File; file != "flows/sub/open.yaml" || run.Results[2].Detail != "1 passed, 1 flaky" {
		t.Errorf("the sub-flow is %q; %+v", file, run.Results)
	}

	req.Bundle, req.FailOnFlaky = folder(t, f.Client, "all", map[string]string{"flaky.yaml": failsOn1}).Bundle, true
	expect(t, f, f.Ended(f.StartRun(t.Context(), req)), false, "flaky:flaky@1,2")
	req.Shard = new(false)
	run = f.Ended(f.StartRun(t.Context(), req))
	if expect(t, f, run, false, "flaky:failed@1,1 flaky:passed@2"); fmt.Sprint(run.States) != "map[1:failed 2:done]" {
		t.Errorf("got %v", run.States)
	}
	expect(t, f, f.Ended(f.StartRun(t.Context(), api.RunRequest{Selector: "all", Text: quick, SuiteOptions: api.SuiteOptions{Shard: new(true)}})), true, "flow:passed@1")
}

func TestRememberedDurationsComeBeforeStepCounts(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(2)
	files := map[string]string{"known.yaml": "steps: [" + strings.Repeat("sleep: 0,", 199) + "sleep: 0]"}
	files["new.yaml"] = "steps: [" + strings.Repeat("sleep: 0,", 100) + "]"
	req := folder(t, f.Client, "all", files)
	req.DryRun = true
	expect(t, f, f.Ended(f.StartRun(t.Context(), req)), true, "known:passed@1 new:passed@2")
	// Once it has run it is known to be quick, and the other is still taken for a second a step.
	f.Done(f.StartRun(t.Context(), api.RunRequest{Selector: "1", Name: "flows/known.yaml", Text: files["known.yaml"]}))
	expect(t, f, f.Ended(f.StartRun(t.Context(), req)), true, "known:passed@2 new:passed@1")
}

func TestABrokenAndroidIsSetAside(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "automation.max_parallel=1")
	f.Boot(4)
	f.Do(api.ActionStop, "1")
	f.Faults(2, "input-denied")
	req := folder(t, f.Client, "all", map[string]string{"a.yaml": gated, "b.yaml": quick})
	started := dt.Must(f.StartRun(t.Context(), req))(t)
	atGate(t, f, started.ID, 3)
	f.Do(api.ActionStop, "3")
	atGate(t, f, started.ID, 4)
	dt.Eventually(t, "one that is set aside is let go", func() bool { return f.Android(2).Busy == "" })
	openGate(t, f, 4)
	report := expect(t, f, f.Ended(started, nil), true, "a:passed@2,3,4 b:passed@4")
	for i, want := range []string{"not running", "send input", "stopped", ""} {
		if got := report.Androids[i].SetAside; !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("Android %d: %q", i+1, got)
		}
	}

	req.Selector = "1-3"
	run := f.Ended(f.StartRun(t.Context(), req))
	if got, report := outcome(t, f.Client, run.ID); run.OK() || strings.Count(got, "not_run") != 2 || !strings.Contains(report.Cases[1].Message, "no Android was left") {
		t.Errorf("got %s: %+v", got, report.Cases[1])
	}
}

func TestARunWaitsItsTurn(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(2)
	ctx, waits := t.Context(), api.SuiteOptions{WaitFor: 600}
	holder := dt.Must(f.StartRun(ctx, api.RunRequest{Selector: "1", Text: gated}))(t)

	sharded := folder(t, f.Client, "all", map[string]string{"a.yaml": quick, "b.yaml": quick})
	dt.Refused(f.StartRun(ctx, sharded))(t, api.CodeBusy, holder.ID)
	sharded.SuiteOptions = waits
	expect(t, f, f.Ended(f.StartRun(ctx, sharded)), true, "a:passed@2 b:passed@2")

	impatient := f.Ended(f.StartRun(ctx, api.RunRequest{Selector: "1", Text: quick, SuiteOptions: api.SuiteOptions{WaitFor: 0.01}}))
	if got := impatient.Results[1]; got.Code != api.CodeBusy || !strings.Contains(got.Detail, holder.ID) {
		t.Errorf("got %+v", got)
	}
	f.Done(f.StartRun(ctx, api.RunRequest{Selector: "1", Text: quick, DryRun: true}))

	var line []api.Task
	for range 3 {
		line = append(line, dt.Must(f.StartRun(ctx, api.RunRequest{Selector: "all", Text: quick, SuiteOptions: waits}))(t))
	}
	awaitRun(t, f, line[2].ID, "it has run where it could", func(run api.Task) bool { return fmt.Sprint(run.States) == "map[1:queued 2:done]" })
	if got := f.Ended(f.CancelRun(ctx, line[1].ID)); fmt.Sprint(got.States) != "map[1:cancelled 2:done]" || got.State != api.TaskCancelled {
		t.Errorf("got %+v", got)
	}
	atGate(t, f, holder.ID, 1)
	openGate(t, f, 1)
	f.Done(line[2], nil)
	if first := dt.Must(f.Run(ctx, line[0].ID))(t); !first.Results[1].OK {
		t.Errorf("the first in line was overtaken: %+v", first)
	}
}

func TestARunWaitsForABoot(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(1)
	f.Faults(1, "never-boots")
	f.Restarted() // it boots again, and no task holds it
	f.AwaitState(1, api.StateRunning)
	if got := f.Ended(f.StartRun(t.Context(), api.RunRequest{Selector: "1", Text: quick})).Results[1]; !strings.Contains(got.Detail, "still booting") {
		t.Errorf("without waiting: %+v", got)
	}
	run := dt.Must(f.StartRun(t.Context(), api.RunRequest{Selector: "1", Text: quick, SuiteOptions: api.SuiteOptions{WaitFor: 600}}))(t)
	awaitRun(t, f, run.ID, "it waits", func(run api.Task) bool { return strings.Contains(run.Progress[1].Message, "booting") })
	f.Faults(1)
	f.Done(run, nil)
}

func TestAnAppIsInstalledOnlyWhereItDiffers(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(2)
	var builds, sums []string
	for _, label := range []string{"First", "Rebuilt"} { // of one versionCode
		builds = append(builds, string(dt.Must(os.ReadFile(lab.APK(t, lab.APKOptions{Label: label})))(t)))
		sums = append(sums, dt.Must(f.UploadForRuns(t.Context(), dt.File("app.apk", builds[len(builds)-1])))(t).SHA256)
	}
	// Each install gets a new folder.
	runWith := func(sum string) (paths [2]string) {
		f.Done(f.StartRun(t.Context(), api.RunRequest{Selector: "all", Text: "steps: [launch: com.example.app]", SuiteOptions: api.SuiteOptions{App: sum}}))
		return [2]string{f.Sh(1, "pm path com.example.app"), f.Sh(2, "pm path com.example.app")}
	}
	first := runWith(sums[0])
	if again := runWith(sums[0]); again != first {
		t.Errorf("the same build was installed again: %v, then %v", first, again)
	}
	f.Done(dt.Must(f.Sideload(t.Context(), "2", dt.File("app.apk", builds[1]), client.SideloadOptions{}))(t).Task, nil)
	other := f.Sh(2, "pm path com.example.app")
	if got := runWith(sums[0]); got[0] != first[0] || got[1] == other {
		t.Errorf("after someone else's install: %v", got)
	}
	f.Faults(2, "storage-full")
	req := folder(t, f.Client, "all", map[string]string{"a.yaml": quick, "b.yaml": quick})
	req.App = sums[1]
	if expect(t, f, f.Ended(f.StartRun(t.Context(), req)), true, "a:passed@1 b:passed@1"); f.Sh(1, "pm path com.example.app") == first[0] {
		t.Error("the rebuild was not installed")
	}
	req.App = req.Bundle
	dt.Refused(f.StartRun(t.Context(), req))(t, api.CodeValidation, "not an APK")
}

func TestUploadsArePrivateBoundedAndPruned(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "control.max_app_mb=1")
	f.Boot(1)
	ctx := t.Context()
	_, other := f.As(api.ScopeOperate, "")
	req := folder(t, f.Client, "1", map[string]string{"a.yaml": gated})
	dt.Must(f.Uploaded(ctx, req.Bundle))(t)
	dt.Refused(other.Uploaded(ctx, req.Bundle))(t, api.CodeNotFound, "no upload")
	dt.Refused(other.StartRun(ctx, req))(t, api.CodeNotFound, "no upload")
	dt.Refused(f.Uploaded(ctx, "../../farm.db"))(t, api.CodeValidation, "SHA-256")
	dt.Refused(f.UploadForRuns(ctx, dt.File("big", strings.Repeat("x", 1<<20+1))))(t, api.CodeTooLarge, "control.max_app_mb")
	for _, path := range []string{"../x", string(f.Home)} {
		dt.Refused(f.StartRun(ctx, api.RunRequest{Selector: "1", Bundle: req.Bundle, Path: path}))(t, api.CodeValidation, "inside the bundle")
	}

	dt.Must(f.StartRun(ctx, req))(t)
	oldest := dt.Must(f.UploadForRuns(ctx, dt.File("f", "oldest")))(t)
	theirs := dt.Must(other.UploadForRuns(ctx, dt.File("f", "theirs")))(t)
	for i := range 110 {
		dt.Must(f.UploadForRuns(ctx, dt.File("f", fmt.Sprint(i))))(t)
	}
	dt.Refused(f.Uploaded(ctx, oldest.SHA256))(t, api.CodeNotFound, "no upload")
	dt.Must(f.Uploaded(ctx, req.Bundle))(t) // a run has it open
	dt.Must(other.Uploaded(ctx, theirs.SHA256))(t)
}

func TestReportsAndTheirFiles(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(2)
	ctx := t.Context()
	made, narrow := f.As(api.ScopeRead, "2")
	run := f.Ended(f.StartRun(ctx, folder(t, f.Client, "all", map[string]string{
		"a.yaml": `steps: [home, home, fail: "<script>first</script>"]`, "b.yaml": "steps: [fail: second]",
	})))
	report := expect(t, f, run, false, "a:failed@1 b:failed@2")
	shots := [2]string{report.Cases[0].Attempts[0].Run.Failure.Screenshot.Path, report.Cases[1].Attempts[0].Run.Failure.Screenshot.Path}

	var junit, picture bytes.Buffer
	var parsed struct {
		Failures int `xml:"failures,attr"`
	}
	dt.Must(f.RunJUnit(ctx, run.ID, &junit))(t)
	if err := xml.Unmarshal(junit.Bytes(), &parsed); err != nil || parsed.Failures != 2 {
		t.Errorf("%v: %s", err, &junit)
	}
	dt.Must(narrow.RunArtifact(ctx, run.ID, shots[1], &picture))(t)
	dt.Must(png.Decode(&picture))(t)

	if got, seen := outcome(t, narrow, run.ID); got != "b:failed@2" || len(seen.Androids) != 1 {
		t.Errorf("a token for Android 2 sees %s on %v", got, seen.Androids)
	}
	dt.Must(f.RunArtifact(ctx, run.ID, shots[0], io.Discard))(t)
	for _, path := range []string{shots[0], "android-2/../" + shots[0], "android-2/../../../../config.yaml", "android-2"} {
		dt.Refused(narrow.RunArtifact(ctx, run.ID, path, io.Discard))(t, api.CodeNotFound, "has no file")
	}
	for _, file := range []string{"report.html", "junit.xml", "artifacts/" + shots[1]} {
		got := f.Raw("GET /api/automation/runs/"+run.ID+"/"+file, "", dt.Bearer(made.Token))
		if policy := got.Header.Get("Content-Security-Policy"); got.Status != http.StatusOK || !strings.HasPrefix(policy, "sandbox; default-src 'none'") || strings.Contains(got.Body, "a.yaml") {
			t.Errorf("%s: %d under %q", file, got.Status, policy)
		}
	}
}

const stuckFlow = "on_unknown: stop\nsteps: [{tap: 'desc:New note', timeout: 0}, home]"

func needsAttention(t *testing.T, f *dt.Farm, id string, androids ...int) api.Task {
	t.Helper()
	return awaitRun(t, f, id, "it needs attention", func(run api.Task) bool {
		return !slices.ContainsFunc(androids, func(android int) bool { return run.States[android] != api.RunNeedsAttention })
	})
}

func TestAStuckStepWaitsForAPerson(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "automation.max_parallel=1")
	f.Boot(4)
	ctx := t.Context()
	_, narrow := f.As(api.ScopeOperate, "2")
	run := dt.Must(f.StartRun(ctx, api.RunRequest{Selector: "all", Text: stuckFlow, SuiteOptions: api.SuiteOptions{Retries: 1}}))(t)
	// With one slot, all four get here only if each frees it.
	if e := needsAttention(t, f, run.ID, 1, 2, 3, 4).Progress[1].Attention; e.Step != 1 || e.Screen == nil || f.Android(1).Busy != run.ID {
		t.Errorf("got %+v", e)
	}
	dt.Refused(narrow.ResolveRun(ctx, run.ID, api.ResolveRequest{ID: 1, Action: api.Skip}))(t, api.CodeForbidden, "does not reach")
	dt.Refused(f.ResolveRun(ctx, run.ID, api.ResolveRequest{ID: 9, Action: api.Skip}))(t, api.CodeNotFound, "not in run")

	f.Done(f.LaunchApp(ctx, api.LaunchRequest{AppRequest: api.AppRequest{Selection: api.Selection{Selector: "1"}, Package: "dev.superfarm.notes"}}))
	dt.Must(f.ResolveRun(ctx, run.ID, api.ResolveRequest{ID: 1, Action: api.Resume}))(t)
	dt.Must(narrow.ResolveRun(ctx, run.ID, api.ResolveRequest{ID: 2, Action: api.Skip}))(t)
	dt.Must(f.ResolveRun(ctx, run.ID, api.ResolveRequest{ID: 3, Action: api.Abort}))(t)
	awaitRun(t, f, run.ID, "three have ended", func(run api.Task) bool { return run.Current == 3 })
	dt.Refused(f.ResolveRun(ctx, run.ID, api.ResolveRequest{ID: 3, Action: api.Skip}))(t, api.CodeConflict, "it is failed")
	run = f.Ended(f.CancelRun(ctx, run.ID))
	expect(t, f, run, false, "flow:passed@1 flow:passed@2 flow:failed@3 flow:not_run@4")
	if run.Output[1].Run.Steps[0].State != api.StepDone || run.Output[2].Run.Steps[0].State != api.StepSkipped || run.States[4] != api.RunCancelled {
		t.Errorf("got %+v", run)
	}
}

func TestWhenARunAsksForAttention(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "automation.attention_timeout=1")
	f.Boot(6)
	plain := strings.TrimPrefix(stuckFlow, "on_unknown: stop\n")
	dt.Must(0, os.MkdirAll(f.Home.Path("automation", "programs", "p"), 0o700))(t)
	dt.Must(0, os.WriteFile(f.Home.Path("automation", "programs", "p", "flow.yaml"), []byte(plain), 0o600))(t)
	asks := map[string]bool{}
	for i, c := range []struct {
		req  api.RunRequest
		asks bool
	}{
		{api.RunRequest{Text: stuckFlow}, true},
		{api.RunRequest{Text: plain, Attend: new(true)}, true},
		{api.RunRequest{Kind: api.RunProgram, Name: "p"}, true},
		{api.RunRequest{Text: plain}, false},
		{api.RunRequest{Text: stuckFlow, Attend: new(false)}, false},
		{folder(t, f.Client, "", map[string]string{"a.yaml": stuckFlow}), false},
	} {
		c.req.Selector = fmt.Sprint(i + 1)
		asks[dt.Must(f.StartRun(t.Context(), c.req))(t).ID] = c.asks
	}
	for id, want := range asks {
		f.Ended(f.Run(t.Context(), id))
		_, report := outcome(t, f.Client, id)
		if got := report.Cases[0].Attempts[0]; got.State != api.CaseFailed || strings.Contains(got.Message, "nobody answered") != want {
			t.Errorf("%s: %s", id, got.Message)
		}
	}
}

func TestTheElementAtAPoint(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(1)
	f.Done(f.StartRun(t.Context(), api.RunRequest{Selector: "1", Text: "steps: [launch: dev.superfarm.notes, wait_for: 'desc:New note']"}))
	screen := dt.Must(f.Screen(t.Context(), 1, client.ScreenOptions{Find: "desc:New note"}))(t)
	b := screen.Elements[0].Bounds
	got := dt.Must(f.ElementAt(t.Context(), 1, float64(b[0]+b[2])/2/float64(screen.Width), float64(b[1]+b[3])/2/float64(screen.Height)))(t)
	if got.Element.Desc != "New note" {
		t.Fatalf("got %+v", got)
	}
	f.Done(f.StartRun(t.Context(), api.RunRequest{Selector: "1", Text: "steps:\n- tap: " + got.Selector + "\n- assert: id:title"}))
	dt.Refused(f.ElementAt(t.Context(), 1, 200, 0))(t, api.CodeValidation, "off the screen")
}
