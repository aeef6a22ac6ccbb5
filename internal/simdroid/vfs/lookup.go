package vfs

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

func within(name, dir string) bool {
	return strings.HasPrefix(name, dir) && (len(name) == len(dir) || name[len(dir)] == '/')
}

// Stored reports whether a resolved path is on the device's writable storage.
func Stored(name string) bool { return within(name, "/data") || within(name, sdcard) }

// hostPath maps a stored path to its place in the host's folder.
func hostPath(name string) string {
	if rest, ok := strings.CutPrefix(name, sdcard); ok {
		return "media/0" + rest
	}
	return path.Clean("." + strings.TrimPrefix(name, "/data"))
}

// hidden covers Private and the other spellings that reach it on some hosts, which
// ignore letter case or invisible characters, or have short names or another separator.
func hidden(name string) bool {
	dir, base := path.Split(name)
	return strings.ContainsAny(base, "\\\x00") ||
		dir == "/data/" && (base[0] == '.' || base[0] >= utf8.RuneSelf || strings.Contains(base, "~"))
}

func defaultAttr(name string, dir bool) attr {
	if a, ok := layout[name]; ok {
		return a
	}
	file, folder, uid := fs.FileMode(0o600), fs.FileMode(0o700), System
	switch {
	case within(name, sdcard):
		file, folder, uid = 0o660, 0o770, Root
	case within(name, "/data/local/tmp"):
		file, folder, uid = 0o666, 0o777, Shell
	case within(name, "/data/app"):
		file, folder = 0o644, 0o755
	}
	if dir {
		return attr{folder, uid}
	}
	return attr{file, uid}
}

// lookup describes a path whose folders are resolved, without checking access.
func (f *FS) lookup(name string) (Info, error) {
	if !Stored(name) {
		n, ok := f.node(name)
		if !ok {
			return Info{}, ErrNotExist
		}
		return Info{Path: name, Mode: n.Mode, Link: n.Link, Size: int64(len(n.Link)), ModTime: buildTime}, nil
	}
	if hidden(name) {
		return Info{}, ErrNotExist
	}
	hi, err := f.root.Lstat(hostPath(name))
	if err != nil {
		return Info{}, fromHost(err)
	}
	if !hi.IsDir() && !hi.Mode().IsRegular() {
		return Info{}, ErrPermission // a link or a FIFO: not of our making
	}
	a, ok := f.attrs[hostPath(name)]
	if !ok || within(name, sdcard) {
		a = defaultAttr(name, hi.IsDir())
	}
	info := Info{Path: name, Size: hi.Size(), Mode: hi.Mode().Type() | a.Mode, ModTime: hi.ModTime(), UID: a.UID}
	if hi.IsDir() {
		info.Size = 4096
	}
	return info, nil
}

func (f *FS) node(name string) (Node, bool) {
	for _, t := range f.trees {
		if n, ok := t[name]; ok {
			return n, true
		}
	}
	return Node{}, false
}

// walk resolves a path as the kernel does. If only the last element is missing,
// the Info still has its Path. Links exist only in the trees, and form no loop.
func (f *FS) walk(uid int, name string, follow bool) (Info, error) {
	if len(name) > maxPath {
		return Info{}, ErrTooLong
	}
	top, _ := f.lookup("/")
	at := top
	for rest := strings.Split(name, "/"); len(rest) > 0; {
		elem := rest[0]
		rest = rest[1:]
		switch {
		case !at.Mode.IsDir():
			return Info{}, ErrNotDir
		case elem == "":
			continue
		case len(elem) > maxName:
			return Info{}, ErrTooLong
		case !at.Permits(uid, 1):
			return Info{}, ErrPermission
		}
		next := path.Join(at.Path, elem)
		info, err := f.lookup(next)
		switch {
		case errors.Is(err, ErrNotExist) && strings.Join(rest, "") == "":
			return Info{Path: next}, err
		case err != nil:
			return Info{}, err
		case info.Link != "" && (follow || len(rest) > 0):
			rest = append(strings.Split(info.Link, "/"), rest...)
			if path.IsAbs(info.Link) {
				at = top
			}
		default:
			at = info
		}
	}
	return at, nil
}

// Stat describes a file, following links.
func (f *FS) Stat(uid int, name string) (Info, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.walk(uid, name, true)
}

// Lstat describes a file or a link.
func (f *FS) Lstat(uid int, name string) (Info, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.walk(uid, name, false)
}

// ReadDir lists a folder, sorted by name.
func (f *FS) ReadDir(uid int, name string) ([]Info, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	dir, err := f.walk(uid, name, true)
	switch {
	case err != nil:
		return nil, err
	case !dir.Mode.IsDir():
		return nil, ErrNotDir
	case !dir.Permits(uid, 4):
		return nil, ErrPermission
	}
	var names []string
	if Stored(dir.Path) {
		entries, err := fs.ReadDir(f.root.FS(), hostPath(dir.Path))
		if err != nil {
			return nil, fromHost(err)
		}
		for _, e := range entries {
			names = append(names, path.Join(dir.Path, e.Name()))
		}
	}
	for _, t := range f.trees {
		for name := range t {
			if name != "/" && path.Dir(name) == dir.Path {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	var list []Info
	for _, name := range names {
		if info, err := f.lookup(name); err == nil {
			list = append(list, info)
		}
	}
	return list, nil
}
