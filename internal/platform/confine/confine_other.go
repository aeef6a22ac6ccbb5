//go:build !linux

package confine

// Check returns ErrUnsupported.
func Check() error { return ErrUnsupported }

// Self returns ErrUnsupported.
func Self(Rules) error { return ErrUnsupported }

// DropRoot returns ErrUnsupported.
func DropRoot() error { return ErrUnsupported }
