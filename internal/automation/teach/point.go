package teach

import (
	"image"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

// elementAt returns the element that a touch at p means, so that touching its
// middle does the same. It is nil where only the position can tell.
func elementAt(tree *uitree.Tree, p image.Point) *uitree.Node {
	if slices.ContainsFunc(tree.Covers, func(c uitree.Cover) bool { return p.In(c.Bounds) }) {
		return nil
	}
	control := controlAt(tree, p)
	under := topmost(tree, p, func(n *uitree.Node) bool { return hasLabel(n) && (control == nil || inside(n, control)) })
	choices := []*uitree.Node{under}
	switch {
	case control == nil:
		choices = append(choices, topmost(tree, p, func(n *uitree.Node) bool { return n.ID != "" && len(n.Children) == 0 }))
	case control.Editable, minds(tree, control):
		choices[0] = control
	default:
		choices = append(append(choices, labelsOf(tree, control)...), control)
	}
	for _, n := range choices {
		if n != nil && !minds(tree, n) && controlAt(tree, n.Center()) == control {
			return n
		}
	}
	return nil
}

func topmost(tree *uitree.Tree, p image.Point, test func(*uitree.Node) bool) *uitree.Node {
	for _, n := range slices.Backward(tree.Nodes) {
		if n.Visible() && p.In(n.Bounds) && test(n) {
			return n
		}
	}
	return nil
}

// controlAt returns the button, row or field that takes a touch at p, or nil.
func controlAt(tree *uitree.Tree, p image.Point) *uitree.Node {
	n := topmost(tree, p, func(n *uitree.Node) bool {
		// The rows of a list often do not say that they take taps.
		return n.Clickable || n.LongClickable || n.Editable || n.Parent != nil && isList(n.Parent)
	})
	if n == nil || !n.Editable && len(n.Children) > 0 && (isList(n) || 2*area(n.Bounds) > screenArea(tree)) {
		return nil // a backdrop
	}
	return n
}

// labelsOf returns the labels by which a control can be touched, in reading order.
func labelsOf(tree *uitree.Tree, control *uitree.Node) (labels []*uitree.Node) {
	const most = 4
	for _, n := range tree.Nodes[control.N:] {
		if !inside(n, control) || len(labels) == most {
			break
		}
		if n.Visible() && hasLabel(n) && controlAt(tree, n.Center()) == control {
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
	return classEnds(n, "SeekBar", "Slider", "RatingBar", "SurfaceView", "TextureView", "WebView") || n.Text == "" && 4*area(n.Bounds) > screenArea(tree)
}

// scrolledBy returns the list that a finger scrolls by going some way from p, or nil.
func scrolledBy(tree *uitree.Tree, p image.Point, finger flow.Direction) *uitree.Node {
	// Across a row of an upright list, a swipe is for the row, though pages lie around it.
	list := topmost(tree, p, func(n *uitree.Node) bool { return n.Scrollable && (finger.Sideways() || !runsSideways(n)) })
	if list == nil || runsSideways(list) != finger.Sideways() {
		return nil
	}
	return list
}

// isMainList reports whether no other list that runs the same way is as large.
func isMainList(tree *uitree.Tree, list *uitree.Node) bool {
	return !slices.ContainsFunc(tree.Nodes, func(n *uitree.Node) bool {
		return n != list && n.Scrollable && runsSideways(n) == runsSideways(list) && area(n.Bounds) >= area(list.Bounds)
	})
}

func runsSideways(list *uitree.Node) bool {
	if strings.Contains(list.Class, "Horizontal") || strings.Contains(list.Class, "ViewPager") {
		return true
	}
	items := slices.DeleteFunc(slices.Clone(list.Children), func(n *uitree.Node) bool { return !n.Visible() })
	return len(items) > 1 && !slices.ContainsFunc(items, func(n *uitree.Node) bool { return n.Bounds.Min.Y >= items[0].Bounds.Max.Y })
}

// listKey tells a list from the others, as well as can be done across two screens.
func listKey(list *uitree.Node) string {
	return strings.TrimSpace(list.Class[strings.LastIndex(list.Class, ".")+1:] + " " + shortID(list))
}

func listsAround(n *uitree.Node) (keys []string) {
	for n = n.Parent; n != nil; n = n.Parent {
		if n.Scrollable || isList(n) {
			keys = append(keys, listKey(n))
		}
	}
	return keys
}

// fieldIn returns the field that n is, or the only one that it frames; or nil.
func fieldIn(tree *uitree.Tree, n *uitree.Node) (field *uitree.Node) {
	for _, c := range tree.Nodes[n.N:] {
		if c.Editable && c.Visible() && inside(c, n) {
			if field != nil {
				return nil
			}
			field = c
		}
	}
	return field
}

func isList(n *uitree.Node) bool { return classEnds(n, "ListView", "GridView", "RecyclerView") }

func classEnds(n *uitree.Node, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(n.Class, suffix) })
}

func hasLabel(n *uitree.Node) bool { return strings.TrimSpace(n.Text+n.Desc) != "" }

// inside reports whether n is outer or lies within it.
func inside(n, outer *uitree.Node) bool {
	for n != nil && n != outer {
		n = n.Parent
	}
	return n != nil
}

func shortID(n *uitree.Node) string { return n.ID[strings.LastIndex(n.ID, "/")+1:] }

func area(r image.Rectangle) int { return r.Dx() * r.Dy() }

func screenArea(tree *uitree.Tree) int { return area(image.Rectangle{Max: tree.Size()}) }
