package device

import (
	"context"
	"errors"

	"github.com/superfarm/superfarm/internal/android/uia2"
)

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
