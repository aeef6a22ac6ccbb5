package maestro

import (
	"context"
	"image"
	"time"

	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/maestro/selector"
)

type (
	// swipe goes from start to end or, if it has a direction, that way from its element or the usual place.
	swipe struct {
		direction  direction
		from       target
		start, end late[point]
		duration   time.Duration
	}
	scrollUntil struct {
		element   *selector.Selector
		direction direction // of the finger
		timeout   late[time.Duration]
		speed     late[int]
		whole     bool
		center    bool
	}
)

// direction is one step across the screen.
type direction image.Point

var (
	up, down, left, right = direction{0, -1}, direction{0, 1}, direction{-1, 0}, direction{1, 0}

	readDirection = oneOf(map[string]direction{"UP": up, "DOWN": down, "LEFT": left, "RIGHT": right})
)

const (
	defaultSwipe      = 400 * time.Millisecond
	defaultScrollTime = 20 * time.Second
)

func readSwipe(o *options) action {
	s := swipe{direction: fixedOr(o, "direction", readDirection, direction{}), from: o.element(o.get("from"), "from", 1)}
	o.settle()
	s.duration = time.Duration(fixedOr(o, "duration", whole(0, int(device.MaxGesture.Milliseconds())), int(defaultSwipe.Milliseconds()))) * time.Millisecond
	way, start, end := o.get("direction"), o.get("start"), o.get("end")
	switch {
	case start == nil && end == nil:
		if way == nil {
			o.lack(`"direction", or "start" and "end"`)
		}
	case way != nil:
		o.problem(way, `a swipe has a direction, or a start and an end; remove one or the other`)
	default:
		s.start, s.end = lateOr(o, "start", readPoint, ""), lateOr(o, "end", readPoint, "")
	}
	return s
}

// scrollWay reads where to scroll to, and returns the finger's way, which is the opposite.
func (o *options) scrollWay() direction {
	way := fixedOr(o, "direction", readDirection, down)
	return direction{-way.X, -way.Y}
}

// readScroll takes a direction, which published flows give though Maestro has no such key.
func readScroll(o *options) action {
	return swipe{direction: o.scrollWay(), duration: defaultSwipe}
}

func readScrollUntil(o *options) action {
	o.settle()
	return scrollUntil{
		element: o.element(o.required("element"), "element", 1).Selector, direction: o.scrollWay(),
		timeout: lateOr(o, "timeout", millis, "20000"), speed: lateOr(o, "speed", anyWhole, "40"),
		// Maestro divides the percentage as a whole number, so any below 100 asks for nothing.
		whole:  fixedOr(o, "visibilityPercentage", anyWhole, 100) >= 100,
		center: o.flag("centerElement"),
	}
}

func (s swipe) play(ctx context.Context, p *player) error {
	from, to, err := s.path(ctx, p)
	if err != nil {
		return err
	}
	return p.Swipe(ctx, from, to, max(s.duration, time.Millisecond))
}

func (s swipe) path(ctx context.Context, p *player) (from, to image.Point, err error) {
	screen, err := p.Area(ctx, nil)
	if err != nil {
		return from, to, err
	}
	e := p.evaluator(ctx)
	switch {
	case s.direction == direction{}:
		return s.start.value(e).in(screen), s.end.value(e).in(screen), e.err
	case s.from.Selector == nil:
		from = percent(usualStart[s.direction]).in(screen)
	default:
		element, at := s.from.evaluated(e)
		if e.err != nil {
			return from, to, e.err
		}
		found, err := p.find(ctx, element)
		if from = found.Point; err == nil && at != nil {
			from, err = at.within(found.Node.Bounds, "the element")
		}
		if err != nil {
			return from, to, err
		}
	}
	return from, s.direction.end(from, screen), nil
}

// usualStart is where a swipe with only a direction begins, in per cent.
var usualStart = map[direction]image.Point{up: {50, 50}, down: {50, 20}, left: {90, 50}, right: {10, 50}}

func percent(p image.Point) point { return point{p, true} }

// end returns where a swipe stops: straight on, a tenth short of the screen's edge.
func (d direction) end(from image.Point, screen image.Rectangle) image.Point {
	edge := percent(image.Pt(50+40*d.X, 50+40*d.Y)).in(screen)
	if d.X == 0 {
		return image.Pt(from.X, edge.Y)
	}
	return image.Pt(edge.X, from.Y)
}

// along returns how far p lies in the direction.
func (d direction) along(p image.Point) int { return d.X*p.X + d.Y*p.Y }

// maxCentering is how many more swipes an element gets to near the middle, which the last in a list never does.
const maxCentering = 5

func (s scrollUntil) play(ctx context.Context, p *player) error {
	e := p.evaluator(ctx)
	element, timeout, speed := e.selector(s.element), s.timeout.value(e), s.speed.value(e)
	if e.err != nil {
		return e.err
	}
	if timeout < 0 {
		timeout = defaultScrollTime
	}
	duration := time.Duration(10*(100-min(max(speed, 0), 100))+1) * time.Millisecond
	deadline := time.Now().Add(timeout)
	var last image.Rectangle // of the element, before the last swipe
	for swipes, centering := 0, 0; ; swipes++ {
		var tree *uitree.Tree
		var n *uitree.Node
		err := p.AwaitScreen(ctx, func(now *uitree.Tree) (err error) {
			tree = now
			n, err = match(element, now)
			return err
		})
		if err != nil {
			return err
		}
		screen, overdue := image.Rectangle{Max: tree.Size()}, swipes > 0 && time.Now().After(deadline)
		switch {
		case n == nil && overdue:
			p.Note("swiped %d times in %v", swipes, timeout)
			return engine.NotFound(element, tree)
		case n == nil:
		case overdue || n.Bounds == last:
			return nil // as much of it shows as will
		case s.center && centering < maxCentering && !s.nearMiddle(n, screen):
			centering++
		case !s.whole || selector.Share(n, screen) == 1 && !s.cutOff(n):
			return nil
		}
		if last = (image.Rectangle{}); n != nil {
			last = n.Bounds
		}
		middle := screen.Max.Div(2)
		if err := p.Swipe(ctx, middle, s.direction.end(middle, screen), duration); err != nil {
			return err
		}
	}
}

// nearMiddle reports whether n has come within a fifth of the screen of its middle, or past it.
func (s scrollUntil) nearMiddle(n *uitree.Node, screen image.Rectangle) bool {
	size := s.direction.along(screen.Max)
	return s.direction.along(screen.Max.Div(2).Sub(n.Center())) < max(size, -size)/5
}

// cutOff reports whether n reaches the edge of its list at which items come in,
// and not the other. Bounds come clipped, so that is the only sign that more is hidden.
func (s scrollUntil) cutOff(n *uitree.Node) bool {
	list := n.Parent
	for list != nil && !list.Scrollable {
		list = list.Parent
	}
	if list == nil {
		return false
	}
	span := func(r image.Rectangle) (back, front int) {
		a, b := s.direction.along(r.Min), s.direction.along(r.Max)
		return min(a, b), max(a, b)
	}
	back, front := span(n.Bounds)
	listBack, listFront := span(list.Bounds)
	return back <= listBack && front < listFront
}
