package datadir

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/superfarm/superfarm/api"
)

// walk visits a folder and all that is in it, each folder before its contents, and
// follows no link. A file is open while it is visited; any name of it after the
// first is a hard link. Sockets, pipes and devices are left out, as their
// programs make them again.
func walk(ctx context.Context, dir string, visit func(*entry, *os.File) error) error {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	w := walker{ctx: ctx, dir: dir, visit: visit, linked: map[inode]string{}}
	return w.enter(".")
}

type walker struct {
	ctx    context.Context
	dir    string
	visit  func(*entry, *os.File) error
	linked map[inode]string // the first name of each file that has several
}

// inode is a file's device and its number there.
type inode [2]uint64

func (w walker) enter(name string) error {
	if err := context.Cause(w.ctx); err != nil {
		return err
	}
	if len(name) > maxPath {
		return api.Errorf(api.CodeRefused, "the path %.200q… in its data is over %d bytes long; remove it, or the app that made it", name, maxPath)
	}
	at := filepath.Join(w.dir, name)
	info, err := os.Lstat(at)
	if err != nil || info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
		return err
	}
	e := &entry{name: name}
	if e.attributes, err = readAttributes(at, info); err != nil {
		return err
	}
	if info.IsDir() {
		return w.folder(e, at)
	}
	if id, several := inodeOf(info); several {
		if e.link = w.linked[id]; e.link != "" {
			e.kind, e.extended = kindHardLink, nil
			return w.visit(e, nil)
		}
		w.linked[id] = name
	}
	if info.Mode().IsRegular() {
		return w.file(e, at, info)
	}
	if e.link, err = os.Readlink(at); err != nil {
		return err
	}
	e.kind = kindSymlink
	return w.visit(e, nil)
}

func (w walker) folder(e *entry, at string) error {
	e.kind = kindFolder
	if err := w.visit(e, nil); err != nil {
		return err
	}
	children, err := os.ReadDir(at)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := w.enter(path.Join(e.name, child.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (w walker) file(e *entry, at string, info fs.FileInfo) error {
	f, err := os.OpenFile(at, os.O_RDONLY|openFlags, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	e.kind, e.size = kindFile, info.Size()
	for offset := int64(0); offset < e.size; {
		start, end := nextData(f, offset, e.size)
		if len(e.extents) == maxExtents-2 { // further holes become zeros
			end = e.size
		}
		if offset = end; start < end {
			e.extents = append(e.extents, extent{start, end - start})
		}
	}
	return w.visit(e, f)
}
