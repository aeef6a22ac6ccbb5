package integration_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/android/scrcpy"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

func typing(text string) api.LiveInput { return api.LiveInput{Type: "text", Text: text} }

func TestInputReachesEveryAndroidPastAHungOne(t *testing.T) {
	r := start(t, 3)
	r.openNotes(1, 3)
	r.Faults(2, "hang")
	h := r.hand(r.Client, "all").ready(1, 3)
	h.tap(1, "new_note")
	h.tap(1, "body")
	long := strings.Repeat("0123456789", 31)
	h.send(typing("hunter2 "), typing("é"), api.LiveInput{Type: "key", Key: "ENTER"}, typing("東京😀\n"+long+"x"), api.LiveInput{Type: "key", Key: "backspace"})
	h.send(api.LiveInput{Type: "key", Key: "A", Meta: 4096}, api.LiveInput{Type: "copy"})
	for _, id := range []int{1, 3} {
		h.clipboard(id) // so it has typed all
		r.find(id, "body", "hunter2 é\n東京😀\n"+long)
	}

	log := dt.Must(r.Audit(r.ctx, 100, false))(t).Entries
	i := slices.IndexFunc(log, func(e api.AuditEntry) bool { return e.Path == "/api/input/live" })
	if text := string(dt.Must(json.Marshal(log))(t)); i < 0 || !slices.Equal(log[i].Androids, []int{1, 2, 3}) || strings.Contains(text, "hunter2") {
		t.Errorf("the audit log: %s", text)
	}
}

func TestTheClipboard(t *testing.T) {
	r := start(t, 1)
	r.openNotes(1)
	h := r.hand(r.Client, "1").ready(1)
	h.send(api.LiveInput{Type: "copy"})
	h.fails(1, api.CodeNotFound, "holds no text")

	other := r.hand(r.Client, "1").ready(1)
	h.tap(1, "new_note")
	h.tap(1, "title")
	h.send(api.LiveInput{Type: "paste", Text: "Zoë"}, api.LiveInput{Type: "copy"})
	if got := h.clipboard(1); got != "Zoë" {
		t.Errorf("with nothing selected: %q", got)
	}
	other.clipboard(1)
	h.send(typing(" too"), api.LiveInput{Type: "key", Key: "A", Meta: 4096}, api.LiveInput{Type: "key", Key: "C", Meta: 4096})
	if got := other.clipboard(1); got != "Zoë too" {
		t.Errorf("after a change on the Android: %q", got)
	}
}

func TestPinchWheelAndRotation(t *testing.T) {
	r := start(t, 1)
	h := r.hand(r.Client, "1").ready(1)
	h.send(touch("down", 0, 0.375, 0.5), touch("down", 9, 0.625, 0.5), touch("move", 0, 0.25, 0.5), touch("move", 9, 0.75, 0.5), touch("up", 9, 0.75, 0.5), touch("up", 0, 0.25, 0.5))
	width := dt.Must(r.Screen(r.ctx, 1, client.ScreenOptions{}))(t).Width
	dt.Eventually(t, "it is pinched", func() bool { return strings.Contains(r.Sh(1, "logcat -d"), "Pinch from") })
	if got := r.Sh(1, "logcat -d | grep Pinch"); !strings.Contains(got, fmt.Sprintf("from %d to %d pixels", width/4, width/2)) {
		t.Errorf("on a screen %d wide: %s", width, got)
	}

	r.openNotes(1)
	h.send(api.LiveInput{Type: "rotate"})
	dt.Eventually(t, "it is on its side", func() bool { _, s := r.find(1, "new_note", "*"); return s.Width > s.Height })
	h.tap(1, "new_note")
	r.find(1, "save", "*")
	h.scrolls()
}

func (h *hand) scrolls() {
	h.t.Helper()
	h.Sh(1, "am start -W -a android.settings.SETTINGS")
	screen := func() []api.Element { return dt.Must(h.Screen(h.ctx, 1, client.ScreenOptions{}))(h.t).Elements }
	before := screen()
	h.send(api.LiveInput{Type: "scroll", X: 0.5, Y: 0.7, DY: 3})
	dt.Eventually(h.t, "the list has moved", func() bool { return !slices.Equal(before, screen()) })
}

func TestClosingLetsGoWithoutATap(t *testing.T) {
	r := start(t, 1)
	r.openNotes(1)
	second := r.hand(r.Client, "1").ready(1)
	first := r.hand(r.Client, "1")
	x, y := r.place(1, "account")
	// HOME acts when it is let go, so it shows when the closing is done.
	first.send(touch("down", 0, x, y), api.LiveInput{Type: "key", Key: "HOME", Action: "down"})
	_ = first.Close()
	dt.Eventually(t, "it is at home", func() bool {
		return dt.Must(r.Screen(r.ctx, 1, client.ScreenOptions{}))(t).Package != "dev.superfarm.notes"
	})
	if got := r.Sh(1, "dumpsys activity activities"); strings.Contains(got, "SignInActivity") || !strings.Contains(got, "notes/.MainActivity") {
		t.Errorf("the finger tapped: %s", got)
	}
	// A finger left down would make a pinch of this.
	r.openNotes(1)
	second.tap(1, "account")
	dt.Eventually(t, "the tap has landed", func() bool { return strings.Contains(r.Sh(1, "dumpsys activity activities"), "SignInActivity") })
}

func TestInputGoesByCommandsWithoutTheServer(t *testing.T) {
	r := start(t, 1)
	r.openNotes(1)
	r.Faults(1, "scrcpy-dies=1ms")
	h := r.hand(r.Client, "1")
	h.await(1, func(n client.InputNews) bool {
		return n.Way == "commands" && strings.Contains(n.Reason, "`sf selftest 1`")
	})
	h.tap(1, "new_note")
	h.tap(1, "title")
	h.send(typing("a'b"), api.LiveInput{Type: "paste", Text: "çx"}, api.LiveInput{Type: "key", Key: "DEL", Action: "down"}, api.LiveInput{Type: "key", Key: "DEL", Action: "up"})
	h.send(api.LiveInput{Type: "copy"})
	h.fails(1, api.CodeRefused, "copying needs")
	r.find(1, "title", "a'bç")
	h.tap(1, "save")
	x, y := r.place(1, "note")
	h.send(touch("down", 0, x, y), touch("down", 1, x, y), touch("up", 1, x, y), touch("up", 0, x, y))
	h.fails(1, api.CodeRefused, "a second finger needs scrcpy's server")

	// Had the pinch been a tap on the note, the list would be gone.
	h.send(api.LiveInput{Type: "rotate"})
	dt.Eventually(t, "it is on its side", func() bool { _, s := r.find(1, "new_note", "*"); return s.Width > s.Height })
	h.scrolls()
	before := dt.Must(r.Screen(r.ctx, 1, client.ScreenOptions{}))(t).Elements
	h.send(touch("down", 0, 0.5, 0.5), touch("move", 0, 0.5, 0.7), touch("up", 0, 0.5, 1.2))
	dt.Eventually(t, "a drag has moved the list", func() bool {
		return !slices.Equal(before, dt.Must(r.Screen(r.ctx, 1, client.ScreenOptions{}))(t).Elements)
	})
}

func TestInputFollowsAnAndroidThatComesAndGoes(t *testing.T) {
	r := start(t, 1)
	r.Sims(1)
	h := r.hand(r.Client, "2")
	h.fails(2, api.CodeScreenOffline, "sf start 2")
	works := func() {
		t.Helper()
		h.ready(2)
		r.openNotes(2)
		h.tap(2, "new_note")
		r.find(2, "save", "*")
	}
	r.Do(api.ActionStart, "2")
	works()
	r.Done(r.Reboot(r.ctx, api.RebootRequest{Selection: api.Selection{Selector: "2"}, Mode: "soft"}))
	works()

	// Its id goes to another, which was not selected.
	r.Do(api.ActionDelete, "2")
	r.Boot(1)
	r.openNotes(2)
	h.tap(2, "account")
	fresh := r.hand(r.Client, "2").ready(2)
	fresh.tap(2, "new_note")
	r.find(2, "save", "*")
}

func TestInputIsGuarded(t *testing.T) {
	r := start(t, 2, "stream.max_viewers=2")
	_, reader := r.As(api.ScopeRead, "")
	dt.Refused(reader.OpenInput(r.ctx, "1"))(t, api.CodeForbidden, "operate")
	token, narrow := r.As(api.ScopeOperate, "1")
	dt.Refused(r.hand(narrow, "2").Next())(t, api.CodeForbidden, "matches none")
	dt.Refused(r.hand(narrow, "1,,").Next())(t, api.CodeValidation, "selector")

	h := r.hand(narrow, "all").ready(1)
	for words, bad := range map[string]api.LiveInput{
		"an event's type":   {Type: "shake"},
		"a touch's action":  {Type: "touch"},
		"pointer 10":        touch("down", 10, 0, 0),
		"off the screen":    touch("down", 0, 300, 0.5),
		"notches":           {Type: "scroll", DY: 101},
		"no key":            {Type: "key", Key: "HOEM"},
		"meta state":        {Type: "key", Key: "A", Meta: -1},
		"control character": typing("\a"),
		"push it as a file": {Type: "paste", Text: strings.Repeat("\x01", scrcpy.MaxClipboard+1)},
	} {
		h.send(bad)
		h.fails(0, api.CodeValidation, words)
	}
	if r.servers(1) != 1 || r.servers(2) != 0 {
		t.Errorf("the Androids run %d and %d servers", r.servers(1), r.servers(2))
	}

	r.Faults(2, "input-denied")
	denied := r.hand(r.Client, "2").ready(2)
	denied.send(api.LiveInput{Type: "key", Key: "A"})
	denied.fails(2, api.CodeRefused, "Security settings")
	dt.Refused(r.hand(r.Client, "1").Next())(t, api.CodeViewerLimit, "stream.max_viewers")

	dt.Must(r.RevokeToken(r.ctx, token.Name))(t)
	dt.Refused(h.Next())(t, api.CodeUnauthorized, "revoked")
	r.hand(r.Client, "1").ready(1)
}
