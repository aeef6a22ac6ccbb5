package view

import (
	"image"
	"math"
)

// Metrics turns density-independent sizes into pixels.
type Metrics struct {
	DPI       int
	FontScale float64
}

// Px converts dp to pixels.
func (m Metrics) Px(dp int) int { return (dp*m.DPI + 80) / 160 }

// TextSize returns the size of a view's text in pixels.
func (m Metrics) TextSize(v *View) float64 {
	sp := v.Style.Size
	if sp == 0 {
		sp = 16
	}
	return float64(sp*m.DPI) / 160 * m.FontScale
}

// Inner returns the view's bounds without its padding.
func (m Metrics) Inner(v *View) image.Rectangle { return m.inset(v.Bounds, v.Box.Pad) }

func (m Metrics) inset(r image.Rectangle, by Insets) image.Rectangle {
	r.Min = r.Min.Add(image.Pt(m.Px(by.Left), m.Px(by.Top)))
	r.Max.X = max(r.Min.X, r.Max.X-m.Px(by.Right))
	r.Max.Y = max(r.Min.Y, r.Max.Y-m.Px(by.Bottom))
	return r
}

func (m Metrics) span(in Insets) image.Point {
	return image.Pt(m.Px(in.Left)+m.Px(in.Right), m.Px(in.Top)+m.Px(in.Bottom))
}

// Axis is the way a view arranges its children.
type Axis uint8

const (
	// Column puts children under each other, each as wide as the column.
	Column Axis = iota
	// Row puts them side by side, centred vertically.
	Row
	// Stack puts them on top of each other.
	Stack
)

// Gravity places a view in the room that its parent gives it.
type Gravity uint8

// A view with the zero Gravity fills its room.
const (
	Center Gravity = iota + 1
	BottomEnd
	Bottom
)

// Insets are distances from a view's four sides, in dp.
type Insets struct{ Left, Top, Right, Bottom int }

// Sides returns insets of x on the left and right, and y above and below.
func Sides(x, y int) Insets { return Insets{x, y, x, y} }

// Box holds a view's layout parameters, in dp.
type Box struct {
	Axis        Axis
	Width       int  // 0 means as wide as its content or its room
	Height      int  // a minimum
	Grow        bool // share the room that is left along the parent's axis
	OneLine     bool // its text does not wrap
	Gravity     Gravity
	Pad, Margin Insets
}

// Layout gives v the rectangle r and arranges its descendants in it.
func (m Metrics) Layout(v *View, r image.Rectangle) {
	v.Bounds = r
	inner := m.Inner(v)
	switch v.Box.Axis {
	case Column:
		y := inner.Min.Y
		for i, h := range m.heights(v, inner.Size()) {
			m.fit(v.Children[i], image.Rect(inner.Min.X, y, inner.Max.X, y+h))
			y += h
		}
	case Row:
		x := inner.Min.X
		for i, w := range m.widths(v, inner.Dx()) {
			h := m.Height(v.Children[i], w)
			y := inner.Min.Y + (inner.Dy()-h)/2
			m.fit(v.Children[i], image.Rect(x, y, x+w, y+h))
			x += w
		}
	case Stack:
		for _, child := range v.Children {
			m.fit(child, inner)
		}
	}
}

// fit lays v out in room, minding its margin and gravity.
func (m Metrics) fit(v *View, room image.Rectangle) {
	if g := v.Box.Gravity; g != 0 {
		w := room.Dx()
		if g != Bottom {
			w = min(w, m.width(v))
		}
		slack := room.Size().Sub(image.Pt(w, m.Height(v, w)))
		if g == Center {
			room.Max = room.Max.Sub(slack.Sub(slack.Div(2)))
			slack = slack.Div(2)
		}
		room.Min = room.Min.Add(slack)
	}
	m.Layout(v, m.inset(room, v.Box.Margin))
}

func (m Metrics) heights(column *View, room image.Point) []int {
	return share(column.Children, room.Y, func(v *View) int { return m.Height(v, room.X) })
}

func (m Metrics) widths(row *View, room int) []int { return share(row.Children, room, m.width) }

// share gives each view its own size, and what is left of room to those that grow.
func share(views []*View, room int, size func(*View) int) []int {
	sizes := make([]int, len(views))
	growing := 0
	for i, v := range views {
		if v.Box.Grow {
			growing++
			continue
		}
		sizes[i] = size(v)
		room -= sizes[i]
	}
	for i, v := range views {
		if v.Box.Grow {
			sizes[i] = max(room, 0) / growing
		}
	}
	return sizes
}

// width returns the width that v would like, with its margin.
func (m Metrics) width(v *View) int {
	margin := m.span(v.Box.Margin).X
	if v.Box.Width > 0 {
		return m.Px(v.Box.Width) + margin
	}
	w := int(math.Ceil(Estimate.Width(v.Text) * m.TextSize(v)))
	for _, child := range v.Children {
		if v.Box.Axis == Row {
			w += m.width(child)
		} else {
			w = max(w, m.width(child))
		}
	}
	return w + m.span(v.Box.Pad).X + margin
}

// Height returns the height that v needs at a width, both with its margin.
func (m Metrics) Height(v *View, width int) int {
	margin, pad := m.span(v.Box.Margin), m.span(v.Box.Pad)
	width -= margin.X + pad.X
	h := 0
	if size := m.TextSize(v); v.Field != nil || v.Box.OneLine {
		h = int(size * LineHeight)
	} else if v.Text != "" {
		h = int(math.Ceil(float64(len(Estimate.Wrap(v.Text, float64(width)/size))) * size * LineHeight))
	}
	switch v.Box.Axis {
	case Column:
		for _, child := range v.Children {
			h += m.Height(child, width)
		}
	case Row:
		for i, w := range m.widths(v, width) {
			h = max(h, m.Height(v.Children[i], w))
		}
	case Stack:
		for _, child := range v.Children {
			h = max(h, m.Height(child, width))
		}
	}
	return max(h+pad.Y, m.Px(v.Box.Height)) + margin.Y
}
