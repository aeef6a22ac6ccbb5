package apps_test

import (
	"errors"
	"testing"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/apps"
	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/ui/uitest"
)

const notes = "dev.superfarm.notes"

// open starts an app from its icon.
func open(t *testing.T, label string) *uitest.Phone {
	p := uitest.New(t, ui.Display{}, apps.Builtin()...)
	p.Click(label)
	return p
}

func start(t *testing.T, p *uitest.Phone, in ui.Intent) {
	t.Helper()
	if _, err := p.Start(in); err != nil {
		t.Fatal(err)
	}
}

func addNote(p *uitest.Phone, title string) {
	p.Click("New note")
	p.Fill("id/title", title)
	p.Fill("id/body", "Some text")
	p.Click("Save")
}

func TestNotesOnAnyDisplay(t *testing.T) {
	for _, d := range []ui.Display{{}, {Rotation: 1}, {Width: 720, Height: 1280, DPI: 320}, {Width: 720, Height: 1280, DPI: 320, Rotation: 1}, {Width: 1080, Height: 2400, DPI: 420}} {
		p := uitest.New(t, d, apps.Builtin()...)
		p.Click("Notes")
		addNote(p, "First")
		addNote(p, "Second")
		p.See("Saved")
		if title, body := p.See("id/note_title").Text, p.See("id/note_preview").Text; title != "Second" || body != "Some text" {
			t.Errorf("%v: the top note is %q, %q", d, title, body)
		}
		p.Host.Clock = p.Host.Clock.Add(time.Minute)
		p.Miss("Saved")
	}
}

func TestNotesLast(t *testing.T) {
	p := open(t, "Notes")
	addNote(p, "Keep")
	addNote(p, "Drop")
	p.Click("Keep")
	p.Fill("id/title", " this")
	p.Click("Save", "Drop", "Delete note", "Delete")
	p.See("Deleted")
	p.ForceStop(notes)
	p.Launch(notes)
	p.See("Keep this")
	p.Miss("Keep")
	p.Miss("Drop")
}

func TestNotesKeepsTheDraftWhenStorageFails(t *testing.T) {
	p := open(t, "Notes")
	p.Host.SaveErr = errors.New("no space left on device")
	addNote(p, "Draft")
	p.Miss("Saved")
	p.See("Storage error: nothing was changed")
	p.Host.SaveErr = nil
	p.Click("Save")
	p.See("Saved")
	p.See("Draft")
}

func TestNotesSurvivesADamagedFile(t *testing.T) {
	for _, content := range []string{"{", `{"notes":[null]}`, "[]"} {
		p := uitest.New(t, ui.Display{}, apps.Builtin()...)
		if err := p.Host.Save(notes, "notes.json", []byte(content)); err != nil {
			t.Fatal(err)
		}
		p.Click("Notes")
		p.See("Nothing here yet")
	}
}

func TestSignIn(t *testing.T) {
	p := open(t, "Notes")
	p.Click("Sign in")
	p.Fill("id/username", "demo")
	p.Fill("id/password", "open")
	p.Click("id/sign_in")
	p.See("Wrong username or password")
	p.Text(" sesame\n")
	p.See("Signed in as demo")
	p.Click("Sign out")
	p.Miss("Signed in as demo")
}

func TestPermission(t *testing.T) {
	p := open(t, "Notes")
	p.Click("Reminders")
	if n := p.See("Allow Notes to send you notifications?"); n.ID != "com.android.permissioncontroller:id/permission_message" {
		t.Errorf("the question's id is %s", n.ID)
	}
	p.Click("Don’t allow")
	p.See("Reminders need the permission")
	p.Click("Reminders", "id/permission_allow_button", "Reminders")
	p.See("Reminders are on")
	if !p.Host.Granted(notes, "android.permission.POST_NOTIFICATIONS") {
		t.Error("the permission was not granted")
	}
}

func TestLinks(t *testing.T) {
	p := uitest.New(t, ui.Display{}, apps.Builtin()...)
	for _, title := range []string{"From cold", "From warm"} {
		start(t, p, ui.Intent{Action: ui.ActionView, Data: "notes://new"})
		p.Fill("id/title", title)
		p.Click("Save")
		p.See("New note")
		p.See(title)
	}
	for _, url := range []string{"http://example.org/", "https://example.com/?a=1&b=2", "http://example.org/"} {
		start(t, p, ui.Intent{Action: ui.ActionView, Data: url})
		p.See(url)
	}
}

func TestSettings(t *testing.T) {
	p := open(t, "Settings")
	p.Drag(800)
	p.Click("System", "Date & time")
	for _, want := range []string{"0", "1"} {
		p.Click("Set time automatically")
		if got, on := p.Host.Setting("global", "auto_time"), p.See("id/switch_widget").Checked; got != want || on != (want == "1") {
			t.Errorf("auto_time is %q and its switch is %v, want %s", got, on, want)
		}
	}
	start(t, p, ui.Intent{Action: "android.settings.DISPLAY_SETTINGS"})
	if p.Click("Dark theme"); p.Host.Setting("secure", "ui_night_mode") != "2" {
		t.Error("the dark theme is off")
	}
}

func TestSettingsSearch(t *testing.T) {
	p := open(t, "Settings")
	p.Click("id/search_action_bar")
	p.Text("ZONE")
	p.Miss("Set time automatically")
	p.Click("Set time zone automatically")
	p.See("Set time automatically")
	p.Press(uitest.Back)
	p.Text("x")
	p.See("No results")
}

func TestPlaceholder(t *testing.T) {
	p := uitest.New(t, ui.Display{}, apps.Builtin()...)
	p.Install(apps.Placeholder(ui.Manifest{Package: "com.example.real", Label: "Real", Launcher: "com.example.real.Main"}))
	p.Click("Real")
	p.See("This app's code does not run here")
	p.Uninstall("com.example.real")
	p.Miss("Real")
}
