package codec

import (
	"context"
	"fmt"
	"image"
)

// Alignment is what each side of a video must be a multiple of.
const Alignment = 2

// H264 starts an encoder of the frames that YUV makes. Like Android's own, it
// keeps to the baseline profile, and answers each frame with one packet.
func (p *Pool) H264(ctx context.Context, size image.Point, bitRate, keyInterval int) (*Encoder, error) {
	if size.X%Alignment != 0 || size.Y%Alignment != 0 {
		return nil, fmt.Errorf("cannot encode %dx%d", size.X, size.Y)
	}
	return p.start(ctx,
		fmt.Sprintf("-f rawvideo -pix_fmt yuv420p -video_size %dx%d -framerate 60", size.X, size.Y),
		fmt.Sprintf("-c:v libx264 -preset ultrafast -tune zerolatency -profile:v baseline -g %d -crf 20 -maxrate %d -bufsize %[2]d "+
			"-color_range tv -colorspace bt709 -color_primaries bt709 -color_trc iec61966-2-1", max(keyInterval, 1), min(max(bitRate, 50_000), 50_000_000)))
}

// YUV shrinks a picture to a size that is aligned, and returns it as planar
// 4:2:0 in the limited range of BT.709.
func YUV(picture *image.RGBA, size image.Point) []byte {
	if picture.Rect.Size() != size {
		picture = shrink(picture, size)
	}
	area := size.X * size.Y
	frame := make([]byte, area*3/2)
	cb, cr := frame[area:], frame[area*5/4:]
	for y, i := 0, 0; y < size.Y; y += 2 {
		for x := 0; x < size.X; x, i = x+2, i+1 {
			var red, green, blue int // of the four pixels that share a colour
			for k := range 4 {
				x, y := x+k&1, y+k>>1
				pixel := picture.Pix[y*picture.Stride+4*x:][:3]
				r, g, b := int(pixel[0]), int(pixel[1]), int(pixel[2])
				frame[y*size.X+x] = byte((11966*r + 40254*g + 4064*b + 33<<15) >> 16)
				red, green, blue = red+r, green+g, blue+b
			}
			cb[i] = byte((-6596*red - 22188*green + 28784*blue + 257<<17) >> 18)
			cr[i] = byte((28784*red - 26145*green - 2639*blue + 257<<17) >> 18)
		}
	}
	return frame
}

// shrink makes each pixel the mean of those that it touches. The scalers of
// x/image/draw either drop thin strokes or take many times as long.
func shrink(picture *image.RGBA, size image.Point) *image.RGBA {
	small, from := image.NewRGBA(image.Rectangle{Max: size}), picture.Rect.Size()
	for y := range size.Y {
		top, bottom := y*from.Y/size.Y, ((y+1)*from.Y+size.Y-1)/size.Y
		for x := range size.X {
			left, right := x*from.X/size.X, ((x+1)*from.X+size.X-1)/size.X
			var r, g, b uint32
			for row := top; row < bottom; row++ {
				for pixels := picture.Pix[row*picture.Stride:][4*left : 4*right]; len(pixels) >= 4; pixels = pixels[4:] {
					r, g, b = r+uint32(pixels[0]), g+uint32(pixels[1]), b+uint32(pixels[2])
				}
			}
			n, pixel := uint32((bottom-top)*(right-left)), small.Pix[y*small.Stride+4*x:][:3]
			pixel[0], pixel[1], pixel[2] = byte(r/n), byte(g/n), byte(b/n)
		}
	}
	return small
}
