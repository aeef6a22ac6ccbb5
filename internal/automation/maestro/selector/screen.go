package selector

import (
	"image"
	"slices"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

const toastClass = "android.widget.Toast"

// view is a node that Maestro would see, with those of its children that it would.
type view struct {
	*uitree.Node
	children []*view
}

// views returns what is on screen in every window that was read, each view before its children.
func views(t *uitree.Tree) (all []*view) {
	roots := slices.Concat(t.Roots, t.Toasts)
	for _, cover := range t.Covers {
		if cover.Root != nil {
			roots = append(roots, cover.Root)
		}
	}
	// Without the display's size, all that the windows reach counts as on screen.
	screen := image.Rectangle{Max: t.Size()}
	if t.Display == (image.Point{}) {
		for _, root := range roots {
			screen.Max = screen.Union(root.Bounds).Max
		}
	}
	for _, root := range roots {
		if v := seen(root, screen); v != nil {
			all = v.appendTo(all)
		}
	}
	return all
}

// seen drops a node that is less than a tenth on screen, unless a child stays.
func seen(n *uitree.Node, screen image.Rectangle) *view {
	v := &view{Node: n}
	for _, child := range n.Children {
		if c := seen(child, screen); c != nil {
			v.children = append(v.children, c)
		}
	}
	if n.Class == toastClass || len(v.children) > 0 || !n.Hidden && Share(n, screen) >= 0.1 {
		return v
	}
	return nil
}

// Share returns how much of n is on the screen, from 0 to 1.
func Share(n *uitree.Node, screen image.Rectangle) float64 {
	switch shown := n.Bounds.Intersect(screen); {
	case shown.Empty():
		return 0
	case shown == screen:
		return 1
	default:
		return float64(shown.Dx()) * float64(shown.Dy()) / (float64(n.Bounds.Dx()) * float64(n.Bounds.Dy()))
	}
}

func (v *view) appendTo(all []*view) []*view {
	all = append(all, v)
	for _, child := range v.children {
		all = child.appendTo(all)
	}
	return all
}
