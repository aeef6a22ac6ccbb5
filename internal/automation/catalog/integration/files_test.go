package integration_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

const notes = "dev.superfarm.notes"

// byHand writes a file under automation/, as a person would.
func byHand(t *testing.T, f *dt.Farm, name, text string) string {
	t.Helper()
	path := f.Home.Path("automation", filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func asWindowsSaves(t *testing.T, text string) string {
	return dt.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n")))(t)
}

func TestAFlowIsCheckedBeforeItIsSaved(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t), t.Context()
	const inner = "# mine\nsteps: [home]\n"
	dt.Refused(f.SaveFlow(ctx, "outer", "steps: [{call: inner}]"))(t, api.CodeValidation, "inner")
	dt.Must(f.SaveFlow(ctx, "inner", inner))(t)
	dt.Must(f.SaveFlow(ctx, "outer", "steps: [{call: inner}]"))(t)
	dt.Refused(f.SaveFlow(ctx, "inner", "steps: [{call: outer}]"))(t, api.CodeValidation, "circle")
	dt.Refused(f.SaveFlow(ctx, "inner", "steps:\n  - tpa: x"))(t, api.CodeValidation, `:2:5:`)
	dt.Refused(f.SaveFlow(ctx, "inner", inner+strings.Repeat("#", flow.MaxBytes)))(t, api.CodeTooLarge, "256 KiB")
	same(t, string(dt.Must(os.ReadFile(f.Home.Path("automation", "flows", "inner.yaml")))(t)), inner)

	for _, name := range []string{"../config", "..", "Login", "a.yaml", "-a", strings.Repeat("a", 65)} {
		dt.Refused(f.SaveFlow(ctx, name, inner))(t, api.CodeValidation, "cannot name a flow")
		dt.Refused(f.Flow(ctx, name))(t, api.CodeNotFound, "no flow")
		dt.Refused(f.RemoveFlow(ctx, name))(t, api.CodeNotFound, "no flow")
	}
	dt.Refused(f.SaveFlow(ctx, "examples/add-note", inner))(t, api.CodeRefused, "built in")
	dt.Refused(f.RemoveFlow(ctx, "examples/add-note"))(t, api.CodeRefused, "built in")
	if got := f.Raw("GET /api/automation/flows/examples/add-note", "", dt.Bearer(f.Token)); !strings.Contains(got.Body, `"builtin":true`) {
		t.Errorf("got %s", got.Body)
	}

	const theirs = "appId: " + notes + "\n---\n- launchApp\n"
	if got := dt.Must(f.SaveFlow(ctx, "theirs", theirs))(t); !got.Maestro || got.Steps != 1 {
		t.Errorf("got %+v", got)
	}
	dt.Refused(f.SaveFlow(ctx, "theirs", theirs+"- runScript: setup.js\n"))(t, api.CodeValidation, "setup.js")
}

func TestADamagedFlowHarmsNoOther(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t), t.Context()
	f.Boot(1)
	for name, text := range map[string]string{
		"good.YML": asWindowsSaves(t, "description: Zoë\nsteps: [home]\n"), "typo.yaml": "steps:\n  - tpa: x\n  - tpa: y", "My Flow.yaml": "steps: [home]",
		"twin.yaml": "steps: [home]", "twin.yml": "steps: [back]", "huge.yaml": strings.Repeat("#", flow.MaxBytes+1), "folder.yaml/a": "", "empty.yaml": "",
		".good.yaml.swp": "x", "._good.yaml": "x", "good.yaml~": "x", "README.md": "x",
	} {
		byHand(t, f, "flows/"+name, text)
	}
	want := map[string]string{
		"good": "Zoë", "typo": `did you mean "tap"`, "My Flow": "rename the file", "twin": "remove one", "huge": "256 KiB", "folder": "not a plain file", "empty": "is empty",
	}
	list := dt.Must(f.Flows(ctx))(t).Flows
	same(t, len(list), len(want)+len(flow.Builtins()))
	for _, got := range list[:len(want)] {
		if got.Valid != (got.Name == "good") || len(got.Problems) > 1 || !strings.Contains(fmt.Sprint(got.Description, got.Problems), want[got.Name]) {
			t.Errorf("got %+v, want %q", got, want[got.Name])
		}
	}
	same(t, len(dt.Must(f.ValidateFlow(ctx, api.ValidateRequest{Name: "typo"}))(t).Problems), 2)
	dt.Refused(f.ValidateFlow(ctx, api.ValidateRequest{Name: "god"}))(t, api.CodeNotFound, `did you mean "good"`)
	dt.Refused(f.StartRun(ctx, api.RunRequest{Selector: "1", Name: "typo"}))(t, api.CodeValidation, ":2:5:")
	f.Done(f.StartRun(ctx, api.RunRequest{Selector: "1", Name: "good"}))

	dt.Must(f.SaveFlow(ctx, "good", "steps: [home, back]"))(t) // into the file that it has
	dt.Must(f.RemoveFlow(ctx, "twin"))(t)
	same(t, dt.Must(f.Flow(ctx, "good"))(t).Steps, 2)
	dt.Refused(f.Flow(ctx, "twin"))(t, api.CodeNotFound, "no flow")
}

func TestAProfileIsEditedPartByPart(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t), t.Context()
	path := byHand(t, f, "profiles/a.b.yml", asWindowsSaves(t, "# Ours\npackage: a.b\nneverTap: Pay # costs money\n"))
	dt.Must(f.SetRole(ctx, "a.b", "close", "desc:Close"))(t)
	dt.Must(f.SetRole(ctx, "a.b", "@close", map[string]any{"text": "007", "index": -1, "clickable": true}))(t)
	dt.Must(f.AddOverlay(ctx, "a.b", api.OverlayRule{Name: "rate us", Guard: "id:stars", Key: "back"}))(t)
	dt.Must(f.AddOverlay(ctx, "a.b", api.OverlayRule{Name: "rate us", Guard: "id:stars", Dismiss: "@close", MaxDismissals: 5}))(t)
	dt.Must(f.AddNeverTap(ctx, "a.b", "Pay"))(t)
	got := dt.Must(f.AddNeverTap(ctx, "a.b", "x\npackage: c.d"))(t)
	const want = `# Ours
package: a.b
neverTap: # costs money
  - Pay
  - "x\npackage: c.d"
roles:
  close: {text: "007", clickable: true, index: -1}
overlays:
  - {name: rate us, guard: "id:stars", dismiss: "@close", max_dismissals: 5}
`
	same(t, got, api.AppProfile{Package: "a.b", Valid: true, Text: want, AppRules: api.AppRules{
		Roles:    map[string]any{"close": map[string]any{"text": "007", "index": -1.0, "clickable": true}},
		Overlays: []api.OverlayRule{{Name: "rate us", Guard: "id:stars", Dismiss: "@close", MaxDismissals: 5}},
		NeverTap: []any{"Pay", "x\npackage: c.d"},
	}})
	same(t, dt.Must(f.SaveAppProfile(ctx, "c.d", api.AppProfileRequest{AppRules: got.AppRules}))(t).AppRules, got.AppRules)

	dt.Refused(f.RemoveRole(ctx, "a.b", "close"))(t, api.CodeValidation, `no role "close"`)
	dt.Refused(f.SetRole(ctx, "a.b", "x", map[string]any{"txt": "a"}))(t, api.CodeValidation, `did you mean "text"`)
	dt.Refused(f.AddNeverTap(ctx, "a.b", ""))(t, api.CodeValidation, "not changed")
	dt.Refused(f.AddOverlay(ctx, "a.b", api.OverlayRule{Name: "x", Guard: "Words", Key: "back"}))(t, api.CodeValidation, "needs an id")
	dt.Refused(f.RemoveOverlay(ctx, "a.b", "rate-us"))(t, api.CodeNotFound, `did you mean "rate us"`)
	dt.Refused(f.RemoveNeverTap(ctx, "a.b", 2))(t, api.CodeNotFound, "no entry 2")
	dt.Refused(f.RemoveNeverTap(ctx, "e.f", 0))(t, api.CodeNotFound, "no profile")
	dt.Refused(f.SetRole(ctx, "../../config", "x", "y"))(t, api.CodeValidation, "not a package name")
	dt.Refused(f.SaveAppProfile(ctx, "a.b", api.AppProfileRequest{Text: "package: c.d"}))(t, api.CodeValidation, "make the two the same")
	dt.Refused(f.SaveAppProfile(ctx, "a.b", api.AppProfileRequest{Text: "package: a.b", AppRules: got.AppRules}))(t, api.CodeValidation, "not both")
	same(t, string(dt.Must(os.ReadFile(path))(t)), want)

	dt.Must(f.RemoveOverlay(ctx, "a.b", "rate us"))(t)
	dt.Must(f.RemoveRole(ctx, "a.b", "close"))(t)
	same(t, dt.Must(f.RemoveNeverTap(ctx, "a.b", 1))(t).AppRules, api.AppRules{Roles: map[string]any{}, Overlays: []api.OverlayRule{}, NeverTap: []any{"Pay"}})
}

func TestNoEditIsLostToAnother(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	var wg sync.WaitGroup
	for i := range 12 {
		wg.Go(func() {
			if _, err := f.AddNeverTap(t.Context(), "a.b", fmt.Sprint("Button ", i)); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	same(t, len(dt.Must(f.AppProfile(t.Context(), "a.b"))(t).NeverTap), 12)
}
