package bench

import (
	"cmp"
	"slices"

	"github.com/superfarm/superfarm/internal/ai/pilot/steer"
	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/simdroid/recorded"
)

type recordedCourse struct{ trail *recorded.Trail }

func (c recordedCourse) made() int { return c.trail.Made() }

func (c recordedCourse) hear(tag, message string) {
	if tag == recorded.TrailTag {
		c.trail.Hear(message)
	}
}

func (c recordedCourse) next(l *view.Listing) (steer.Action, int, bool) {
	hint, ok := c.trail.Next()
	right := steer.Action{Kind: steer.Tap}
	switch {
	case !ok:
		return steer.Action{}, 0, false
	case hint.Scroll != "":
		return steer.Action{Kind: steer.Scroll, Direction: hint.Scroll}, hint.Step, true
	case hint.Typed:
		right.Kind, right.Text = steer.Type, hint.Input
	case hint.Long:
		right.Kind = steer.LongPress
	}
	right.Row = rowOf(l, nodeOf(l.Tree, hint))
	return right, hint.Step, true
}

// nodeOf finds a recorded element, which the keyboard may have moved and typing renamed.
func nodeOf(tree *uitree.Tree, hint recorded.Hint) *uitree.Node {
	alike := slices.DeleteFunc(slices.Clone(tree.Nodes), func(n *uitree.Node) bool { return n.Class != hint.Class || n.ID != hint.ID })
	if len(alike) == 0 {
		return nil
	}
	renamed := func(n *uitree.Node) int {
		if n.Text == hint.Text && n.Desc == hint.Desc {
			return 0
		}
		return 1
	}
	moved := func(n *uitree.Node) int {
		a, b := n.Bounds.Min.Sub(hint.Bounds.Min), n.Bounds.Max.Sub(hint.Bounds.Max)
		return a.X*a.X + a.Y*a.Y + b.X*b.X + b.Y*b.Y
	}
	return slices.MinFunc(alike, func(a, b *uitree.Node) int { return cmp.Or(renamed(a)-renamed(b), moved(a)-moved(b)) })
}

// rowOf returns the row that an element was folded into, or else the smallest around its middle.
func rowOf(l *view.Listing, n *uitree.Node) (around *view.Row) {
	if n == nil {
		return nil
	}
	area := func(r *view.Row) int { return r.Node.Bounds.Dx() * r.Node.Bounds.Dy() }
	for _, r := range l.Rows {
		if r.Node == n || slices.Contains(r.Parts, n) {
			return r
		}
		if n.Center().In(r.Node.Bounds) && (around == nil || area(r) < area(around)) {
			around = r
		}
	}
	return around
}
