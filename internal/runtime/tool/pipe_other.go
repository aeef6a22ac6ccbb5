//go:build !linux

package tool

import (
	"errors"
	"os"
)

// MakePipe fails: the engine is not on this kernel.
func MakePipe(string) (*os.File, error) { return nil, errors.ErrUnsupported }

func openPipe(string) (*os.File, error) { return nil, errors.ErrUnsupported }
