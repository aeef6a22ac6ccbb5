package atomicfile

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// makeFolder makes a private folder, which appears only once fill has filled it.
func makeFolder(dir string, fill func(draft string) error) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), ownPrefix)
	if err != nil {
		return named(dir, err)
	}
	defer os.RemoveAll(draft)
	if err := fill(draft); err != nil {
		return err
	}
	return os.Rename(draft, dir)
}

// CopyFolder makes to, which must not exist, a private copy of the plain files in from.
func CopyFolder(to, from string) error {
	source := os.DirFS(from)
	return makeFolder(to, func(draft string) error {
		return fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
			switch path := filepath.Join(draft, filepath.FromSlash(name)); {
			case err != nil:
				return err
			case entry.IsDir():
				return os.MkdirAll(path, 0o700)
			case !entry.Type().IsRegular():
				return nil
			default:
				f, err := source.Open(name)
				if err != nil {
					return err
				}
				defer f.Close()
				return WriteFunc(path, 0o600, func(w io.Writer) error {
					_, err := io.Copy(w, f)
					return err
				})
			}
		})
	})
}

// RemoveFolder is os.RemoveAll, except that no half of the folder is ever seen under its name.
func RemoveFolder(dir string) error {
	aside := filepath.Join(filepath.Dir(dir), ownPrefix+rand.Text())
	if err := os.Rename(dir, aside); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return os.RemoveAll(dir) // a full disk may have no room for the longer name
	}
	return os.RemoveAll(aside)
}
