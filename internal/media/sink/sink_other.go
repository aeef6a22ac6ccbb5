//go:build !linux

package sink

import (
	"errors"
	"io"
)

var errNotLinux = errors.New("cameras and microphones need a daemon on Linux")

// OpenCamera fails.
func OpenCamera(string, int, int, int) (io.WriteCloser, error) { return nil, errNotLinux }

// MakeMicrophone fails.
func MakeMicrophone(string) error { return errNotLinux }

// OpenMicrophone fails.
func OpenMicrophone(string) (io.WriteCloser, error) { return nil, errNotLinux }
