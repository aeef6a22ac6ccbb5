package ui

import (
	"cmp"
	"image"
	"math"
	"strconv"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

// The values of ViewConfiguration.
const (
	touchSlop        = 8    // dp
	minFlingVelocity = 50   // dp a second
	maxFlingVelocity = 8000 // dp a second
	longPressTimeout = 400 * time.Millisecond
)

// Tap touches the screen at p and lets go.
func (m *Manager) Tap(p image.Point) { m.Swipe(p, p, 0) }

// Swipe moves a finger in a straight line for the time d, and lifts it while
// it still moves, as `input swipe` does. Held in one place it is a long press.
// The whole gesture takes effect at once.
func (m *Manager) Swipe(from, to image.Point, d time.Duration) {
	m.mu.Lock()
	defer m.changed()
	m.swipe(from, to, d)
}

func (m *Manager) swipe(from, to image.Point, d time.Duration) {
	w, screen := m.window(), m.display.Bounds()
	if w.Context == nil || m.asleep || !from.In(screen) {
		return
	}
	g := m.classify(from, to, d)
	if g.Kind == Tap {
		m.taps++
	}
	bar := w.Metrics().Px(barHeight)
	switch {
	case !m.locked && from.Y >= screen.Max.Y-bar && from.Y-to.Y > 2*bar:
		m.home()
	case from.In(w.Keyboard()):
		if g.Kind != Swipe {
			w.pressSoftKey(from)
		}
	case w.Floating && !from.In(w.Root.Shown):
		if !w.Sticky {
			w.back()
		}
	default:
		w.touch(g, d)
	}
}

// Taps returns how many taps the screen has taken.
func (m *Manager) Taps() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.taps
}

// LongPressTimeout returns how long a finger must rest to make a long press.
func (m *Manager) LongPressTimeout() time.Duration {
	if ms, err := strconv.Atoi(m.host.Setting("secure", "long_press_timeout")); err == nil && ms > 0 {
		return time.Duration(ms) * time.Millisecond
	}
	return longPressTimeout
}

func (m *Manager) classify(from, to image.Point, d time.Duration) Gesture {
	g := Gesture{Tap, from, to}
	if slop := m.metrics().Px(touchSlop); abs(to.X-from.X) > slop || abs(to.Y-from.Y) > slop {
		g.Kind = Swipe
	} else if d >= m.LongPressTimeout() {
		g.Kind = LongPress
	}
	return g
}

func (w placed) touch(g Gesture, d time.Duration) {
	slop := w.Metrics().Px(touchSlop)
	if list := w.listAt(g.From); list != nil {
		caught := list.Scroll.Stop(w.Now())
		if caught {
			w.m.settles = w.Now()
		}
		if distance := g.From.Y - g.To.Y; abs(distance) > slop {
			w.drag(list.Scroll, distance, d)
			return
		}
		if caught {
			return // a touch that stops a fling clicks nothing
		}
	}

	v := w.Root.At(g.From, func(v *view.View) bool { return v.Is(view.Clickable | view.LongClickable) })
	// A disabled view takes the touch and does nothing. An enabled one stays
	// pressed, and so is clicked, for as long as the finger stays on it.
	pressed := v != nil && !v.Is(view.Disabled) && g.To.In(v.Bounds.Inset(-slop))
	if pressed && v.Field != nil && g.Kind != Swipe {
		w.Edit(v.Field)
		w.Metrics().Caret(v).Touch(g.From)
	}
	switch {
	case w.OnGesture != nil:
		w.OnGesture(g)
	case pressed && g.Kind == LongPress && v.OnLongClick != nil:
		v.OnLongClick()
	case pressed && v.OnClick != nil:
		v.OnClick()
	}
}

// drag scrolls with the finger, less the slop, and then flings.
func (w placed) drag(s *view.Scroll, distance int, d time.Duration) {
	s.By(distance - distance/abs(distance)*w.Metrics().Px(touchSlop))
	w.fling(s, distance, d)
}

func (w placed) listAt(p image.Point) *view.View {
	return w.Root.At(p, func(v *view.View) bool { return v.Scroll != nil && v.Is(view.Scrollable) })
}

// fling lets a list coast on from a finger that covered distance in the time d.
func (w placed) fling(s *view.Scroll, distance int, d time.Duration) {
	metrics, sign := w.Metrics(), cmp.Compare(distance, 0)
	velocity := float64(abs(distance)) / max(d, time.Millisecond).Seconds()
	if velocity < float64(metrics.Px(minFlingVelocity)) {
		return
	}
	velocity = min(velocity, float64(metrics.Px(maxFlingVelocity)))
	if fling := w.m.motion(sign * flingDistance(velocity, metrics.DPI)); s.Fling(fling) {
		w.m.settles = fling.End()
	}
}

// flingDistance is how far OverScroller coasts from a velocity in pixels a second.
func flingDistance(velocity float64, dpi int) int {
	const friction, gravity, inchesPerMeter, tuning, inflexion = 0.015, 9.80665, 39.37, 0.84, 0.35
	rate := math.Log(0.78) / math.Log(0.9)
	drag := friction * gravity * inchesPerMeter * tuning * float64(dpi)
	return int(drag * math.Pow(inflexion*velocity/drag, rate/(rate-1)))
}

func abs(n int) int { return max(n, -n) }
