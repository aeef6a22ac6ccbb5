package pilot_test

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

func TestAGoalBecomesAProgramWithoutItsDetours(t *testing.T) {
	r := newRig(t, 2, "android.dpi=80") // at which one scroll, of a second, is enough
	ctx := t.Context()
	const slug = "open-the-date-time-settings"
	s := r.fly(api.PilotRequest{Goal: "Open the Date & time settings", Package: settingsApp, Selector: "1", Success: "text:Set time automatically"},
		"tap Apps", "back", "scroll down", "tap System", "tap Date & time")
	r.has(s, `model: tap "Apps": changed `, "model: press back: changed ", "scroll down: changed, kept", `tap "Date & time": changed, kept`, "1.1 done r1")
	first := s.Androids[0].Runs[0]
	if s.Dataset != slug || s.Verified != 1 || s.VerifiedBy != api.VerifiedByOperator || s.Usage.Calls != 5 ||
		first.Steps != 5 || first.Kept != 3 || first.Replays != 1 || first.Actions[0].Reason != "it seems right" {
		t.Fatalf("%+v", s)
	}
	if got := r.intents(s, "r1"); got != `launch com.android.settings; swipe up; tap "System"; tap "Date & time"; assert "Set time automatically"` {
		t.Error(got)
	}
	if shot := dt.Must(r.Recording(ctx, slug, "r1"))(t).Steps[2].Shot; len(dt.Must(r.RecordingShot(ctx, slug, "r1", shot))(t)) == 0 {
		t.Error("the step has no picture")
	}

	if maps := dt.Must(os.ReadDir(r.Home.Path("automation", "pilot", "maps")))(t); len(maps) != 1 {
		t.Errorf("the maps: %v", maps)
	}

	training := dt.Must(r.TrainPilot(ctx, slug, api.TrainRequest{}))(t)
	r.Done(training.Task, nil)
	if sum := training.Summary; len(sum.Common) != 4 || len(sum.Partial) != 0 || !strings.Contains(training.Program.Flow, `- assert: "Set time automatically"`) {
		t.Errorf("%+v\n%s", sum, training.Program.Flow)
	}
	r.Done(r.StopApp(ctx, api.AppRequest{Selection: api.Selection{Selector: "all"}, Package: settingsApp}))
	r.Done(r.StartRun(ctx, api.RunRequest{Selector: "all", Kind: api.RunProgram, Name: slug}))
	if n := len(r.model.Chats()); n != 5 {
		t.Errorf("the model was asked %d times", n)
	}
}

func TestTheSummaryTellsStepsThatOnlySomeRunsMade(t *testing.T) {
	r := newRig(t, 1)
	req := editor()
	req.Runs, req.Train, req.Success = 3, true, "regex:Write some.*"
	s := r.fly(req, toEditor, toEditor, toEditor)
	r.Done(r.Task(t.Context(), s.TrainTask))
	dt.Must(r.Program(t.Context(), s.Dataset))(t)

	// A person's recording of the same goal takes another way.
	dt.Must(r.StartRecording(t.Context(), api.RecordRequest{Dataset: s.Dataset, ID: 1, NoPictures: true}))(t)
	dt.Must(r.RecordLaunch(t.Context(), 1, api.RecordLaunchRequest{}))(t)
	r.tap("desc:Sign in")
	dt.Must(r.StopRecording(t.Context(), 1))(t)
	sum := dt.Must(r.PilotSummary(t.Context(), s.Dataset))(t)
	outvoted := slices.IndexFunc(sum.Partial, func(p api.PilotSharedStep) bool { return !p.Kept })
	if len(sum.Recordings) != 4 || len(sum.Common) != 1 || len(sum.Partial) != 3 || outvoted < 0 || !slices.Equal(sum.Partial[outvoted].SeenIn, []string{"r4"}) || len(sum.Warnings) == 0 {
		t.Errorf("%+v", sum)
	}
	if got := r.Raw("GET /api/ai/pilot/"+s.Dataset+"/other", ""); got.Status != http.StatusNotFound {
		t.Errorf("%+v", got)
	}
}

func (r *rig) tap(element string) {
	r.t.Helper()
	dt.Must(r.RecordTap(r.t.Context(), 1, api.RecordTargetRequest{RecordTarget: api.RecordTarget{Element: element}}))(r.t)
}
