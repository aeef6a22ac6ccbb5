//go:build !linux

package lab

import "errors"

func inNetwork(string, func() error) error { return errors.ErrUnsupported }

func enclose() error { return errors.New("it needs Linux") }
