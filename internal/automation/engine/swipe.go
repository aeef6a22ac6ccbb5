package engine

import (
	"context"
	"image"
	"math"
	"time"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

// Swipe drags a finger between two pixels, once the screen is at rest.
func (d *Driver) Swipe(ctx context.Context, from, to image.Point, duration time.Duration) error {
	if err := d.Rest(ctx); err != nil {
		return err
	}
	tree, err := d.screenToCheck(ctx)
	if tree != nil && works(tree, from, to, duration) {
		err = d.allow(tree, from)
	} else if err == nil {
		err = d.modelMayTouch(tree, from)
	}
	if err != nil {
		return err
	}
	err = d.Send(ctx, "the swipe", func() error { return d.device.Swipe(ctx, from, to, duration) })
	d.last.took, d.last.swiped = d.last.took-duration, true
	return err
}

// Area returns the bounds of an element or, for nil, of the screen as it is now rotated.
func (d *Driver) Area(ctx context.Context, of Finder) (within image.Rectangle, err error) {
	if of != nil {
		err = d.AwaitScreen(ctx, func(tree *uitree.Tree) error {
			n, err := container(of, tree)
			if err == nil {
				within = largestOutside(n.Bounds, keyboard(tree))
			}
			return err
		})
		return within, seeking(err, of.String())
	}
	if err := d.Rest(ctx); err != nil {
		return within, err
	}
	if d.fresh() && d.reading.Display != (image.Point{}) {
		return image.Rectangle{Max: d.reading.Display}, nil
	}
	err = d.Await(ctx, func() error {
		display, err := d.device.Display(ctx)
		within = image.Rect(0, 0, display.Width, display.Height)
		return err
	})
	return within, err
}

// Pixel returns the pixel at a point of an area.
func Pixel(within image.Rectangle, p flow.Point) image.Point {
	within.Min = image.Pt(max(within.Min.X, 0), max(within.Min.Y, 0))
	along := func(fraction float64, size int) int { return min(int(math.Round(fraction*float64(size))), size-1) }
	return within.Min.Add(image.Pt(along(p.X, within.Dx()), along(p.Y, within.Dy())))
}
