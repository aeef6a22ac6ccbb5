package stills

import (
	"image"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"
)

func noise(width, height int, seed byte) *image.RGBA {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(picture.Pix)
	return picture
}

func TestShrinkingTakesTheMean(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from := noise(rapid.IntRange(2, 60).Draw(t, "width"), rapid.IntRange(1, 60).Draw(t, "height"), rapid.Byte().Draw(t, "seed"))
		big := from.Rect.Size()
		small := image.Pt(rapid.IntRange(1, big.X/2).Draw(t, "columns"), rapid.IntRange(1, big.Y).Draw(t, "rows"))
		to := image.NewRGBA(image.Rectangle{Max: small})
		shrink(to, from)
		x, y, colour := rapid.IntRange(0, small.X-1).Draw(t, "x"), rapid.IntRange(0, small.Y-1).Draw(t, "y"), rapid.IntRange(0, 2).Draw(t, "colour")
		sum, n := 0, 0
		for v := y * big.Y / small.Y; v < (y+1)*big.Y/small.Y; v++ {
			for u := x * big.X / small.X; u < (x+1)*big.X/small.X; u++ {
				sum, n = sum+int(from.Pix[from.PixOffset(u, v)+colour]), n+1
			}
		}
		if got := int(to.Pix[to.PixOffset(x, y)+colour]); got != sum/n {
			t.Fatalf("got %d, want %d", got, sum/n)
		}
	})
}

func TestAnyShapeIsEncoded(t *testing.T) {
	for _, size := range []image.Point{{1, 1}, {8192, 1}, {1, 8192}, {33, 8192}, {17, 3}} {
		if _, err := encode(noise(size.X, size.Y, 1), shape{minWidth, 70}); err != nil {
			t.Errorf("%v: %v", size, err)
		}
	}
}

func BenchmarkThumbnail(b *testing.B) {
	picture := noise(1080, 2400, 1)
	for b.Loop() {
		if _, err := encode(picture, shape{240, 70}); err != nil {
			b.Fatal(err)
		}
	}
}
