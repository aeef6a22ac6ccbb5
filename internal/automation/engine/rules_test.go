package engine

import (
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

func profiles(t *testing.T, text string) flow.Profiles {
	t.Helper()
	p, err := flow.ParseProfile("profile", []byte("package: com.app\n"+text))
	if err != nil {
		t.Fatal(err)
	}
	return flow.Profiles{p.Package: p}
}

func TestNeverTap(t *testing.T) {
	shop := func() *fake {
		row := clickable(view("LinearLayout", 200, 400, label("Pay", 200), label("12 euros", 300)))
		row.Focused = true
		return showing(button("Back", 0), row, view("RecyclerView", 1000, 2000, view("LinearLayout", 1000, 1200, label("Pay", 1000), label("Later", 1100))))
	}
	for step, refused := range map[string]bool{
		"{tap: Back}":             false,
		"{tap: {at: [0.5, 0.3]}}": false,
		"{swipe: {from: [0.5, 0.15], to: [0.5, 0.45]}}": false,
		"{key: tab}":                                      false,
		"{tap: {text: Pay, index: 0}}":                    true,
		"{tap: 12 euros}":                                 true,
		"{tap: Later}":                                    true,
		"{long_press: 12 euros}":                          true,
		"{tap: 12 euros, optional: true}":                 true,
		"{tap: {at: [0.9, 0.19]}}":                        true,
		"{swipe: {from: [0.5, 0.15], to: [0.501, 0.15]}}": true,
		"{swipe: {from: [0.1, 0.15], to: [0.9, 0.15]}}":   true,
		"{key: enter}":                                    true,
		"{key: dpad_center}":                              true,
		"{type: {text: a, into: 12 euros}, timeout: 0}":   true,
	} {
		steps := "steps: [" + step + "]"
		for source, tt := range map[string]struct {
			text     string
			profiles flow.Profiles
		}{
			"the flow test":          {text: "never_tap: [Pay]\n" + steps},
			"the profile of com.app": {text: steps, profiles: profiles(t, "roles: {pay: Pay}\nnever_tap: ['@pay']")},
			"":                       {text: steps}, // the control
		} {
			bubble(t, step+" by "+source, func(t *testing.T) {
				d := shop()
				_, err := Run(t.Context(), d, parse(t, tt.text), Options{Profiles: tt.profiles})
				wantEqual(t, "nothing sent", d.input() == "", refused && source != "")
				if refused && source != "" {
					wantError(t, err, `that would tap "Pay", which is under never_tap in `+source)
				}
			})
		}
	}
	bubble(t, "on a screen that cannot be read", func(t *testing.T) {
		for front, want := range map[string]string{"com.app": "", "com.other": "tap 500 1000"} {
			d := shop()
			d.front.Package, d.faults = front, map[string][]error{"dump": {errNullRoot}}
			_, err := Run(t.Context(), d, parse(t, "steps: [{tap: {at: [0.5, 0.5]}}]"), Options{Profiles: profiles(t, "never_tap: [Pay]")})
			wantEqual(t, "input", d.input(), want)
			wantEqual(t, "refused", err != nil, want == "")
		}
	})
	bubble(t, "in a called flow", func(t *testing.T) {
		_, err := Run(t.Context(), shop(), load(t, "never_tap: [Pay]\nsteps: [{call: a}]", "steps: [{tap: Later}]"), Options{})
		wantError(t, err, "step 1 (a, line 1), tap \"Later\": refused")
	})
	bubble(t, "by a pop-up's rule", func(t *testing.T) {
		d := shop()
		_, err := Run(t.Context(), d, parse(t, "never_tap: [Pay]\noverlays: [{name: ad, guard: Back, dismiss: Later}]\nsteps: [{tap: Back}]"), Options{})
		wantError(t, err, `the pop-up "ad" could not be closed: refused`)
		wantEqual(t, "input", d.input(), "")
	})
}

// pestering returns a device that shows a pop-up a number of times, and then A.
func pestering(times int) *fake {
	d := showing()
	d.draw = func() []*uitree.Node {
		if times > 0 {
			return []*uitree.Node{withID("title", label("Rate us", 500)), button("Later", 600)}
		}
		return []*uitree.Node{button("A", 0)}
	}
	d.on = func(call string) {
		if call == "tap 500 650" || call == "key BACK" {
			times--
		}
	}
	return d
}

func TestPopUps(t *testing.T) {
	const rate = "{name: rate, guard: Rate us, dismiss: Later}"
	for name, tt := range map[string]struct {
		rule, steps string
		times       int
		input, err  string
	}{
		"closed":              {rate, "{tap: A}", 2, "tap 500 650, tap 500 650, tap 500 50", ""},
		"by Back":             {"{name: rate, guard: 'id:title', key: back}", "{tap: A}", 1, "key BACK, tap 500 50", ""},
		"before a decision":   {rate, "{if: A, then: [home]}", 1, "tap 500 650, key HOME", ""},
		"hides nothing":       {rate, "{wait_gone: A}", 1, "tap 500 650", "it is still on screen"},
		"too often":           {rate, "{tap: A}", 3, "tap 500 650, tap 500 650", `the pop-up "rate" is back, and was closed 2 times already`},
		"without its guard":   {"{name: rate, guard: Update, dismiss: Later}", "{tap: A}", 1, "", "it is not on screen"},
		"without its control": {"{name: rate, guard: Rate us, dismiss: Never}", "{tap: A}", 1, "", "it is not on screen"},
	} {
		bubble(t, name, func(t *testing.T) {
			for _, inProfile := range []bool{false, true} {
				d, text, opts := pestering(tt.times), "steps: ["+tt.steps+"]\n", Options{}
				if rules := "overlays: [" + tt.rule + "]"; inProfile {
					opts.Profiles = profiles(t, rules)
				} else {
					text += rules
				}
				report, err := Run(t.Context(), d, parse(t, text), opts)
				wantError(t, err, tt.err)
				wantEqual(t, "input", d.input(), tt.input)
				wantEqual(t, "reported", strings.Contains(report.Steps[0].Note, `closed the pop-up "rate"`), tt.input != "")
			}
		})
	}
}

func TestARunWarnsOfPastedTextInAProfileThatItUses(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		opts := Options{Profiles: profiles(t, "roles: {q: “Quote”}")}
		opts.Profiles["com.other"] = profiles(t, "never_tap: [“Pay”]")["com.app"]
		report, err := Run(t.Context(), showing(button("“Quote”", 0)), parse(t, "package: com.app\nsteps: [{tap: '@q'}]"), opts)
		wantError(t, err, "")
		if w := report.Warnings; len(w) != 1 || !strings.HasPrefix(w[0], "the profile of com.app:2:12: the curly quote") {
			t.Errorf("the warnings are %q", w)
		}
	})
}

func TestRoles(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		d := showing(button("A", 0), button("B", 100), button("B", 200))
		f := load(t, "package: com.app\nroles: {first: A}\nsteps: [{tap: '@first'}, {call: a}]", "steps: [{tap: {role: other, index: 1}}, {tap: '@first'}]")
		report, err := Run(t.Context(), d, f, Options{Profiles: profiles(t, "roles: {first: B, other: B}")})
		wantError(t, err, "")
		wantEqual(t, "input", d.input(), "tap 500 50, tap 500 250, tap 500 50")
		wantEqual(t, "summary", report.Steps[2].Summary, "tap {role: other, index: 1}")
	})
}
