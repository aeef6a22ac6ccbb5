package teach_test

import (
	"os"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

func TestScrollsOfAnyNumberBecomeOneAndRunOnAnotherScreen(t *testing.T) {
	t.Parallel()
	f, p := start(t, "com.android.settings")
	ctx := t.Context()
	for _, to := range []float64{0.6, 0.4, 0.1} {
		p.begin()
		for n := 0; !p.shows("System") || to == 0.1 && n < 4; n++ {
			dt.Must(p.RecordSwipe(ctx, 1, api.RecordSwipeRequest{X1: 0.5, Y1: 0.9, X2: 0.5, Y2: to, Millis: 50}))(t)
		}
		p.tap("System", "Date & time")
		dt.Must(p.RecordWait(ctx, 1, api.RecordWaitRequest{Element: "Set time automatically", Seconds: 30}))(t)
		p.stop()
	}
	dt.Must(f.Create(ctx, api.CreateRequest{Runtime: api.RuntimeSim, Template: api.Spec{Width: new(720), Height: new(1600)}}))(t)
	f.Do(api.ActionStart, "2")
	program := p.trained(api.TrainRequest{Selector: "2"})
	wantSteps(t, program, `tap "System"`, `tap "Date & time"`, `wait for "Set time automatically"`)
	if strings.Count(program.Flow, "scroll_to") != 1 || len(program.Warnings) > 0 {
		t.Error(program.Flow)
	}
}

func TestWhereTheReplayGetsItsValues(t *testing.T) {
	t.Parallel()
	f, admin := start(t, notes)
	ctx := t.Context()
	_, operators := f.As(api.ScopeOperate, "")
	operator := person{Client: operators, t: t}
	operator.addNote("Remembered")
	replayTypes := func(p person, want string, variables map[string]string) {
		t.Helper()
		if p.trained(api.TrainRequest{Variables: variables, ClearData: true, NoStore: true}); !p.shows(want) {
			t.Errorf("the replay did not type %s", want)
		}
	}
	dt.Refused(admin.Train(ctx, "goal", api.TrainRequest{}))(t, api.CodeValidation, "--var title=VALUE")
	dt.Refused(operator.Train(ctx, "goal", api.TrainRequest{}))(t, api.CodeForbidden, "--no-store")
	dt.Refused(operator.Train(ctx, "goal", api.TrainRequest{NoStore: true, Variables: map[string]string{"titel": "x"}}))(t, api.CodeValidation, `did you mean "title"`)
	replayTypes(operator, "Remembered", nil)
	dt.Must(f.SetValue(ctx, "title", "Stored"))(t)
	replayTypes(operator, "Stored", nil)
	replayTypes(admin, "Given", map[string]string{"title": "Given"})
	if admin.shows("Stored") || len(dt.Must(f.Programs(ctx))(t).Programs) != 0 {
		t.Error("the app's data must be cleared, and no program stored")
	}

	admin.begin()
	admin.tap("desc:New note", "id:title")
	dt.Refused(admin.RecordText(ctx, 1, api.RecordTextRequest{Name: "city"}))(t, api.CodeNotFound, "sf auto values set city")
	dt.Must(f.AddToPool(ctx, "codes", []string{"-first", "-second"}))(t)
	for _, name := range []string{"title", "instance_id", "pool.codes", "pool.codes"} {
		admin.text(api.RecordTextRequest{Name: name})
	}
	if !admin.shows("Stored1-first-first") {
		t.Error("a name without a text must type what a run would")
	}
}

func TestAFailedReplayLeavesTheEarlierProgram(t *testing.T) {
	t.Parallel()
	f, p := start(t, notes, "automation.step_timeout=0.3")
	ctx := t.Context()
	p.addNote("Milk")
	first := p.trained(api.TrainRequest{})
	if !p.shows("Milk") {
		t.Error("the app's data was cleared unasked")
	}

	// This recording begins in the middle of the app, where no run does.
	dt.Must(f.RemoveRecording(ctx, "goal", "r1"))(t)
	p.begin()
	p.tap("desc:Sign in")
	dt.Must(p.UndoRecorded(ctx, 1))(t)
	p.tap("id:username")
	p.stop()
	failed := p.train(api.TrainRequest{})
	if evidence := failed.Task.Output[1].Run.Failure; failed.Task.OK() || evidence == nil || evidence.Step != 2 || evidence.Screen == nil || !strings.Contains(failed.Program.Flow, "username") {
		t.Fatalf("got %+v", failed)
	}
	if got := dt.Must(f.Program(ctx, "goal"))(t); got.Flow != first.Flow || got.Edited {
		t.Errorf("the program is now\n%s", got.Flow)
	}
}

func TestAnEditedFlowIsWhatRuns(t *testing.T) {
	t.Parallel()
	f, p := start(t, notes)
	ctx := t.Context()
	p.pictures = true
	p.addNote("Milk")
	p.trained(api.TrainRequest{})
	stored := dt.Must(f.Program(ctx, "goal"))(t)
	dt.Must(f.ProgramShot(ctx, "goal", stored.Steps[1].Shot))(t)
	if err := os.WriteFile(stored.File, []byte(strings.ReplaceAll(stored.Flow, `"{title}"`, `"{title}!"`)), 0o600); err != nil {
		t.Fatal(err)
	}
	f.Done(f.StartRun(ctx, api.RunRequest{Selector: "1", Kind: api.RunProgram, Name: "goal", Variables: map[string]string{"title": "Tea"}}))
	if !p.shows("Tea!") {
		t.Error("the edit did not run")
	}
	dt.Refused(f.Train(ctx, "goal", api.TrainRequest{}))(t, api.CodeNeedsForce, "edited by hand")
	if forced := p.train(api.TrainRequest{Force: true}); !strings.Contains(forced.Task.Results[1].Detail, "flow.edited-1.yaml") {
		t.Errorf("got %+v", forced.Task.Results)
	}
	_, reader := f.As(api.ScopeRead, "")
	if got := dt.Must(reader.Program(ctx, "goal"))(t); got.Edited || got.File != "" {
		t.Errorf("got %+v", got.ProgramInfo)
	}
}

func TestARunFallsBackOnTextThatWasTypedWithoutAName(t *testing.T) {
	t.Parallel()
	f, p := start(t, notes)
	ctx := t.Context()
	p.begin()
	p.tap("desc:New note")
	p.text(api.RecordTextRequest{Value: "Quokka", Element: "id:title"})
	p.text(api.RecordTextRequest{Value: "Wombat", Element: "id:body", Name: "details"})
	p.stop()
	p.trained(api.TrainRequest{})
	run := func(variables map[string]string) api.RunRequest {
		return api.RunRequest{Selector: "1", Kind: api.RunProgram, Name: "goal", Variables: variables}
	}
	types := func(want string, variables map[string]string) {
		t.Helper()
		if f.Done(f.StartRun(ctx, run(variables))); !p.shows(want) {
			t.Errorf("the run did not type %s", want)
		}
	}
	details := map[string]string{"details": "Soon"}
	dt.Refused(f.StartRun(ctx, run(nil)))(t, api.CodeValidation, "--var details=VALUE")
	_, other := f.As(api.ScopeAdmin, "")
	dt.Refused(other.StartRun(ctx, run(details)))(t, api.CodeValidation, "--var title=VALUE")
	types("Quokka", details)
	types("Given", map[string]string{"details": "Soon", "title": "Given"})
	dt.Must(f.SetValue(ctx, "title", "Stored"))(t)
	types("Stored", details)

	f.Halt()
	if files := holders(t, f, "Quokka"); len(files) > 0 {
		t.Errorf("the typed text is in %q", files)
	}
}
