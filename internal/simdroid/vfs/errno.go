package vfs

import (
	"errors"
	"io/fs"
	"syscall"
)

// Errno is a failure in the words of Android's C library. It never carries a
// path of the host.
type Errno string //nolint:errname // named after syscall.Errno

// The failures that the file system reports.
const (
	ErrNotExist   Errno = "No such file or directory"
	ErrPermission Errno = "Permission denied"
	ErrNotOwner   Errno = "Operation not permitted"
	ErrExist      Errno = "File exists"
	ErrIsDir      Errno = "Is a directory"
	ErrNotDir     Errno = "Not a directory"
	ErrNotEmpty   Errno = "Directory not empty"
	ErrReadOnly   Errno = "Read-only file system"
	ErrNoSpace    Errno = "No space left on device"
	ErrTooLong    Errno = "File name too long"
	ErrInvalid    Errno = "Invalid argument"
	ErrBusy       Errno = "Device or resource busy"
	ErrTooMany    Errno = "Too many open files"
	ErrNoDevice   Errno = "No such device or address"
	ErrBadFile    Errno = "Bad file descriptor"
	ErrNoMemory   Errno = "Out of memory"
	ErrIO         Errno = "I/O error"
)

func (e Errno) Error() string { return string(e) }

// Is matches the same failure of the host, and through that the errors of package fs.
func (e Errno) Is(target error) bool {
	number, ok := map[Errno]syscall.Errno{
		ErrNotExist: syscall.ENOENT, ErrPermission: syscall.EACCES, ErrNotOwner: syscall.EPERM, ErrExist: syscall.EEXIST,
		ErrIsDir: syscall.EISDIR, ErrNotDir: syscall.ENOTDIR, ErrReadOnly: syscall.EROFS, ErrNoSpace: syscall.ENOSPC,
		ErrTooLong: syscall.ENAMETOOLONG,
	}[e]
	return ok && errors.Is(number, target) || e == ErrInvalid && target == fs.ErrInvalid
}

// fromHost rewords an error of the host's file system.
func fromHost(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOTEMPTY):
		return ErrNotEmpty
	case errors.Is(err, fs.ErrNotExist):
		return ErrNotExist
	case errors.Is(err, fs.ErrExist):
		return ErrExist
	case errors.Is(err, syscall.ENOTDIR):
		return ErrNotDir
	case errors.Is(err, syscall.ENOSPC):
		return ErrNoSpace
	case errors.Is(err, syscall.EINVAL):
		return ErrInvalid
	}
	return ErrIO
}
