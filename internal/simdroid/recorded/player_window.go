package recorded

import (
	"image"
	"slices"

	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

func (p *player) window(c *ui.Context) ui.Window {
	views, floating := p.views(p.top()), p.screen().floating()
	if keyboard := c.Yielded(); !keyboard.Empty() {
		makeRoom(views, keyboard.Min.Y, floating)
	}
	w := ui.Window{Root: views[0], Floating: floating, OnBack: p.back, OnGesture: func(g ui.Gesture) { p.gesture(views, g) }}
	if floating {
		for _, f := range slices.Backward(p.frames) {
			if !p.screenAt(f.screen).floating() {
				w.Behind = p.views(f)[0]
				break
			}
		}
	}
	return w
}

// views builds a frame's tree, scaled to the display. View i is node i.
func (p *player) views(f *frame) []*view.View {
	s, size := p.screenAt(f.screen), p.c.Screen().Size()
	scale := func(q image.Point) image.Point { return image.Pt(q.X*size.X/s.Width, q.Y*size.Y/s.Height) }
	store, views := make([]view.View, len(s.Views)), make([]*view.View, len(s.Views))
	for i := range s.Views {
		n := &s.Views[i]
		store[i] = view.View{
			Class: n.Class, Package: n.Package, ID: n.ID, Text: p.renamed(n.Text), Desc: p.renamed(n.Desc),
			Flags: n.Flags, Field: f.fields[i], Unclipped: true,
		}
		if r := n.rect().Intersect(s.bounds()); !r.Empty() {
			// A hairline stays on screen however small the display.
			r.Min, r.Max = scale(r.Min), scale(r.Max)
			store[i].Bounds = r.Union(image.Rectangle{r.Min, r.Min.Add(image.Pt(1, 1))})
		}
		views[i] = &store[i]
		if i > 0 {
			views[n.Parent].Children = append(views[n.Parent].Children, views[i])
		}
	}
	views[0].Style.Look = view.Guessed
	return views
}

// makeRoom keeps a window above the keyboard. An app would lay itself out
// again; a recording can only be moved, cut off where it is empty, or squeezed.
func makeRoom(views []*view.View, floor int, floating bool) {
	root, pivot := views[0].Bounds, floor/4
	lift, lowest := 0, root.Max.Y
	if floating {
		lift = max(0, min(root.Max.Y-floor+floor/40, root.Min.Y-floor/20))
	} else if !slices.ContainsFunc(views, func(v *view.View) bool {
		return v.Bounds.Max.Y > floor && v.Bounds.Min.Y > floor/2 && (v.Text != "" || v.Is(view.Clickable))
	}) {
		lowest = floor
	}
	lowest -= lift
	move := func(y int) int {
		if y -= lift; y > pivot && lowest > floor {
			y = pivot + (y-pivot)*(floor-pivot)/(lowest-pivot)
		}
		return min(y, floor)
	}
	for _, v := range views {
		if !v.Bounds.Empty() {
			v.Bounds.Max.Y = move(v.Bounds.Max.Y)
			v.Bounds.Min.Y = min(move(v.Bounds.Min.Y), v.Bounds.Max.Y-1)
		}
	}
}
