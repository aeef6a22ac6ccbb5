//go:build !linux && !darwin

package socket

import "errors"

func peer(int) (int, error) { return 0, errors.ErrUnsupported }
