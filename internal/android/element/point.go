package element

import (
	"image"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// At returns the element that a touch at p means, so that touching its middle
// does the same. It is nil where only the position can tell, and where the
// keyboard or another window would take the touch.
func At(tree *uitree.Tree, p image.Point) *uitree.Node {
	if Covered(tree, p) {
		return nil
	}
	control := ControlAt(tree, p)
	under := Topmost(tree, p, func(n *uitree.Node) bool { return HasLabel(n) && (control == nil || Inside(n, control)) })
	choices := []*uitree.Node{under}
	switch {
	case control == nil:
		choices = append(choices, Topmost(tree, p, func(n *uitree.Node) bool { return n.ID != "" && len(n.Children) == 0 }))
	case control.Editable, minds(tree, control):
		choices[0] = control
	default:
		choices = append(append(choices, LabelsOf(tree, control)...), control)
	}
	for _, n := range choices {
		if n != nil && !minds(tree, n) && ControlAt(tree, n.Center()) == control {
			return n
		}
	}
	return nil
}

// PointedAt is At for a person who asks what is there. It also answers with a
// slider, a map or the like, where it matters which part is touched.
func PointedAt(tree *uitree.Tree, p image.Point) *uitree.Node {
	if n := At(tree, p); n != nil || Covered(tree, p) {
		return n
	}
	return Topmost(tree, p, func(n *uitree.Node) bool { return HasLabel(n) || n.Clickable || n.ID != "" && minds(tree, n) })
}

// Covered reports whether the keyboard or another window lies over p.
func Covered(tree *uitree.Tree, p image.Point) bool {
	return slices.ContainsFunc(tree.Covers, func(c uitree.Cover) bool { return p.In(c.Bounds) })
}

// Topmost returns the last drawn of the nodes at p that pass test, or nil.
func Topmost(tree *uitree.Tree, p image.Point, test func(*uitree.Node) bool) *uitree.Node {
	for _, n := range slices.Backward(tree.Nodes) {
		if n.Visible() && p.In(n.Bounds) && test(n) {
			return n
		}
	}
	return nil
}

// ControlAt returns the button, row or field that takes a touch at p, or nil.
func ControlAt(tree *uitree.Tree, p image.Point) *uitree.Node {
	n := Topmost(tree, p, func(n *uitree.Node) bool {
		// The rows of a list often do not say that they take taps.
		return n.Clickable || n.LongClickable || n.Editable || n.Parent != nil && IsList(n.Parent)
	})
	if n == nil || !n.Editable && len(n.Children) > 0 && (IsList(n) || fills(tree, n, 2)) {
		return nil // a backdrop
	}
	return n
}

// LabelsOf returns the labels by which a control can be touched, in reading order.
func LabelsOf(tree *uitree.Tree, control *uitree.Node) (labels []*uitree.Node) {
	const most = 4
	for _, n := range tree.Nodes[control.N:] {
		if !Inside(n, control) || len(labels) == most {
			break
		}
		if n.Visible() && HasLabel(n) && ControlAt(tree, n.Center()) == control {
			labels = append(labels, n)
		}
	}
	return labels
}

// minds reports whether it matters where n is touched, as on a slider or a map.
func minds(tree *uitree.Tree, n *uitree.Node) bool {
	if n.Editable || len(n.Children) > 0 {
		return false
	}
	return classEnds(n, "SeekBar", "Slider", "RatingBar", "SurfaceView", "TextureView", "WebView") || n.Text == "" && fills(tree, n, 4)
}

// fills reports whether n has more than one of so many parts of the screen.
func fills(tree *uitree.Tree, n *uitree.Node, parts int) bool {
	screen := tree.Size()
	return parts*n.Bounds.Dx()*n.Bounds.Dy() > screen.X*screen.Y
}

// IsList reports whether n's children are the rows of a list or a grid.
func IsList(n *uitree.Node) bool { return classEnds(n, "ListView", "GridView", "RecyclerView") }

func classEnds(n *uitree.Node, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(n.Class, suffix) })
}

// HasLabel reports whether n has a text or a description.
func HasLabel(n *uitree.Node) bool { return strings.TrimSpace(n.Text+n.Desc) != "" }

// Inside reports whether n is outer or lies within it.
func Inside(n, outer *uitree.Node) bool {
	for n != nil && n != outer {
		n = n.Parent
	}
	return n != nil
}
