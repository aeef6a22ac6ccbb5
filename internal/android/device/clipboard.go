package device

import (
	"context"
	"errors"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uia2"
)

// CheckClipboard refuses a text that is too long for SetClipboard.
func CheckClipboard(text string) error {
	if !uia2.Fits(text) {
		return api.Errorf(api.CodeValidation, "the text has %d bytes, and the limit for the clipboard is 32,000; push it as a file instead", len(text))
	}
	return nil
}

// SetClipboard puts text on the clipboard, which takes the server. No error holds any of the text.
func (d *Device) SetClipboard(ctx context.Context, text string) error {
	if err := CheckClipboard(text); err != nil {
		return err
	}
	var refused bool
	leave, err := d.insistOnServer(ctx, "set the clipboard", func(ctx context.Context, s *server) error {
		err := s.SetClipboard(ctx, text)
		if refused = errors.Is(err, uia2.ErrNotSet); refused {
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	leave()
	if refused {
		return api.Errorf(api.CodeCommandFailed, "could not set the clipboard: Android refused the text; wake and unlock the device, and try again")
	}
	return nil
}

// ClearClipboard puts an empty text on the clipboard. The shell has no command
// for that, so it reports false where the server cannot be used.
func (d *Device) ClearClipboard(ctx context.Context) (cleared bool, err error) {
	leave, err := d.takeTurn(ctx, "clear the clipboard")
	if err != nil {
		return false, err
	}
	defer leave()
	if d.server == nil {
		defer d.stopServer()
	}
	err = d.withServer(ctx, d.readTimeout, false, func(ctx context.Context, s *server) error {
		err := s.SetClipboard(ctx, "")
		if cleared = err == nil; errors.Is(err, uia2.ErrNotSet) {
			return nil
		}
		return err
	})
	if _, without := errors.AsType[*noServerError](err); without {
		return false, nil
	}
	return cleared, err
}
