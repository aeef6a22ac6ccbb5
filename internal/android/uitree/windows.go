package uitree

import (
	"image"
	"slices"
)

// IsToast reports whether n is a passing message, which Appium lists after the
// windows as if it were one.
func (n *Node) IsToast() bool { return n.Parent == nil && n.Class == "android.widget.Toast" }

// Narrow turns a reading of all windows, the topmost first, into one of the
// window root. Those before it become its covers, and the rest are dropped, but for toasts.
func (t *Tree) Narrow(root *Node) {
	i, end := slices.Index(t.Roots, root), len(t.Nodes)
	if i+1 < len(t.Roots) {
		end = t.Roots[i+1].N
	}
	for _, above := range t.Roots[:i] {
		if above.Visible() {
			t.Covers = append(t.Covers, Cover{Bounds: above.Bounds, Package: above.windowPackage(), Root: above})
		}
	}
	for _, below := range t.Roots[i+1:] {
		if below.IsToast() {
			below.N, t.Toasts = -1, append(t.Toasts, below)
		}
	}
	start := root.N
	for _, n := range t.Nodes[:end] {
		n.N = max(n.N-start, -1)
	}
	t.Roots, t.Nodes = []*Node{root}, t.Nodes[start:end]
}

// Uncover is for a narrowed reading that lists hidden nodes too. Those that lie
// under the keyboard become visible, as a dump has them, and the others are dropped.
func (t *Tree) Uncover() {
	var keyboard image.Rectangle
	for _, c := range t.Covers {
		if c.Root.uncover(image.Rectangle{}, nil); c.Keyboard {
			keyboard = keyboard.Union(c.Bounds)
		}
	}
	t.Nodes = t.Roots[0].uncover(keyboard, nil)
	for i, n := range t.Nodes {
		n.N = i
	}
}

// uncover appends n and what is left below it to kept. It goes by a node's top
// left corner, since the keyboard may end above the system's bar.
func (n *Node) uncover(keyboard image.Rectangle, kept []*Node) []*Node {
	n.Children = slices.DeleteFunc(n.Children, func(c *Node) bool {
		return c.Hidden && (c.Bounds.Empty() || !c.Bounds.Min.In(keyboard))
	})
	kept = append(kept, n)
	for _, c := range n.Children {
		c.Hidden = false
		kept = c.uncover(keyboard, kept)
	}
	return kept
}
