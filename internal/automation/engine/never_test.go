package engine

import (
	"context"
	"image"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// script is one step that calls the Driver, as a Maestro flow's command does.
type script func(context.Context, *Driver) error

func (script) Outline() Outline { return Outline{Name: "script", Steps: 1} }

func (s script) Play(ctx context.Context, d *Driver) error {
	return d.Step(ctx, Step{}, func(ctx context.Context) error { return s(ctx, d) })
}

func TestWaysAroundTheNeverTapList(t *testing.T) {
	with := func(n *uitree.Node, change func(*uitree.Node)) *uitree.Node {
		change(n)
		return n
	}
	focused := func(n *uitree.Node) { n.Focused = true }
	list := func(class string, rows ...*uitree.Node) *uitree.Node {
		return with(view(class, 0, 2000, rows...), func(n *uitree.Node) { n.Scrollable = true })
	}
	pay := func() *fake { return showing(with(button("Pay", 100), focused)) }
	rows := func() *fake { return showing(list("RecyclerView", label("Pay", 100), label("Other", 200))) }
	pages := func(class string) func() *fake {
		return func() *fake {
			return showing(list("ViewPager", with(button("Pay", 100), func(n *uitree.Node) { n.Class = class })))
		}
	}
	const sideways = "{swipe: {from: [0.1, 0.07], to: [0.9, 0.07]}}"
	for name, tt := range map[string]struct {
		screen  func() *fake
		steps   string
		refused bool
	}{
		"a space typed at the button":   {pay, "{type: {text: ' ', into: Pay}}", true},
		"a game pad's button":           {pay, "{key: 96}", true},
		"the middle of the number pad":  {pay, "{key: 149}", true},
		"a swipe that throws a row out": {rows, sideways, true},
		"a swipe too slow to scroll":    {rows, "{swipe: {from: [0.5, 0.07], to: [0.5, 0.5], ms: 60000}}", true},
		"a swipe that scrolls":          {rows, "{swipe: {from: [0.5, 0.07], to: [0.5, 0.5]}}", false},
		"a swipe that turns the page":   {pages("Button"), sideways, false},
		"a switch that is dragged":      {pages("Switch"), sideways, true},
		"a row with a greyed label": {func() *fake {
			return showing(clickable(view("Row", 0, 200, disabled(label("Pay", 0)), label("12 euros", 100))))
		}, "{tap: 12 euros}", true},
		"the selected row of a ListView": {func() *fake {
			return showing(with(list("ListView", with(label("Pay", 100), func(n *uitree.Node) { n.Selected = true })), focused))
		}, "{key: enter}", true},
		"a window above": {func() *fake {
			d := showing()
			d.covers = []uitree.Cover{{Bounds: image.Rect(0, 900, 1000, 1100), Package: "com.store", Root: view("Frame", 900, 1100, button("Pay", 950))}}
			return d
		}, "{tap: {at: [0.5, 0.5]}}", true},
		"another app's dialog": {func() *fake {
			d := showing(button("Buy", 0))
			d.on = func(call string) {
				if call == "tap 500 50" {
					d.front.Package, d.draw = "com.store", pay().draw
				}
			}
			return d
		}, "{tap: Buy}, {tap: Pay}", true},
		"another app, by way of Home": {func() *fake {
			d := showing(button("Buy", 0))
			d.on = func(call string) {
				if call == "key HOME" {
					d.front.Package, d.draw = "com.other", pay().draw
				}
			}
			return d
		}, "{tap: Buy}, home, {tap: Pay}", false},
	} {
		bubble(t, name, func(t *testing.T) {
			f, free, guarded := parse(t, "steps: ["+tt.steps+"]"), tt.screen(), tt.screen()
			_, err := Run(t.Context(), free, f, Options{})
			wantError(t, err, "")
			_, err = Run(t.Context(), guarded, f, Options{Profiles: profiles(t, "never_tap: [Pay]")})
			if wantEqual(t, "held back", guarded.input() != free.input(), tt.refused); tt.refused {
				wantError(t, err, `refused: that would tap "Pay"`)
			}
		})
	}
}

func TestATabInATextCannotReachAForbiddenButton(t *testing.T) {
	for list, want := range map[string]string{"[Pay]": "type a\t", "[]": "type a\t\n"} {
		bubble(t, list, func(t *testing.T) {
			pay := button("Pay", 100)
			d := showing(pay)
			d.on = func(call string) { pay.Focused = pay.Focused || strings.Contains(call, "\t") }
			_, err := Play(t.Context(), d, script(func(ctx context.Context, d *Driver) error {
				_, err := d.Type(ctx, Typing{Text: "a\t\n", Lenient: true})
				return err
			}), Options{Profiles: profiles(t, "never_tap: "+list)})
			wantEqual(t, "input", d.input(), want)
			wantEqual(t, "refused", err != nil, list != "[]")
		})
	}
}

func TestAnotherAppsListLeavesADoubleTapWhole(t *testing.T) {
	for front, want := range map[string]string{"com.other": "dump, tap 5 5, tap 5 5", "com.app": "dump, tap 5 5, dump, tap 5 5"} {
		bubble(t, front, func(t *testing.T) {
			d := showing()
			d.front.Package = front
			_, err := Play(t.Context(), d, script(func(ctx context.Context, d *Driver) error {
				return d.TapAt(ctx, image.Pt(5, 5), Touch{Again: 1, Gap: 100 * time.Millisecond})
			}), Options{Profiles: profiles(t, "never_tap: [Pay]")})
			wantError(t, err, "")
			wantEqual(t, "calls", strings.Join(d.calls, ", "), want)
		})
	}
}

func TestARuleNeedsItsVariable(t *testing.T) {
	const guarded, set = "never_tap: ['{what}']\nsteps: [{tap: Pay}]", "{set: {var: what, value: Pay}}"
	for steps, want := range map[string]string{
		set + ", {call: a}": `that would tap "Pay"`,
		"{call: a}, " + set: `the rule on line 1 needs the variable "what"`,
	} {
		bubble(t, steps, func(t *testing.T) {
			d := showing(button("Pay", 0))
			_, err := Run(t.Context(), d, load(t, "steps: ["+steps+"]", guarded), Options{})
			wantError(t, err, want)
			wantEqual(t, "input", d.input(), "")
		})
	}
}

func TestARunawayPatternIsNoAnswer(t *testing.T) {
	const pattern = "(.?){0,1000}b"
	for _, text := range []string{
		"steps: [{wait_gone: 'regex:" + pattern + "'}]",
		"steps: [{tap: {text: A, within: 'regex:" + pattern + "'}, optional: true}]",
		"steps: [{set: {var: a, from: 'id:long', regex: '" + pattern + "'}}]",
		"never_tap: ['regex:" + pattern + "']\nsteps: [{tap: A}]",
	} {
		bubble(t, text, func(t *testing.T) {
			d := showing(button("A", 0), withID("long", label(strings.Repeat("a", 1<<17), 100)))
			_, err := Run(t.Context(), d, parse(t, text), Options{})
			wantError(t, err, "the pattern could take too long on this much text")
			wantEqual(t, "input", d.input(), "")
		})
	}
}
