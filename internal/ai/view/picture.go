package view

import (
	"bytes"
	"context"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"slices"

	"golang.org/x/image/draw"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// PictureType is the media type of a Picture.
const PictureType = "image/jpeg"

const pictureTries = 3

// Camera is what Picture needs of an Android.
type Camera interface {
	Read(ctx context.Context) (*uitree.Tree, error)
	Screenshot(ctx context.Context) ([]byte, error)
}

// Picture is a screenshot that a model may see.
type Picture struct {
	Data []byte
	Size image.Point
	// Blanked counts the places that were painted over.
	Blanked int
}

// Picture takes a screenshot whose longer side is at most longest, with all that
// the listing withholds painted over. Only a reading says where that is, so the
// screen is read before and after, and there is no picture unless the two agree.
func (p Policy) Picture(ctx context.Context, camera Camera, longest int) (Picture, error) {
	before, err := camera.Read(ctx)
	for try := 0; err == nil && try < pictureTries; try++ {
		data, failed := camera.Screenshot(ctx)
		if failed != nil {
			return Picture{}, failed
		}
		shot, failed := png.Decode(bytes.NewReader(data))
		if failed != nil {
			return Picture{}, failed
		}
		var after *uitree.Tree
		if after, err = camera.Read(ctx); err != nil {
			break
		}
		if was, is := p.stencil(before), p.stencil(after); stoodStill(was, is, shot.Bounds().Size()) {
			return develop(shot, is, longest)
		}
		before = after
	}
	if err != nil {
		return Picture{}, api.Errorf(api.CodeScreenError, "there is no screenshot, since the screen cannot be read to find the fields that must be blanked: %w", err)
	}
	return Picture{}, api.Errorf(api.CodeScreenError, "there is no screenshot, since the screen kept moving and its fields could not be blanked; try again when it is still")
}

// stencil says which parts of a screen may be shown: its windows, less the blanks.
// Around a dialog lies a window of which a reading says nothing.
type stencil struct {
	app             string
	size            image.Point
	windows, blanks []image.Rectangle
}

func stoodStill(was, is stencil, shot image.Point) bool {
	return was.app == is.app && was.size == shot && is.size == shot && slices.Equal(was.windows, is.windows) && slices.Equal(was.blanks, is.blanks)
}

func (p Policy) stencil(tree *uitree.Tree) stencil {
	safe := p.Withhold(tree)
	s, typing := stencil{app: tree.Package(), size: tree.Size()}, false
	var compare func(n, shown *uitree.Node)
	compare = func(n, shown *uitree.Node) {
		if n.Visible() && (n.Password || n.Text != shown.Text || n.Desc != shown.Desc || n.Hint != shown.Hint) {
			s.blanks, typing = append(s.blanks, n.Bounds), typing || n.Focused
		}
		for i, child := range n.Children {
			compare(child, shown.Children[i])
		}
	}
	for i, root := range tree.Roots {
		s.windows = append(s.windows, root.Bounds)
		compare(root, safe.Roots[i])
	}
	for i, c := range tree.Covers {
		s.windows = append(s.windows, c.Bounds)
		switch {
		case c.Keyboard && typing: // its suggestions repeat what was typed
			s.blanks = append(s.blanks, c.Bounds)
		case c.Root != nil:
			compare(c.Root, safe.Covers[i].Root)
		}
	}
	for i, toast := range tree.Toasts {
		if toast.Text != safe.Toasts[i].Text { // and it does not say where it is
			s.blanks = append(s.blanks, image.Rectangle{Max: s.size})
		}
	}
	return s
}

var paint = image.NewUniform(color.Gray{Y: 0x80})

// blank returns a copy of a screenshot with only what the stencil lets through.
func (s stencil) blank(shot image.Image) *image.RGBA {
	canvas := image.NewRGBA(shot.Bounds())
	draw.Draw(canvas, canvas.Rect, paint, image.Point{}, draw.Src)
	for _, r := range s.windows {
		draw.Draw(canvas, r, shot, r.Min, draw.Src)
	}
	for _, r := range s.blanks {
		draw.Draw(canvas, r, paint, image.Point{}, draw.Src)
	}
	return canvas
}

func develop(shot image.Image, s stencil, longest int) (Picture, error) {
	canvas := s.blank(shot)
	if long := max(s.size.X, s.size.Y); long > longest {
		small := image.NewRGBA(image.Rect(0, 0, max(s.size.X*longest/long, 1), max(s.size.Y*longest/long, 1)))
		draw.BiLinear.Scale(small, small.Rect, canvas, canvas.Rect, draw.Src, nil)
		canvas = small
	}
	var out bytes.Buffer
	err := jpeg.Encode(&out, canvas, &jpeg.Options{Quality: 80})
	return Picture{Data: out.Bytes(), Size: canvas.Rect.Size(), Blanked: len(s.blanks)}, err
}
