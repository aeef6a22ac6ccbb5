package flow

import (
	"fmt"
	"slices"
	"time"

	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// Tap taps an element, or with Hold presses it for that long.
type Tap struct {
	Target *Element // nil for a tap by position
	At     Point
	Hold   time.Duration
}

func readTap(m mapping) Action { return m.touch("tap") }

func readLongPress(m mapping) Action {
	a := m.touch("long_press")
	a.Hold = m.millis(700)
	return a
}

// touch reads the element under a key, or the position in its place.
func (m mapping) touch(key string) Tap {
	n := m.get(key)
	if !slices.ContainsFunc(n.Fields, func(f yamldoc.Field) bool { return fold(f.Key.Value) == "at" }) {
		return Tap{Target: m.element(key)}
	}
	return Tap{At: m.p.mapping(n, shape{name: "a position", keys: []string{"at"}}).point("at")}
}

func (a Tap) summary(v Values) string {
	verb := "tap"
	if a.Hold > 0 {
		verb = "long-press"
	}
	if a.Target == nil {
		return fmt.Sprintf("%s at [%g, %g]", verb, a.At.X, a.At.Y)
	}
	return verb + " " + a.Target.Describe(v)
}

// Direction is a way across the screen as it is held.
type Direction string

// The directions.
const (
	Up    Direction = "up"
	Down  Direction = "down"
	Left  Direction = "left"
	Right Direction = "right"
)

// Sideways reports whether d is Left or Right.
func (d Direction) Sideways() bool { return d == Left || d == Right }

// Opposite returns the other way.
func (d Direction) Opposite() Direction {
	return map[Direction]Direction{Up: Down, Down: Up, Left: Right, Right: Left}[d]
}

// Point is a place in an area, from 0, 0 at its top left to 1, 1.
type Point struct{ X, Y float64 }

// Stroke returns the ends of a line through the middle of an area. Its length
// is a fraction of the area.
func (d Direction) Stroke(length float64) (from, to Point) {
	way := map[Direction]Point{Up: {0, -1}, Down: {0, 1}, Left: {-1, 0}, Right: {1, 0}}[d]
	x, y := way.X*length/2, way.Y*length/2
	return Point{0.5 - x, 0.5 - y}, Point{0.5 + x, 0.5 + y}
}

// Swipe moves a finger across an element or the screen.
type Swipe struct {
	From, To Point
	Duration time.Duration
	In       *Element // nil for the whole screen

	direction Direction // if that is how it was written
}

func readSwipe(m mapping) Action {
	a := Swipe{Duration: m.millis(300), In: m.element("in")}
	if m.get("from") != nil || m.get("to") != nil {
		if m.get("direction") != nil || m.get("distance") != nil {
			m.p.problem(m.node, "swipe takes direction and distance, or from and to, but not both")
		}
		a.From, a.To = m.point("from"), m.point("to")
		if a.From == a.To && a.From != (Point{}) {
			m.p.problem(m.node, "from and to are the same point, which would be a tap; use tap or long_press")
		}
		return a
	}
	m.required("direction", `a direction, as in "swipe: up", or from and to`)
	a.direction = m.direction(Up)
	a.From, a.To = a.direction.Stroke(value(m, "distance", 0.5, "a fraction from 0.05 to 1", func(n *yamldoc.Node) (float64, bool) {
		v, ok := n.Float()
		return v, ok && v >= 0.05 && v <= 1
	}))
	return a
}

func (m mapping) point(key string) Point {
	const want = "[x, y] with each from 0 to 1, such as [0.5, 0.8]"
	n := m.required(key, key+": "+want)
	if n == nil {
		return Point{}
	}
	if len(n.Items) == 2 {
		x, okX := n.Items[0].Float()
		y, okY := n.Items[1].Float()
		if okX && okY && min(x, y) >= 0 && max(x, y) <= 1 {
			return Point{x, y}
		}
	}
	m.p.problem(n, "%s must be %s; these are fractions of the screen, not pixels", key, want)
	return Point{}
}

func (a Swipe) summary(v Values) string {
	s := "swipe " + string(a.direction)
	if a.direction == "" {
		s = fmt.Sprintf("swipe from [%g, %g] to [%g, %g]", a.From.X, a.From.Y, a.To.X, a.To.Y)
	}
	if a.In != nil {
		s += " in " + a.In.Describe(v)
	}
	return s
}

// ScrollTo scrolls a list until an element is in view.
type ScrollTo struct {
	Target *Element
	// Direction is where the element lies. The finger moves the other way.
	Direction Direction
	MaxSwipes int
	In        *Element // nil for the screen's main list
}

func readScrollTo(m mapping) Action {
	return ScrollTo{m.element("scroll_to"), m.direction(Down), m.whole("max_swipes", 10, 1, 500), m.element("in")}
}

func (a ScrollTo) summary(v Values) string {
	return "scroll " + string(a.Direction) + " to " + a.Target.Describe(v)
}
