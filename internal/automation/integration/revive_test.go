package integration_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/simdroid/junit"
	"github.com/superfarm/superfarm/lab"
)

// inOrder makes the flows a, b and c of a folder run in that order.
const inOrder = "executionOrder: {flowsOrder: [a, b, c]}"

// homeHolds returns the files of a home that hold a text.
func homeHolds(t *testing.T, f *dt.Farm, text string) (found []string) {
	dt.Must(0, filepath.WalkDir(string(f.Home), func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() && bytes.Contains(dt.Must(os.ReadFile(path))(t), []byte(text)) {
			found = append(found, path)
		}
		return err
	}))(t)
	return found
}

func TestARunGoesOnAfterTheDaemonEnds(t *testing.T) {
	for name, serve := range map[string]func(*dt.Farm){"killed": (*dt.Farm).Spawn, "stopped": (*dt.Farm).Serve} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := dt.New(t, "logging.level=debug")
			serve(f)
			f.Boot(4)
			ctx := t.Context()
			files := map[string]string{
				"config.yaml": inOrder, "a.yaml": quick, "b.yaml": gated,
				"c.yaml": "variables: {word: null}\nsteps: [{assert: {not: {equals: ['{word}', '']}}}]",
			}
			plain, secret := folder(t, f.Client, "1", files), folder(t, f.Client, "2", files)
			plain.Variables = map[string]string{"word": "PLANTED plain"}
			secret.Variables, secret.Secrets = map[string]string{"word": "PLANTED secret"}, []string{"word"}
			var runs []api.Task
			for i, req := range []api.RunRequest{plain, secret, {Selector: "3", Text: gated}} {
				runs = append(runs, dt.Must(f.Idempotent(req.Selector).StartRun(ctx, req))(t))
				atGate(t, f, runs[i].ID, i+1)
			}
			waiting := dt.Must(f.StartRun(ctx, api.RunRequest{Selector: "3-4", Text: quick, SuiteOptions: api.SuiteOptions{WaitFor: 600}}))(t)
			awaitRun(t, f, waiting.ID, "it has run on one", func(run api.Task) bool { return run.Current == 1 })

			f.Halt()
			if found := homeHolds(t, f, "PLANTED"); len(found) > 0 {
				t.Errorf("a variable is in %v", found)
			}
			f.Serve()

			report := expect(t, f, f.Ended(runs[0], nil), false, "a:passed@1 b:failed@1 c:passed@1")
			if b := report.Cases[1].Attempts[0]; b.Code != api.CodeInterrupted || len(b.Run.Steps) != 2 || b.Run.Steps[0].State != api.StepDone || b.Run.Failure.Step != 2 {
				t.Errorf("the flow under way: %+v", b)
			}
			ended := f.Ended(runs[1], nil)
			if report := expect(t, f, ended, false, "a:passed@2 b:failed@2 c:not_run@"); ended.State != api.TaskFailed || !strings.Contains(report.Cases[2].Message, "daemon stopped") {
				t.Errorf("the run with a secret: %+v", report.Cases[2])
			}
			if got := dt.Must(f.Run(ctx, runs[2].ID))(t); got.State != api.TaskFailed || got.Results[3].Code != api.CodeInterrupted || len(got.Output[3].Run.Steps) != 2 {
				t.Errorf("the single flow: %+v", got)
			}
			expect(t, f, f.Ended(waiting, nil), true, "flow:passed@3 flow:passed@4")

			f.Halt()
			// The plain one is in its step's summary by now, which shows that the search works.
			if secret, plain := homeHolds(t, f, "PLANTED secret"), homeHolds(t, f, "PLANTED plain"); len(secret) > 0 || len(plain) == 0 {
				t.Errorf("the secret is in %v, and the plain variable in %v", secret, plain)
			}
		})
	}
}

func TestTestsThatWereListedGoOnAfterARestart(t *testing.T) {
	t.Parallel()
	description := dt.Must(json.Marshal(junit.Suite{Version: 1, Classes: []junit.Class{
		{Name: "a.A", Tests: []junit.Test{{Name: "a"}, {Name: "b", Outcome: junit.Hang}, {Name: "c"}}},
	}}))(t)
	apk := dt.Must(os.ReadFile(lab.APK(t, lab.APKOptions{
		Runners: []string{"androidx.test.runner.AndroidJUnitRunner"}, Assets: map[string]string{"simulated-tests.json": string(description)},
	})))(t)
	f := dt.Start(t)
	f.Boot(2)
	req := api.TestRequest{Selector: "1", Isolate: true, TestAPK: dt.Must(f.UploadForRuns(t.Context(), dt.File("t.apk", string(apk))))(t).SHA256}
	plain := dt.Must(f.StartTests(t.Context(), req))(t)
	req.Selector, req.Args = "2", map[string]string{"password": "x"}
	secret := dt.Must(f.StartTests(t.Context(), req))(t)
	for i, run := range []api.Task{plain, secret} {
		awaitRun(t, f, run.ID, "it hangs", func(run api.Task) bool { return run.Progress[i+1].Case == "b" })
	}
	f.Restarted()
	if got, _ := outcome(t, f.Client, f.Ended(plain, nil).ID); !strings.HasPrefix(got, "a:passed@1 b:failed@1 c:passed@1") {
		t.Errorf("got %s", got)
	}
	if got, _ := outcome(t, f.Client, f.Ended(secret, nil).ID); !strings.HasSuffix(got, "c:not_run@") {
		t.Errorf("with a secret: %s", got)
	}
}

func TestARevokedTokensRunIsNotTakenUp(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(1)
	made, ci := f.As(api.ScopeOperate, "")
	run := dt.Must(ci.StartRun(t.Context(), folder(t, ci, "1", map[string]string{"config.yaml": inOrder, "a.yaml": gated, "b.yaml": quick})))(t)
	atGate(t, f, run.ID, 1)
	f.Halt()
	db := dt.Must(store.Open(t.Context(), f.Home.Database()))(t)
	dt.Must(db.Exec(`DELETE FROM grants WHERE name = ?`, made.Name))(t)
	dt.Must(0, db.Close())(t)
	f.Serve()
	expect(t, f, f.Ended(run, nil), false, "a:failed@1 b:not_run@")
}

func TestARunsFilesGoWithItsTask(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "tasks.keep=1")
	f.Boot(1)
	shoot := func() string {
		return f.Home.Path("automation", "runs", f.Done(f.StartRun(t.Context(), api.RunRequest{Selector: "1", Text: "steps: [screenshot: a]"})).ID)
	}
	old := shoot()
	f.Halt()
	db := dt.Must(store.Open(t.Context(), f.Home.Database()))(t)
	var requests int
	if err := db.QueryRow(`SELECT count(request) FROM runs`).Scan(&requests); err != nil || requests > 0 {
		t.Errorf("%d requests outlast their runs (%v)", requests, err)
	}
	dt.Must(db.Exec(`UPDATE tasks SET finished = 1`))(t) // long ago
	dt.Must(0, db.Close())(t)
	f.Serve()
	f.Do(api.ActionStart, "1")
	dt.Must(os.Stat(old))(t)
	recent := shoot()
	shoot()
	if _, err := os.Stat(old); err == nil {
		t.Errorf("%s is still there", old)
	}
	dt.Must(os.Stat(recent))(t)
}
