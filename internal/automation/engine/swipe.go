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
	if tree != nil && isTap(tree, from, to) {
		err = d.allow(tree, from)
	}
	if err != nil {
		return err
	}
	err = d.Send(ctx, "the swipe", func() error { return d.device.Swipe(ctx, from, to, duration) })
	d.last.took, d.last.swiped = d.last.took-duration, true
	return err
}

// isTap reports whether a swipe could press what it starts on. It does if it
// stays on that, unless it goes far enough for a list around it to scroll instead.
func isTap(tree *uitree.Tree, from, to image.Point) bool {
	way := to.Sub(from)
	across, along := max(way.X, -way.X), max(way.Y, -way.Y)
	if max(across, along) < thinnest(tree) {
		return true
	}
	stays := false
	for _, n := range tree.Nodes {
		if !n.Visible() || !from.In(n.Bounds) {
			continue
		}
		if n.Scrollable && scrollsSideways(n) == (across > along) {
			return false
		}
		if n.Clickable || n.LongClickable {
			stays = to.In(n.Bounds.Inset(-thinnest(tree)))
		}
	}
	return stays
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
