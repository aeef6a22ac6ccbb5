package ui

import (
	"image"
	"slices"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

const (
	// flingHorizon is how far back VelocityTracker looks.
	flingHorizon = 100 * time.Millisecond
	maxSamples   = 20
	wheelStep    = 64 // dp
)

// Finger is a touch that is still going on. Unlike in Swipe, a list follows it
// as it moves, and a long press takes effect before it lifts.
type Finger struct {
	m     *Manager
	down  sample
	trail []sample     // the latest last
	list  *view.Scroll // that it drags
	spent bool         // on a long press, or lifted
}

type sample struct {
	image.Point
	at time.Time
}

// Press puts a finger on the screen. One that never lifts is a cancelled touch.
func (m *Manager) Press(p image.Point) *Finger {
	down := sample{p, m.host.Now()}
	return &Finger{m: m, down: down, trail: []sample{down}}
}

func (f *Finger) last() sample { return f.trail[len(f.trail)-1] }

// Move slides the finger to p.
func (f *Finger) Move(p image.Point) {
	f.m.mu.Lock()
	defer f.m.changed()
	f.move(p)
}

func (f *Finger) move(p image.Point) {
	before := f.last()
	f.trail = append(f.trail[max(0, len(f.trail)-maxSamples):], sample{p, f.m.host.Now()})
	slop, distance := f.m.metrics().Px(touchSlop), f.down.Y-p.Y
	switch {
	case f.spent:
	case f.list != nil:
		f.list.By(before.Y - p.Y)
	case abs(distance) > slop:
		if w, ok := f.m.windowAt(f.down.Point); ok {
			if list := w.listAt(f.down.Point); list != nil {
				f.list = list.Scroll
				f.list.Stop(w.Now())
				f.list.By(distance - distance/abs(distance)*slop)
			}
		}
	}
}

// Hold says that LongPressTimeout has passed since Press.
func (f *Finger) Hold() {
	m := f.m
	m.mu.Lock()
	defer m.changed()
	w, ok := m.windowAt(f.down.Point)
	if !ok || f.spent || f.list != nil || m.classify(f.down.Point, f.last().Point, 0).Kind == Swipe {
		return
	}
	if v := w.Root.At(f.down.Point, func(v *view.View) bool { return v.Is(view.Clickable | view.LongClickable) }); v != nil && v.Is(view.LongClickable) {
		f.spent = true
		m.swipe(f.down.Point, f.last().Point, m.LongPressTimeout())
	}
}

// Lift ends the touch at p.
func (f *Finger) Lift(p image.Point) {
	m := f.m
	m.mu.Lock()
	defer m.changed()
	f.move(p)
	now := f.last().at
	switch w := m.window(); {
	case f.spent || w.Context == nil:
	case f.list != nil:
		recent := f.trail[slices.IndexFunc(f.trail, func(s sample) bool { return now.Sub(s.at) <= flingHorizon })]
		w.fling(f.list, recent.Y-p.Y, now.Sub(recent.at))
	default:
		m.swipe(f.down.Point, p, now.Sub(f.down.at))
	}
	f.spent = true
}

// Wheel turns a mouse's wheel over p. Positive steps go towards the top.
func (m *Manager) Wheel(p image.Point, steps float64) {
	m.mu.Lock()
	defer m.changed()
	if w, ok := m.windowAt(p); ok {
		if list := w.listAt(p); list != nil {
			list.Scroll.Stop(w.Now())
			list.Scroll.By(-int(steps * float64(m.metrics().Px(wheelStep))))
		}
	}
}

// windowAt returns the active window, and whether a touch at p is its own
// rather than the keyboard's or the gesture bar's.
func (m *Manager) windowAt(p image.Point) (placed, bool) {
	w, room := m.window(), m.display.Bounds()
	room.Max.Y -= m.metrics().Px(barHeight)
	return w, w.Context != nil && !m.asleep && p.In(room) && p.In(w.Root.Shown) && !p.In(w.Keyboard())
}
