package engine

import (
	"context"
	"strings"

	"github.com/superfarm/superfarm/internal/android/device"
)

// Press presses a key once the screen is at rest.
func (d *Driver) Press(ctx context.Context, key device.Keycode) error {
	if err := d.Rest(ctx); err != nil {
		return err
	}
	if err := d.allowCopy(ctx, key); err != nil {
		return err
	}
	if err := d.modelMayPress(ctx, key); err != nil {
		return err
	}
	if key == device.KeyHome {
		d.app, d.visited = "", nil
	}
	if clicks(key) {
		if err := d.allowKeys(ctx); err != nil {
			return err
		}
	}
	return d.sendKey(ctx, key)
}

func (d *Driver) sendKey(ctx context.Context, key device.Keycode) error {
	return d.Send(ctx, "the key press", func() error { return d.device.Key(ctx, key) })
}

// sendTyped types a text. A tab or a line break in it may give the focus to a
// button, which a space or another line break would then press.
func (d *Driver) sendTyped(ctx context.Context, text string) error {
	for {
		piece := text
		if i := strings.IndexAny(text, "\t\n"); i >= 0 && d.mayForbid() {
			piece = text[:i+1]
		}
		err := d.Send(ctx, "the text", func() error { return d.device.Type(ctx, piece) })
		if text = text[len(piece):]; err != nil || text == "" {
			return err
		}
		if err := d.allowKeys(ctx); err != nil {
			return err
		}
	}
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
