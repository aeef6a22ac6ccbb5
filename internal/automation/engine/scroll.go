package engine

import (
	"context"
	"fmt"
	"image"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

const (
	// Lengths are fractions of the list. The finger lifts at full speed and the
	// list flings on, so a longer or a faster swipe could skip a row.
	pageLength  = 0.6
	nudgeLength = 0.25
	scrollSpeed = 0.8 // lengths a second
	// maxNudges bounds the short swipes that bring a cut-off element into view.
	maxNudges = 2
)

func (r *run) swipe(ctx context.Context, a flow.Swipe) error {
	within, err := r.swipeArea(ctx, a.In)
	if err != nil {
		return err
	}
	return r.drag(ctx, within, a.From, a.To, a.Duration)
}

// swipeArea returns the bounds of an element or, for nil, of the screen as it is now rotated.
func (r *run) swipeArea(ctx context.Context, in *flow.Element) (within image.Rectangle, err error) {
	if in != nil {
		q, err := in.Query(r.values)
		if err != nil {
			return within, err
		}
		err = r.awaitScreen(ctx, func(tree *uitree.Tree) error {
			n, err := container(q, tree)
			if err == nil {
				within = n.Bounds
			}
			return err
		})
		return within, seeking(err, in.Describe(r.veil.shown))
	}
	if err := r.rest(ctx); err != nil {
		return within, err
	}
	if r.fresh() && r.reading.Display != (image.Point{}) {
		return image.Rectangle{Max: r.reading.Display}, nil
	}
	err = r.await(ctx, func() error {
		d, err := r.device.Display(ctx)
		within = image.Rect(0, 0, d.Width, d.Height)
		return err
	})
	return within, err
}

func (r *run) drag(ctx context.Context, within image.Rectangle, from, to flow.Point, duration time.Duration) error {
	within.Min = image.Pt(max(within.Min.X, 0), max(within.Min.Y, 0))
	pixel := func(p flow.Point) image.Point {
		along := func(fraction float64, size int) int { return min(int(math.Round(fraction*float64(size))), size-1) }
		return within.Min.Add(image.Pt(along(p.X, within.Dx()), along(p.Y, within.Dy())))
	}
	return r.send(ctx, "the swipe", func() error { return r.device.Swipe(ctx, pixel(from), pixel(to), duration) })
}

// scroll brings into view what lies beyond one side of a list.
func (r *run) scroll(ctx context.Context, list *uitree.Node, side flow.Direction, length float64) error {
	from, to := side.Opposite().Stroke(length)
	return r.drag(ctx, list.Bounds, from, to, time.Duration(length/scrollSpeed*float64(time.Second)))
}

func (r *run) scrollTo(ctx context.Context, a flow.ScrollTo) error {
	s := search{run: r, ScrollTo: a}
	var err error
	if s.query, err = a.Target.Query(r.values); err != nil {
		return err
	}
	for done := false; !done && err == nil; {
		done, err = s.advance(ctx)
	}
	return seeking(err, a.Target.Describe(r.veil.shown))
}

// search is a scroll_to under way.
type search struct {
	*run
	flow.ScrollTo
	query          element.Query
	swipes, nudges int
	before         string // what the list held before the last swipe
	passed         string // why something like the element, on the way, was not it
}

// advance looks at the screen, and swipes once if the element is not in full view.
func (s *search) advance(ctx context.Context) (done bool, err error) {
	var tree *uitree.Tree
	var list *uitree.Node
	var found []*uitree.Node
	err = s.awaitScreen(ctx, func(t *uitree.Tree) (err error) {
		if tree, found = t, s.query.FindAll(t); len(found) == 0 {
			list, err = s.list(t)
		}
		return err
	})
	if err != nil {
		return false, err
	}
	side, length := s.Direction, pageLength
	if len(found) > 0 {
		list, side = s.cutOff(tree, found)
		if list == nil || s.nudges == maxNudges || contents(list) == s.before {
			return true, nil
		}
		length = nudgeLength
		s.nudges++
	} else if err := s.giveUp(tree, list); err != nil {
		return false, err
	}
	s.before = contents(list)
	s.swipes++
	return false, s.scroll(ctx, list, side, length)
}

// giveUp returns a failure if another swipe would be of no use, or one too many.
func (s *search) giveUp(tree *uitree.Tree, list *uitree.Node) error {
	if why := s.query.Explain(tree); why != "" {
		s.passed = "; on the way: " + why
	}
	var f *failure
	switch {
	case contents(list) == s.before:
		f = missf("it is not in the list, which goes no further %s%s", s.Direction, s.passed)
	case s.swipes >= s.MaxSwipes:
		f = missf("it did not come into view, and the list goes on; raise max_swipes from %d%s", s.MaxSwipes, s.passed)
	default:
		return nil
	}
	f.query = &s.query
	return f
}

// list returns what to swipe: the element that the step names, or else the
// largest one that scrolls, and of those one that scrolls the right way.
func (s *search) list(tree *uitree.Tree) (*uitree.Node, error) {
	if s.In != nil {
		q, err := s.In.Query(s.values)
		if err != nil {
			return nil, err
		}
		list, err := container(q, tree)
		return list, seeking(err, s.In.Describe(s.veil.shown))
	}
	rank := func(n *uitree.Node) int {
		if scrollsSideways(n) == s.Direction.Sideways() {
			return area(n.Bounds)
		}
		return 0
	}
	var best *uitree.Node
	for _, n := range tree.Nodes {
		if n.Scrollable && n.Visible() && (best == nil || rank(n) >= rank(best)) {
			best = n
		}
	}
	if best == nil {
		f := notFound(s.query, tree)
		f.message += `, and nothing on screen says that it scrolls; if something does, name it with "in"`
		return nil, f
	}
	return best, nil
}

// cutOff returns a list and a side to scroll it on, unless one of the matches is whole.
// Bounds come clipped, so one that touches the edge ahead may go on beyond it.
func (s *search) cutOff(tree *uitree.Tree, matches []*uitree.Node) (list *uitree.Node, side flow.Direction) {
	for _, n := range slices.Backward(matches) {
		t := newTarget(tree, n)
		if list, side = t.sliver(); list != nil {
			continue
		}
		list, side = ancestor(t.box(), isScrollable), s.Direction
		if list == nil || !touchesOnly(t.box().Bounds, list.Bounds, side) {
			return nil, ""
		}
	}
	return list, side
}

// sliver returns the list at whose edge the target is cut too thin to tap, and that edge.
func (t target) sliver() (*uitree.Node, flow.Direction) {
	box, size := t.box().Bounds, t.tree.Size()
	list := ancestor(t.box(), isScrollable)
	if list == nil {
		return nil, ""
	}
	sides, thickness := []flow.Direction{flow.Down, flow.Up}, box.Dy()
	if scrollsSideways(list) {
		sides, thickness = []flow.Direction{flow.Right, flow.Left}, box.Dx()
	}
	// About 20 dp on a phone: under half of the smallest proper touch target.
	if thickness < min(size.X, size.Y)/18 {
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
func container(q element.Query, tree *uitree.Tree) (*uitree.Node, error) {
	matches := q.FindAll(tree)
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
