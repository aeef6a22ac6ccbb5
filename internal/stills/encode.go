package stills

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/jpeg"

	"golang.org/x/image/draw"
)

// encode returns a JPEG of a picture, which is never enlarged.
func encode(picture *image.RGBA, s shape) ([]byte, error) {
	if from := picture.Rect.Size(); s.width < from.X {
		small := image.NewRGBA(image.Rect(0, 0, s.width, max(1, (from.Y*s.width+from.X/2)/from.X)))
		if 2*s.width <= from.X {
			shrink(small, picture)
		} else {
			draw.ApproxBiLinear.Scale(small, small.Rect, picture, picture.Rect, draw.Src, nil)
		}
		picture = small
	}
	var out bytes.Buffer
	err := jpeg.Encode(&out, picture, &jpeg.Options{Quality: s.quality})
	return out.Bytes(), err
}

// shrink makes each pixel of to the mean of those that it covers. Of package draw's
// scalers, the quick ones skip pixels, which breaks up text, and the others are slow.
func shrink(to, from *image.RGBA) {
	// A column's three colours are summed at once, in 21 bits each.
	const bits, mask = 21, 1<<21 - 1
	big, small := from.Rect.Size(), to.Rect.Size()
	columns := make([]uint64, big.X)
	for y := range small.Y {
		top, bottom := y*big.Y/small.Y, (y+1)*big.Y/small.Y
		clear(columns)
		for line := top; line < bottom; line++ {
			row := from.Pix[line*from.Stride:][:4*big.X]
			for x := range columns {
				p := uint64(binary.LittleEndian.Uint32(row[4*x : 4*x+4]))
				columns[x] += p&0xff | p&0xff00<<(bits-8) | p&0xff0000<<(2*bits-16)
			}
		}
		out, left := to.Pix[y*to.Stride:], 0
		for x := range small.X {
			right := (x + 1) * big.X / small.X
			var r, g, b uint32
			for _, sum := range columns[left:right] {
				r, g, b = r+uint32(sum&mask), g+uint32(sum>>bits&mask), b+uint32(sum>>(2*bits))
			}
			n := uint32((right - left) * (bottom - top))
			binary.LittleEndian.PutUint32(out[4*x:], r/n|g/n<<8|b/n<<16|0xff<<24)
			left = right
		}
	}
}
