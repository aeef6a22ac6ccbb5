package view

import (
	"bytes"
	"image"
	"image/color"
	"image/jpeg"
	"strconv"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"
)

var frameColour = image.NewUniform(color.RGBA{R: 230, B: 120, A: 255})

// Numbered returns the picture with a frame around each box, and its number from 1.
// The boxes are in the pixels of a screen of that size, which the picture may have shrunk.
func (p Picture) Numbered(boxes []image.Rectangle, screen image.Point) (Picture, error) {
	shot, err := jpeg.Decode(bytes.NewReader(p.Data))
	if err != nil {
		return Picture{}, err
	}
	canvas := image.NewRGBA(shot.Bounds())
	draw.Draw(canvas, canvas.Rect, shot, image.Point{}, draw.Src)
	shrink := func(at image.Point) image.Point {
		return image.Pt(at.X*canvas.Rect.Dx()/max(screen.X, 1), at.Y*canvas.Rect.Dy()/max(screen.Y, 1))
	}
	for i, box := range boxes {
		b := image.Rectangle{shrink(box.Min), shrink(box.Max)}
		in := b.Inset(2)
		for _, edge := range []image.Rectangle{
			image.Rect(b.Min.X, b.Min.Y, b.Max.X, in.Min.Y), image.Rect(b.Min.X, in.Max.Y, b.Max.X, b.Max.Y),
			image.Rect(b.Min.X, b.Min.Y, in.Min.X, b.Max.Y), image.Rect(in.Max.X, b.Min.Y, b.Max.X, b.Max.Y),
		} {
			draw.Draw(canvas, edge, frameColour, image.Point{}, draw.Src)
		}
		// The number stands above the corner where there is room, so that it hides no icon.
		tag := numberTag(i + 1)
		size := tag.Rect.Size().Mul(2)
		corner := image.Pt(min(b.Min.X, canvas.Rect.Dx()-size.X), max(b.Min.Y-size.Y, 0))
		draw.NearestNeighbor.Scale(canvas, image.Rectangle{corner, corner.Add(size)}, tag, tag.Rect, draw.Src, nil)
	}
	var data bytes.Buffer
	err = jpeg.Encode(&data, canvas, &jpeg.Options{Quality: 80})
	p.Data = data.Bytes()
	return p, err
}

func numberTag(n int) *image.RGBA {
	digits, face := strconv.Itoa(n), basicfont.Face7x13
	tag := image.NewRGBA(image.Rect(0, 0, len(digits)*face.Advance+2, face.Ascent))
	draw.Draw(tag, tag.Rect, frameColour, image.Point{}, draw.Src)
	(&font.Drawer{Dst: tag, Src: image.White, Face: face, Dot: fixed.P(1, face.Ascent-1)}).DrawString(digits)
	return tag
}
