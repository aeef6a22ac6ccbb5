//go:build !linux

package datadir

import (
	"io/fs"
	"os"
)

// Only a simulated Android's data is copied here, which is plain files.

func inodeOf(fs.FileInfo) (id inode, severalNames bool) { return inode{}, false }

func nextData(_ *os.File, offset, size int64) (start, end int64) { return offset, size }

func copyAttributes(to, _ string, info fs.FileInfo) error {
	if info.Mode().Type() == fs.ModeSymlink {
		return nil
	}
	if err := os.Chtimes(to, info.ModTime(), info.ModTime()); err != nil {
		return err
	}
	return os.Chmod(to, info.Mode())
}
