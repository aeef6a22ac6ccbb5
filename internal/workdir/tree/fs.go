package tree

import (
	"io"
	"io/fs"
	"slices"

	"github.com/superfarm/superfarm/api"
)

// FS returns the tree for code that reads a file system. It denies all that the tree does.
func (t *Tree) FS() fs.FS { return files{t} }

type files struct{ t *Tree }

func (v files) Open(name string) (fs.File, error) {
	f, err := v.t.openPath(name, "")
	switch code := api.CodeOf(err); {
	case err == nil && f.status.kind == api.PathDirectory:
		return &folder{File: f}, nil
	case err == nil:
		return f, nil
	case code == api.CodeNotFound, code == api.CodeValidation:
		err = fs.ErrNotExist
	}
	return nil, &fs.PathError{Op: "open", Path: name, Err: err}
}

// folder lists only the plain files and the folders that may be opened.
type folder struct {
	*File
	listed bool
	left   []fs.DirEntry
}

func (d *folder) ReadDir(n int) (entries []fs.DirEntry, err error) {
	if !d.listed {
		d.listed = true
		if d.left, err = allowed(d.File.File); err != nil {
			return nil, err
		}
		d.left = slices.DeleteFunc(d.left, func(e fs.DirEntry) bool {
			s, err := lookAt(d.File.File, e.Name())
			return err != nil || d.t.admit(s, "", "") != nil
		})
		for i, e := range d.left {
			d.left[i] = listed{e, d}
		}
	}
	if n <= 0 {
		n = len(d.left)
	} else if len(d.left) == 0 {
		return nil, io.EOF
	}
	n = min(n, len(d.left))
	entries, d.left = d.left[:n], d.left[n:]
	return entries, nil
}

// listed answers Info through the tree. Package os would go by a path.
type listed struct {
	fs.DirEntry
	in *folder
}

func (e listed) Info() (fs.FileInfo, error) { return fs.Stat(e.in.t.FS(), e.in.path+"/"+e.Name()) }
