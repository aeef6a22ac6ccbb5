package datadir

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Copy fills the folder to, which must be empty, with what is in from, as
// `cp -a` would: Android does not boot on data that has lost its owners, modes,
// links or extended attributes. No link is followed. Sockets, pipes and devices
// are left out, as their programs make them again.
func Copy(ctx context.Context, to, from string) error {
	c := copier{ctx: ctx, linked: map[inode]string{}}
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	return c.folder(to, from, info)
}

type copier struct {
	ctx    context.Context
	linked map[inode]string // the copy of each file that has several names
}

// inode is a file's device and its number there.
type inode [2]uint64

func (c copier) folder(to, from string, info fs.FileInfo) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := c.entry(filepath.Join(to, entry.Name()), filepath.Join(from, entry.Name())); err != nil {
			return err
		}
	}
	// Last, as filling it changes its time, and its mode may not let it be filled.
	return copyAttributes(to, from, info)
}

func (c copier) entry(to, from string) error {
	if err := context.Cause(c.ctx); err != nil {
		return err
	}
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		if err := os.Mkdir(to, 0o700); err != nil {
			return err
		}
		return c.folder(to, from, info)
	case fs.ModeSymlink:
		var target string
		if target, err = os.Readlink(from); err == nil {
			err = os.Symlink(target, to)
		}
	case 0:
		if id, several := inodeOf(info); several {
			if first, ok := c.linked[id]; ok {
				return os.Link(first, to)
			}
			c.linked[id] = to
		}
		err = copyFile(to, from, info.Size())
	default:
		return nil
	}
	if err != nil {
		return err
	}
	return copyAttributes(to, from, info)
}

// copyFile keeps holes, so that a sparse file takes no more room than it did.
func copyFile(to, from string, size int64) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer target.Close()
	for start, end := nextData(source, 0, size); start < size; start, end = nextData(source, end, size) {
		if _, err := io.Copy(io.NewOffsetWriter(target, start), io.NewSectionReader(source, start, end-start)); err != nil {
			return err
		}
	}
	if err := target.Truncate(size); err != nil {
		return err
	}
	return target.Close()
}
