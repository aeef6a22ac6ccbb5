package pilot_test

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

func TestWhatAModelSeesAndMayDo(t *testing.T) {
	share(t,
		valuesAreTypedByNameAndBecomeVariables,
		aSecretIsMaskedWhereTheAppRepeatsIt,
		aSecretThatTheAppShowsUntypedIsNotStored,
		aSecretOfTheVaultIsTypedByItsName,
		theAppsProfileHoldsForThePilot,
		onlyAVisionProfileIsSentAPicture,
		aChoiceIsNotMadeOnAScreenThatHasChanged, // last, since it leaves Android's dialog open
	)
}

func signIn() api.PilotRequest {
	return api.PilotRequest{Goal: "Sign in", Package: notesApp, Selector: "1", Success: "id:user", ClearData: true}
}

// stores reports whether a text is in a file of the datasets, the programs or the sessions.
func (r *rig) stores(text string) (found bool) {
	r.t.Helper()
	err := filepath.WalkDir(r.Home.Path("automation"), func(path string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			data, _ := os.ReadFile(path) // one may be replaced meanwhile
			found = found || bytes.Contains(data, []byte(text))
		}
		return err
	})
	if err != nil {
		r.t.Fatal(err)
	}
	return found
}

func (r *rig) sent(text string) (found bool) {
	for _, chat := range r.model.Chats() {
		found = found || strings.Contains(chat.Body, text)
	}
	return found
}

func valuesAreTypedByNameAndBecomeVariables(t *testing.T, r *rig) {
	req := signIn()
	req.Goal, req.Train = "Sign in with open sesame", true
	req.Values, req.Secrets = map[string]string{"who": "demo", "word": "open sesame"}, []string{"word"}
	s := r.fly(req, "tap Sign in", "type {who} into Username", "type into Password = invented", "type {word} into Password", "enter")
	r.has(s, "type {who} into", "refused that field takes a secret", "type {word} into", "1.1 done r1")
	r.Done(r.Task(t.Context(), s.TrainTask))
	if p := dt.Must(r.Program(t.Context(), s.Dataset))(t); !slices.Equal(p.Variables, []string{"who", "word"}) || strings.Contains(p.Flow, "invented") {
		t.Errorf("%+v", p)
	}
	for _, value := range req.Values {
		if r.sent(value) || r.stores(value) {
			t.Errorf("%q: sent %v, stored %v", value, r.sent(value), r.stores(value))
		}
	}
	if !r.sent("word") || !r.stores("word") {
		t.Error("not even the name is found")
	}
}

func aSecretIsMaskedWhereTheAppRepeatsIt(t *testing.T, r *rig) {
	for _, c := range []struct {
		value, outcome string
		secrets        []string
	}{{"Zanzibar", "invalid", []string{"place"}}, {"Timbuktu", "changed", nil}} {
		req := editor()
		req.Success, req.Values, req.Secrets = "text:Never", map[string]string{"place": c.value}, c.secrets
		r.has(r.fly(req, toEditor, "type {place} into Title", "tap Save", "tap "+c.value, "give_up"), `tap "Save": changed`, c.outcome, "gave up")
		if c.secrets != nil && r.sent(c.value) || r.stores(c.value) {
			t.Errorf("%s: sent %v, stored %v", c.value, r.sent(c.value), r.stores(c.value))
		}
	}
}

func aSecretThatTheAppShowsUntypedIsNotStored(t *testing.T, r *rig) {
	req := editor()
	req.Success = "text:Never"
	r.fly(req, toEditor, "type into Title = Samarkand", "tap Save", "give_up") // as a literal, which nothing hides
	for _, values := range []map[string]string{nil, {"password": "Samarkand"}} {
		if err := os.RemoveAll(r.Home.Path("automation")); err != nil {
			t.Fatal(err)
		}
		req = editor()
		req.Values = values
		if r.has(r.fly(req, toEditor), "1.1 done r1"); r.stores("Samarkand") != (values == nil) {
			t.Errorf("with %v it is stored: %v", values, values != nil)
		}
	}
}

func aSecretOfTheVaultIsTypedByItsName(t *testing.T, r *rig) {
	dt.Must(r.SetSecret(t.Context(), "pass", api.SecretRequest{Value: "open sesame", SecretBindings: api.SecretBindings{Packages: []string{notesApp}}}))(t)
	req := signIn()
	req.Secrets = []string{"pass"}
	s := r.fly(req, "tap Sign in", "type into Username = demo", "type {pass} into Password", "enter")
	r.has(s, "1.1 done r1")
	r.holds(r.intents(s, "r1"), `type "demo"`, `type "{secret.pass}"`)
	if sum := dt.Must(r.PilotSummary(t.Context(), s.Dataset))(t); len(sum.Variables) != 0 || r.sent("sesame") || r.stores("sesame") {
		t.Errorf("%+v", sum)
	}
}

func theAppsProfileHoldsForThePilot(t *testing.T, r *rig) {
	dt.Must(r.SaveAppProfile(t.Context(), notesApp, api.AppProfileRequest{Text: `
package: dev.superfarm.notes
never_tap: ["desc:Sign in"]
overlays: [{name: offer, guard: Subscribe, dismiss: Not now}]
`}))(t)
	r.Faults(1, "popups=1")
	s := r.fly(editor(), "tap Sign in", toEditor)
	r.has(s, `tap "Sign in": refused that would tap`, "never_tap", `tap "New note": changed, kept`, "1.1 done r1")
	if got := r.intents(s, "r1"); strings.Count(got, ";") != 2 || r.sent("Subscribe") {
		t.Error(got)
	}
}

func aChoiceIsNotMadeOnAScreenThatHasChanged(_ *testing.T, r *rig) {
	r.Sh(1, "settings put global show_first_crash_dialog 1")
	for _, c := range []struct{ app, action, meanwhile, end string }{
		{notesApp, "tap Sign in", "start -n " + notesApp + "/.SignInActivity", "gave up"}, // whose button has the same label
		{notesApp, "back", "start -n " + settingsApp + "/.Settings", "left its app"},
		{settingsApp, "scroll down", "start -n " + notesApp + "/.MainActivity", "left its app"},
		{notesApp, "back", "crash " + notesApp, "failed : an app has crashed"},
	} {
		script, changed, asked := does(c.action, "give_up"), make(chan struct{}), len(r.model.Chats())
		script[0].Hold = changed
		s := r.start(api.PilotRequest{Goal: c.action, Package: c.app, Selector: "1", Success: "text:Never"}, script...)
		r.asked(asked + 1)
		r.Sh(1, "am "+c.meanwhile)
		close(changed)
		r.has(r.ended(s), "refused the screen changed", c.end)
	}
}

func onlyAVisionProfileIsSentAPicture(t *testing.T, r *rig) {
	installing := dt.Must(r.AddSimApp(t.Context(), "1", dt.File("icons.xml", `<hierarchy rotation="0">
<node class="android.widget.FrameLayout" package="com.example.icons" enabled="true" bounds="[0,0][240,426]">
<node class="android.widget.ImageButton" package="com.example.icons" enabled="true" clickable="true" bounds="[100,200][140,240]"/>
</node></hierarchy>`)))(t)
	r.Done(installing.Task, nil)
	for pictures, vision := range []string{"false", "true"} {
		r.Set("ai.models.m.vision=" + vision)
		r.has(r.fly(api.PilotRequest{Goal: "Open it", Package: "com.example.icons", Selector: "1"}, "give_up"), "the model gave up")
		if messages := r.model.Chats()[pictures].Messages; len(messages[len(messages)-1].Images) != pictures {
			t.Errorf("vision %s: %+v", vision, messages)
		}
	}
}
