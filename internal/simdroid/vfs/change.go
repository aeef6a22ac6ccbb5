package vfs

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"path"
	"time"
)

// mayChangeEntry checks that uid may add or remove the resolved name.
func (f *FS) mayChangeEntry(uid int, name string) error {
	if !Stored(name) {
		return ErrReadOnly
	}
	dir, err := f.lookup(path.Dir(name))
	_, fixed := layout[name]
	switch {
	case err != nil:
		return err
	case !dir.Permits(uid, 2):
		return ErrPermission
	case fixed || name == sdcard:
		return ErrBusy
	case hidden(name):
		return ErrInvalid
	}
	return nil
}

func (f *FS) mayCreate(uid int, name string) error {
	if err := f.mayChangeEntry(uid, name); err != nil {
		return err
	}
	if len(name) > maxPath {
		return ErrTooLong
	}
	if f.files >= maxFiles {
		return ErrNoSpace
	}
	return nil
}

// created records a new file as its maker's, where owners differ at all.
func (f *FS) created(uid int, name string, dir bool) error {
	f.files++
	a := defaultAttr(name, dir)
	if a.UID == Shell {
		a.UID = uid
	}
	return f.setAttr(name, dir, a)
}

func (f *FS) setAttr(name string, dir bool, a attr) error {
	old, had := f.attrs[hostPath(name)]
	switch usual := a == defaultAttr(name, dir); {
	case within(name, sdcard), usual && !had, had && old == a:
		return nil // shared storage ignores modes
	case usual:
		delete(f.attrs, hostPath(name))
	default:
		f.attrs[hostPath(name)] = a
	}
	return f.saveAttrs()
}

func (f *FS) saveAttrs() error {
	data, err := json.Marshal(f.attrs)
	if err == nil {
		err = f.root.WriteFile(attrsFile+".new", data, 0o600)
	}
	if err == nil {
		err = f.root.Rename(attrsFile+".new", attrsFile)
	}
	return fromHost(err)
}

// Mkdir makes a folder.
func (f *FS) Mkdir(uid int, name string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	info, err := f.walk(uid, name, false)
	if err == nil {
		return ErrExist
	}
	if info.Path == "" {
		return err
	}
	if err := f.mayCreate(uid, info.Path); err != nil {
		return err
	}
	if err := f.root.Mkdir(hostPath(info.Path), 0o700); err != nil {
		return fromHost(err)
	}
	return f.created(uid, info.Path, true)
}

// MkdirAll makes a folder and those above it.
func (f *FS) MkdirAll(uid int, name string) error {
	name = path.Clean(name)
	info, err := f.Stat(uid, name)
	if err == nil && !info.Mode.IsDir() {
		return ErrExist
	}
	if !errors.Is(err, ErrNotExist) {
		return err
	}
	if err := f.MkdirAll(uid, path.Dir(name)); err != nil {
		return err
	}
	if err := f.Mkdir(uid, name); !errors.Is(err, ErrExist) {
		return err
	}
	return nil
}

// Remove removes a file or an empty folder.
func (f *FS) Remove(uid int, name string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	info, err := f.walk(uid, name, false)
	if err != nil {
		return err
	}
	if err := f.mayChangeEntry(uid, info.Path); err != nil {
		return err
	}
	if err := f.root.Remove(hostPath(info.Path)); err != nil {
		return fromHost(err)
	}
	return f.unlinked(info)
}

// unlinked frees what a file took. An open file keeps its space until closed.
func (f *FS) unlinked(info Info) error {
	f.files--
	host := hostPath(info.Path)
	if n := f.inodes[host]; n != nil {
		n.host = ""
		delete(f.inodes, host)
	} else if !info.Mode.IsDir() {
		f.used -= info.Size
	}
	if _, ok := f.attrs[host]; !ok {
		return nil
	}
	delete(f.attrs, host)
	return f.saveAttrs()
}

// RemoveAll removes as much of a tree as it may, and returns the first failure.
func (f *FS) RemoveAll(uid int, name string) error {
	info, err := f.Lstat(uid, name)
	if errors.Is(err, ErrNotExist) {
		return nil
	}
	var first error
	if info.Mode.IsDir() {
		var entries []Info
		entries, first = f.ReadDir(uid, name)
		for _, e := range entries {
			if err := f.RemoveAll(uid, e.Path); first == nil {
				first = err
			}
		}
	}
	if err := f.Remove(uid, name); err == nil || first == nil {
		return err
	}
	return first
}

// Rename moves a file or folder, replacing a file at the new name.
func (f *FS) Rename(uid int, from, to string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	src, err := f.walk(uid, from, false)
	if err != nil {
		return err
	}
	dst, err := f.walk(uid, to, false)
	replaces := err == nil
	switch {
	case dst.Path == "":
		return err
	case replaces && dst.Mode.IsDir():
		return ErrIsDir
	case replaces && src.Mode.IsDir():
		return ErrNotDir
	}
	for _, name := range []string{src.Path, dst.Path} {
		if err := f.mayChangeEntry(uid, name); err != nil {
			return err
		}
	}
	old, now := hostPath(src.Path), hostPath(dst.Path)
	if old == now {
		return nil
	}
	if len(dst.Path)+f.longestBelow(src) > maxPath {
		return ErrTooLong // what no path reaches could never be removed
	}
	if err := f.root.Rename(old, now); err != nil {
		return fromHost(err)
	}
	if replaces {
		if err := f.unlinked(dst); err != nil {
			return err
		}
	}
	rekey(f.inodes, old, now)
	for host, n := range f.inodes {
		n.host = host
	}
	if rekey(f.attrs, old, now) {
		return f.saveAttrs()
	}
	return nil
}

// longestBelow returns how much the longest path in a folder adds to its own.
func (f *FS) longestBelow(dir Info) int {
	top, longest := hostPath(dir.Path), 0
	if dir.Mode.IsDir() {
		_ = fs.WalkDir(f.root.FS(), top, func(name string, _ fs.DirEntry, _ error) error {
			longest = max(longest, len(name)-len(top))
			return nil
		})
	}
	return longest
}

// rekey moves the entries of m at or below one path to another.
func rekey[V any](m map[string]V, from, to string) bool {
	moved := map[string]V{}
	for name, v := range m {
		if within(name, from) {
			moved[to+name[len(from):]] = v
			delete(m, name)
		}
	}
	maps.Copy(m, moved)
	return len(moved) > 0
}

// Chmod sets a file's permissions.
func (f *FS) Chmod(uid int, name string, mode fs.FileMode) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	info, err := f.walk(uid, name, true)
	switch {
	case err != nil:
		return err
	case !Stored(info.Path):
		return ErrReadOnly
	case uid != Root && uid != info.UID && !within(info.Path, sdcard):
		return ErrNotOwner
	}
	return f.setAttr(info.Path, info.Mode.IsDir(), attr{mode.Perm(), info.UID})
}

// Touch sets the time at which a file was last changed.
func (f *FS) Touch(uid int, name string, t time.Time) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	info, err := f.walk(uid, name, true)
	switch {
	case err != nil:
		return err
	case !Stored(info.Path):
		return ErrReadOnly
	case uid != info.UID && !info.Permits(uid, 2):
		return ErrPermission
	}
	return fromHost(f.root.Chtimes(hostPath(info.Path), t, t))
}
