package cli

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
)

func TestPilotUsageErrors(t *testing.T) {
	remoteStub(t)
	for line, want := range map[string]string{
		"":                                "one of the commands sessions, show",
		"sesions":                         `did you mean "sessions"?`,
		"Goal 1":                          "--app is missing",
		"Goal --app a.b":                  "SELECTOR is missing",
		"Open the menu 1 --app a.b":       "put the goal in quotes",
		"Goal 1 --app a.b --runs 11":      "--runs takes a whole number from 1",
		"Goal 1 --app a.b --max-steps 0":  "--max-steps takes a whole number from 1",
		"Goal 1 --app a.b --success=":     "--success is empty",
		"Goal 1 --app a.b --sukcess x":    `did you mean "--success"?`,
		"Goal 1 --app a.b --value city":   "--value takes NAME=VALUE",
		"Goal 1 --app a.b --ask-value Zq": "--ask-value Zq: there is no terminal",
		"resolve t1 1 retry":              "resume, skip, abort",
		"cancel t1 0":                     "leave ID out",
		"repair p --apply --no-wait":      "leave out --no-wait",
		"repair p --value city":           "takes NAME=VALUE",
	} {
		sf(t, exitUsage, "ai pilot "+line, want)
	}
}

func TestGoalMayBeACommandsName(t *testing.T) {
	s := remoteStub(t)
	s.mux.HandleFunc("POST /api/ai/pilot", func(w http.ResponseWriter, r *http.Request) {
		var got api.PilotRequest
		_ = json.NewDecoder(r.Body).Decode(&got) // the test sees an empty one
		_ = json.NewEncoder(w).Encode(api.PilotSession{ID: got.Goal + "/" + got.Selector + "/" + got.Dataset})
	})
	for line, want := range map[string]string{
		"cancel 1 --app a.b":                  "cancel/1/\n",
		"--app=a.b ls 2":                      "ls/2/\n",
		"--dataset train train all --app a.b": "train/all/train\n",
		"--app a.b -- show 3":                 "show/3/\n",
	} {
		sf(t, exitOK, "--no-wait ai pilot "+line, want)
	}
}

func TestInterruptCancelsTheSession(t *testing.T) {
	s := remoteStub(t)
	ctx, interrupt := context.WithCancel(t.Context())
	s.answer("POST /api/ai/pilot", api.PilotSession{ID: "t7", State: api.TaskRunning})
	s.answer("POST /api/ai/pilot/sessions/t7/cancel", api.PilotSession{ID: "t7", State: api.TaskCancelled, Verified: 2})
	s.mux.HandleFunc("GET /api/ai/pilot/sessions/t7", func(_ http.ResponseWriter, r *http.Request) {
		interrupt()
		<-r.Context().Done()
	})
	got := run(ctx, false, "ai", "pilot", "Goal", "1", "--app", "a.b")
	if got.exit != exitInterrupted || !strings.Contains(got.stderr, "cancelled the session t7, and kept 2 verified runs") {
		t.Errorf("got %+v", got)
	}
}

func TestNoPilotTextSteersTheTerminal(t *testing.T) {
	const evil = "\x1b]0;evil\a\u009b2J\n✓ forged"
	s := remoteStub(t)
	session := api.PilotSession{ID: "t1", State: api.TaskDone, Goal: evil, Success: evil, Dataset: evil, Verified: 1, VerifiedBy: api.VerifiedByModel}
	for id, state := range []api.PilotState{api.PilotDone, api.PilotFailed, api.PilotUnverified, api.PilotNeedsAttention} {
		actions := []api.PilotAction{{N: 1, Words: evil, Reason: evil, Detail: evil, By: api.ByModel, Outcome: api.PilotRefused}}
		session.Androids = append(session.Androids, api.PilotAndroid{ID: id + 1, State: state, Message: evil,
			Runs: []api.PilotRun{{N: 1, State: state, Reason: evil, Recording: evil, Actions: actions, Started: session.Created.AddDate(1, 0, 0)}}})
	}
	repair := session
	repair.Repair = &api.Repair{State: api.RepairProposed, Broken: &api.BrokenStep{Summary: evil, Message: evil}, Summary: evil,
		Diff: "+" + strings.ReplaceAll(evil, "\n", "\n+"), Warnings: []string{evil}}
	s.answer("POST /api/ai/pilot", session)
	s.answer("POST /api/ai/pilot/repairs", repair)
	s.answer("/api/ai/pilot/sessions", api.PilotSessionList{Sessions: []api.PilotSession{session}})
	s.answer("/api/ai/pilot/sessions/t1", session)
	s.answer("/api/ai/pilot/sessions/t2", repair)
	for _, line := range []string{"Goal 1 --app a.b", "Goal 1 --app a.b -q", "Goal 1 --app a.b --json", "sessions", "show t1", "show t1 --steps", "show t2", "repair p"} {
		got := run(t.Context(), true, strings.Fields("ai pilot "+line)...)
		if all := "\n" + got.stdout + got.stderr; strings.ContainsAny(all, "\x1b\a\u009b") || strings.Contains(all, "\n✓ forged") || !strings.Contains(all, "evil") {
			t.Errorf("%s printed %q", line, all)
		}
	}
}

func TestShowMarksWhatWasCut(t *testing.T) {
	remoteStub(t).answer("/api/ai/pilot/sessions/t1", api.PilotSession{Androids: []api.PilotAndroid{{Runs: []api.PilotRun{{Kept: 1, Actions: []api.PilotAction{
		{N: 1, Words: "press back", By: api.ByPilot, Outcome: api.PilotChanged},
		{N: 2, Words: "tap Save", By: api.ByModel, Outcome: api.PilotChanged, Kept: true},
	}}}}}})
	sf(t, exitOK, "ai pilot show t1 --steps", "1  press back (by the pilot; cut)\n", "2  tap Save\n")
}
