package paint

import (
	"hash/crc32"
	"image"
	"image/color"
	"strings"

	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

// inks are the colours that suit the background a view lies on.
type inks struct{ paper, text, muted, accent color.RGBA }

func (p painter) view(screen canvas, v *view.View, in inks) {
	if v.Shown.Empty() {
		return
	}
	c := screen.clip(v.Shown)
	in = p.background(c, v, in)
	if v.Is(view.Disabled) {
		faint := mix(in.paper, in.text, 0.4)
		in.text, in.muted, in.accent = faint, faint, faint
	}
	p.content(c, v, in)
	for _, child := range v.Children {
		p.view(screen, child, in)
	}
}

func (p painter) background(c canvas, v *view.View, in inks) inks {
	solid := func(radius int, paper, text color.RGBA) inks {
		c.round(v.Bounds, p.Px(radius), paper)
		return inks{paper, text, text, text}
	}
	switch v.Style.Look {
	case view.AppBar:
		c.fill(v.Bounds, p.surface)
		in.muted = in.text
	case view.Band:
		c.fill(v.Bounds, p.container)
		in.paper = p.container
	case view.Card:
		c.round(v.Bounds, p.Px(16), p.container)
		in.paper = p.container
	case view.Pill:
		c.round(v.Bounds, v.Bounds.Dy(), p.container)
		in.paper = p.container
	case view.Filled:
		if v.Is(view.Disabled) {
			return solid(20, p.container, p.text)
		}
		return solid(20, p.primary, p.onPrimary)
	case view.Tonal:
		return solid(14, p.tonal, p.onTonal)
	case view.Snackbar:
		return solid(8, mix(p.text, p.surface, 0.1), p.surface)
	case view.Wallpaper:
		for y := c.Rect.Min.Y; y < c.Rect.Max.Y; y++ {
			c.fill(image.Rect(0, y, p.Size.X, y+1), mix(p.skyTop, p.skyBottom, float64(y)/float64(p.Size.Y)))
		}
		white := rgb(0xffffff)
		return inks{p.skyTop, white, white, white}
	}
	return in
}

func (p painter) content(c canvas, v *view.View, in inks) {
	r, kind := p.Inner(v), v.Kind()
	pen := pen{size: p.TextSize(v), color: in.text, bold: v.Style.Bold, centered: v.Style.Centered}
	if v.Style.Muted {
		pen.color = in.muted
	}
	switch {
	case v.Style.Look == view.AppIcon:
		r = p.appIcon(c, v)
	case v.Field != nil:
		p.field(c, v, pen, in)
		return
	case strings.Contains(kind, "Switch") && v.Is(view.Checkable):
		r = p.toggle(c, v, in)
	case v.Is(view.Checkable) && len(v.Children) == 0:
		r = p.tick(c, v, in)
	case kind == "SeekBar" || kind == "ProgressBar":
		track := centered(r, r.Dx()*9/10, p.Px(4))
		c.round(track, p.Px(2), p.tonal)
		c.round(square(r, p.Px(16)), p.Px(16), in.accent)
		return
	case v.Style.Icon != "":
		p.picture(c, v, in)
		return
	case kind == "Button":
		pen.bold, pen.color = true, in.accent
		pen.centered = pen.centered || v.Style.Look != view.Plain
	case v.Is(view.Selected) || v.Style.Accent:
		pen.bold, pen.color = true, in.accent
	}
	if v.Text != "" {
		c.text(r, v.Text, pen)
	}
}

// picture draws an icon, or a blank where a recorded app had an image.
func (p painter) picture(c canvas, v *view.View, in inks) {
	if icon := iconFor(v.Style.Icon); icon != nil {
		c.icon(square(v.Bounds, p.Px(max(24, v.Style.Size))), icon, in.muted)
		return
	}
	r := v.Bounds.Inset(p.Px(6))
	if r.Dx() < p.Px(60) && r.Dy() < p.Px(60) {
		r = square(v.Bounds, p.Px(24))
	}
	c.round(r, p.Px(8), mix(in.paper, in.text, 0.12))
}

// appIcon draws a launcher icon and returns the room for its label.
func (p painter) appIcon(c canvas, v *view.View) image.Rectangle {
	hues := [...]uint32{0x1a73e8, 0xe8710a, 0x188038, 0x9334e6, 0xd93025, 0x007b83}
	hue := rgb(hues[crc32.ChecksumIEEE([]byte(v.Text))%uint32(len(hues))])
	top, label := v.Bounds, v.Bounds
	top.Max.Y = top.Min.Y + p.Px(68)
	label.Min.Y = top.Max.Y
	label.Max.Y = label.Min.Y + int(p.TextSize(v)*view.LineHeight)
	disc := square(top, p.Px(56))
	c.round(disc, disc.Dx(), rgb(0xffffff))
	if icon := iconFor(v.Text); icon != nil {
		c.icon(square(disc, p.Px(32)), icon, hue)
	} else if letters := []rune(v.Text); len(letters) > 0 {
		c.lines(disc, []string{string(letters[0])}, pen{size: float64(p.Px(28)), color: hue, bold: true, centered: true})
	}
	return label
}

// toggle draws a switch at the end of v and returns the room for its label.
func (p painter) toggle(c canvas, v *view.View, in inks) image.Rectangle {
	label, slot := p.Inner(v), p.Inner(v)
	slot.Min.X = max(slot.Min.X, slot.Max.X-p.Px(52))
	label.Max.X = slot.Min.X
	track := centered(slot, slot.Dx(), min(slot.Dy(), slot.Dx()*30/52))
	thumb := track
	if v.Is(view.Checked) {
		thumb.Min.X = thumb.Max.X - track.Dy()
		c.round(track, track.Dy(), in.accent)
		c.round(thumb.Inset(track.Dy()/8), track.Dy(), p.onPrimary)
	} else {
		thumb.Max.X = thumb.Min.X + track.Dy()
		c.round(track, track.Dy(), p.outline)
		c.round(track.Inset(p.Px(2)), track.Dy(), p.container)
		c.round(thumb.Inset(track.Dy()/4), track.Dy(), p.outline)
	}
	return label
}

// tick draws a check box or radio button and returns the room for its label.
func (p painter) tick(c canvas, v *view.View, in inks) image.Rectangle {
	label, slot := p.Inner(v), p.Inner(v)
	if v.Text != "" {
		slot.Max.X = slot.Min.X + p.Px(24)
		label.Min.X = min(label.Max.X, slot.Max.X+p.Px(12))
	}
	box, radius, edge := square(slot, p.Px(20)), p.Px(3), in.muted
	radio := v.Kind() == "RadioButton"
	if radio {
		radius = box.Dx()
	}
	if v.Is(view.Checked) {
		edge = in.accent
	}
	c.round(box, radius, edge)
	if v.Is(view.Checked) && !radio {
		c.icon(box.Inset(p.Px(1)), iconFor("check"), in.paper)
		return label
	}
	c.round(box.Inset(p.Px(2)), radius-p.Px(2), in.paper)
	if v.Is(view.Checked) {
		c.round(box.Inset(p.Px(5)), radius, edge)
	}
	return label
}

func (p painter) field(c canvas, v *view.View, pen pen, in inks) {
	f, r := v.Field, p.Inner(v)
	if v.Style.Look == view.Plain {
		edge, width := mix(in.paper, p.outline, 0.7), max(1, p.Px(1))
		if v.Is(view.Focused) {
			edge, width = in.accent, p.Px(2)
		}
		c.round(v.Bounds, p.Px(10), edge)
		c.round(v.Bounds.Inset(width), p.Px(10)-width, in.paper)
	}
	if f.Len() == 0 {
		pen.color = mix(in.paper, in.muted, 0.8)
	}
	pen.top, pen.centered = f.MultiLine, false
	advance, height := c.advance(pen), pen.size*view.LineHeight
	lines := f.Lines(advance, float64(r.Dx())/pen.size)
	start, end := f.Selection()
	line, column := view.Locate(lines, end)
	x := int(advance.Width(string([]rune(lines[line])[:column])) * pen.size)

	// The text scrolls inside the field to keep the cursor in sight.
	c = c.clip(r.Inset(-p.Px(2)))
	if v.Is(view.Focused) {
		r = r.Sub(image.Pt(max(0, x-r.Dx()), max(0, int(float64(line+1)*height)-max(r.Dy(), int(height)))))
		if start < end {
			pen.color = in.accent
		}
	}
	y := int(c.lines(r, lines, pen) + float64(line)*height)
	if v.Is(view.Focused) {
		c.fill(image.Rect(0, 0, p.Px(2), int(height)).Add(image.Pt(r.Min.X+x-p.Px(1), y)), in.accent)
	}
}
