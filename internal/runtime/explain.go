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
	var fix string
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case api.CodeOf(err) != "":
		return fmt.Errorf("cannot connect to %s: %w", name, err)
	case errors.Is(err, adb.ErrUnauthorized):
		fix = "unlock it, accept \"Allow USB debugging?\" with \"Always allow\" ticked, and try again"
	case errors.Is(err, adb.ErrNoDevice):
		fix = "plug it in and turn on USB debugging; `adb devices` must list it"
	case errors.Is(err, syscall.ECONNREFUSED):
		fix = "nothing listens there; on a phone, `adb tcpip 5555` makes adbd listen"
	case errors.Is(err, adb.ErrOffline), errors.Is(err, context.DeadlineExceeded):
		fix = "it does not answer, so reconnect or restart it"
	case errors.Is(err, adb.ErrProtocol), errors.Is(err, adb.ErrClosed):
		fix = "check that this is an adbd's port, and not an adb server's or another program's"
	default:
		return api.Errorf(api.CodeDeviceUnavailable, "cannot connect to %s: %w", name, err)
	}
	return api.Errorf(api.CodeDeviceUnavailable, "cannot connect to %s: %w; %s", name, err, fix)
}
