package datadir

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// openFlags keep a file that was swapped for a link or a pipe from being
// followed or waited on, and spare Go the calls that would ask for the latter.
const openFlags = unix.O_NOFOLLOW | unix.O_NONBLOCK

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
	return min(start, size), min(end, size)
}

// reflink makes an empty file share the blocks of another, if the file system can.
func reflink(to, from *os.File) bool {
	return unix.IoctlFileClone(int(to.Fd()), int(from.Fd())) == nil
}

// syncFileSystem is one call for any number of files.
func syncFileSystem(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return os.NewSyscallError("syncfs", unix.Syncfs(int(f.Fd())))
}

func readAttributes(path string, info fs.FileInfo) (attributes, error) {
	stat := info.Sys().(*syscall.Stat_t)
	extended, err := readExtended(path)
	if err != nil {
		return attributes{}, &fs.PathError{Op: "reading the extended attributes of", Path: path, Err: err}
	}
	return attributes{mode: unixMode(info.Mode()), uid: int(stat.Uid), gid: int(stat.Gid), modified: info.ModTime(), extended: extended}, nil
}

func readExtended(path string) (all []xattr, err error) {
	names, err := sized(func(b []byte) (int, error) { return unix.Llistxattr(path, b) })
	if errors.Is(err, unix.ENOTSUP) {
		return nil, nil
	} else if names == "" {
		return nil, err
	}
	for _, name := range slices.Sorted(strings.SplitSeq(strings.TrimSuffix(names, "\x00"), "\x00")) {
		value, err := sized(func(b []byte) (int, error) { return unix.Lgetxattr(path, name, b) })
		if err != nil {
			return nil, err
		}
		all = append(all, xattr{name, value})
	}
	return all, nil
}

// sized makes a call that fills a buffer: first a small one, then the largest that the kernel fills.
func sized(call func([]byte) (int, error)) (string, error) {
	buffer := make([]byte, 256)
	n, err := call(buffer)
	if errors.Is(err, unix.ERANGE) {
		buffer = make([]byte, 64<<10)
		n, err = call(buffer)
	}
	if err != nil {
		return "", err
	}
	return string(buffer[:n]), nil
}

// isTheHosts reports whether an attribute that could not be set is none of
// Android's concern. A host with SELinux gives labels by its own policy, and Btrfs
// notes its compression on each file, which no other file system takes.
func isTheHosts(name string, err error) bool {
	return (name == selinuxLabel || strings.HasPrefix(name, "btrfs.")) && !errors.Is(err, unix.ENOSPC)
}

// setAttributes goes in this order because a change of owner clears the
// set-id bits and a file's capabilities.
func setAttributes(path string, e *entry) error {
	if err := os.Lchown(path, e.uid, e.gid); err != nil {
		return err
	}
	for _, x := range e.extended {
		if err := unix.Lsetxattr(path, x.name, []byte(x.value), 0); err != nil && !isTheHosts(x.name, err) {
			return &fs.PathError{Op: "setting the attribute " + x.name + " of", Path: path, Err: err}
		}
	}
	if e.kind != kindSymlink {
		if err := unix.Chmod(path, uint32(e.mode)); err != nil {
			return &fs.PathError{Op: "chmod", Path: path, Err: err}
		}
	}
	at, err := unix.TimeToTimespec(e.modified)
	if err == nil {
		err = unix.UtimesNanoAt(unix.AT_FDCWD, path, []unix.Timespec{at, at}, unix.AT_SYMLINK_NOFOLLOW)
	}
	return os.NewSyscallError("utimensat", err)
}
