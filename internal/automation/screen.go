package automation

import (
	"context"
	"image"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// ElementAt returns the element at a point of an Android's screen, and what a
// flow would call it. The point is from 0 to 1 across the screen, or in pixels.
func (s *Service) ElementAt(ctx context.Context, caller *auth.Caller, id int, x, y float64, pixels bool) (found api.ElementAt, err error) {
	err = s.Farm.With(ctx, caller, id, farm.Look, func(ctx context.Context, h *farm.Handle) error {
		display, err := h.Device().Display(ctx)
		if err != nil {
			return err
		}
		width, height := float64(display.Width), float64(display.Height)
		if !pixels {
			x, y = x*width, y*height
		}
		if inside := x >= 0 && x <= width && y >= 0 && y <= height; !inside {
			return api.Errorf(api.CodeValidation, "the point is off the screen: x and y are from 0 to 1 or, with pixels, up to %d and %d", display.Width, display.Height)
		}
		tree, err := h.Device().Dump(ctx)
		if err != nil {
			return err
		}
		point := image.Pt(min(int(x), display.Width-1), min(int(y), display.Height-1))
		n := element.PointedAt(tree, point)
		if n == nil {
			return api.Errorf(api.CodeNotFound, "there is no element at pixel %d,%d; `sf screen %d` lists them", point.X, point.Y, id)
		}
		found.Element = tree.Listing([]*uitree.Node{n}).Elements[0]
		if q, ok := element.Name(tree, n); ok {
			found.Selector = q.YAML()
		}
		return nil
	})
	return found, err
}
