package pilot_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/llm/llmtest"
)

func TestAndroidsTakeTurnsAndStopOneByOne(t *testing.T) {
	r := newRig(t, 3)
	ctx, req := t.Context(), editor()
	req.Selector = "all"
	states := func(s api.PilotSession) (all []api.PilotState) {
		for _, android := range s.Androids {
			all = append(all, android.State)
		}
		return all
	}
	s := r.start(req, thinks)
	r.asked(2)
	if got := states(dt.Must(r.PilotSession(ctx, s.ID))(t)); !slices.Equal(got, []api.PilotState{api.PilotRunning, api.PilotRunning, api.PilotQueued}) {
		t.Error(got)
	}
	// One that waits for a person gives up its turn, and waits for it again.
	dt.Must(r.TakeOverPilot(ctx, s.ID, 1))(t)
	r.asked(3)
	if got := states(dt.Must(r.HandBackPilot(ctx, s.ID, 1))(t)); !slices.Equal(got, []api.PilotState{api.PilotQueued, api.PilotRunning, api.PilotRunning}) {
		t.Error(got)
	}
	if s = dt.Must(r.CancelPilot(ctx, s.ID, api.PilotCancelRequest{Instance: 2}))(t); s.State != api.TaskRunning || s.Androids[1].State != api.PilotCancelled {
		t.Errorf("%+v", s)
	}
	r.asked(4)
	r.Do(api.ActionStop, "3")
	r.until(s, func(s api.PilotSession) bool { return s.Androids[2].State.Ended() })
	dt.Must(r.CancelPilot(ctx, s.ID, api.PilotCancelRequest{}))(t)
	if s = r.ended(s); s.State != api.TaskCancelled {
		t.Errorf("%+v", s)
	}
	r.has(s, "1.1 cancelled", "2.1 cancelled", "3.1 failed")
}

func TestASessionGoesOnAfterTheDaemonIsKilled(t *testing.T) {
	r := newRig(t, 1)
	r.Halt()
	r.Spawn()
	r.AwaitState(1, api.StateBooted)
	req := editor()
	req.Runs, req.Success = 3, ""
	s := r.start(req, slices.Concat(does(toEditor, "done Editor", "tap Sign in"), []llmtest.Reply{thinks}, does(toEditor))...)
	r.asked(4)
	r.Halt()
	r.Serve()
	if s = r.ended(s); s.State != api.TaskDone || s.Success != "text:Editor" {
		t.Errorf("%+v", s)
	}
	r.has(s, "1.1 done r1", `tap "Sign in": changed`, "1.2 failed : the daemon stopped during this run", "1.3 done r2")
}

func TestASessionWithValuesEndsWithItsDaemonAndTheHistoryIsBounded(t *testing.T) {
	r := newRig(t, 1)
	req := editor()
	req.Runs, req.Values = 2, map[string]string{"city": "Berlin"}
	s := r.start(req, thinks)
	r.asked(1)
	r.Restarted()
	if s = r.ended(s); s.State != api.TaskFailed {
		t.Errorf("%+v", s)
	}
	r.has(s, "1.1 failed : the daemon stopped", "1.2 failed : the daemon restarted, and could not go on: its values are never stored")

	r.Halt()
	dir := r.Home.Path("automation", "pilot", "sessions")
	stored := dt.Must(os.ReadFile(filepath.Join(dir, s.ID, "session.json")))(t)
	for n := 100; n <= 205; n++ {
		id := fmt.Sprint("t", n)
		data := bytes.Replace(stored, []byte(`"`+s.ID+`"`), []byte(`"`+id+`"`), 1)
		if n == 205 {
			data = data[:50]
		}
		if err := errors.Join(os.Mkdir(filepath.Join(dir, id), 0o700), os.WriteFile(filepath.Join(dir, id, "session.json"), data, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	r.Serve()
	list := dt.Must(r.PilotSessions(t.Context()))(t).Sessions
	if _, err := os.Stat(filepath.Join(dir, s.ID)); len(list) != 100 || list[0].ID != "t204" || err == nil {
		t.Errorf("%d sessions from %s; the oldest: %v", len(list), list[0].ID, err)
	}
}
