package adb

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

// The ways that reaching a device can fail, for errors.Is.
var (
	// ErrUnauthorized means that the device does not trust the host's key.
	ErrUnauthorized = errors.New("not authorized")
	// ErrOffline means that the device is out of reach, silent, or not running Android.
	ErrOffline = errors.New("device is offline")
	// ErrNoDevice means that the adb server knows no such device.
	ErrNoDevice = errors.New("no such device")
	// ErrProtocol means that the peer sent something that is not ADB.
	ErrProtocol = errors.New("ADB protocol error")
	// ErrClosed means that the connection was lost or closed.
	ErrClosed = errors.New("ADB connection closed")
	// ErrRefused means that a service was refused, so nothing ran.
	ErrRefused = errors.New("service refused")
	// ErrNoServer means that no adb server answers.
	ErrNoServer = errors.New("no adb server")
)

// errorf returns an error of one of the kinds above, with its detail.
func errorf(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %w", kind, fmt.Errorf(format, args...))
}

// cutShort turns an end of file, where more was due, into ErrClosed.
func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errorf(ErrClosed, "the other side hung up")
	}
	return err
}

// lost describes a failed read or write of the underlying connection. The
// cause is not wrapped: an io.EOF there must not pass for a stream's clean end.
func lost(err error) error {
	if err = cutShort(err); errors.Is(err, ErrProtocol) || errors.Is(err, ErrClosed) {
		return err
	}
	return errorf(ErrClosed, "%s", err.Error())
}

// printable makes a peer's words safe to show in a terminal or a log.
func printable(text string) string {
	const limit = 512
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	return strings.TrimSpace(excerpt.Printable(text))
}
