package control

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"math"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// Tap touches one point on each Android.
func (s *Service) Tap(ctx context.Context, caller *auth.Caller, req api.TapRequest) (api.Results, error) {
	return s.touch(ctx, caller, req.InputTarget, req.Normalized, []place{{req.X, req.Y}},
		func(ctx context.Context, d *device.Device, at []image.Point) (string, error) {
			return fmt.Sprintf("tapped %v", at[0]), d.Tap(ctx, at[0])
		})
}

// LongPress holds one point on each Android.
func (s *Service) LongPress(ctx context.Context, caller *auth.Caller, req api.LongPressRequest) (api.Results, error) {
	hold, err := gestureTime(req.Millis, 700)
	if err != nil {
		return api.Results{}, err
	}
	return s.touch(ctx, caller, req.InputTarget, req.Normalized, []place{{req.X, req.Y}},
		func(ctx context.Context, d *device.Device, at []image.Point) (string, error) {
			return fmt.Sprintf("held %v", at[0]), d.LongPress(ctx, at[0], hold)
		})
}

// Swipe drags a finger on each Android.
func (s *Service) Swipe(ctx context.Context, caller *auth.Caller, req api.SwipeRequest) (api.Results, error) {
	duration, err := gestureTime(req.Millis, 300)
	if err != nil {
		return api.Results{}, err
	}
	return s.touch(ctx, caller, req.InputTarget, req.Normalized, []place{{req.X1, req.Y1}, {req.X2, req.Y2}},
		func(ctx context.Context, d *device.Device, at []image.Point) (string, error) {
			return fmt.Sprintf("swiped from %v to %v", at[0], at[1]), d.Swipe(ctx, at[0], at[1], duration)
		})
}

// Text types into the focused field of each Android.
func (s *Service) Text(ctx context.Context, caller *auth.Caller, req api.TextRequest) (api.Results, error) {
	if err := device.CheckTypable(req.Value); err != nil {
		return api.Results{}, err
	}
	return s.input(ctx, caller, req.InputTarget, func(ctx context.Context, h *farm.Handle) (string, error) {
		Rouse(ctx, h)
		return "typed", h.Device().Type(ctx, req.Value)
	})
}

// Key presses a key on each Android.
func (s *Service) Key(ctx context.Context, caller *auth.Caller, req api.KeyRequest) (api.Results, error) {
	key, err := device.ParseKey(req.Name)
	if err != nil {
		return api.Results{}, err
	}
	return s.input(ctx, caller, req.InputTarget, func(ctx context.Context, h *farm.Handle) (string, error) {
		// Woken first, a sleeping phone would be put back to sleep by POWER.
		if key != device.KeySleep && key.String() != "POWER" {
			Rouse(ctx, h)
		}
		return "pressed " + key.String(), h.Device().Key(ctx, key)
	})
}

// input does something on each target at once and waits for all of them.
func (s *Service) input(ctx context.Context, caller *auth.Caller, target api.InputTarget, do func(context.Context, *farm.Handle) (string, error)) (api.Results, error) {
	ids, err := s.Farm.Targets(caller, target)
	if err != nil {
		return api.Results{}, err
	}
	return task.Each(ids, func(id int) (string, error) { return ask(ctx, s, caller, id, farm.Act, do) }), nil
}

// place is a point as a request gives it.
type place struct{ x, y float64 }

// touch maps places to each Android's screen, as it is turned now, for a gesture.
func (s *Service) touch(ctx context.Context, caller *auth.Caller, target api.InputTarget, normalized *bool, places []place,
	gesture func(context.Context, *device.Device, []image.Point) (string, error),
) (api.Results, error) {
	pixels := normalized != nil && !*normalized
	for _, p := range places {
		switch {
		case pixels && (min(p.x, p.y) < 0 || max(p.x, p.y) > math.MaxInt16):
			return api.Results{}, api.Errorf(api.CodeValidation, "(%v, %v) is on no screen; pixels count from 0 at the top left", p.x, p.y)
		case !pixels && (min(p.x, p.y) < 0 || max(p.x, p.y) > 1):
			return api.Results{}, api.Errorf(api.CodeValidation, "(%v, %v) is off the screen, which runs from 0 to 1 each way; for pixels, add --pixels (normalized: false)", p.x, p.y)
		}
	}
	return s.input(ctx, caller, target, func(ctx context.Context, h *farm.Handle) (string, error) {
		Rouse(ctx, h)
		screen, err := h.Device().Display(ctx)
		if err != nil && !pixels {
			return "", err
		}
		points := make([]image.Point, len(places))
		for i, p := range places {
			if !pixels {
				points[i] = image.Pt(scale(p.x, screen.Width), scale(p.y, screen.Height))
				continue
			}
			// Pixels need no screen size, so they serve a device that will not tell it.
			if points[i] = image.Pt(int(p.x), int(p.y)); err == nil && (points[i].X >= screen.Width || points[i].Y >= screen.Height) {
				return "", api.Errorf(api.CodeValidation, "%v is off its screen, which is now %dx%d", points[i], screen.Width, screen.Height)
			}
		}
		return gesture(ctx, h.Device(), points)
	})
}

func scale(share float64, size int) int { return min(int(share*float64(size)), size-1) }

func gestureTime(millis, otherwise int) (time.Duration, error) {
	if limit := int(device.MaxGesture.Milliseconds()); millis < 0 || millis > limit {
		return 0, api.Errorf(api.CodeValidation, "ms: %d is not from 1 to %d", millis, limit)
	}
	return time.Duration(cmp.Or(millis, otherwise)) * time.Millisecond, nil
}
