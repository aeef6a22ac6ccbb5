// Package router is the network sidecar: the program that stands between an
// Android, or a gateway's members, and everything else.
package router

import (
	"context"
	"errors"
)

// Main runs the sidecar until ctx ends.
func Main(ctx context.Context) error { return errors.ErrUnsupported }
