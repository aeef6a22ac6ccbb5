package engine

import (
	"context"
	"image"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

func (r *run) tapElement(ctx context.Context, a flow.Tap) error {
	t, err := r.locate(ctx, a.Target)
	if err != nil {
		return err
	}
	return r.tap(ctx, t, a.Hold)
}

// tap is the only place where the engine taps, for whichever step. hold makes it a long press.
func (r *run) tap(ctx context.Context, t target, hold time.Duration) error {
	p := t.node.Center()
	if hold > 0 {
		return r.send(ctx, "the long press", func() error { return r.device.LongPress(ctx, p, hold) })
	}
	return r.send(ctx, "the tap", func() error { return r.device.Tap(ctx, p) })
}

// target is an element to act on.
type target struct {
	tree *uitree.Tree
	node *uitree.Node
	// receiver takes the taps that land on node: the node itself, or the button
	// or row around it. It is nil if the dump shows none.
	receiver *uitree.Node
	// labels counts the other matches, which take no taps.
	labels int
}

func newTarget(tree *uitree.Tree, n *uitree.Node) target {
	t := target{tree: tree, node: n}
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
func (t target) box() *uitree.Node {
	if t.receiver != nil {
		return t.receiver
	}
	return t.node
}

// isLabel reports whether a tap on the target is sure to do nothing.
func (t target) isLabel() bool { return t.receiver == nil && ancestor(t.node, hidesItsButtons) == nil }

// locate waits until e names one thing that can be tapped, and scrolls it into
// view if only a sliver of it shows.
func (r *run) locate(ctx context.Context, e *flow.Element) (target, error) {
	q, err := e.Query(r.values)
	if err != nil {
		return target{}, err
	}
	var t target
	for nudges := 0; ; nudges++ {
		before := t.node
		err = r.awaitScreen(ctx, func(tree *uitree.Tree) (err error) {
			t, err = choose(q, tree)
			return err
		})
		if err != nil {
			return t, seeking(err, e.Describe(r.veil.shown))
		}
		list, side := t.sliver()
		// Scrolling would change which match an index means.
		if list == nil || q.Indexed() || nudges == maxNudges || before != nil && before.Bounds == t.node.Bounds {
			break
		}
		r.note("scrolled it into view")
		if err := r.scroll(ctx, list, side, nudgeLength); err != nil {
			return t, err
		}
	}
	if t.labels > 0 {
		r.note("of %d matches, took the one that is clickable", t.labels+1)
	}
	return t, nil
}

// choose picks the one target that q can mean. Matches inside one button or row
// are the same target, and a heading does not compete with the button that
// repeats it. Beyond that it does not guess: a wrong tap is worse than a failure.
func choose(q element.Query, tree *uitree.Tree) (target, error) {
	matches := q.FindAll(tree)
	if len(matches) == 0 {
		return target{}, notFound(q, tree)
	}
	var targets []target
	seen := map[*uitree.Node]bool{}
	for _, n := range matches {
		if t := newTarget(tree, n); !seen[t.box()] {
			seen[t.box()] = true
			targets = append(targets, t)
		}
	}
	t := targets[0]
	if len(targets) > 1 {
		tappable := slices.DeleteFunc(slices.Clone(targets), target.isLabel)
		if len(tappable) != 1 || tappable[0].receiver == nil {
			return target{}, ambiguous(q, len(matches))
		}
		t = tappable[0]
		t.labels = len(targets) - 1
	}
	if t.node.Enabled && !t.box().Enabled {
		f := missf("it is there but the button or row around it is disabled")
		f.query = &q
		return target{}, f
	}
	return t, nil
}

// isAdapterView reports whether n takes the clicks on its rows, which then carry no flag.
func isAdapterView(n *uitree.Node) bool {
	return strings.HasSuffix(n.Class, "ListView") || strings.HasSuffix(n.Class, "GridView")
}

// hidesItsButtons reports whether things in n may take taps without saying so.
func hidesItsButtons(n *uitree.Node) bool {
	return strings.HasSuffix(n.Class, "RecyclerView") || strings.HasSuffix(n.Class, "WebView")
}

// ancestor returns the closest node around n that passes test, or nil.
func ancestor(n *uitree.Node, test func(*uitree.Node) bool) *uitree.Node {
	for n = n.Parent; n != nil && !test(n); {
		n = n.Parent
	}
	return n
}

func area(r image.Rectangle) int { return r.Dx() * r.Dy() }
