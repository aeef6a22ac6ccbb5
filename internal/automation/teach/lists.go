package teach

import (
	"image"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

// scrolledBy returns the list that a finger scrolls by going some way from p, or nil.
func scrolledBy(tree *uitree.Tree, p image.Point, finger flow.Direction) *uitree.Node {
	// Across a row of an upright list, a swipe is for the row, though pages lie around it.
	list := element.Topmost(tree, p, func(n *uitree.Node) bool { return n.Scrollable && (finger.Sideways() || !runsSideways(n)) })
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
	return strings.TrimSpace(list.Class[strings.LastIndex(list.Class, ".")+1:] + " " + uitree.ShortID(list.ID))
}

func listsAround(n *uitree.Node) (keys []string) {
	for n = n.Parent; n != nil; n = n.Parent {
		if n.Scrollable || element.IsList(n) {
			keys = append(keys, listKey(n))
		}
	}
	return keys
}
