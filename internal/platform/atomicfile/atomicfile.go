// Package atomicfile writes a file whole or not at all.
package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces the file at path with data.
func Write(path string, data []byte, perm fs.FileMode) error {
	return WriteFunc(path, perm, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// WriteFunc replaces the file at path with what fill writes. If anything fails,
// the old file is untouched. A symbolic link is followed, not replaced.
func WriteFunc(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	tmp, err := os.CreateTemp(filepath.Dir(path), ownPrefix)
	if err != nil {
		return named(path, err)
	}
	defer os.Remove(tmp.Name())
	defer tmp.Close()
	if err := fill(tmp); err != nil {
		if pe, ok := errors.AsType[*fs.PathError](err); ok && pe.Path == tmp.Name() {
			return named(path, err)
		}
		return err
	}
	if err := errors.Join(tmp.Chmod(perm), tmp.Sync(), tmp.Close()); err != nil {
		return named(path, err)
	}
	if err := os.Rename(tmp.Name(), path); err != nil {
		return named(path, errors.Unwrap(err))
	}
	return nil
}

// named words err with the file that was asked for instead of the temporary one.
func named(path string, err error) error {
	if pe, ok := errors.AsType[*fs.PathError](err); ok {
		err = pe.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
