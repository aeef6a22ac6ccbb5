package engine

import (
	"context"
	"errors"
	"fmt"
	"image"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// ErrNeverTap is in the error of a touch that a never-tap list refused.
var ErrNeverTap = errors.New("that element is on the never-tap list")

// allow is the one check of the never-tap lists. It refuses a touch on anything
// that they name, or on the button or row around it, in whichever window.
func (d *Driver) allow(tree *uitree.Tree, p image.Point) error {
	if err := d.modelMayTouch(tree, p); err != nil {
		return err
	}
	windows, apps := []*uitree.Tree{tree}, []string{tree.Package()}
	for _, c := range tree.Covers {
		if c.Root != nil && p.In(c.Bounds) {
			windows, apps = append(windows, windowOf(tree, c)), append(apps, c.Package)
		}
	}
	for _, set := range d.inForce(apps...) {
		for _, q := range set.never {
			if err := context.Cause(d.clock.run); err != nil {
				return err
			}
			if hit, err := touches(windows, q, p); err != nil {
				return &failure{unsafe: true, message: fmt.Sprintf("refused: %s, under never_tap in %s, cannot be checked: %v", q, set.source, err)}
			} else if hit {
				return &failure{unsafe: true, cause: ErrNeverTap, finder: Query(q), message: fmt.Sprintf("refused: that would tap %s, which is under never_tap in %s", q, set.source)}
			}
		}
	}
	return nil
}

func touches(windows []*uitree.Tree, q element.Query, p image.Point) (bool, error) {
	for _, window := range windows {
		// A row takes taps though its label is greyed out.
		found, err := q.EnabledOrNot().Find(window)
		if err != nil || slices.ContainsFunc(found, func(n *uitree.Node) bool { return p.In(n.Bounds) || p.In(rowOf(window, n).Bounds) }) {
			return true, err
		}
	}
	return false, nil
}

// windowOf returns a window that lies above a reading as a reading of its own.
func windowOf(under *uitree.Tree, c uitree.Cover) *uitree.Tree {
	window := &uitree.Tree{Display: under.Size()}
	var add func(n uitree.Node, parent *uitree.Node) *uitree.Node
	add = func(n uitree.Node, parent *uitree.Node) *uitree.Node {
		n.N, n.Parent, n.Children = len(window.Nodes), parent, slices.Clone(n.Children)
		window.Nodes = append(window.Nodes, &n)
		for i, child := range n.Children {
			n.Children[i] = add(*child, &n)
		}
		return &n
	}
	window.Roots = []*uitree.Node{add(*c.Root, nil)}
	return window
}

// rowOf returns all that a tap on n could be taken for.
func rowOf(tree *uitree.Tree, n *uitree.Node) *uitree.Node {
	if t := newTarget(tree, n); t.receiver != nil {
		return t.receiver
	}
	// The rows of a RecyclerView may take taps without saying so.
	for row := n; row.Parent != nil && 2*area(row.Bounds) <= area(image.Rectangle{Max: tree.Size()}); row = row.Parent {
		if isRecycler(row.Parent) {
			return row
		}
	}
	return n
}

// forbids reports whether a never-tap list is in force, or would be in one of apps.
func (d *Driver) forbids(apps ...string) bool {
	return slices.ContainsFunc(d.inForce(apps...), func(set *ruleSet) bool { return len(set.never) > 0 })
}

// mayForbid reports whether one could be, whatever is in front.
func (d *Driver) mayForbid() bool {
	for _, profile := range d.opts.Profiles {
		if len(profile.NeverTap) > 0 {
			return true
		}
	}
	return d.forbids()
}

// screenToCheck returns the screen that allow needs ahead of input that names no
// element, or nil if there is nothing to check.
func (d *Driver) screenToCheck(ctx context.Context) (*uitree.Tree, error) {
	if !d.mayForbid() && !d.opts.FromModel {
		return nil, nil
	}
	tree, err := d.Glance(ctx)
	if err != nil || tree != nil || !d.mayForbid() {
		return tree, err
	}
	if front, err := d.Foreground(ctx); err != nil || d.forbids(front.Package) {
		return nil, &failure{unsafe: true, message: "refused: the screen cannot be read, so this could tap something that is under never_tap"}
	}
	return nil, nil
}

func (d *Driver) allowAt(ctx context.Context, p image.Point) error {
	tree, err := d.screenToCheck(ctx)
	if tree == nil {
		return err
	}
	return d.allow(tree, p)
}

// allowKeys refuses keys that would press a forbidden button, because it has the focus.
func (d *Driver) allowKeys(ctx context.Context) error {
	tree, err := d.screenToCheck(ctx)
	if tree == nil {
		return err
	}
	for _, n := range tree.Nodes {
		// A ListView keeps the focus, and presses the row that is selected.
		chosen := n.Selected && n.Parent != nil && n.Parent.Focused && isAdapterView(n.Parent)
		if n.Visible() && (chosen || n.Focused && !n.Editable && !n.Scrollable && !isAdapterView(n)) {
			if err := d.allow(tree, n.Center()); err != nil {
				return err
			}
		}
	}
	return nil
}

// clicks reports whether a key may press the button that has the focus. Android's
// key map takes NUMPAD_5, and most of a game pad's buttons, for DPAD_CENTER.
func clicks(key device.Keycode) bool {
	const dpadCenter, space, buttonA, buttonMode, numpad5, numpadEnter, button1, button16 = 23, 62, 96, 110, 149, 160, 188, 203
	return slices.Contains([]device.Keycode{dpadCenter, space, device.KeyEnter, numpad5, numpadEnter}, key) ||
		buttonA <= key && key <= buttonMode || button1 <= key && key <= button16
}

// longPress is how soon Android takes a finger that has hardly moved for one.
const longPress = 400 * time.Millisecond

// works reports whether a swipe could act on what it starts on: by pressing it,
// by dragging it as a switch or a slider, or by throwing it out of its list.
func works(tree *uitree.Tree, from, to image.Point, duration time.Duration) bool {
	way := to.Sub(from)
	across, along := max(way.X, -way.X), max(way.Y, -way.Y)
	length, sideways := float64(max(across, along)), across > along
	if least := float64(thinnest(tree)); length < least || length*longPress.Seconds() < least/2*duration.Seconds() {
		return true
	}
	var scrolls, stays bool
	for _, n := range tree.Nodes {
		switch {
		case !n.Visible() || !from.In(n.Bounds):
		case sideways && slides(n):
			return true
		case n.Scrollable && scrollsSideways(n) == sideways:
			scrolls = true
		case n.Clickable || n.LongClickable || n.Parent != nil && element.IsList(n.Parent):
			stays = to.In(n.Bounds.Inset(-thinnest(tree)))
		}
	}
	return !scrolls && (sideways || stays)
}

// slides reports whether n keeps a sideways drag from the pages around it.
func slides(n *uitree.Node) bool {
	return slices.ContainsFunc([]string{"Switch", "SeekBar", "Slider", "RatingBar"}, func(kind string) bool { return strings.Contains(n.Class, kind) })
}
