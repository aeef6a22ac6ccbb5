package engine

import (
	"cmp"
	"image"
	"slices"

	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// keyboard returns where the keyboard is, if the reading shows one.
func keyboard(tree *uitree.Tree) (bounds image.Rectangle) {
	for _, c := range tree.Covers {
		if c.Keyboard {
			bounds = bounds.Union(c.Bounds)
		}
	}
	return bounds
}

// cover is something that would take a touch meant for what lies under it.
type cover struct {
	bounds image.Rectangle
	name   string
	node   *uitree.Node // in place of a name, if it is in the same window
}

// nameOf hides secrets first, as describe cuts long texts short.
func (d *Driver) nameOf(tree *uitree.Tree, c *cover) string {
	if c.node == nil {
		return c.name
	}
	return describe(d.veil.listing(tree, []*uitree.Node{c.node}).Elements[0])
}

// covers returns what lies over a target: other windows, and the buttons of its
// own that come later and so are drawn over it.
func (t Target) covers() (found []cover) {
	for _, c := range t.Tree.Covers {
		if c.Keyboard {
			found = append(found, cover{bounds: c.Bounds, name: "the keyboard"})
		} else {
			found = append(found, cover{bounds: c.Bounds, name: "a window of " + c.Package})
		}
	}
	// Over a label that takes no taps, a button is how the app takes them. In a web
	// page the order says nothing of what is on top.
	if t.receiver == nil || t.receiver.Ancestor(isWebView) != nil {
		return found
	}
	// Within one list, what overlaps a row is there for screen readers.
	own := cmp.Or(t.receiver.Ancestor(isScrollable), t.receiver)
	for _, n := range t.Tree.Nodes[t.receiver.N+1:] {
		if n.Clickable && n.Visible() && n.Bounds.Overlaps(t.Node.Bounds) && n.Bounds != t.receiver.Bounds && !element.Inside(n, own) {
			found = append(found, cover{bounds: n.Bounds, node: n})
		}
	}
	return found
}

// uncover moves the target's point to the middle of its largest free part, if
// the point is covered. If too little is free it returns what is in the way.
func (t *Target) uncover() *cover {
	covers := t.covers()
	i := slices.IndexFunc(covers, func(c cover) bool { return t.Point.In(c.bounds) })
	if i < 0 {
		return nil
	}
	free := t.Node.Bounds.Intersect(image.Rectangle{Max: t.Tree.Size()})
	for _, c := range covers {
		free = largestOutside(free, c.bounds)
	}
	if min(free.Dx(), free.Dy()) < thinnest(t.Tree)/2 {
		return &covers[i]
	}
	t.Point = free.Min.Add(free.Max).Div(2)
	return nil
}

// thinnest is about 20 dp on a phone: under half of the smallest proper touch target.
func thinnest(tree *uitree.Tree) int { return min(tree.Size().X, tree.Size().Y) / 18 }

// largestOutside returns the largest rectangle in r that hole does not reach into.
func largestOutside(r, hole image.Rectangle) (best image.Rectangle) {
	if hole = hole.Intersect(r); hole.Empty() {
		return r
	}
	above, below, left, right := r, r, r, r
	above.Max.Y, below.Min.Y, left.Max.X, right.Min.X = hole.Min.Y, hole.Max.Y, hole.Min.X, hole.Max.X
	for _, part := range []image.Rectangle{above, below, left, right} {
		if area(part) > area(best) {
			best = part
		}
	}
	return best
}
