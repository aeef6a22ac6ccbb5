package engine

import (
	"fmt"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// What follows is for scripts of other tools, whose commands do more than a flow's.

// Faultyf returns an error for a mistake in the script itself, which is never forgiven or tried again.
func Faultyf(format string, args ...any) error {
	return &failure{message: fmt.Sprintf(format, args...), final: true}
}

// HasSecrets reports whether the run has anything to hide so far.
func (d *Driver) HasSecrets() bool { return d.veil.active() }

// PaintOver makes a screenshot fit to Attach. tree describes the same screen, and may be nil.
func (d *Driver) PaintOver(png []byte, tree *uitree.Tree) ([]byte, error) {
	if !d.veil.active() {
		return png, nil
	}
	return d.veil.blackOut(png, tree)
}

// IsOverdue reports whether an error is that of a wait whose time was up.
func IsOverdue(err error) bool {
	f := asFailure(err)
	return f != nil && f.code == api.CodeTimeout
}
