package cli

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/platform/selector"
)

func expectLines(t *testing.T, got []term.Styled, want string) {
	t.Helper()
	var text strings.Builder
	(&term.Output{W: &text}).Print(got...)
	if diff := cmp.Diff(strings.TrimPrefix(want, "\n"), text.String()); diff != "" {
		t.Error(diff)
	}
}

func TestIDListSelectsExactlyItsIDs(t *testing.T) {
	if got := idList([]int{7, 1, 2, 3, 3, 0}); got != "0-3,7" {
		t.Errorf("got %q", got)
	}
	const size = 40
	rapid.Check(t, func(t *rapid.T) {
		ids := rapid.SliceOfNDistinct(rapid.IntRange(0, size-1), 1, 30, rapid.ID).Draw(t, "ids")
		s, err := selector.Parse(idList(ids))
		if err != nil {
			t.Fatal(err)
		}
		for id := range size {
			if got := s.Matches(selector.Candidate{ID: id}); got != slices.Contains(ids, id) {
				t.Fatalf("%q matches %d: %v", idList(ids), id, got)
			}
		}
	})
}

func TestAboutNamesItsSubjectOnce(t *testing.T) {
	for message, want := range map[string]term.Styled{
		"Android 1 is stopped":           "Android 1 is stopped",
		"cannot reach Android 1: no way": "cannot reach Android 1: no way",
		"Android 12 has its port":        "Android 1: Android 12 has its port",
		"it is off; start Android 1":     "Android 1: it is off; start Android 1",
	} {
		if got := about("Android 1", message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func busyTask() api.Task {
	return api.Task{
		Title: "run login", Targets: []int{1, 2, 3, 4, 10}, Current: 2, Total: 5, Failed: []int{2},
		Results:  map[int]api.Result{1: {OK: true, Detail: "passed"}, 2: {Detail: "no Save"}},
		Progress: map[int]api.Progress{10: {Step: 3, Steps: 12, Message: "tap Save"}},
	}
}

func TestProgressFrame(t *testing.T) {
	out := &term.Output{}
	expectLines(t, progressFrame(out, busyTask(), 2*time.Second, 6), `
run login  2/5 done, 1 failed  2s
✓  1   passed
✗  2   no Save
·  3   waiting
·  4   waiting
⠋  10  ━━━─────────  3/12  tap Save
`)
	expectLines(t, progressFrame(out, busyTask(), 2*time.Second, 4), `
run login  2/5 done, 1 failed  2s
✗  2   no Save
⠋  10  ━━━─────────  3/12  tap Save
… and 3 more
`)
	for room := 1; room < 8; room++ {
		if n := len(progressFrame(out, busyTask(), 0, room)); n > room {
			t.Errorf("%d lines in room for %d", n, room)
		}
	}
}

func TestPlainProgressSaysEachStepOnce(t *testing.T) {
	var got strings.Builder
	update := plainProgress(&term.Output{W: &got})
	first, second := api.Progress{Step: 1, Steps: 2, Message: "launch"}, api.Progress{Message: "settling"}
	update(api.Task{Progress: map[int]api.Progress{1: first, 2: first}})
	update(api.Task{Progress: map[int]api.Progress{1: first, 2: second}})
	if want := "Androids 1-2: [1/2] launch\nAndroid 2: settling\n"; got.String() != want {
		t.Errorf("got %q, want %q", &got, want)
	}
}

func TestPlainProgressIsOnlyForSlowWork(t *testing.T) {
	for lasts, want := range map[time.Duration]string{
		lineTime / 2:     "",
		lineTime * 7 / 2: "Android 1: booting\n",
	} {
		synctest.Test(t, func(t *testing.T) {
			var got strings.Builder
			update, stop := showProgress(&term.Output{W: &got}, api.Task{})
			update(api.Task{Progress: map[int]api.Progress{1: {Message: "booting"}}})
			time.Sleep(lasts)
			stop()
			if got.String() != want {
				t.Errorf("after %s: got %q, want %q", lasts, &got, want)
			}
		})
	}
}

func TestEachStepIsListedOnce(t *testing.T) {
	step := func(n int, summary string, state api.StepState) api.StepReport {
		return api.StepReport{Number: n, Summary: summary, State: state}
	}
	launch, branch := step(1, "launch", api.StepDone), step(3, "if Keep", api.StepDone)
	expectLines(t, runSteps(&term.Output{}, api.Task{Targets: []int{1, 2, 3}, Output: map[int]api.Output{
		1: {Run: &api.RunReport{
			Steps:   []api.StepReport{launch, step(2, "tap Later", api.StepSkipped), branch, step(3, "tap Keep", api.StepFailed)},
			Failure: &api.RunFailure{Step: 3},
		}},
		3: {Run: &api.RunReport{Steps: []api.StepReport{launch, step(2, "tap Later", api.StepDone), branch, step(4, "home", api.StepDone)}}},
	}}), `
✓  1  launch
·  2  tap Later   skipped on Android 1
✗  3  if Keep     ended the run on Android 1
      ✗ tap Keep
✓  4  home

`)
	long := &api.RunReport{}
	for n := range maxSteps + 2 {
		long.Steps = append(long.Steps, step(n+1, "home", api.StepDone))
	}
	lines := runSteps(&term.Output{}, api.Task{Targets: []int{1}, Output: map[int]api.Output{1: {Run: long}}})
	expectLines(t, lines[:2], "… 2 earlier steps\n✓  3   home\n")
}

func TestScreenTitleShortensOnlyThePackagesOwnClasses(t *testing.T) {
	for activity, want := range map[string]string{"": "com.app", "com.app.Main": "com.app/.Main", "com.apple.Main": "com.app/com.apple.Main"} {
		if got := screenTitle(api.Screen{Package: "com.app", Activity: activity}); got != want+", 0x0" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEachDistinctFailureIsExplainedOnce(t *testing.T) {
	save := api.Element{N: 12, Depth: 1, Class: "android.widget.Button", ID: "app:id/save", Text: "Save", Clickable: true, Enabled: true, Bounds: [4]int{1, 2, 3, 4}}
	failed := api.Output{Run: &api.RunReport{Failure: &api.RunFailure{
		Step: 3, Line: 9, Summary: `tap "Safe"`, Message: "not found in 2s", Sought: `"Safe"`, Nearest: []api.Element{save},
		Screen: &api.Screen{Package: "app", Activity: "app.Editor", Width: 480, Height: 854, Elements: []api.Element{{N: 3, Class: "List", Scrollable: true}, save}},
	}}}
	expectLines(t, runFailures(&term.Output{}, api.Task{
		Failed:  []int{1, 2, 4},
		Results: map[int]api.Result{2: {Detail: "it is stopped"}},
		Output:  map[int]api.Output{1: failed, 4: failed},
	}), `

✗ Androids 1,4 failed at step 3 (line 9): tap "Safe"
  not found in 2s
  Sought: "Safe"
  Nearest:
    12  Button "Save" id:save (clickable) [1,2][3,4]
  On the screen of Android 1: app/.Editor, 480x854
     3  List (scrollable, disabled) [0,0][0,0]
    12    Button "Save" id:save (clickable) [1,2][3,4]

✗ Android 2 failed
  it is stopped
`)
}

func TestFailuresWithoutAScreenDoNotUseUpTheListings(t *testing.T) {
	task := api.Task{Output: map[int]api.Output{}}
	for id := range 3 * maxScreens {
		failure := &api.RunFailure{Step: id}
		if id >= maxScreens {
			failure.Screen = &api.Screen{}
		}
		task.Failed, task.Output[id] = append(task.Failed, id), api.Output{Run: &api.RunReport{Failure: failure}}
	}
	if n := strings.Count(fmt.Sprint(runFailures(&term.Output{}, task)), "On the screen"); n != maxScreens {
		t.Errorf("got %d listings, want %d", n, maxScreens)
	}
}

func TestRunThatNeverBeganHasNoTime(t *testing.T) {
	expectLines(t, runTable(&term.Output{}, api.Task{Targets: []int{1}, Results: map[int]api.Result{1: {Detail: "it is locked"}}}, nil), `
ID  NAME  RUNTIME  TIME  RESULT
1   -     -        -     failed
`)
}

func TestSummaryCountsSimulatedAndroids(t *testing.T) {
	task := api.Task{Targets: []int{1, 2}, Results: map[int]api.Result{1: {OK: true}}}
	for simulated, want := range []string{"1 of 2 Androids in", "1 of 2 Androids (1 simulated) in", "1 of 2 simulated Androids in"} {
		instances := map[int]api.Instance{1: {Simulated: simulated > 0}, 2: {Simulated: simulated > 1}}
		if got := runSummary(&term.Output{}, task, instances); !strings.Contains(string(got), want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestApplyEvent(t *testing.T) {
	running, err := selector.Parse("running")
	if err != nil {
		t.Fatal(err)
	}
	up := func(id int) api.Instance { return api.Instance{ID: id, State: api.StateBooted} }
	known := map[int]api.Instance{}
	for _, step := range []struct {
		event api.Event
		want  string
	}{
		{api.Event{Type: api.EventHello, Instances: []api.Instance{up(1), up(2), {ID: 3}}}, "1-2"},
		{api.Event{Type: api.EventUpdate, Instances: []api.Instance{up(3)}, Removed: []int{1}}, "2-3"},
		{api.Event{Type: api.EventResync, Instances: []api.Instance{up(9)}}, "9"},
	} {
		if got := idList(idsOf(applyEvent(known, step.event, running))); got != step.want {
			t.Errorf("after %s: got %s, want %s", step.event.Type, got, step.want)
		}
	}
}

func TestZipRecordingTakesOnlyWhatDescribesAnApp(t *testing.T) {
	file := &fstest.MapFile{Data: []byte("{}")}
	data, err := zipRecording(t.Context(), fstest.MapFS{
		"utg.js": file, "states/a.JSON": file, "states/a.png": file, "states/._a.json": file, ".git/b.json": file,
	})
	if err != nil {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range archive.File {
		r, err := f.Open()
		if err != nil {
			t.Fatal(err)
		}
		content, _ := io.ReadAll(r)
		got = append(got, f.Name+" "+string(content))
	}
	if diff := cmp.Diff([]string{"states/a.JSON {}", "utg.js {}"}, got); diff != "" {
		t.Error(diff)
	}
	if _, err := zipRecording(t.Context(), fstest.MapFS{"a.png": file}); api.CodeOf(err) != api.CodeValidation {
		t.Errorf("a folder of pictures: %v", err)
	}
}
