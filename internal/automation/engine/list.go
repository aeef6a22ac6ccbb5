package engine

import (
	"fmt"
	"image"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

// sliver returns the list at whose edge the target is cut too thin to tap, and that edge.
func (t Target) sliver() (*uitree.Node, flow.Direction) {
	box := t.box().Bounds
	list := t.box().Ancestor(isScrollable)
	if list == nil {
		return nil, ""
	}
	sides, thickness := []flow.Direction{flow.Down, flow.Up}, box.Dy()
	if scrollsSideways(list) {
		sides, thickness = []flow.Direction{flow.Right, flow.Left}, box.Dx()
	}
	if thickness < thinnest(t.Tree) {
		for _, side := range sides {
			if touchesOnly(box, list.Bounds, side) {
				return list, side
			}
		}
	}
	return nil, ""
}

// touchesOnly reports whether box reaches one side of list, and not the opposite one too.
func touchesOnly(box, list image.Rectangle, side flow.Direction) bool {
	reaches := map[flow.Direction]bool{
		flow.Up: box.Min.Y <= list.Min.Y, flow.Down: box.Max.Y >= list.Max.Y,
		flow.Left: box.Min.X <= list.Min.X, flow.Right: box.Max.X >= list.Max.X,
	}
	return reaches[side] && !reaches[side.Opposite()]
}

func isScrollable(n *uitree.Node) bool { return n.Scrollable }

// scrollsSideways tells which way a list runs, which no dump says: by its
// class, or by its items all lying side by side.
func scrollsSideways(list *uitree.Node) bool {
	if strings.Contains(list.Class, "Horizontal") || strings.Contains(list.Class, "ViewPager") {
		return true
	}
	items := slices.DeleteFunc(slices.Clone(list.Children), func(n *uitree.Node) bool { return !n.Visible() })
	for i := 1; i < len(items); i++ {
		if items[i].Bounds.Min.X < items[i-1].Bounds.Max.X && items[i].Bounds.Max.X > items[i-1].Bounds.Min.X || items[i].Bounds.Min.Y >= items[0].Bounds.Max.Y {
			return false
		}
	}
	return len(items) > 1
}

// container returns the one element that q names as a place to swipe.
func container(q Finder, tree *uitree.Tree) (*uitree.Node, error) {
	matches, err := q.Find(tree)
	if err != nil {
		return nil, err
	}
	if len(matches) == 0 {
		return nil, notFound(q, tree)
	}
	if len(matches) > 1 {
		return nil, ambiguous(q, len(matches))
	}
	return matches[0], nil
}

// contents describes what a list shows and where, to tell whether it has moved.
func contents(list *uitree.Node) string {
	var out strings.Builder
	var walk func(*uitree.Node)
	walk = func(n *uitree.Node) {
		fmt.Fprintln(&out, n.ID, n.Text, n.Desc, n.Bounds)
		for _, child := range n.Children {
			walk(child)
		}
	}
	walk(list)
	return out.String()
}
