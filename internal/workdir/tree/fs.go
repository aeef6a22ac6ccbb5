package tree

import (
	"bytes"
	"io"
	"io/fs"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// FS returns the tree for code that reads a file system. It denies all that the
// tree does. Since it masks nothing, it opens a text that holds a secret only withSecrets.
func (t *Tree) FS(withSecrets bool) fs.FS { return files{t, withSecrets} }

type files struct {
	t           *Tree
	withSecrets bool
}

func (v files) open(name string) (*File, error) {
	f, err := v.t.openPath(name, "")
	if code := api.CodeOf(err); code == api.CodeNotFound || code == api.CodeValidation {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return f, nil
}

func (v files) Stat(name string) (fs.FileInfo, error) {
	f, err := v.open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Stat()
}

func (v files) Open(name string) (fs.File, error) {
	f, err := v.open(name)
	switch {
	case err != nil:
		return nil, err
	case f.status.kind == api.PathDirectory:
		return &folder{File: f}, nil
	case v.withSecrets:
		return f, nil
	}
	_, content, err := f.describe()
	if err == nil && bytes.IndexByte(textfile.Decode(content), 0) < 0 { // a picture holds a short secret by chance
		err = v.t.withoutSecrets(f.path, content)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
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

func (e listed) Info() (fs.FileInfo, error) { return files{t: e.in.t}.Stat(e.in.path + "/" + e.Name()) }
