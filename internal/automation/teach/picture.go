package teach

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// blank is painted over what a picture must not show.
var blank = color.Gray{Y: 0x80}

// picture is the part of a screenshot that shows one element.
type picture struct {
	png []byte
	box image.Rectangle
	// labels is the text in it, which may turn out later to be typed text.
	labels []string
}

// worthPicturing reports whether n is the size of a control. Anything larger may
// draw text of which the screen's tree says nothing.
func worthPicturing(tree *uitree.Tree, n *uitree.Node, v veil) bool {
	return 4*area(n.Bounds) <= screenArea(tree) && !v.covers(n)
}

// crop cuts a box out of a screenshot of tree. It paints over fields, repeats of
// typed text, and other windows, such as a keyboard with its suggestions.
func crop(screenshot []byte, tree *uitree.Tree, box image.Rectangle, v veil) (picture, bool) {
	whole, err := png.Decode(bytes.NewReader(screenshot))
	// At another size or turn, the paint would land in the wrong place.
	if err != nil || whole.Bounds().Size() != tree.Size() || !box.Overlaps(whole.Bounds()) {
		return picture{}, false
	}
	p := picture{box: box.Intersect(whole.Bounds())}
	part := image.NewRGBA(p.box)
	draw.Draw(part, p.box, whole, p.box.Min, draw.Src)
	paint := func(r image.Rectangle) { draw.Draw(part, r, image.NewUniform(blank), image.Point{}, draw.Src) }
	for _, n := range tree.Nodes {
		switch {
		case !n.Bounds.Overlaps(p.box):
		case v.covers(n):
			paint(n.Bounds)
		default:
			p.labels = append(p.labels, n.Text, n.Desc)
		}
	}
	for _, cover := range tree.Covers {
		paint(cover.Bounds)
	}
	var out bytes.Buffer
	if (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, part) != nil {
		return picture{}, false
	}
	p.png = out.Bytes()
	return p, true
}

func area(r image.Rectangle) int { return r.Dx() * r.Dy() }

func screenArea(tree *uitree.Tree) int { return area(image.Rectangle{Max: tree.Size()}) }
