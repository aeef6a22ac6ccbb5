//go:build !linux

package router

import (
	"context"
	"errors"
)

// Main runs the sidecar, which needs Linux.
func Main(context.Context) error { return errors.New("a sidecar runs only on Linux") }
