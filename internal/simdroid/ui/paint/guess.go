package paint

import (
	"strings"

	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

// guess styles a recorded tree, of which only classes, ids, texts and bounds
// are known. It takes the recording for one of a phone about 420 dp wide.
func (p painter) guess(root *view.View) {
	unit := float64(min(p.Size.X, p.Size.Y)) / 420 // pixels in one of the recording's dp
	dp := func(pixels float64) int { return max(1, int(pixels*160/float64(p.DPI))) }
	for v := range root.All() {
		if v == root || v.Shown.Empty() {
			continue
		}
		kind, id := v.Kind(), strings.ToLower(v.ID[strings.IndexByte(v.ID, '/')+1:])
		w, h := float64(v.Bounds.Dx()), float64(v.Bounds.Dy())
		size := min(15*unit, h/1.15)
		if h > 40*unit && len(v.Text) <= 8 && strings.ContainsAny(v.Text, ":") {
			size = min(h*0.55, w/5) // a clock face
		}
		v.Style.Size = dp(size)
		switch {
		case v.Field != nil:
			v.Box.Pad = view.Sides(dp(min(12*unit, w/10)), dp(min(12*unit, h/8)))
			v.Style.Look = view.Card
			if h < 100*unit && h > 30*unit {
				v.Style.Look = view.Plain
			}
		case v.Is(view.Checkable):
			if v.Bounds.Dx() > p.Size.X*3/4 {
				v.Box.Pad = view.Sides(dp(8*unit), 0)
			}
		case v.Text == "" && len(v.Children) == 0:
			guessPicture(v, kind, id, w/unit, h/unit)
			if v.Style.Icon != "" {
				v.Style.Size = dp(24 * unit)
			}
		case kind == "Button":
			v.Style.Centered = true
		case v.Text != "":
			v.Style.Bold = id == "alerttitle" || strings.Contains(id, "dialog_title")
			v.Style.Muted = id == "summary"
			v.Style.Centered = size > 15*unit
			if v.Bounds.Min.X < int(4*unit) && w > 200*unit {
				v.Box.Pad = view.Sides(dp(16*unit), 0)
			}
		}
	}
}

// guessPicture styles a leaf with no text. Its size is in the recording's dp.
func guessPicture(v *view.View, kind, id string, w, h float64) {
	if !strings.HasPrefix(kind, "Image") && (v.Desc == "" || !v.Is(view.Clickable) || w > 100) {
		return
	}
	v.Style.Icon = v.Desc + " " + id
	if kind == "ImageButton" && (strings.Contains(id, "fab") || strings.Contains(id, "floating")) && h < 100 {
		v.Style.Look = view.Filled
	}
}
