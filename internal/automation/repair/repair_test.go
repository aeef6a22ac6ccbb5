package repair

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/train"
	"github.com/superfarm/superfarm/internal/simdroid/recorded"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
)

const shopApp = "com.example.shop"

const shop = `version: 1
package: com.example.shop
screens:
  home:
    title: Shop
    elements:
      - {button: Drinks, tap: drinks}
      - {button: Help, tap: help}
  help:
    title: Questions
    elements:
      - {button: Checkout, tap: back}
  drinks:
    title: Menu
    elements:
      - {button: Checkout, tap: form}
  form:
    title: Details
    elements:
      - {field: Your name, id: name}
      - {button: Pay, tap: thanks}
  thanks:
    title: Thank you
`

const order = `# Ours, by hand.
description: Order a drink
package: com.example.shop
timeouts: {step: 1}
variables:
  name: null
steps:
  - launch: {fresh: true}
  - tap: Drinks # the first tab
    timeout: 2

  # Nearly there.
  - tap: Checkout
  - type: {text: "{name}", into: "id:name"}
  - tap: Pay
  - assert: Thank you
`

func load(text string) (*flow.Flow, error) { return flow.Parse("order", []byte(text)) }

// rig is a simulated Android with a pilot that does as it is told.
type rig struct {
	*device.Device
	// legs has each leg's actions, joined by "; ". made counts those that were made.
	legs []string
	made int
}

func (r *rig) install(t *testing.T, app string) {
	t.Helper()
	model, err := recorded.Load(fstest.MapFS{"app.yaml": {Data: []byte(app)}}, "app.yaml")
	if err != nil {
		t.Fatal(err)
	}
	pack, err := model.Pack()
	if err == nil {
		err = r.Install(t.Context(), bytes.NewReader(pack), int64(len(pack)), device.InstallOptions{})
	}
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) Reset(ctx context.Context) error { return r.ForceStop(ctx, shopApp) }

func (r *rig) Play(ctx context.Context, f *flow.Flow, script engine.Script) (api.RunReport, error) {
	values := map[string]string{"name": "Ada", "table": "12"}
	maps.DeleteFunc(values, func(name, _ string) bool { return !f.Takes(name) })
	return engine.Play(ctx, r.Device, script, engine.Options{Variables: values})
}

func action(words string) api.RecordedStep {
	s := api.TaughtStep{Package: shopApp}
	switch verb, rest, _ := strings.Cut(words, " "); verb {
	case "back":
		s.Kind, s.Key = api.TaughtKey, "BACK"
	case "type":
		name, field, _ := strings.Cut(rest, " ")
		s.Kind, s.Dynamic, s.Selector = api.TaughtType, name, train.Quote(field)
	default:
		s.Kind, s.Selector = api.TaughtTap, train.Quote(rest)
	}
	return api.RecordedStep{TaughtStep: s}
}

func (r *rig) Pilot(ctx context.Context, leg Leg) (actions []api.RecordedStep, err error) {
	var todo []string
	if len(r.legs) > 0 {
		todo, r.legs = strings.Split(r.legs[0], "; "), r.legs[1:]
	}
	if err := leg.Begin(ctx); err != nil {
		return nil, err
	}
	for ; ; todo = todo[1:] {
		tree, err := r.Read(ctx)
		if err != nil {
			return nil, err
		}
		var screen strings.Builder
		for _, n := range tree.Nodes {
			screen.WriteString(n.Text)
		}
		if arrived, err := leg.Arrived(ctx, actions, screen.String()); arrived || err != nil {
			return actions, err
		} else if len(todo) == 0 {
			return nil, Strand(errors.New("the model gave up"))
		}
		actions = append(actions, action(todo[0]))
		f, err := load("steps:\n" + train.Excerpt(shopApp, actions[len(actions)-1:], false, nil).Text)
		if err == nil {
			_, err = r.Play(ctx, f, engine.Flow(f))
		}
		if r.made++; err != nil {
			return nil, fmt.Errorf("the test's pilot cannot %s: %w", todo[0], err)
		}
	}
}

// edits returns the lines that a diff removes and adds.
func edits(diff string) (lines []string) {
	for i, line := range slices.Collect(strings.Lines(diff)) {
		if i > 1 && (line[0] == '+' || line[0] == '-') {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lines
}

func TestAfterAnUpdate(t *testing.T) {
	const offer = "  offer:\n    title: Join our club\n    elements:\n      - {button: Not now, tap: %s}\n  thanks:"
	for name, c := range map[string]struct {
		// update and edit are pairs of old and new text, for the app and the flow.
		update, edit []string
		check        string
		legs         []string

		made             int
		edits            []string
		warning, failure string
	}{
		"nothing is broken": {legs: []string{"tap Help"}},
		"a renamed element, with its comment and timeout": {
			update: []string{"Drinks,", "Beverages,"}, legs: []string{"tap Beverages; tap Checkout"},
			made: 1, edits: []string{"-  - tap: Drinks # the first tab", "+  # the first tab", `+  - tap: "Beverages"`},
		},
		"a screen put in between": {
			update: []string{"tap: form", "tap: offer", "  thanks:", fmt.Sprintf(offer, "form")}, legs: []string{"tap Not now; tap Pay"},
			made: 1, edits: []string{`+  - tap: "Not now"`},
		},
		"a step that has gone": {
			update: []string{"tap: drinks", "tap: form"}, legs: []string{"tap Pay"},
			edits: []string{"-  - tap: Checkout"}, warning: `nothing takes the place of step 3 (tap "Checkout")`,
		},
		"a screen before the expected one": {
			update: []string{"tap: thanks", "tap: offer", "  thanks:", fmt.Sprintf(offer, "thanks")}, legs: []string{"tap Not now"},
			made: 1, edits: []string{`+  - tap: "Not now"`},
		},
		"an expectation that is worded otherwise stays": {
			update: []string{"Thank you", "Cheers"}, check: "Cheers", legs: []string{"back"},
			made: 1, failure: `never changes a check: if the app now words it otherwise, edit step 6 (assert "Thank you") on line 16`,
		},
		"an assertion on the way stays": {
			update: []string{"tap: drinks", "tap: form"}, edit: []string{"  - type:", "  - assert: Menu\n  - type:"}, legs: []string{"tap Pay"},
			made: 1, failure: `edit step 4 (assert "Menu")`,
		},
		"a renamed field is filled, though Pay is there already": {
			update: []string{"id: name", "id: guest"}, legs: []string{"type name id:guest; tap Pay"},
			made: 1, edits: []string{`-  - type: {text: "{name}", into: "id:name"}`, `+  - type: {text: "{name}", into: "id:guest"}`},
		},
		"a field that has gone": {
			update: []string{"      - {field: Your name, id: name}\n", ""}, legs: []string{"tap Pay"},
			made: 1, edits: []string{`-  - type: {text: "{name}", into: "id:name"}`}, warning: "nothing takes the place of step 4",
		},
		"a new value": {
			update: []string{"tap: form", "tap: seat", "  thanks:", "  seat:\n    elements:\n      - {field: Table, id: table}\n      - {button: Next, if: {table: 12}, tap: form}\n  thanks:"},
			legs:   []string{"type table id:table; tap Next"},
			made:   2, edits: []string{"+  table: null", `+  - type: {text: "{table}", into: "id:table"}`, `+  - tap: "Next"`}, warning: "every run now needs a value for table",
		},
		"a later step's element on the wrong screen": {
			update: []string{"Drinks,", "Beverages,"}, legs: []string{"tap Help", "tap Beverages"},
			made: 2, edits: []string{"-  - tap: Drinks # the first tab", "+  # the first tab", `+  - tap: "Beverages"`},
		},
		"an entry that has moved leaves no detour": {
			update: []string{"{button: Checkout, tap: form}", "{text: Sold out}", "{button: Help, tap: help}", "{button: Basket, tap: form}"}, legs: []string{"back; tap Basket"},
			made: 2, edits: []string{"-  - tap: Drinks # the first tab", "-    timeout: 2", "+  # the first tab", "-  - tap: Checkout", `+  - tap: "Basket"`},
		},
		"a check is added to a flow that has none": {
			update: []string{"Pay,", "Buy,"}, edit: []string{"  - assert: Thank you\n", ""}, check: `"Thank you"`, legs: []string{"tap Buy"},
			made: 1, edits: []string{"-  - tap: Pay", `+  - tap: "Buy"`, `+  - assert: "Thank you"`},
		},
		"a check that holds at the start proves nothing": {
			update: []string{"Drinks,", "Beverages,", "title: Shop", "title: Thank you"}, legs: []string{"tap Beverages"},
			failure: "holds as soon as the app opens",
		},
		"a loop is a person's work": {
			update: []string{"Pay,", "Buy,"}, edit: []string{"- tap: Pay", "- repeat: 1\n    steps: [{tap: Pay}]"}, legs: []string{"tap Buy"},
			failure: "rewrites no step of that kind; edit line 16",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				_, conn := simtest.Boot(t)
				r := &rig{Device: device.New(conn), legs: c.legs}
				r.install(t, shop)
				r.install(t, strings.NewReplacer(c.update...).Replace(shop))
				p := api.Program{ProgramInfo: api.ProgramInfo{Slug: "order", Edited: true}, Flow: strings.NewReplacer(c.edit...).Replace(order)}
				job, err := New(p, c.check, load)
				if err != nil {
					t.Fatal(err)
				}
				job.Package = shopApp
				got, err := job.Run(t.Context(), r)
				if (err != nil) != (c.failure != "") || err != nil && !strings.Contains(err.Error(), c.failure) {
					t.Fatalf("got the error %v, want %q", err, c.failure)
				}
				// The order of a diff's lines is the library's business.
				sorted := func(lines []string) []string { return slices.Sorted(slices.Values(lines)) }
				if diff := cmp.Diff(sorted(c.edits), sorted(edits(got.Diff))); diff != "" || r.made != c.made {
					t.Errorf("after %d actions, want %d:\n%s\n%s", r.made, c.made, got.Diff, diff)
				}
				if warnings := strings.Join(got.Warnings, "\n"); !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
					t.Errorf("got the warnings %q, want %q", warnings, c.warning)
				}
			})
		})
	}
}

func TestRefusedAtOnce(t *testing.T) {
	for want, c := range map[string][2]string{
		"asserts nothing":     {"steps:\n  - home\n"},
		"written in brackets": {"steps: [home, {assert: A}]\n"},
		"in brackets":         {"steps:\n  [home,\n  {assert: A}]\n"},
		"brackets":            {"{steps: [home, {assert: A}]}"},
		"success: ":           {order, `"regex:("`},
		"there is no action":  {"steps:\n  - jump\n"},
	} {
		if _, err := New(api.Program{Flow: c[0]}, c[1], load); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
