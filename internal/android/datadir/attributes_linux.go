package datadir

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// maxAttribute is the kernel's limit on a value, and on the list of names.
const maxAttribute = 64 << 10

func inodeOf(info fs.FileInfo) (id inode, severalNames bool) {
	stat := info.Sys().(*syscall.Stat_t)
	return inode{stat.Dev, stat.Ino}, stat.Nlink > 1
}

// nextData returns the first stretch of a file, at or after an offset, that is no hole.
func nextData(f *os.File, offset, size int64) (start, end int64) {
	start, err := f.Seek(offset, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) {
		return size, size
	}
	if err == nil {
		end, err = f.Seek(start, unix.SEEK_HOLE)
	}
	if err != nil {
		return offset, size
	}
	return start, end
}

// copyAttributes goes in this order because a change of owner clears the
// set-id bits and a file's capabilities.
func copyAttributes(to, from string, info fs.FileInfo) error {
	stat := info.Sys().(*syscall.Stat_t)
	if err := os.Lchown(to, int(stat.Uid), int(stat.Gid)); err != nil {
		return err
	}
	if err := copyExtended(to, from); err != nil {
		return &fs.PathError{Op: "copying the extended attributes of", Path: from, Err: err}
	}
	if info.Mode().Type() != fs.ModeSymlink {
		if err := os.Chmod(to, info.Mode()); err != nil {
			return err
		}
	}
	return unix.UtimesNanoAt(unix.AT_FDCWD, to, []unix.Timespec{unix.Timespec(stat.Atim), unix.Timespec(stat.Mtim)}, unix.AT_SYMLINK_NOFOLLOW)
}

func copyExtended(to, from string) error {
	size, err := unix.Llistxattr(from, nil)
	if size == 0 || errors.Is(err, unix.ENOTSUP) {
		return nil
	}
	buffer := make([]byte, maxAttribute)
	if size, err = unix.Llistxattr(from, buffer); err != nil {
		return err
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(string(buffer[:size]), "\x00"), "\x00") {
		if size, err = unix.Lgetxattr(from, name, buffer); err == nil {
			err = unix.Lsetxattr(to, name, buffer[:size], 0)
		}
		// A host with SELinux gives labels by its own policy.
		if err != nil && name != "security.selinux" {
			return err
		}
	}
	return nil
}
