package simdroid

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

// syncFS is the file system as adbd's sync service sees it, from the folder "/".
type syncFS struct {
	fs  *vfs.FS
	uid int
	// fixedMkdir is not set on Android 9, whose adbd tries to give each folder that it makes under /data to the system.
	fixedMkdir bool
}

func fileInfo(info vfs.Info) adb.FileInfo {
	return adb.FileInfo{Name: info.Name(), Size: info.Size, Mode: info.Mode, ModTime: info.ModTime}
}

func (s syncFS) Stat(name string) (adb.FileInfo, error) {
	info, err := s.fs.Stat(s.uid, name)
	return fileInfo(info), err
}

func (s syncFS) Lstat(name string) (adb.FileInfo, error) {
	info, err := s.fs.Lstat(s.uid, name)
	return fileInfo(info), err
}

func (s syncFS) ReadDir(name string) ([]adb.FileInfo, error) {
	infos, err := s.fs.ReadDir(s.uid, name)
	list := make([]adb.FileInfo, len(infos))
	for i, info := range infos {
		list[i] = fileInfo(info)
	}
	return list, err
}

func (s syncFS) Open(name string) (io.ReadCloser, error) { return s.fs.Open(s.uid, name, vfs.Read) }

// Create does as adbd: it removes the old file, and gives everyone the owner's rights.
func (s syncFS) Create(name string, mode fs.FileMode) (io.WriteCloser, error) {
	if info, err := s.fs.Lstat(s.uid, name); err == nil && info.Mode.IsRegular() {
		_ = s.fs.Remove(s.uid, name) // if that is not allowed, opening says so
	}
	if err := s.makeFolders(path.Dir(path.Clean("/" + name))); err != nil {
		return nil, err
	}
	f, err := s.fs.Open(s.uid, name, vfs.Create)
	if owner := mode & 0o700; err == nil {
		_ = s.fs.Chmod(s.uid, name, mode|owner>>3|owner>>6) // adbd ignores this too
	}
	return f, err
}

func (s syncFS) makeFolders(dir string) error {
	_, err := s.fs.Stat(s.uid, dir)
	if !errors.Is(err, fs.ErrNotExist) || s.fixedMkdir || s.uid == vfs.Root || !strings.HasPrefix(dir, "/data/") {
		return s.fs.MkdirAll(s.uid, dir)
	}
	if err := s.makeFolders(path.Dir(dir)); err != nil {
		return err
	}
	return cmp.Or[error](s.fs.Mkdir(s.uid, dir), vfs.ErrNotOwner)
}

func (s syncFS) Chtimes(name string, mtime time.Time) error {
	_ = s.fs.Touch(s.uid, name, mtime) // adbd ignores this too
	return nil
}

func (s syncFS) Remove(name string) error { return s.fs.Remove(s.uid, name) }
