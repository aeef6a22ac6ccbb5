package teach_test

import (
	"bytes"
	"image/png"
	"os"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/teach"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

func TestAStepKeepsItsElementPointAndPicture(t *testing.T) {
	t.Parallel()
	_, p := start(t, notes)
	p.pictures = true
	ctx := t.Context()
	p.begin()
	point := p.at("desc:New note")
	s := dt.Must(p.RecordTap(ctx, 1, point))(t).Steps[1]
	if s.Selector != `"desc:New note"` || s.Device != [2]int{int(*point.X), int(*point.Y)} || !strings.HasSuffix(s.Activity, "MainActivity") || !strings.Contains(string(s.Element), "new_note") {
		t.Errorf("got %+v", s)
	}
	picture := dt.Must(png.Decode(bytes.NewReader(dt.Must(p.RecordingShot(ctx, "goal", "r1", s.Shot))(t))))(t)
	if got := picture.Bounds().Dx(); got != s.ShotBox[2]-s.ShotBox[0] || got > s.Screen[0]/2 {
		t.Errorf("the picture is %d wide, and its box %v", got, s.ShotBox)
	}

	if r := dt.Must(p.UndoRecorded(ctx, 1))(t); len(r.Steps) != 1 || !p.shows("id:title") {
		t.Errorf("after undo: %+v", r)
	}
	dt.Refused(p.RecordingShot(ctx, "goal", "r1", s.Shot))(t, api.CodeNotFound, "no picture")
	dt.Refused(p.RecordingShot(ctx, "goal", "r1", "recording.json"))(t, api.CodeNotFound, "no picture")
	dt.Must(p.CancelRecording(ctx, 1))(t)
	dt.Must(p.StartRecording(ctx, api.RecordRequest{Dataset: "goal", ID: 1}))(t)
	dt.Refused(p.UndoRecorded(ctx, 1))(t, api.CodeConflict, "no step")
	if r := p.stop(); r.ID != "r2" || r.State != api.RecordingDiscarded || len(dt.Must(p.Dataset(ctx, "goal"))(t).Recordings) != 0 {
		t.Errorf("an empty recording: %+v", r)
	}
}

func TestBadRequestsChangeNothing(t *testing.T) {
	t.Parallel()
	f, p := start(t, notes, "automation.step_timeout=0.2")
	ctx := t.Context()
	f.Sims(1)
	dt.Refused(p.AddDataset(ctx, api.DatasetRequest{Name: "goal!"}))(t, api.CodeConflict, "already")
	dt.Refused(p.AddDataset(ctx, api.DatasetRequest{Name: "../.."}))(t, api.CodeValidation, "a letter")
	dt.Refused(p.AddDataset(ctx, api.DatasetRequest{Name: strings.Repeat("a", 101)}))(t, api.CodeValidation, "limit")
	dt.Refused(p.PatchDataset(ctx, "goal", api.DatasetPatchRequest{Package: new("a b")}))(t, api.CodeValidation, "package")
	dt.Refused(p.StartRecording(ctx, api.RecordRequest{Dataset: "gaol", ID: 1}))(t, api.CodeNotFound, `did you mean "goal"`)
	dt.Refused(p.StartRecording(ctx, api.RecordRequest{Dataset: "../datasets/goal", ID: 1}))(t, api.CodeNotFound, "no dataset")
	dt.Refused(p.StartRecording(ctx, api.RecordRequest{Dataset: "goal", ID: 2}))(t, api.CodeDeviceUnavailable, "sf start 2")
	dt.Refused(p.RecordTap(ctx, 1, named("Save")))(t, api.CodeNotFound, "not being recorded")
	dt.Refused(p.Train(ctx, "goal", api.TrainRequest{}))(t, api.CodeConflict, "no recording")

	p.begin()
	point := func(x, y float64, normalized bool) api.RecordTargetRequest {
		return api.RecordTargetRequest{RecordTarget: api.RecordTarget{X: &x, Y: &y, Normalized: &normalized}}
	}
	dt.Refused(p.RecordTap(ctx, 1, api.RecordTargetRequest{}))(t, api.CodeValidation, "either x and y")
	dt.Refused(p.RecordTap(ctx, 1, point(200, 300, true)))(t, api.CodeValidation, "--pixels")
	dt.Refused(p.RecordTap(ctx, 1, point(2000, 300, false)))(t, api.CodeValidation, "off the screen")
	dt.Refused(p.RecordTap(ctx, 1, named("regex:(")))(t, api.CodeValidation, "regular expression")
	dt.Refused(p.RecordTap(ctx, 1, named("New note")))(t, api.CodeTimeout, `not on screen; the nearest is "desc:New note"`)
	dt.Refused(p.RecordAssert(ctx, 1, named("Saved")))(t, api.CodeTimeout, "not on screen")
	dt.Refused(p.RecordLongPress(ctx, 1, api.RecordLongPressRequest{Millis: 60_000}))(t, api.CodeValidation, "ms")
	dt.Refused(p.RecordSwipe(ctx, 1, api.RecordSwipeRequest{X1: 0.5, Y1: 0.5, X2: 0.5, Y2: 0.5}))(t, api.CodeValidation, "would be a tap")
	dt.Refused(p.RecordText(ctx, 1, api.RecordTextRequest{}))(t, api.CodeValidation, "give the text")
	dt.Refused(p.RecordText(ctx, 1, api.RecordTextRequest{Value: "a", Name: "x}: {y"}))(t, api.CodeValidation, "a name is")
	dt.Refused(p.RecordText(ctx, 1, api.RecordTextRequest{Value: "a\n"}))(t, api.CodeValidation, "line break")
	dt.Refused(p.RecordText(ctx, 1, api.RecordTextRequest{Value: "a"}))(t, api.CodeTimeout, "no field has the focus")
	dt.Refused(p.RecordText(ctx, 1, api.RecordTextRequest{Value: "a", Element: "desc:New note"}))(t, api.CodeConflict, "not a field")
	dt.Refused(p.RecordKey(ctx, 1, api.RecordKeyRequest{Name: "bacck"}))(t, api.CodeValidation, "BACK")
	dt.Refused(p.RecordLaunch(ctx, 1, api.RecordLaunchRequest{Package: "no.such.app"}))(t, api.CodeNotFound, "no.such.app")
	dt.Refused(p.RecordWait(ctx, 1, api.RecordWaitRequest{Seconds: 61}))(t, api.CodeValidation, "seconds")
	dt.Refused(p.RemoveDataset(ctx, "goal"))(t, api.CodeBusy, "still being recorded")
	dt.Refused(p.RemoveRecording(ctx, "goal", ".."))(t, api.CodeNotFound, "no recording")
	if r := p.stop(); len(r.Steps) != 1 {
		t.Errorf("got %+v", r.Steps)
	}
}

func TestARecordingHoldsItsAndroidAndIsItsOwners(t *testing.T) {
	t.Parallel()
	f, admin := start(t, notes)
	ctx := t.Context()
	f.Sims(1)
	token, owners := f.As(api.ScopeOperate, "1")
	_, colleague := f.As(api.ScopeOperate, "1")
	_, outsider := f.As(api.ScopeOperate, "2")
	owner := person{Client: owners, t: t}
	r := owner.begin()

	run := api.RunRequest{Selector: "1", Name: "examples/add-note"}
	dt.Refused(f.StartRun(ctx, run))(t, api.CodeBusy, r.Task)
	dt.Refused(f.StartRecording(ctx, api.RecordRequest{Dataset: "goal", ID: 1}))(t, api.CodeBusy, r.Task)
	dt.Refused(colleague.RecordTap(ctx, 1, named("desc:New note")))(t, api.CodeForbidden, token.Name)
	dt.Refused(colleague.CancelRecording(ctx, 1))(t, api.CodeForbidden, token.Name)
	dt.Refused(outsider.ActiveRecording(ctx, 1))(t, api.CodeForbidden, "does not reach")
	dt.Refused(outsider.StartRecording(ctx, api.RecordRequest{Dataset: "goal", ID: 1}))(t, api.CodeForbidden, "does not reach")
	dt.Refused(outsider.Train(ctx, "goal", api.TrainRequest{Selector: "1", NoStore: true}))(t, api.CodeConflict, "no recording")
	dt.Refused(outsider.Recording(ctx, "goal", "r1"))(t, api.CodeNotFound, "no recording")
	if len(dt.Must(outsider.ActiveRecordings(ctx))(t).Recordings)+len(dt.Must(outsider.Dataset(ctx, "goal"))(t).Recordings) != 0 || len(dt.Must(colleague.ActiveRecordings(ctx))(t).Recordings) != 1 {
		t.Error("a token must see the recordings of its Androids, and no others")
	}
	admin.tap("desc:New note")

	dt.Must(f.RevokeToken(ctx, token.Name))(t)
	dt.Must(f.WaitTask(ctx, r.Task, nil))(t)
	if r := dt.Must(f.Recording(ctx, "goal", "r1"))(t); r.State != api.RecordingInterrupted || !strings.Contains(r.Problem, "revoked") || len(r.Steps) != 2 {
		t.Errorf("got %+v", r)
	}
	f.Done(f.StartRun(ctx, run))
	dt.Refused(colleague.RemoveRecording(ctx, "goal", "r1"))(t, api.CodeForbidden, "belongs to")
	dt.Refused(colleague.RemoveDataset(ctx, "goal"))(t, api.CodeForbidden, "belongs to")
	dt.Refused(colleague.PatchDataset(ctx, "goal", api.DatasetPatchRequest{}))(t, api.CodeForbidden, "belongs to")
	dt.Must(f.RemoveDataset(ctx, "goal"))(t)
}

func TestAnIdleRecordingEnds(t *testing.T) {
	teach.SetIdleLimit(t, 0)
	f, _ := start(t, notes)
	_, _ = f.StartRecording(t.Context(), api.RecordRequest{Dataset: "goal", ID: 1}) // it may be over before it answers
	ended := f.Ended(dt.Must(f.Tasks(t.Context(), false, 1))(t).Tasks[0], nil)
	if ended.Kind != "record" || ended.Results[1].Code != api.CodeTimeout || f.Android(1).Busy != "" {
		t.Errorf("got %+v", ended)
	}
}

func TestAKilledDaemonLosesNoStep(t *testing.T) {
	t.Parallel()
	f := dt.New(t)
	f.Spawn()
	p := prepare(t, f, notes)
	p.begin()
	p.tap("desc:New note")
	p.text(api.RecordTextRequest{Value: "Milk", Element: "id:title"})
	f.Halt()
	f.Serve()
	p.Client = f.Client
	if r := dt.Must(f.Recording(t.Context(), "goal", "r1"))(t); r.State != api.RecordingInterrupted || len(r.Steps) != 3 {
		t.Fatalf("got %+v", r)
	}
	f.AwaitState(1, api.StateBooted)
	dt.Refused(f.Train(t.Context(), "goal", api.TrainRequest{}))(t, api.CodeValidation, "--var title=VALUE")
	p.trained(api.TrainRequest{Variables: map[string]string{"title": "Eggs"}})
	if !p.shows("Eggs") {
		t.Error("the replay did not type what it was given")
	}
}

func TestDamagedFilesAreNamedAndCanBeRemoved(t *testing.T) {
	t.Parallel()
	f, p := start(t, notes)
	ctx := t.Context()
	p.addNote("Milk")
	p.addNote("Eggs")
	rewrite := func(change func(string) string, parts ...string) {
		path := f.Home.Path(append([]string{"automation", "datasets", "goal"}, parts...)...)
		if err := os.WriteFile(path, []byte(change(string(dt.Must(os.ReadFile(path))(t)))), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	rewrite(func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") }, "recordings", "r1", "recording.json")
	rewrite(func(s string) string { return s[:len(s)/2] }, "recordings", "r2", "recording.json")
	if got := p.trained(api.TrainRequest{}); len(got.FromRecordings) != 1 || !strings.Contains(got.Warnings[0], "r2 is left out") {
		t.Errorf("got %+v", got.ProgramInfo)
	}
	dt.Must(f.RemoveRecording(ctx, "goal", "r2"))(t)
	rewrite(func(s string) string { return strings.Replace(s, `"version": 1`, `"version": 2`, 1) }, "dataset.json")
	dt.Refused(f.StartRecording(ctx, api.RecordRequest{Dataset: "goal", ID: 1}))(t, api.CodeConflict, "version 2")
	dt.Must(f.RemoveDataset(ctx, "goal"))(t)
}

func TestTheProfileHoldsWhileRecording(t *testing.T) {
	t.Parallel()
	f, p := start(t, notes)
	ctx := t.Context()
	dt.Must(f.SaveAppProfile(ctx, notes, api.AppProfileRequest{Text: `
package: dev.superfarm.notes
never_tap: ["desc:Sign in"]
overlays: [{name: offer, guard: Subscribe, dismiss: Not now}]
`}))(t)
	p.begin()
	dt.Refused(p.RecordTap(ctx, 1, p.at("desc:Sign in")))(t, api.CodeCommandFailed, "never_tap")
	dt.Refused(p.RecordTap(ctx, 1, named("desc:Sign in")))(t, api.CodeCommandFailed, "never_tap")

	f.Faults(1, "popups=1")
	p.tap("desc:New note")
	// One that comes between two steps is closed too, and the tap meant for it is not made.
	dt.Must(f.PressKey(ctx, api.KeyRequest{InputTarget: api.InputTarget{Selector: "1"}, Name: "VOLUME_UP"}))(t)
	f.Faults(1)
	dt.Refused(p.RecordTap(ctx, 1, p.at("Not now")))(t, api.CodeConflict, "closed a pop-up")
	if r := p.stop(); len(r.Steps) != 2 || !p.shows("id:title") || p.shows("Not now") {
		t.Errorf("got %+v", r.Steps)
	}
}

func TestAStepMadeByRoleFollowsTheProfile(t *testing.T) {
	t.Parallel()
	f, p := start(t, notes)
	ctx := t.Context()
	dt.Must(f.SaveAppProfile(ctx, notes, api.AppProfileRequest{Text: `
package: dev.superfarm.notes
roles: {compose: "desc:New note", heading: "id:title", editor: Editor}
`}))(t)
	p.begin()
	dt.Refused(p.RecordTap(ctx, 1, named("@compos")))(t, api.CodeValidation, `did you mean "compose"`)
	dt.Must(p.RecordTap(ctx, 1, named("@compose")))(t)
	p.text(api.RecordTextRequest{Value: "Milk", Element: "@heading"})
	p.see("@editor")
	p.stop()
	program := p.trained(api.TrainRequest{})
	wantSteps(t, program, `tap "@compose"`, `type "{title}" into "@heading"`, `assert "@editor"`)
	if !strings.Contains(program.Flow, `tap: {role: "compose", like: new-note}`) {
		t.Error(program.Flow)
	}
}
