package pilot_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/llm"
	"github.com/superfarm/superfarm/internal/platform/llm/llmtest"
)

func TestHowARunEnds(t *testing.T) {
	share(t,
		aRunFailsWithItsReasonAndLeavesNoRecording,
		aCheckThatWaitingBringsAboutIsRefused,
		everyKindOfCheckEndsItsRecording,
		aFalseClaimIsNotTrainedUntilAPersonConfirmsIt,
		aRunIsKeptOnlyIfItsReplayProvesSomething,
		theModelsEvidenceMustBeNewAndBindsTheOtherRuns,
		aRunEndsWhenItsTimeIsUp,
		theReplyIsJSONUnlessTheServerRefusesASchema,
	)
}

func aRunFailsWithItsReasonAndLeavesNoRecording(t *testing.T, r *rig) {
	req := editor()
	req.Success = "text:Notes"
	r.has(r.fly(req), "1.1 failed : the check holds already")
	if len(r.model.Chats()) != 0 {
		t.Error("the model was asked")
	}
	r.has(r.fly(editor(), "give_up"), "give up: accepted", "1.1 failed : the model gave up: it seems right")
	r.has(r.fly(editor(), "home"), "press home: left", "1.1 failed : the run left its app for")

	// The first tap on a label teaches the map something, and the next three do not.
	s := r.fly(editor(), "tap Nothing here yet")
	r.has(s, "unchanged", "unchanged", "unchanged", "unchanged", "failed : 3 actions in a row made no progress")
	req = editor()
	req.MaxSteps = 1
	r.has(r.fly(req, "tap Nothing here yet", toEditor), "failed : the goal was not reached in 1 steps")

	r.Set("ai.pilot.max_model_calls=2", "ai.pilot.allowed_packages=[]")
	if s = r.fly(editor(), "dance"); s.Usage.Calls != 2 || !s.Usage.Estimated {
		t.Errorf("%+v", s.Usage)
	}
	r.has(s, "invalid", "invalid", "failed : the model was asked 2 times")
	s = r.fly(editor(), "tap Reminders", "give_up")
	r.has(s, "left", "failed : the run left its app for")
	req = editor()
	req.AllowedPackages = []string{s.Androids[0].Runs[0].Actions[0].Detail}
	r.has(r.fly(req, "tap Reminders", "give_up"), "changed", "failed : the model gave up")

	r.Sh(1, "am start -n "+notesApp+"/.EditorActivity")
	r.Set("ai.pilot.restart_app=false")
	r.has(r.fly(editor()), "failed : the check holds already")

	r.Set("ai.pilot.restart_app=true", "ai.models.m.base_url=http://"+dt.Greeter(t, ""))
	r.has(r.fly(editor()), "failed : the model's server")
	if ids := r.recordings(s.Dataset); ids != nil {
		t.Error(ids)
	}
	dt.Refused(r.TrainPilot(t.Context(), s.Dataset, api.TrainRequest{}))(t, api.CodeNotFound, "no run of begin-a-note is verified")
}

func aCheckThatWaitingBringsAboutIsRefused(_ *testing.T, r *rig) {
	script, opened := does("wait"), make(chan struct{})
	script[0].Hold = opened
	s := r.start(editor(), script...)
	r.asked(1)
	r.Sh(1, "am start -n "+notesApp+"/.EditorActivity") // as after a splash screen
	close(opened)
	r.has(r.ended(s), "wait: changed", "failed : the check holds already")
}

func aRunEndsWhenItsTimeIsUp(_ *testing.T, r *rig) {
	r.Set("ai.pilot.max_minutes=0.01")
	r.has(r.ended(r.start(editor(), thinks)), "failed : the run used up its 600ms")
}

func everyKindOfCheckEndsItsRecording(t *testing.T, r *rig) {
	for _, c := range []struct{ success, action, last string }{
		{"activity:.EditorActivity", toEditor, `assert {activity: "\\.EditorActivity"}`},
		{"desc:Navigate up", toEditor, `assert "desc:Navigate up"`},
		{"package:com.android.permissioncontroller", "tap Reminders", `assert {app: "com.android.permissioncontroller"}`},
	} {
		req := editor()
		req.Success = c.success
		s := r.fly(req, c.action)
		if r.has(s, "1.1 done"); t.Failed() {
			return
		}
		if got := r.intents(s, s.Androids[0].Runs[0].Recording); !strings.HasSuffix(got, c.last) {
			t.Errorf("%s: %s", c.success, got)
		}
	}
}

func aFalseClaimIsNotTrainedUntilAPersonConfirmsIt(t *testing.T, r *rig) {
	ctx, req := t.Context(), editor()
	req.Success, req.Train = "text:Milk", true
	// What a model types into a field proves nothing.
	s := r.fly(req, toEditor, "type into Title = Milk", "done", "done")
	r.has(s, `type "Milk" into "Title": changed`, "done: refused", "done: refused", "1.1 unverified u1: the model said 2 times")
	if r.recordings(s.Dataset) != nil || s.Unverified != 1 || s.TrainTask != "" || !strings.Contains(s.TrainProblem, "no run was verified") {
		t.Errorf("%+v", s)
	}
	dt.Refused(r.ConfirmPilot(ctx, s.ID, api.PilotConfirmRequest{Instance: 1, Recording: "u2"}))(t, api.CodeConflict, "no such unverified run")
	dt.Refused(r.ConfirmPilot(ctx, s.ID, api.PilotConfirmRequest{Instance: 2}))(t, api.CodeNotFound, "not in session")

	r.Restarted()
	s = dt.Must(r.ConfirmPilot(ctx, s.ID, api.PilotConfirmRequest{Instance: 1}))(t)
	if s.Verified != 1 || s.Androids[0].Runs[0].VerifiedBy != api.VerifiedByPerson {
		t.Errorf("%+v", s)
	}
	r.holds(r.intents(s, "r1"), "launch", "New note", `type "Milk" into`)
	dt.Refused(r.ConfirmPilot(ctx, s.ID, api.PilotConfirmRequest{Instance: 1}))(t, api.CodeConflict, "no such unverified run")
}

func aRunIsKeptOnlyIfItsReplayProvesSomething(t *testing.T, r *rig) {
	req := editor()
	req.Success = "text:Milk"
	note := []string{toEditor, "type into Title = Milk", "tap Save"}
	r.has(r.fly(req, note...), "1.1 unverified u1: the check held, but the check still holds", "--clear-data")

	// A second replay tries in vain to do without the typing, and does not wait a step's time for that.
	r.Set("automation.step_timeout=3600")
	req.ClearData = true
	s := r.fly(req, note...)
	if r.has(s, `type "Milk" into "Title": changed, kept`, "1.1 done r1"); s.Androids[0].Runs[0].Replays != 2 {
		t.Errorf("%+v", s)
	}
}

func theModelsEvidenceMustBeNewAndBindsTheOtherRuns(t *testing.T, r *rig) {
	req := editor()
	req.Success = ""
	r.has(r.fly(req, "tap Nothing here yet", "done Notes", "done"), "refused that element was there already", "refused name an element", "1.1 unverified")

	req.Runs = 2
	s := r.fly(req, toEditor, "done Editor", toEditor, "give_up")
	r.has(s, `done, as "Editor" shows: accepted`, "1.1 done r1", "1.2 done r2")
	if s.Success != "text:Editor" || s.VerifiedBy != api.VerifiedByModel || s.Androids[0].Runs[1].VerifiedBy != api.VerifiedByModel || s.Usage.Calls != 3 {
		t.Errorf("%+v", s)
	}
	r.holds(r.intents(s, "r2"), `assert "Editor"`)
}

func theReplyIsJSONUnlessTheServerRefusesASchema(t *testing.T, r *rig) {
	answer := func(c llmtest.Chat) llmtest.Reply {
		if len(c.Tools) == 0 {
			return llmtest.Reply{Status: http.StatusBadRequest, Text: "response_format is not supported"}
		}
		return llmtest.Reply{Tokens: 612, Calls: []llm.Call{{Name: c.Tools[0], Arguments: `{"action":"give_up"}`}}}
	}
	for _, c := range []struct {
		reply, end string
		chats      int
	}{{"auto", "gave up", 3}, {"tools", "gave up", 2}, {"json", "it refuses a schema", 2}} {
		r.Set("ai.pilot.reply=" + c.reply)
		r.model.Answer(answer)
		req, before := editor(), len(r.model.Chats())
		req.Runs = 2
		s := r.ended(dt.Must(r.StartPilot(t.Context(), req))(t))
		if r.has(s, c.end, c.end); len(r.model.Chats())-before != c.chats || c.reply != "json" && s.Usage != (api.PilotUsage{Calls: 2, InputTokens: 1224}) {
			t.Errorf("%s: %d requests, %+v", c.reply, len(r.model.Chats())-before, s.Usage)
		}
	}
	r.Set("ai.pilot.reply=tools", "ai.models.m.tools=false")
	dt.Refused(r.StartPilot(t.Context(), editor()))(t, api.CodeConflict, "has tools off")
}
