//go:build unix

package cli

import (
	"io/fs"
	"syscall"
)

// newFileMode is the mode that the user wants new files to have.
func newFileMode() fs.FileMode {
	mask := syscall.Umask(0o077) // the only way to read it is to set it
	syscall.Umask(mask)
	return 0o666 &^ fs.FileMode(mask)
}
