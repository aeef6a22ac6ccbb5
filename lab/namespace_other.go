//go:build !linux

package lab

import "errors"

func inNetwork(string, func() error) error { return errors.ErrUnsupported }
