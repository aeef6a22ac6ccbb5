package paint

import (
	"image"
	"image/color"
	"math"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomedium"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"

	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

// A parsed font can be shared. A face cannot, so each drawing makes its own.
var (
	regularFont = sync.OnceValue(func() *opentype.Font { return must(opentype.Parse(goregular.TTF)) })
	mediumFont  = sync.OnceValue(func() *opentype.Font { return must(opentype.Parse(gomedium.TTF)) })
)

// must is for the embedded fonts, which cannot fail to load.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// pen is a way to write text.
type pen struct {
	size     float64 // in pixels
	color    color.RGBA
	bold     bool
	centered bool
	top      bool // start at the top, not in the vertical middle
}

type faceKey struct {
	size float64
	bold bool
}

type faces map[faceKey]font.Face

func (f faces) get(p pen) font.Face {
	key := faceKey{max(1, math.Round(p.size*2)/2), p.bold}
	if f[key] == nil {
		from := regularFont
		if p.bold {
			from = mediumFont
		}
		f[key] = must(opentype.NewFace(from(), &opentype.FaceOptions{Size: key.size, DPI: 72}))
	}
	return f[key]
}

// advance measures in the pen's font.
func (c canvas) advance(p pen) view.Advance {
	face := c.faces.get(p)
	return func(r rune) float64 {
		if r = printable(r); r < 0 {
			return 0
		}
		width, _ := face.GlyphAdvance(r)
		return float64(width) / 64 / p.size
	}
}

// printable returns the character to draw for r, or -1 for none.
func printable(r rune) rune {
	switch {
	case r == '\n' || unicode.In(r, unicode.Cf, unicode.Variation_Selector):
		return -1
	case r == '\u2010' || r == '\u2011': // hyphens that the font lacks
		return '-'
	case unicode.Is(unicode.Co, r): // a glyph of an app's icon font
		return '•'
	case unicode.IsSpace(r) || unicode.IsControl(r):
		return ' '
	}
	return r
}

// text writes s in r. What does not fit is written up to a quarter smaller,
// and then cut with an ellipsis.
func (c canvas) text(r image.Rectangle, s string, p pen) {
	for smallest := p.size * 0.75; ; p.size *= 0.93 {
		lines := c.advance(p).Wrap(s, float64(r.Dx())/p.size)
		room := max(1, int(float64(r.Dy())/(p.size*view.LineHeight)+0.25))
		if len(lines) > room {
			if p.size > smallest {
				continue
			}
			lines = lines[:room]
			last := []rune(lines[room-1])
			lines[room-1] = string(last[:max(0, len(last)-2)]) + "…"
		}
		c.lines(r, lines, p)
		return
	}
}

// lines writes lines that are already broken, and returns the top of the first.
func (c canvas) lines(r image.Rectangle, lines []string, p pen) (top float64) {
	height := p.size * view.LineHeight
	top = float64(r.Min.Y)
	if !p.top {
		top += (float64(r.Dy()) - height*float64(len(lines))) / 2
	}
	d := font.Drawer{Dst: c.RGBA, Src: image.NewUniform(p.color), Face: c.faces.get(p)}
	for i, line := range lines {
		y := top + height*float64(i)
		if y+height < float64(c.Rect.Min.Y) || y > float64(c.Rect.Max.Y) {
			continue
		}
		line = strings.TrimRight(strings.Map(printable, line), " ")
		d.Dot = fixed.P(r.Min.X, int(y+height/2+p.size*0.36+0.5))
		if p.centered {
			d.Dot.X += (fixed.I(r.Dx()) - d.MeasureString(line)) / 2
		}
		d.DrawString(line)
	}
	return top
}
