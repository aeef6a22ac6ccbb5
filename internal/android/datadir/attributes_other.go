//go:build !linux

package datadir

import (
	"errors"
	"io/fs"
	"os"
)

// Only a simulated Android's data is handled here, which is Plain.

const openFlags = 0

func inodeOf(fs.FileInfo) (id inode, severalNames bool) { return inode{}, false }

func nextData(_ *os.File, offset, size int64) (start, end int64) { return offset, size }

func reflink(_, _ *os.File) bool { return false }

func syncFileSystem(string) error { return errors.ErrUnsupported }

func readAttributes(_ string, info fs.FileInfo) (attributes, error) {
	return attributes{mode: unixMode(info.Mode()), modified: info.ModTime()}, nil
}

func setAttributes(string, *entry) error { return errors.ErrUnsupported }
