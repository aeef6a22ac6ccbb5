package runtime

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
)

// ConnectError words a failure to connect to the device called name, with the fix.
func ConnectError(name string, err error) error {
	unavailable := func(format string, args ...any) error {
		return api.Errorf(api.CodeDeviceUnavailable, "cannot connect to %s: %w", name, fmt.Errorf(format, args...))
	}
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case api.CodeOf(err) != "":
		return fmt.Errorf("cannot connect to %s: %w", name, err)
	case errors.Is(err, adb.ErrUnauthorized):
		return unavailable("%w, then try again", err)
	case errors.Is(err, syscall.ECONNREFUSED):
		return unavailable("nothing listens there; on a phone, `adb tcpip 5555` makes adbd listen")
	case errors.Is(err, context.DeadlineExceeded):
		return unavailable("it is offline and does not answer; check its cable or network, or restart it")
	case errors.Is(err, adb.ErrNoDevice):
		return unavailable("%w; plug it in and turn on USB debugging", err)
	case errors.Is(err, adb.ErrProtocol), errors.Is(err, adb.ErrClosed):
		return unavailable("%w; check that this is an adbd's port, and not an adb server's or another program's", err)
	default:
		return unavailable("%w", err)
	}
}
