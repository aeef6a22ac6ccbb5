package pilot_test

import (
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

func TestAPersonsPartInARun(t *testing.T) {
	share(t,
		threeBadAnswersWaitForAPerson,
		aScreenThatCannotBeReadWaitsForAPerson,
		aPersonTakesOverAndHandsBack,
		aRunThatNoReplayRepeatsIsSetAside,
		aPersonsSecretIsMaskedInTheLaterRunsToo,
		inputThatWasNotRecordedProvesNothing,
	)
}

func (r *rig) resolve(s api.PilotSession, action api.Resolution) api.PilotSession {
	r.t.Helper()
	return dt.Must(r.ResolvePilot(r.t.Context(), s.ID, 1, api.PilotResolveRequest{Action: action}))(r.t)
}

func threeBadAnswersWaitForAPerson(t *testing.T, r *rig) {
	req := editor()
	req.Runs = 4
	s := r.reaches(r.start(req, does("dance")...), api.PilotNeedsAttention)
	r.has(s, "invalid", "invalid", "invalid", "1.1 needs_attention : 3 answers in a row", "dance")
	if s.Usage.Calls != 3 || s.Androids[0].Until.IsZero() {
		t.Errorf("%+v", s)
	}
	dt.Refused(r.HandBackPilot(t.Context(), s.ID, 1))(t, api.CodeConflict, "has not been taken over")
	r.model.Script(does("dance", "dance", toEditor, "dance")...)
	r.reaches(r.resolve(s, api.Resume), api.PilotNeedsAttention)
	r.reaches(r.resolve(s, api.Skip), api.PilotNeedsAttention)
	r.has(r.ended(r.resolve(s, api.Abort)), "1.1 done r1", "1.2 failed : skipped by a person", "1.3 failed : aborted by a person", "1.4 cancelled : run 3 was aborted")
	dt.Refused(r.ResolvePilot(t.Context(), s.ID, 1, api.PilotResolveRequest{Action: api.Resume}))(t, api.CodeConflict, "needs no attention")

	r.Set("automation.attention_timeout=1")
	s = r.start(editor(), does("dance")...)
	dt.Must(r.WaitTask(t.Context(), s.ID, nil))(t)
	r.has(r.ended(s), "failed : aborted, as nobody answered in 1s")
}

func aScreenThatCannotBeReadWaitsForAPerson(t *testing.T, r *rig) {
	r.Set("automation.step_timeout=0.1", "automation.hierarchy_reader=uiautomator")
	r.Faults(1, "null-root=1")
	s := r.reaches(r.start(editor(), does("give_up")...), api.PilotNeedsAttention)
	r.has(s, "needs_attention : the screen cannot be read")
	r.Faults(1)
	r.Set("automation.step_timeout=20")
	dt.Must(r.TakeOverPilot(t.Context(), s.ID, 1))(t)
	r.tap("desc:New note")
	r.has(r.ended(s), `person: tap "desc:New note": changed, kept`, "1.1 done r1")
}

func aPersonTakesOverAndHandsBack(t *testing.T, r *rig) {
	ctx, req := t.Context(), signIn()
	s := r.start(req, thinks)
	r.asked(1)
	dt.Refused(r.ActiveRecording(ctx, 1))(t, api.CodeNotFound, "not being recorded")
	if s = dt.Must(r.TakeOverPilot(ctx, s.ID, 1))(t); s.Androids[0].State != api.PilotTakenOver {
		t.Fatalf("%+v", s)
	}
	r.tap("desc:New note")
	dt.Must(r.RecordKey(ctx, 1, api.RecordKeyRequest{Name: "BACK"}))(t)
	r.tap("desc:Sign in")
	dt.Must(r.RecordText(ctx, 1, api.RecordTextRequest{Element: "id:password", Value: "open sesame"}))(t)
	if so := dt.Must(r.ActiveRecording(ctx, 1))(t); so.StepCount != 4 || so.Task != s.ID {
		t.Errorf("%+v", so)
	}
	dt.Refused(r.UndoRecorded(ctx, 1))(t, api.CodeConflict, "a run of the Pilot")
	dt.Refused(r.StopRecording(ctx, 1))(t, api.CodeConflict, "hand it back")

	r.model.Script(does("type into Username = demo", "tap Sign in")...)
	dt.Must(r.HandBackPilot(ctx, s.ID, 1))(t)
	dt.Refused(r.RecordKey(ctx, 1, api.RecordKeyRequest{Name: "BACK"}))(t, api.CodeNotFound, "not being recorded")
	s = r.ended(s)
	r.has(s, `person: tap "desc:New note": changed `, "person: press BACK: changed ", `person: type "{password}"`, "kept", `model: type "demo"`, "1.1 done r1")
	if r.sent("sesame") || r.stores("sesame") {
		t.Error("the password has got out")
	}
}

func aRunThatNoReplayRepeatsIsSetAside(t *testing.T, r *rig) {
	req := editor()
	req.Success = "id:error"
	s := r.start(req, thinks)
	r.asked(1)
	dt.Must(r.TakeOverPilot(t.Context(), s.ID, 1))(t)
	r.Sh(1, "am start -n "+notesApp+"/.SignInActivity") // which is not recorded
	r.Set("automation.step_timeout=0.3")
	r.tap("id:sign_in")
	r.has(r.ended(s), "1.1 unverified u1: the check held, but no replay passed")
}

func aPersonsSecretIsMaskedInTheLaterRunsToo(t *testing.T, r *rig) {
	ctx, req := t.Context(), editor()
	req.Goal, req.Success, req.Runs = "Open the note about the door", "text:Never", 2
	s := r.start(req, thinks)
	r.asked(1)
	dt.Must(r.TakeOverPilot(ctx, s.ID, 1))(t)
	r.tap("desc:New note")
	dt.Must(r.RecordText(ctx, 1, api.RecordTextRequest{Element: "id:title", Value: "The door: ", Literal: true}))(t)
	dt.Must(r.RecordText(ctx, 1, api.RecordTextRequest{Value: "Kilimanjaro", Secret: true}))(t)
	r.tap("Save")
	r.model.Script(does("give_up")...)
	r.has(r.ended(r.resolve(s, api.Skip)), "1.2 failed : the model gave up")
	if !r.sent("The door") || r.sent("Kilimanjaro") {
		t.Errorf("the note was sent: %v, and its secret: %v", r.sent("The door"), r.sent("Kilimanjaro"))
	}
}

func inputThatWasNotRecordedProvesNothing(t *testing.T, r *rig) {
	s := r.start(editor(), thinks)
	r.asked(1)
	dt.Must(r.TakeOverPilot(t.Context(), s.ID, 1))(t)
	r.Sh(1, "am start -n "+notesApp+"/.EditorActivity")
	r.has(r.ended(dt.Must(r.HandBackPilot(t.Context(), s.ID, 1))(t)), "1.1 failed : the check came to hold with no recorded step")
}
