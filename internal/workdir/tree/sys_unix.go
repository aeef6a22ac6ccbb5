//go:build linux || darwin

package tree

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/superfarm/superfarm/api"
)

const (
	// With these a pipe or a terminal that has just taken a file's place neither blocks nor becomes ours.
	asFile   = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY
	asFolder = unix.O_RDONLY | unix.O_DIRECTORY
	asNew    = unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL
)

// again repeats a call that a signal has interrupted, as one may on a network's file system.
func again(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func descriptor(dir *os.File) int {
	if dir == nil {
		return unix.AT_FDCWD
	}
	return int(dir.Fd())
}

// openAt opens one name in a folder, and never what a link leads to.
func openAt(dir *os.File, name string, how int, perm fs.FileMode) (*os.File, error) {
	var fd int
	err := again(func() (err error) {
		fd, err = unix.Openat(descriptor(dir), name, how|unix.O_NOFOLLOW|unix.O_CLOEXEC, uint32(perm))
		return err
	})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// lookAt describes one name in a folder. With a nil dir it is a whole path, whose links are followed.
func lookAt(dir *os.File, name string) (status, error) {
	if dir == nil {
		return look(func(st *unix.Stat_t) error { return unix.Stat(name, st) })
	}
	return look(func(st *unix.Stat_t) error { return unix.Fstatat(descriptor(dir), name, st, unix.AT_SYMLINK_NOFOLLOW) })
}

func lookOpen(f *os.File) (status, error) {
	return look(func(st *unix.Stat_t) error { return unix.Fstat(descriptor(f), st) })
}

func look(call func(*unix.Stat_t) error) (status, error) {
	var st unix.Stat_t
	err := again(func() error { return call(&st) })
	s := status{
		id:   identity{uint64(st.Dev), st.Ino}, //nolint:unconvert // it is narrower on some systems
		kind: api.PathSpecial, perm: fs.FileMode(st.Mode) & fs.ModePerm, size: st.Size, uid: int(st.Uid), gid: int(st.Gid),
		modified: st.Mtim.Nano(), changed: st.Ctim.Nano(),
	}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		s.kind = api.PathFile
	case unix.S_IFDIR:
		s.kind = api.PathDirectory
	case unix.S_IFLNK:
		s.kind = api.PathSymlink
	}
	return s, err
}

func mkdirAt(dir *os.File, name string) error {
	return again(func() error { return unix.Mkdirat(descriptor(dir), name, 0o777) })
}

func removeAt(dir *os.File, name string, kind api.PathKind) error {
	how := 0
	if kind == api.PathDirectory {
		how = unix.AT_REMOVEDIR
	}
	return again(func() error { return unix.Unlinkat(descriptor(dir), name, how) })
}

// renameAt gives a file another name in its folder. Unless it may replace, that name must be free.
func renameAt(dir *os.File, from, to string, replace bool) error {
	fd := descriptor(dir)
	if replace {
		return again(func() error { return unix.Renameat(fd, from, fd, to) })
	}
	err := again(func() error { return renameNew(fd, from, to) })
	if errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) { // NFS has only links for this
		if err = again(func() error { return unix.Linkat(fd, from, fd, to, 0) }); err == nil {
			err = removeAt(dir, from, api.PathFile)
		}
	}
	return err
}
