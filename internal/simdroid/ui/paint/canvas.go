package paint

import (
	"image"
	"image/color"
	"image/draw"
	"math"
)

// canvas draws shapes, text and icons on a part of an image.
type canvas struct {
	*image.RGBA
	faces faces
}

func (c canvas) clip(r image.Rectangle) canvas {
	c.RGBA, _ = c.SubImage(r).(*image.RGBA)
	return c
}

func (c canvas) fill(r image.Rectangle, with color.Color) {
	draw.Draw(c.RGBA, r, image.NewUniform(with), image.Point{}, draw.Over)
}

// round fills r with its corners rounded. A large radius gives a pill or a disc.
func (c canvas) round(r image.Rectangle, radius int, with color.RGBA) {
	radius = max(0, min(radius, r.Dx()/2, r.Dy()/2))
	core := r.Inset(radius)
	c.fill(image.Rect(r.Min.X, core.Min.Y, r.Max.X, core.Max.Y), with)
	c.fill(image.Rect(core.Min.X, r.Min.Y, core.Max.X, core.Min.Y), with)
	c.fill(image.Rect(core.Min.X, core.Max.Y, core.Max.X, r.Max.Y), with)
	for dy := range radius {
		for dx := range radius {
			cover := min(1, float64(radius)+0.5-math.Hypot(float64(dx)+0.5, float64(dy)+0.5))
			if cover <= 0 {
				break
			}
			for _, x := range [...]int{core.Min.X - 1 - dx, core.Max.X + dx} {
				for _, y := range [...]int{core.Min.Y - 1 - dy, core.Max.Y + dy} {
					c.SetRGBA(x, y, mix(c.RGBAAt(x, y), with, cover))
				}
			}
		}
	}
}

// mix returns the colour that is part of the way from a to b.
func mix(a, b color.RGBA, part float64) color.RGBA {
	between := func(a, b uint8) uint8 { return uint8(float64(a) + (float64(b)-float64(a))*part + 0.5) }
	return color.RGBA{between(a.R, b.R), between(a.G, b.G), between(a.B, b.B), 0xff}
}

// centered returns a rectangle of w by h in the middle of r.
func centered(r image.Rectangle, w, h int) image.Rectangle {
	size := image.Pt(w, h)
	return image.Rectangle{Max: size}.Add(r.Min).Add(r.Size().Sub(size).Div(2))
}

// square returns a square in the middle of r, of that side if it fits.
func square(r image.Rectangle, side int) image.Rectangle {
	side = min(side, r.Dx(), r.Dy())
	return centered(r, side, side)
}
