package maestro

import (
	"image"
	"time"

	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/automation/maestro/selector"
)

type (
	tap struct {
		target
		hold time.Duration
	}
	// swipe goes from start to end or, if it has a direction, that way from its element or the usual place.
	swipe struct {
		direction        direction
		from             target
		start, end       late[point]
		duration, settle time.Duration
	}
	scrollUntil struct {
		element   *selector.Selector
		direction direction // of the finger
		timeout   late[time.Duration]
		speed     late[int]
		whole     bool
		center    bool
		settle    time.Duration
	}
)

// direction is one step across the screen.
type direction image.Point

var (
	up, down, left, right = direction{0, -1}, direction{0, 1}, direction{-1, 0}, direction{1, 0}

	readDirection = oneOf(map[string]direction{"UP": up, "DOWN": down, "LEFT": left, "RIGHT": right})
)

const (
	defaultSwipe = 400 * time.Millisecond
	longPress    = 3 * time.Second
)

func readTap(o *options) action {
	t := tap{target: o.target()}
	switch o.name {
	case "doubleTapOn":
		t.repeat = 2
	case "longPressOn":
		t.repeat, t.hold = 1, longPress
	}
	return t
}

func readSwipe(o *options) action {
	s := swipe{direction: fixedOr(o, "direction", readDirection, direction{}), from: o.element(o.get("from"), "from", 1), settle: o.settle()}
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
	return swipe{direction: o.scrollWay(), duration: defaultSwipe, settle: defaultSettle}
}

func readScrollUntil(o *options) action {
	return scrollUntil{
		element: o.element(o.required("element"), "element", 1).Selector, direction: o.scrollWay(),
		timeout: lateOr(o, "timeout", millis, "20000"), speed: lateOr(o, "speed", anyWhole, "40"),
		// Maestro divides the percentage as a whole number, so any below 100 asks for nothing.
		whole:  fixedOr(o, "visibilityPercentage", anyWhole, 100) >= 100,
		center: o.flag("centerElement"), settle: o.settle(),
	}
}
