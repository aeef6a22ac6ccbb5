package engine

import (
	"context"
	"slices"

	"github.com/superfarm/superfarm/internal/android/device"
)

// clickKeys press the button that has the focus: DPAD_CENTER, SPACE, ENTER and NUMPAD_ENTER.
var clickKeys = []device.Keycode{23, 62, device.KeyEnter, 160}

// Press presses a key once the screen is at rest.
func (d *Driver) Press(ctx context.Context, key device.Keycode) error {
	if err := d.Rest(ctx); err != nil {
		return err
	}
	if key == device.KeyHome {
		d.app = ""
	}
	if slices.Contains(clickKeys, key) {
		if err := d.allowKeys(ctx); err != nil {
			return err
		}
	}
	return d.sendKey(ctx, key)
}

func (d *Driver) sendKey(ctx context.Context, key device.Keycode) error {
	return d.Send(ctx, "the key press", func() error { return d.device.Key(ctx, key) })
}

// HideKeyboard closes the keyboard if it is up. Back does that, and would
// otherwise leave the screen.
func (d *Driver) HideKeyboard(ctx context.Context) error {
	if err := d.Rest(ctx); err != nil {
		return err
	}
	var shown bool
	err := d.Await(ctx, func() (err error) {
		shown, err = d.device.KeyboardShown(ctx)
		return err
	})
	if err != nil || !shown {
		return err
	}
	return d.sendKey(ctx, device.KeyBack)
}
