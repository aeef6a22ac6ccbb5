package lease

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/platform/mask"
)

const (
	longPress = 700 * time.Millisecond
	swipeTime = 300 * time.Millisecond
)

// fingers says which way a finger moves to scroll to a side.
var fingers = map[string]flow.Direction{"down": flow.Up, "up": flow.Down, "left": flow.Right, "right": flow.Left}

// A move is the engine's script for one input.
type move struct {
	api.Move
	// only is the one app that a handle's move may reach, or "".
	only string
	// vet may refuse to touch a screen.
	vet    func(*uitree.Tree) error
	finder engine.Finder // nil if it names no element
	key    device.Keycode

	public  bool // what it typed went into a field that is not for secrets
	refused error
	after   *uitree.Tree
}

// newMove checks an input.
func newMove(in api.Move, only string, vet func(*uitree.Tree) error) (*move, error) {
	m := &move{Move: in, only: only, vet: vet}
	if err := m.checkFields(); err != nil {
		return nil, err
	}
	if m.Element != "" {
		query, err := element.Parse(m.Element)
		if err != nil {
			return nil, invalid("element: %w", err)
		}
		if m.finder = engine.Query(query); only != "" {
			m.finder = appFinder{m.finder, m}
		}
	}
	if m.Action == api.ActKey {
		var err error
		if m.key, err = device.ParseKey(m.Key); err != nil {
			return nil, err
		}
	}
	// A long press or a slow swipe would open the menu that pastes, and typing or another key could reach the clipboard too.
	allowed := m.Action == api.ActTap || m.Action == api.ActScroll || m.Action == api.ActKey && m.key.String() == "BACK" ||
		m.Action == api.ActLaunch && cmp.Or(m.Package, only) == only
	if only != "" && !allowed {
		return nil, api.Errorf(api.CodeForbidden, "a handle can only tap, scroll, press BACK and launch %s", only)
	}
	return m, nil
}

func (m *move) checkFields() error {
	var given []string
	for field, is := range map[string]bool{
		"element": m.Element != "", "at": m.At != nil, "to": m.To != nil, "direction": m.Direction != "",
		"text": m.Text != "", "key": m.Key != "", "package": m.Package != "" || m.only != "" && m.Action == api.ActLaunch,
	} {
		if is {
			given = append(given, field)
		}
	}
	slices.Sort(given)
	forms, known := map[string][]string{
		api.ActTap: {"element", "at"}, api.ActLongPress: {"element", "at"}, api.ActSwipe: {"at and to"},
		api.ActScroll: {"direction", "direction and element"}, api.ActType: {"text", "element and text"},
		api.ActKey: {"key"}, api.ActLaunch: {"package"},
	}[m.Action]
	_, goes := fingers[m.Direction]
	switch {
	case !known:
		return invalid("action: use tap, long_press, swipe, scroll, type, key or launch")
	case !slices.Contains(forms, strings.Join(given, " and ")):
		return invalid("%s takes %s, and nothing else", m.Action, strings.Join(forms, ", or "))
	case m.Direction != "" && !goes:
		return invalid("direction: use up, down, left or right")
	}
	for _, p := range [][]float64{m.At, m.To} {
		if p != nil && (len(p) != 2 || !(min(p[0], p[1]) >= 0 && max(p[0], p[1]) <= 1)) {
			return invalid("a point is x and y, each from 0 to 1")
		}
	}
	return nil
}

// shown returns the input as a trajectory has it.
func (m *move) shown() api.Move {
	in := m.Move
	if in.Text != "" && !m.public {
		in.Text = mask.Mark
	}
	return in
}

// Outline implements engine.Script.
func (m *move) Outline() engine.Outline {
	return engine.Outline{Name: m.Action, Package: m.only, Steps: 1}
}

// Play implements engine.Script. It keeps a failure to itself, so that no evidence is gathered.
func (m *move) Play(ctx context.Context, d *engine.Driver) error {
	if err := m.make(ctx, d); err != nil {
		// The engine would say what covers an element, and which app is in front.
		if m.only != "" && api.CodeOf(err) == "" && !errors.Is(err, engine.ErrNeverTap) {
			err = errors.New("it is not on the app's screen, is covered or disabled, or is there more than once; observe, and then aim at a point")
		}
		if m.finder != nil && api.CodeOf(err) == "" {
			err = fmt.Errorf("%s %s: %w", m.Action, m.finder, err)
		}
		m.refused = api.Errorf(cmp.Or(api.CodeOf(err), api.CodeCommandFailed), "%s", d.Scrub(err.Error()))
		return ctx.Err()
	}
	m.after, _ = d.Glance(ctx) // the input stands, whatever becomes of the screen
	return nil
}

func (m *move) make(ctx context.Context, d *engine.Driver) error {
	switch m.Action {
	case api.ActLaunch:
		return d.Launch(ctx, cmp.Or(m.Package, m.only), "")
	case api.ActType:
		secret, err := d.Type(ctx, engine.Typing{Text: m.Text, Into: m.finder})
		m.public = err == nil && !secret
		return err
	case api.ActTap, api.ActLongPress:
		return m.touch(ctx, d)
	}
	tree, err := d.Glance(ctx)
	if err != nil {
		return err
	}
	if m.Action == api.ActKey {
		if err := m.confine(tree, (*uitree.Tree).Package); err != nil {
			return err
		}
		return d.Press(ctx, m.key)
	}
	area, err := d.Area(ctx, m.finder)
	switch {
	case err != nil:
		return err
	case m.Action == api.ActSwipe:
		return d.Swipe(ctx, pixel(area, m.At), pixel(area, m.To), swipeTime)
	case tree == nil:
		return api.Errorf(api.CodeScreenError, "the screen cannot be read, so there is nothing to scroll")
	}
	from, to, duration := engine.PageStroke(tree, area, fingers[m.Direction])
	if err := m.confine(tree, func(tree *uitree.Tree) string { return element.AppSwiped(tree, from) }); err != nil {
		return err
	}
	// In a small element, a stroke is a long press.
	if stroke := to.Sub(from); m.only != "" && max(stroke.X, -stroke.X, stroke.Y, -stroke.Y) < min(tree.Size().X, tree.Size().Y)/8 {
		return api.Errorf(api.CodeRefused, "that is too small to scroll; name a list, or no element")
	}
	return d.Swipe(ctx, from, to, duration)
}

func pixel(area image.Rectangle, p []float64) image.Point {
	return engine.Pixel(area, flow.Point{X: p[0], Y: p[1]})
}

func (m *move) touch(ctx context.Context, d *engine.Driver) (err error) {
	var how engine.Touch
	if m.Action == api.ActLongPress {
		how.Hold = longPress
	}
	var t engine.Target
	if t.Tree, err = d.Glance(ctx); err != nil {
		return err
	}
	if err := m.confine(t.Tree, (*uitree.Tree).Package); err != nil {
		return err
	}
	if m.finder != nil {
		t, err = d.Locate(ctx, m.finder)
	} else {
		var screen image.Rectangle
		screen, err = d.Area(ctx, nil)
		if t.Point = pixel(screen, m.At); err == nil && t.Tree == nil {
			return d.TapAt(ctx, t.Point, how)
		} else if err == nil {
			t.Node = element.At(t.Tree, t.Point)
		}
	}
	if err = cmp.Or(err, m.confine(t.Tree, func(tree *uitree.Tree) string { return element.AppAt(tree, t.Point) })); err != nil {
		return err
	}
	// A second tap there would open the menu that pastes.
	if n := element.ControlAt(t.Tree, t.Point); m.only != "" && n != nil && n.Editable {
		return api.Errorf(api.CodeForbidden, "a handle cannot tap a text field, which would lead to the clipboard")
	}
	return d.Tap(ctx, t, how)
}

// confine is the check that a handle's input reaches its own app, and nothing there that is for the owner. It never names another app.
func (m *move) confine(tree *uitree.Tree, reaches func(*uitree.Tree) string) error {
	switch {
	case m.only == "":
		return nil
	case tree == nil || tree.Package() != m.only || reaches(tree) != m.only:
		return api.Errorf(api.CodeForbidden, "a handle acts only within %s, and this would not; the action launch brings that app to the front", m.only)
	case m.Action == api.ActKey: // which is how to leave such a screen
		return nil
	}
	return m.vet(tree)
}

// appFinder finds only what a handle may see, or a search would spell out the rest.
type appFinder struct {
	engine.Finder
	m *move
}

func (f appFinder) Find(tree *uitree.Tree) ([]*uitree.Node, error) {
	if tree.Package() != f.m.only {
		return nil, nil
	}
	found, err := f.Finder.Find(tree)
	byID := strings.HasPrefix(f.m.Element, "id:")
	return slices.DeleteFunc(found, func(n *uitree.Node) bool { return n.Package != f.m.only || n.Editable && !byID }), err
}

func (appFinder) Nearest(*uitree.Tree, int) []*uitree.Node { return nil }
