//go:build !linux

package gpu

import (
	"errors"
	"syscall"
)

func detached() *syscall.SysProcAttr { return nil }

func signalGroup(int, syscall.Signal) error { return errors.ErrUnsupported }
