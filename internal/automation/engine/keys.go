package engine

import (
	"context"

	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

func (r *run) key(ctx context.Context, a flow.Key) error {
	key, err := device.ParseKey(a.Name.Expand(r.values))
	if err != nil {
		return err
	}
	return r.press(ctx, key)
}

// press presses a key once the screen is at rest.
func (r *run) press(ctx context.Context, key device.Keycode) error {
	if err := r.rest(ctx); err != nil {
		return err
	}
	if key == device.KeyHome {
		r.app = ""
	}
	return r.sendKey(ctx, key)
}

func (r *run) sendKey(ctx context.Context, key device.Keycode) error {
	return r.send(ctx, "the key press", func() error { return r.device.Key(ctx, key) })
}

func (r *run) back(ctx context.Context, a flow.Back) error {
	for range a.Presses {
		if a.Until != nil {
			if holds, err := r.decide(ctx, a.Until); holds || err != nil {
				return err
			}
		}
		if err := r.press(ctx, device.KeyBack); err != nil {
			return err
		}
	}
	if a.Until == nil {
		return nil
	}
	return r.waitFor(ctx, a.Until)
}
