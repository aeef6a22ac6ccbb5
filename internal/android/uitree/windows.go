package uitree

import "slices"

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
