package engine

import (
	"image"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// Finder finds an element. One that also has element.Query's Explain says with
// it why nothing was found.
type Finder interface {
	// Find returns the nodes that match. A tap takes one of several only if they
	// are one button or row, or only one of them takes taps.
	Find(*uitree.Tree) ([]*uitree.Node, error)
	// Nearest returns up to limit nodes that resemble the element, best first.
	Nearest(tree *uitree.Tree, limit int) []*uitree.Node
	// String names the element in a message.
	String() string
}

// Query returns the Finder for a query.
func Query(q element.Query) Finder { return q }

func explain(f Finder, tree *uitree.Tree) string {
	if e, ok := f.(interface{ Explain(*uitree.Tree) string }); ok {
		return e.Explain(tree)
	}
	return ""
}

// Target is an element to act on.
type Target struct {
	Tree *uitree.Tree
	Node *uitree.Node
	// Point is where to touch it: its middle, unless something lies over that.
	Point image.Point

	// receiver takes the taps that land on Node: the node itself, or the button
	// or row around it. It is nil if the reading shows none.
	receiver *uitree.Node
	// labels counts the other matches, which take no taps.
	labels int
}

func newTarget(tree *uitree.Tree, n *uitree.Node) Target {
	t := Target{Tree: tree, Node: n, Point: n.Center()}
	for p := n; p != nil; p = p.Parent {
		// A list, or a backdrop that swallows stray taps, is not a button.
		if p != n && (p.Scrollable || isAdapterView(p) || hidesItsButtons(p) || 2*area(p.Bounds) > area(image.Rectangle{Max: tree.Size()})) {
			break
		}
		if p.Clickable || p.LongClickable || p.Editable || p.Parent != nil && isAdapterView(p.Parent) {
			t.receiver = p
			break
		}
	}
	return t
}

// box returns the button or row that the target is part of, or else the target.
func (t Target) box() *uitree.Node {
	if t.receiver != nil {
		return t.receiver
	}
	return t.Node
}

// isLabel reports whether a tap on the target is sure to do nothing.
func (t Target) isLabel() bool { return t.receiver == nil && t.Node.Ancestor(hidesItsButtons) == nil }

// choose picks the one target that q can mean. Matches inside one button or row
// are the same target, and a heading does not compete with the button that
// repeats it. Beyond that it does not guess: a wrong tap is worse than a failure.
func choose(q Finder, tree *uitree.Tree) (Target, error) {
	matches, err := q.Find(tree)
	if err != nil {
		return Target{}, err
	}
	if len(matches) == 0 {
		return Target{}, notFound(q, tree)
	}
	var targets []Target
	seen := map[*uitree.Node]bool{}
	for _, n := range matches {
		if t := newTarget(tree, n); !seen[t.box()] {
			seen[t.box()] = true
			targets = append(targets, t)
		}
	}
	t := targets[0]
	if len(targets) > 1 {
		tappable := slices.DeleteFunc(slices.Clone(targets), Target.isLabel)
		if len(tappable) != 1 || tappable[0].receiver == nil {
			return Target{}, ambiguous(q, len(matches))
		}
		t = tappable[0]
		t.labels = len(targets) - 1
	}
	if t.Node.Enabled && !t.box().Enabled {
		f := missf("it is there but the button or row around it is disabled")
		f.finder = q
		return Target{}, f
	}
	return t, nil
}

// isAdapterView reports whether n takes the clicks on its rows, which then carry no flag.
func isAdapterView(n *uitree.Node) bool {
	return strings.HasSuffix(n.Class, "ListView") || strings.HasSuffix(n.Class, "GridView")
}

// hidesItsButtons reports whether things in n may take taps without saying so.
func hidesItsButtons(n *uitree.Node) bool {
	return isRecycler(n) || isWebView(n)
}

func isWebView(n *uitree.Node) bool { return strings.HasSuffix(n.Class, "WebView") }

func isRecycler(n *uitree.Node) bool { return strings.HasSuffix(n.Class, "RecyclerView") }

func area(r image.Rectangle) int { return r.Dx() * r.Dy() }
