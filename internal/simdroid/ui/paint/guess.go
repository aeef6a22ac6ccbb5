package paint

import (
	"image"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

// guesser styles a recorded tree, of which only classes, ids, texts and bounds
// are known. It takes the recording for one of a phone about 420 dp wide.
type guesser struct {
	painter
	unit   float64 // pixels in one of the recording's dp
	window image.Rectangle
	leaves []*view.View // those that show something
}

func (p painter) guess(root *view.View) {
	g := guesser{painter: p, unit: float64(min(p.Size.X, p.Size.Y)) / 420, window: root.Bounds}
	for v := range root.All() {
		if !v.Shown.Empty() && (v.Text != "" || strings.HasPrefix(v.Kind(), "Image")) {
			g.leaves = append(g.leaves, v)
		}
	}
	g.children(root)
}

// dp converts the recording's dp to the display's.
func (g guesser) dp(recorded float64) int { return max(1, int(recorded*g.unit*160/float64(g.DPI))) }

func (g guesser) children(parent *view.View) {
	for _, v := range parent.Children {
		if v.Shown.Empty() {
			continue
		}
		id := strings.ToLower(v.ID[strings.IndexByte(v.ID, '/')+1:])
		w, h := float64(v.Bounds.Dx())/g.unit, float64(v.Bounds.Dy())/g.unit
		v.Style.Size = g.dp(min(15, h/1.15))
		switch {
		case v.Field != nil:
			v.Box.Pad = view.Sides(g.dp(min(12, w/10)), g.dp(min(12, h/8)))
			if h > 100 || h < 30 { // a page to write on, or too low for an outline
				v.Style.Look = view.Bare
			}
		case v.Is(view.Checkable):
		case v.Text != "":
			g.label(v, id, w, h)
		case len(v.Children) == 0:
			g.picture(v, parent, id, w, h)
		case strings.HasSuffix(id, "toolbar") && v.Bounds.Max.Y < g.Size.Y/5 && v.Bounds.Dx() == g.Size.X:
			v.Style.Look, v.Bounds.Min.Y, v.Shown.Min.Y = view.Band, 0, 0
		}
		g.children(v)
	}
}

// label styles a text that is w by h of the recording's dp.
func (g guesser) label(v *view.View, id string, w, h float64) {
	clock := h > 40 && len(v.Text) <= 11 && strings.Index(v.Text, ":") > 0 && v.Text[0] <= '9'
	if clock {
		v.Style.Size = g.dp(min(h*0.55, w/float64(len(v.Text))*1.4))
	}
	v.Style.Centered = clock || v.Kind() == "Button"
	v.Style.Bold = id == "alerttitle" || strings.Contains(id, "dialog_title")
	v.Style.Muted = id == "summary"
	if len(v.Text) > 3 && w > 200 && v.Text == strings.ToUpper(v.Text) && v.Text != strings.ToLower(v.Text) && !v.Style.Centered {
		v.Style.Accent, v.Style.Size = true, g.dp(min(13, h/1.15)) // a section's heading
	}
	if v.Bounds.Min.X <= g.window.Min.X && w > 200 {
		v.Box.Pad = view.Sides(g.dp(16), 0)
	}

	// Bounds that hugged a word in the recorded font are too tight for ours, or
	// for a longer word typed in its place. It may use the free room beside it.
	lack := int(view.Estimate.Width(v.Text)*g.TextSize(v)) - v.Bounds.Dx()
	if lack <= 0 || h > 34 {
		return
	}
	for _, left := range []int{lack/2 + 1, 0} {
		wide := v.Bounds
		wide.Min.X, wide.Max.X = wide.Min.X-left, wide.Max.X+lack+2-left
		if wide.In(g.window) && (left == 0 || w < 100) && !slices.ContainsFunc(g.leaves, func(o *view.View) bool { return o != v && o.Shown.Overlaps(wide) }) {
			v.Bounds, v.Shown, v.Style.Centered = wide, wide, left > 0
			return
		}
	}
}

// picture styles a leaf with no text, w by h of the recording's dp.
func (g guesser) picture(v, parent *view.View, id string, w, h float64) {
	kind := v.Kind()
	if min(w, h) < 8 || !strings.HasPrefix(kind, "Image") && (v.Desc == "" || !v.Is(view.Clickable) || w > 100) {
		return
	}
	v.Style.Icon, v.Style.Size = v.Desc+" "+id, g.dp(24)
	if len(parent.Children) == 2 { // an icon with its caption
		v.Style.Icon += " " + parent.Children[1].Text
	}
	switch {
	case kind != "ImageButton":
	case strings.HasSuffix(parent.ID, "toolbar") && v == parent.Children[0]:
		v.Style.Icon += " back"
	case strings.Contains(id, "fab") && h < 100:
		v.Style.Look = view.Filled
	}
}
