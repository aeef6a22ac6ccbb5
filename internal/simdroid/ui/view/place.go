package view

import (
	"image"
	"time"
)

// Motion is a displacement that eases out to nothing.
type Motion struct {
	Start    time.Time
	Duration time.Duration
	Distance int // in pixels, at Start
}

// End returns when the motion is over.
func (m Motion) End() time.Time { return m.Start.Add(m.Duration) }

// Left returns how far there is still to go.
func (m Motion) Left(now time.Time) int {
	if m.Duration <= 0 || !now.Before(m.End()) {
		return 0
	}
	done := max(0, float64(now.Sub(m.Start))/float64(m.Duration))
	return int(float64(m.Distance) * (1 - done*done))
}

// Scroll is the lasting state of a scrolling container.
type Scroll struct {
	offset, limit int
	fling         Motion
}

// By scrolls further down the content, or up for a negative distance.
func (s *Scroll) By(distance int) { s.offset = max(0, min(s.offset+distance, s.limit)) }

// Fling scrolls by the motion's distance, taking its duration to get there.
// It reports whether anything moves.
func (s *Scroll) Fling(m Motion) bool {
	before := s.offset
	s.By(m.Distance)
	m.Distance = s.offset - before
	s.fling = m
	return m.Distance != 0
}

// Stop ends a fling where it has got to, and reports whether there was one.
func (s *Scroll) Stop(now time.Time) bool {
	left := s.fling.Left(now)
	s.fling = Motion{}
	s.By(-left)
	return left != 0
}

// Placement is the state of a window at one moment.
type Placement struct {
	Metrics
	Now   time.Time
	Focus *Field
	// Reveal scrolls the focused field into sight.
	Reveal bool
}

// Place finishes a tree whose bounds are set: it moves the tree by shift,
// scrolls its containers, clips each view to its parent, and derives the
// attributes that follow from handlers and fields.
func (p Placement) Place(v *View, shift image.Point, clip image.Rectangle) {
	p.derive(v)
	scrolled := 0
	if s := v.Scroll; s != nil {
		s.limit = 0
		for _, child := range v.Children {
			s.limit = max(s.limit, child.Bounds.Max.Y+p.Px(child.Box.Margin.Bottom)-p.Inner(v).Max.Y)
		}
		s.By(p.outOfSight(v))
		scrolled = s.offset - s.fling.Left(p.Now)
		// A list whose content fits says that it does not scroll.
		v.Flags |= Scrollable.If(s.limit > 0)
	}
	v.Bounds = v.Bounds.Add(shift)
	if !v.Is(Invisible) {
		v.Shown = v.Bounds.Intersect(clip)
	}
	if !v.Unclipped || v.Shown.Empty() {
		clip = v.Shown
	}
	shift.Y -= scrolled
	for _, child := range v.Children {
		p.Place(child, shift, clip)
	}
}

// outOfSight returns how far a container must scroll to reveal the focus.
func (p Placement) outOfSight(container *View) int {
	if !p.Reveal || p.Focus == nil {
		return 0
	}
	for v := range container.All() {
		if v.Field == p.Focus {
			r := v.Bounds.Sub(image.Pt(0, container.Scroll.offset))
			return min(r.Min.Y-container.Bounds.Min.Y, max(0, r.Max.Y-container.Bounds.Max.Y))
		}
	}
	return 0
}

func (p Placement) derive(v *View) {
	v.Flags |= (Clickable | Focusable).If(v.OnClick != nil) | LongClickable.If(v.OnLongClick != nil)
	if f := v.Field; f != nil {
		v.Text, v.showsHint = f.Display(), f.Len() == 0 && f.Hint != ""
		v.Flags = v.Flags&^Focused | Clickable | LongClickable | Focusable | Password.If(f.Password) | Focused.If(f == p.Focus)
	}
}
