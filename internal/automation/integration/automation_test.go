// Package integration_test tests runs through a whole daemon.
package integration_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) { dt.Main(m) }

const createNote = `
name: create-note
package: com.simplemobiletools.notes.pro
steps:
  - launch: {fresh: true}
  - tap: "desc:Create a new note"
  - type: {text: "Note {instance_id}", into: {id: locked_note_title}}
  - tap: OK
  - wait_for: "Note {instance_id}"
`

func TestAFlowOnARealRecordedApp(t *testing.T) {
	t.Parallel()
	var folder bytes.Buffer
	archive := zip.NewWriter(&folder)
	if err := errors.Join(archive.AddFS(os.DirFS(lab.Corpus(t, "graphs/droidtask/notes"))), archive.Close()); err != nil {
		t.Fatal(err)
	}
	f := dt.Start(t)
	f.Boot(2)
	added := dt.Must(f.AddSimApp(t.Context(), "all", dt.File("notes.zip", folder.String())))(t)
	f.Done(added.Task, nil)

	f.Done(f.StartRun(t.Context(), api.RunRequest{Selector: "all", Text: createNote}))
	for id := 1; id <= 2; id++ {
		if got := dt.Must(f.Screen(t.Context(), id, client.ScreenOptions{Find: fmt.Sprint("Note ", id)}))(t); len(got.Elements) == 0 || got.Package != added.Package {
			t.Errorf("Android %d shows %+v", id, got)
		}
	}

	wrong := strings.Replace(createNote, "tap: OK", "{tap: Okay, timeout: 0.1}", 1)
	got := f.Ended(f.StartRun(t.Context(), api.RunRequest{Selector: "all", Text: wrong}))
	evidence := got.Output[2].Run.Failure
	if len(got.Failed) != 2 || evidence.Step != 4 || evidence.Line != 8 || !strings.Contains(evidence.Sought, "Okay") ||
		!slices.ContainsFunc(evidence.Screen.Elements, func(e api.Element) bool { return e.Text == "OK" }) {
		t.Errorf("%v failed: %+v", got.Failed, evidence)
	}
}

func TestARecordingIsNeverPutOnARealDevice(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(1)
	phone, _ := simtest.Boot(t)
	dt.Must(f.Attach(t.Context(), api.AttachRequest{Targets: []string{simtest.Listen(t, phone)}}))(t)
	model := string(dt.Must(os.ReadFile("../../../examples/apps/coffee.yaml"))(t))
	dt.Refused(f.AddSimApp(t.Context(), "all", dt.File("coffee.yaml", model)))(t, api.CodeRefused, "Android 2")
	dt.Refused(f.AddSimApp(t.Context(), "1", dt.File("coffee.yaml", model+"\nnonsense: 1\n")))(t, api.CodeValidation, "coffee.yaml:")
	f.Done(dt.Must(f.AddSimApp(t.Context(), "all,!2", dt.File("coffee.yaml", model)))(t).Task, nil)
}

func TestARunHoldsTheScreenAndShowsItsStep(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(2)
	stuck := dt.Must(f.StartRun(t.Context(), api.RunRequest{Selector: "1", Text: "steps: [home, {wait_for: Never, timeout: 600}]"}))(t)
	dt.Eventually(t, "it is at step 2", func() bool { return dt.Must(f.Run(t.Context(), stuck.ID))(t).Progress[1].Step == 2 })
	dt.Refused(f.StartRun(t.Context(), api.RunRequest{Selector: "all", Name: "examples/add-note"}))(t, api.CodeBusy, stuck.ID)
	f.Done(f.StartRun(t.Context(), api.RunRequest{Selector: "2", Name: "examples/add-note"}))
	if got := f.Ended(f.CancelRun(t.Context(), stuck.ID)); got.State != api.TaskCancelled || len(got.Output[1].Run.Steps) == 0 {
		t.Errorf("got %+v", got)
	}
	if runs := dt.Must(f.Runs(t.Context()))(t).Tasks; len(runs) != 2 {
		t.Errorf("runs: %+v", runs)
	}
	dt.Refused(f.Run(t.Context(), "t1"))(t, api.CodeNotFound, "no run")
	dt.Refused(f.StartRun(t.Context(), api.RunRequest{Selector: "1", Name: "examples/add-not"}))(t, api.CodeNotFound, `"examples/add-note"`)
}

func TestASecretIsStoredNowhere(t *testing.T) {
	t.Parallel()
	const secret = "PLANTED sesame"
	f := dt.Start(t, "logging.level=debug")
	f.Boot(1)
	got := f.Ended(f.Idempotent("k").StartRun(t.Context(), api.RunRequest{Selector: "1", Variables: map[string]string{"password": secret}, Text: `
package: dev.superfarm.notes
variables: {password: null}
steps:
  - launch: {fresh: true}
  - tap: "desc:Sign in"
  - type: {text: "{password}", into: {id: username}}
  - fail: on purpose, to keep the screen
`}))
	if failure := got.Output[1].Run.Failure; failure.Step != 4 || failure.Screen == nil {
		t.Fatalf("got %+v", failure)
	}
	f.Halt()
	for _, path := range []string{f.Home.Database(), f.Home.Path("logs", "daemon.log"), f.Home.Path("logs", "audit.log")} {
		stored := string(dt.Must(os.ReadFile(path))(t))
		if strings.Contains(stored, secret) || path == f.Home.Database() && !strings.Contains(stored, "on purpose") {
			t.Errorf("%s holds the secret, or not the report", path)
		}
	}
}
