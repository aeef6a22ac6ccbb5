package engine

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/match"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

// editor returns a screen whose second button has a text.
func editor(save string) []*uitree.Node {
	return []*uitree.Node{withID("title", label("Editor", 0)), withID("cancel", button("Cancel", 200)), withID("save", button(save, 400))}
}

// trained returns a flow whose steps may say "like: save", of the button Save.
func trained(t *testing.T, steps string) *flow.Flow {
	t.Helper()
	tree, _ := showing(editor("Save")...).Read(t.Context())
	seen := strings.ReplaceAll(match.Describe(tree, tree.Nodes[3]).YAML(), "\n", "\n    ")
	return parse(t, "steps: ["+steps+"]\nrecorded:\n  save:\n    "+seen)
}

func TestTheMatcherStandsIn(t *testing.T) {
	const tap = "{tap: {text: Save, like: save}}"
	for name, tt := range map[string]struct {
		steps           string
		nodes           []*uitree.Node
		input, fix, err string
	}{
		"unchanged":            {tap, editor("Save"), "tap 500 450", "", ""},
		"renamed":              {tap, editor("Save note"), "tap 500 450", `{text: "Save note", like: save}`, ""},
		"by likeness alone":    {"{tap: {like: save}}", editor("Save note"), "tap 500 450", "", ""},
		"gone":                 {tap, editor("Save")[:2], "", "", "the matcher took nothing for it"},
		"disabled":             {tap, append(editor("")[:2], disabled(editor("Save")[2])), "", "", "it is there but disabled"},
		"not recorded":         {"{tap: Save}", editor("Save note"), "", "", "it is not on screen"},
		"named by a variable":  {"{set: {var: v, value: Save}}, {tap: {text: '{v}', like: save}}", editor("Save note"), "", "", "it is not on screen"},
		"never in a condition": {"{assert: {text: Save, like: save}}", editor("Save note"), "", "", "it is not on screen"},
	} {
		bubble(t, name, func(t *testing.T) {
			d := showing(tt.nodes...)
			report, err := Run(t.Context(), d, trained(t, tt.steps), Options{})
			wantError(t, err, tt.err)
			wantEqual(t, "input", d.input(), tt.input)
			wantEqual(t, "fixed", len(report.Fixes) > 0, tt.fix != "")
			for _, fix := range report.Fixes {
				fix.Reason = ""
				wantEqual(t, "fix", fix, api.Fix{File: "test.yaml", Line: 1, Column: 15, Source: api.FixMatcher, Old: `"Save"`, New: tt.fix})
			}
		})
	}
	bubble(t, "not while the screen may be loading", func(t *testing.T) {
		d := served(0, func(now time.Duration) []*uitree.Node {
			if now < 700*time.Millisecond {
				return editor("Save note")
			}
			return []*uitree.Node{button("Save", 1000)}
		})
		_, err := Run(t.Context(), d, trained(t, tap), Options{})
		wantError(t, err, "")
		wantEqual(t, "input", d.input(), "tap 500 1050")
	})
}

// helpful is a Mender that suggests the node with a text.
type helpful struct {
	text      string
	saw       []api.Element
	confirmed int
}

func (m *helpful) Suggest(_ context.Context, s Stuck) (Suggestion, error) {
	m.saw = s.Screen.Elements
	for _, n := range s.Tree.Nodes {
		if n.Text == m.text {
			return Suggestion{Node: n, Source: api.FixModel}, nil
		}
	}
	return Suggestion{}, nil
}

func (m *helpful) Confirm(Stuck, Suggestion) { m.confirmed++ }

func TestAMenderStandsIn(t *testing.T) {
	for name, tt := range map[string]struct {
		text, suggest    string
		input, err       string
		fixes, confirmed int
	}{
		"and the run passes":   {"steps: [{tap: Save}]", "Keep", "tap 500 450", "", 1, 1},
		"and the run fails":    {"steps: [{tap: Save}, fail]", "Keep", "tap 500 450", "says to fail", 1, 0},
		"with no idea":         {"steps: [{tap: Save}]", "None", "", "it is not on screen", 0, 0},
		"not against the list": {"never_tap: [Keep]\nsteps: [{tap: Save}]", "Keep", "", "never_tap", 1, 0},
		"not for an option":    {"steps: [{tap: Save, optional: true}]", "Keep", "", "", 0, 0},
		"not for an assertion": {"steps: [{assert: Save}]", "Keep", "", "it is not on screen", 0, 0},
		"not for one disabled": {"steps: [{tap: Send}]", "Keep", "", "disabled", 0, 0},
	} {
		bubble(t, name, func(t *testing.T) {
			field := button("my diary", 800)
			field.Editable = true
			d, m := showing(append(editor("Keep"), disabled(button("Send", 600)), field, withID("otp_code", label("my code", 900)))...), &helpful{text: tt.suggest}
			report, err := Run(t.Context(), d, parse(t, tt.text), Options{Mender: m})
			wantError(t, err, tt.err)
			wantEqual(t, "input", d.input(), tt.input)
			wantEqual(t, "fixes", len(report.Fixes), tt.fixes)
			wantEqual(t, "confirmed", m.confirmed, tt.confirmed)
			for _, e := range m.saw {
				wantEqual(t, "withheld from a model", strings.HasPrefix(e.Text, "my "), false)
			}
		})
	}
}
