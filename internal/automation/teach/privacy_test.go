package teach_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

// holders returns the files of a home that hold a text, in any letter case.
func holders(t *testing.T, f *dt.Farm, text string) (files []string) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(string(f.Home)), ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || !e.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(string(f.Home), name))
		if bytes.Contains(bytes.ToLower(data), []byte(strings.ToLower(text))) {
			files = append(files, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestTypedTextIsNowhereInTheHome(t *testing.T) {
	t.Parallel()
	f, p := start(t, notes, "logging.level=debug", "automation.step_timeout=1")
	ctx := t.Context()
	// Each recording sees the notes of those before it, and opens its own again.
	for _, title := range []string{"Quokka", "Xylophone lessons", "Zeppelin"} {
		p.pictures = title == "Zeppelin" // when the most typed text is about
		p.begin()
		p.tap("desc:New note", "id:title")
		p.text(api.RecordTextRequest{Value: "Wombat"})
		dt.Must(p.UndoRecorded(ctx, 1))(t)
		p.text(api.RecordTextRequest{Value: title, Clear: true})
		p.text(api.RecordTextRequest{Value: "Marzipan for " + title, Name: "details", Element: "id:body"})
		p.tap("Save", title)
		dt.Must(p.RecordKey(ctx, 1, api.RecordKeyRequest{Name: "back"}))(t)
		p.tap("desc:Sign in")
		p.text(api.RecordTextRequest{Value: "Aardvark", Literal: true, Element: "id:username"})
		p.text(api.RecordTextRequest{Value: "Platypus-9", Element: "id:password", Enter: true})
		p.see("id:error")
		if r := p.stop(); p.pictures != slices.ContainsFunc(r.Steps, func(s api.RecordedStep) bool { return s.Shot != "" }) {
			t.Errorf("pictures: want %v", p.pictures)
		}
	}
	program := p.trained(api.TrainRequest{Variables: map[string]string{"title": "Narwhal"}})
	wantSteps(t, program, `tap "desc:New note"`, `type "{title}" into "id:title"`, `type "{details}" into "id:body"`, `tap "Save"`, `tap "{title}"`, "press BACK",
		`tap "desc:Sign in"`, `type "Aardvark" into "id:username"`, `type "{password}" into "id:password"`, `assert "id:error"`)
	// A replay that fails stores its evidence: here, a list with two notes of one title.
	if failed := p.train(api.TrainRequest{}); failed.Task.OK() || failed.Task.Output[1].Run.Failure.Screen == nil {
		t.Fatalf("got %+v", failed.Task)
	}

	typed := []string{"Quokka", "Xylophone", "Zeppelin", "Marzipan", "Narwhal"}
	for _, text := range typed {
		// The simulated Android's own disk is in the home, and its app keeps its notes.
		if files := holders(t, f, text); len(files) == 0 || slices.ContainsFunc(files, func(name string) bool { return !strings.HasPrefix(name, "volumes/") }) {
			t.Errorf("%s is in %q", text, files)
		}
	}
	f.Do(api.ActionDelete, "1")
	f.Halt()
	for _, text := range append(typed, "Wombat", "Platypus") {
		if files := holders(t, f, text); len(files) > 0 {
			t.Errorf("%s is in %q", text, files)
		}
	}
	for _, text := range []string{"Aardvark", "failed its replay"} {
		if len(holders(t, f, text)) == 0 {
			t.Errorf("the control: %q was not found", text)
		}
	}
}

func TestTextThatTheAppShowedEarlierIsTakenOutOnceTyped(t *testing.T) {
	t.Parallel()
	f, p := start(t, notes)
	f.Done(f.StartRun(t.Context(), api.RunRequest{Selector: "1", Name: "examples/add-note", Variables: map[string]string{"title": "Quokka"}}))
	file := f.Home.Path("automation", "datasets", "goal", "recordings", "r1", "recording.json")
	p.begin()
	p.tap("desc:New note", "id:title")
	if !strings.Contains(string(dt.Must(os.ReadFile(file))(t)), "Quokka") {
		t.Fatal("the control: the list's labels are not in the signature")
	}
	p.text(api.RecordTextRequest{Value: "Quokka"})
	if text := string(dt.Must(os.ReadFile(file))(t)); strings.Contains(text, "Quokka") {
		t.Error(text)
	}
}

func TestAnAppsOwnLabelOutlastsTextLikeIt(t *testing.T) {
	t.Parallel()
	_, p := start(t, notes)
	p.addNote("note")
	second := p.addNote("Save")
	if got := second.Steps[1].Selector; got != `"desc:New note"` {
		t.Errorf("the button to write a note is %s", got)
	}
	if got := second.Steps[4].Selector; got != `"id:save"` {
		t.Errorf("the button that has the typed word is %s", got)
	}
}

func TestWhatWouldStoreASecretIsRefused(t *testing.T) {
	t.Parallel()
	_, p := start(t, notes)
	ctx := t.Context()
	p.begin()
	p.tap("desc:Sign in", "id:password")
	dt.Refused(p.RecordText(ctx, 1, api.RecordTextRequest{Value: "open sesame", Literal: true}))(t, api.CodeRefused, "never stored")
	dt.Refused(p.RecordKey(ctx, 1, api.RecordKeyRequest{Name: "A"}))(t, api.CodeRefused, "spell")
	if !p.shows("id:password") || len(dt.Must(p.ActiveRecording(ctx, 1))(t).Steps) != 3 {
		t.Error("a refused step was made")
	}
	p.text(api.RecordTextRequest{Value: "open sesame", Name: "code"})
	p.text(api.RecordTextRequest{Value: "demo", Element: "id:username"})
	p.tap("id:sign_in")
	p.see("Signed in as demo")
	p.stop()
	program := p.trained(api.TrainRequest{ClearData: true})
	if last := program.Steps[len(program.Steps)-1]; !strings.Contains(program.Flow, "secret: true") || last.Selector != `"Signed in as {username}"` {
		t.Error(program.Flow)
	}
}

func TestASecretInAPlainFieldIsOneInTheProgram(t *testing.T) {
	t.Parallel()
	_, p := start(t, notes)
	p.begin()
	p.tap("desc:New note")
	dt.Refused(p.RecordText(t.Context(), 1, api.RecordTextRequest{Value: "a", Secret: true, Literal: true}))(t, api.CodeValidation, "never stored")
	p.text(api.RecordTextRequest{Value: "Kiwi", Element: "id:title"})
	p.text(api.RecordTextRequest{Value: "Mango", Element: "id:body", Name: "licence", Secret: true})
	p.text(api.RecordTextRequest{Value: "4711", Name: "pin"})
	p.stop()
	for i, s := range p.trained(api.TrainRequest{}).Steps[2:] {
		if s.Secret != (i > 0) {
			t.Errorf("%s: secret is %v", s.Intent, s.Secret)
		}
	}
}
