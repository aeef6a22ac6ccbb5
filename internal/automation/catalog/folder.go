package catalog

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// folder keeps YAML files by name. It remembers nothing, so an edit by hand
// counts from the next read.
type folder struct {
	dir       string
	noun      string // what a file holds
	lister    string // the command that lists them
	maxBytes  int64
	maxFiles  int
	checkName func(string) error
	changed   func()

	changing sync.Mutex
}

// index is the names in a folder, each with its files. One with more than one
// file, as a.yaml beside a.yml, cannot be read.
type index map[string][]string

func (x index) names() []string { return slices.Sorted(maps.Keys(x)) }

func (f *folder) scan() (index, error) {
	entries, err := os.ReadDir(f.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, api.Errorf(api.CodeConflict, "cannot list the %ss: %w", f.noun, err)
	}
	x := index{}
	for _, entry := range entries {
		file := entry.Name()
		ext := filepath.Ext(file)
		// What begins with a dot is an editor's or an archiver's, or a write under way.
		if (strings.EqualFold(ext, ".yaml") || strings.EqualFold(ext, ".yml")) && file[0] != '.' {
			name := strings.TrimSuffix(file, ext)
			x[name] = append(x[name], filepath.Join(f.dir, file))
		}
	}
	return x, nil
}

// read returns a file's text as UTF-8.
func (f *folder) read(x index, name string) ([]byte, error) {
	paths := x[name]
	if len(paths) == 0 {
		return nil, f.missing(name, x.names())
	}
	if len(paths) > 1 {
		return nil, api.Errorf(api.CodeConflict, "%s and %s are both the %s %s; remove one", paths[0], filepath.Base(paths[1]), f.noun, name)
	}
	if err := f.checkName(name); err != nil {
		return nil, api.Errorf(api.CodeConflict, "rename the file %s: %v", paths[0], err)
	}
	// First, because opening a named pipe may block.
	if info, err := os.Stat(paths[0]); err == nil && !info.Mode().IsRegular() {
		return nil, api.Errorf(api.CodeConflict, "%s is not a plain file; remove it", paths[0])
	}
	text, err := textfile.ReadFile(paths[0], f.maxBytes)
	if errors.Is(err, fs.ErrNotExist) {
		// It has been removed since the scan, unless it is a link to nothing.
		if _, notLink := os.Readlink(paths[0]); notLink != nil {
			return nil, f.missing(name, nil)
		}
	}
	if err != nil {
		return nil, api.Errorf(api.CodeConflict, "cannot read the %s %s: %v", f.noun, name, err)
	}
	return textfile.Decode(text), nil
}

func (f *folder) missing(name string, known []string) error {
	return api.Errorf(api.CodeNotFound, "there is no %s %.80q%s", f.noun, name, cmp.Or(suggest.Hint(name, known), "; `"+f.lister+"` lists them"))
}

// write stores the text that compose returns. No other change comes between the two.
func (f *folder) write(name string, compose func(index) ([]byte, error)) error {
	if err := f.checkName(name); err != nil {
		return err
	}
	f.changing.Lock()
	defer f.changing.Unlock()
	x, err := f.scan()
	if err != nil {
		return err
	}
	path := filepath.Join(f.dir, name+".yaml")
	switch paths := x[name]; {
	case len(paths) > 1:
		_, err := f.read(x, name)
		return err
	case len(paths) == 1:
		path = paths[0]
	case len(x) >= f.maxFiles:
		return api.Errorf(api.CodeRefused, "the farm has %d %ss, which is the limit; remove some", f.maxFiles, f.noun)
	}
	text, err := compose(x)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	defer f.changed()
	return atomicfile.Write(path, text, 0o600)
}

// remove deletes a name's files, whatever they hold.
func (f *folder) remove(name string) error {
	f.changing.Lock()
	defer f.changing.Unlock()
	x, err := f.scan()
	if err != nil {
		return err
	}
	if x[name] == nil {
		return f.missing(name, x.names())
	}
	defer f.changed()
	for _, path := range x[name] {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}
