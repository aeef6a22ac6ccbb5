package maestro

import (
	"context"
	"image"
	"slices"
	"time"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/maestro/selector"
)

type tap struct {
	target
	touch engine.Touch
}

const (
	longPress = 3 * time.Second
	repeatGap = 100 * time.Millisecond
	// doubleGap is well within the 40 to 300 ms that Android allows.
	doubleGap = 150 * time.Millisecond
)

func readTap(o *options) action {
	t := tap{target: o.target()}
	switch o.name {
	case "doubleTapOn":
		t.touch = engine.Touch{Again: 1, Gap: doubleGap}
	case "longPressOn":
		t.touch = engine.Touch{Hold: longPress}
	default:
		t.touch = engine.Touch{Again: t.repeat - 1, Gap: repeatGap}
	}
	if t.delay >= 0 {
		t.touch.Gap = t.delay
	}
	return t
}

func (t target) byPoint() bool { return t.point != nil && t.Empty() }

// evaluated returns the target's selector and its point, if it has one.
func (t target) evaluated(e *evaluator) (*selector.Selector, *point) {
	if t.point == nil {
		return e.selector(t.Selector), nil
	}
	return e.selector(t.Selector), new(t.point.value(e))
}

// within returns the pixel that p means in area, which a message calls what.
func (p point) within(area image.Rectangle, what string) (image.Point, error) {
	pixel := p.in(area)
	if !pixel.In(area) {
		return pixel, engine.Failf("the point %d,%d is outside %s, which is %d by %d pixels; give it in per cent", p.X, p.Y, what, area.Dx(), area.Dy())
	}
	return pixel, nil
}

func (t tap) play(ctx context.Context, p *player) error {
	e := p.evaluator(ctx)
	element, at := t.evaluated(e)
	if e.err != nil {
		return e.err
	}
	once := func() (*uitree.Tree, error) { return t.onElement(ctx, p, element, at) }
	if t.byPoint() {
		once = func() (*uitree.Tree, error) { return t.onScreen(ctx, p, *at) }
	}
	before, err := once()
	if err != nil || !t.retry || before == nil {
		return err
	}
	err = p.watch(ctx, t.settle, func(tree *uitree.Tree) error {
		if sameScreen(before, tree) {
			return engine.Missf("nothing has changed")
		}
		return nil
	})
	if engine.IsAbsent(err) {
		p.Note("tapped again, as nothing changed")
		_, err = once()
	}
	return err
}

// onScreen returns the screen as it was, if a retry needs that and it can be read.
func (t tap) onScreen(ctx context.Context, p *player, at point) (before *uitree.Tree, err error) {
	screen, err := p.Area(ctx, nil)
	if err != nil {
		return nil, err
	}
	pixel, err := at.within(screen, "the screen")
	if err == nil && t.retry {
		before, err = p.Glance(ctx)
	}
	if err != nil {
		return nil, err
	}
	return before, p.TapAt(ctx, pixel, t.touch)
}

func (t tap) onElement(ctx context.Context, p *player, element *selector.Selector, at *point) (before *uitree.Tree, err error) {
	aim, err := p.find(ctx, element)
	if err == nil && element.Enabled == nil && disabledBox(aim.Node) != nil {
		err = t.awaitEnabled(ctx, p, element)
	}
	// An element of a window above the app's, such as a key, is not covered by that window.
	if err == nil && aim.Node.N >= 0 {
		aim, err = p.Locate(ctx, evenDisabled{element})
	}
	if err == nil && at != nil {
		aim.Point, err = at.within(aim.Node.Bounds, "the element")
	}
	if err != nil {
		return nil, err
	}
	return aim.Tree, p.Tap(ctx, aim, t.touch)
}

// awaitEnabled gives a button the time that Maestro's slower pace would. One that
// stays disabled is tapped all the same, as a flow may do that to see nothing happen.
func (t tap) awaitEnabled(ctx context.Context, p *player, element *selector.Selector) error {
	err := p.watch(ctx, t.settle, func(tree *uitree.Tree) error {
		n, err := match(element, tree)
		if n != nil && disabledBox(n) != nil {
			return engine.Missf("it is disabled")
		}
		return err
	})
	if engine.IsAbsent(err) {
		p.Note("it is disabled")
		return nil
	}
	return err
}

// disabledBox returns the button that n is or lies in, if that is disabled.
func disabledBox(n *uitree.Node) *uitree.Node {
	for n != nil && !n.Clickable && !n.LongClickable && !n.Editable {
		n = n.Parent
	}
	if n == nil || n.Enabled {
		return nil
	}
	return n
}

// evenDisabled finds a disabled button in place of its label, which the Driver would not tap.
type evenDisabled struct{ *selector.Selector }

func (f evenDisabled) Find(tree *uitree.Tree) ([]*uitree.Node, error) {
	n, err := match(f.Selector, tree)
	if n == nil {
		return nil, err
	}
	if box := disabledBox(n); box != nil {
		n = box
	}
	return []*uitree.Node{n}, nil
}

func sameScreen(a, b *uitree.Tree) bool {
	return len(a.Covers) == len(b.Covers) && slices.EqualFunc(a.Nodes, b.Nodes, func(m, n *uitree.Node) bool {
		return m.Bounds == n.Bounds && m.ID == n.ID && m.Text == n.Text && m.Desc == n.Desc &&
			m.Checked == n.Checked && m.Selected == n.Selected && m.Focused == n.Focused && m.Enabled == n.Enabled
	})
}
