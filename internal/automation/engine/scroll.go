package engine

import (
	"context"
	"image"
	"slices"
	"time"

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

// scroll brings into view what lies beyond one side of a list.
func (d *Driver) scroll(ctx context.Context, tree *uitree.Tree, list *uitree.Node, side flow.Direction, length float64) error {
	within := largestOutside(list.Bounds, keyboard(tree))
	if within.Empty() {
		return d.HideKeyboard(ctx)
	}
	from, to, duration := stroke(within, side.Opposite(), length)
	return d.Swipe(ctx, from, to, duration)
}

// PageStroke returns the swipe that turns a page of what lies in an area, clear of the keyboard.
func PageStroke(tree *uitree.Tree, area image.Rectangle, finger flow.Direction) (from, to image.Point, duration time.Duration) {
	return stroke(largestOutside(area, keyboard(tree)), finger, pageLength)
}

func stroke(within image.Rectangle, finger flow.Direction, length float64) (from, to image.Point, duration time.Duration) {
	start, end := finger.Stroke(length)
	return Pixel(within, start), Pixel(within, end), time.Duration(length / scrollSpeed * float64(time.Second))
}

// Scrolling says what to scroll to.
type Scrolling struct {
	Target Finder
	// Direction is where the element lies. The finger moves the other way.
	Direction flow.Direction
	MaxSwipes int
	In        Finder // nil for the screen's main list
}

// ScrollTo scrolls a list until an element is in view.
func (d *Driver) ScrollTo(ctx context.Context, how Scrolling) (err error) {
	s := search{Driver: d, Scrolling: how}
	for done := false; !done && err == nil; {
		done, err = s.advance(ctx)
	}
	return seeking(err, how.Target.String())
}

// search is a ScrollTo under way.
type search struct {
	*Driver
	Scrolling
	swipes, nudges int
	before         string // what the list held before the last swipe
	passed         string // why something like the element, on the way, was not it
}

// advance looks at the screen, and swipes once if the element is not in full view.
func (s *search) advance(ctx context.Context) (done bool, err error) {
	var tree *uitree.Tree
	var list *uitree.Node
	var found []*uitree.Node
	err = s.AwaitScreen(ctx, func(t *uitree.Tree) (err error) {
		tree = t
		if found, err = s.Target.Find(t); err == nil && len(found) == 0 {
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
	return false, s.scroll(ctx, tree, list, side, length)
}

// giveUp returns a failure if another swipe would be of no use, or one too many.
func (s *search) giveUp(tree *uitree.Tree, list *uitree.Node) error {
	if why := explain(s.Target, tree); why != "" {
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
	f.finder = s.Target
	return f
}

// list returns what to swipe: the element that the step names, or else the
// largest one that scrolls, and of those one that scrolls the right way.
func (s *search) list(tree *uitree.Tree) (*uitree.Node, error) {
	if s.In != nil {
		return container(s.In, tree)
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
		f := notFound(s.Target, tree)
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
		list, side = t.box().Ancestor(isScrollable), s.Direction
		if list == nil || !touchesOnly(t.box().Bounds, list.Bounds, side) {
			return nil, ""
		}
	}
	return list, side
}
