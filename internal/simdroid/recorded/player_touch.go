package recorded

import (
	"cmp"
	"fmt"
	"image"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

func (p *player) gesture(views []*view.View, g ui.Gesture) {
	if g.Kind == ui.Swipe {
		if a := scrollOf(g.To.Sub(g.From)); !p.perform(a) {
			p.unrecorded("scrolling " + string(a))
		}
		return
	}
	owner := p.owner(views, g.From)
	if owner != nil && owner.Is(view.Disabled) {
		return
	}
	// A long press on a view that takes none is a click.
	a := tap
	if g.Kind == ui.LongPress && (len(p.stepsAt(views, g.From, longPress)) > 0 || owner != nil && owner.Is(view.LongClickable)) {
		a = longPress
	}
	switch candidates := p.stepsAt(views, g.From, a); {
	case len(candidates) > 0:
		p.follow(p.choose(candidates))
	case owner == nil || owner.Field == nil:
		p.unrecorded(fmt.Sprintf("a %s at %v%s", strings.ReplaceAll(string(a), "_", " "), g.From, describe(views, g.From)))
	}
}

func scrollOf(finger image.Point) action {
	switch x, y := finger.X, finger.Y; {
	case y*y >= x*x && y < 0:
		return scrollDown
	case y*y >= x*x:
		return scrollUp
	case x < 0:
		return scrollRight
	}
	return scrollLeft
}

func describe(views []*view.View, at image.Point) string {
	for _, v := range slices.Backward(views) {
		if label := cmp.Or(v.Text, v.Desc); label != "" && v.Field == nil && at.In(v.Shown) {
			return fmt.Sprintf(" on %.40q", label)
		}
	}
	return ""
}

func isList(v *view.View) bool {
	return strings.HasSuffix(v.Class, "ListView") || strings.HasSuffix(v.Class, "RecyclerView") || strings.HasSuffix(v.Class, "GridView")
}

// owner returns the view that a touch belongs to, or nil: the topmost that is
// clickable, or is a row of a list, whose rows often do not say that they are.
func (p *player) owner(views []*view.View, at image.Point) *view.View {
	nodes := p.screen().Views
	for i, v := range slices.Backward(views) {
		if at.In(v.Shown) && (v.Is(view.Clickable|view.LongClickable) || i > 0 && isList(views[nodes[i].Parent])) {
			return v
		}
	}
	return nil
}

// stepsAt returns the recorded steps that a touch repeats: those whose view is
// under the finger or, failing that, in the same row.
func (p *player) stepsAt(views []*view.View, at image.Point, a action) []int {
	owner := p.owner(views, at)
	isRow := owner != nil && owner.Shown.Dy() <= p.c.Screen().Dy()/4
	for _, from := range p.equivalents() {
		var under, inRow []int
		for _, i := range p.stepsFrom(from, a) {
			target := p.screen().twin(p.screenAt(from), p.Recording.Steps[i].View)
			if target == none {
				continue
			}
			// The recorder touched the middle of its view. A button that lies on
			// another part of that view is a different action.
			v := views[target]
			if v != owner && p.owner(views, middle(v.Shown)) != owner {
				continue
			}
			if at.In(v.Shown) {
				under = append(under, i)
			} else if isRow {
				inRow = append(inRow, i)
			}
		}
		if len(under) > 0 {
			return under
		} else if len(inRow) > 0 {
			return inRow
		}
	}
	return nil
}

// twin returns the view in s that is view i of another screen, or none. Among
// views that look alike, it goes by their order.
func (s *screen) twin(other *screen, i int) int {
	if s == other {
		return i
	}
	want := &other.Views[i]
	same := func(n *node) bool {
		return n.Class == want.Class && n.ID == want.ID && n.Field == want.Field && (n.Field || n.Text == want.Text && n.Desc == want.Desc)
	}
	rank := 0
	for j := range i {
		if same(&other.Views[j]) {
			rank++
		}
	}
	for j := range s.Views {
		if same(&s.Views[j]) {
			if rank--; rank < 0 {
				return j
			}
		}
	}
	return none
}
