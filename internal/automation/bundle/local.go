package bundle

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing/fstest"

	"github.com/superfarm/superfarm/api"
)

// Read is Load for the file or folder of this machine that opts.Name names. Only
// the CLI calls it: the daemon never reads a path that a request names.
//
// If text is not nil it is the flow, as from stdin, and its files are looked for
// in the working directory.
func Read(text []byte, opts Options) (*Bundle, error) { return sound(read(text, opts)) }

// Validate gives the verdict on each flow that Read would read. A mistake that
// belongs to no flow, such as one in config.yaml, has a verdict of its own.
func Validate(text []byte, opts Options) []api.Validation { return read(text, opts).validations() }

// read reads the flows with the whole disk in reach, to learn what they need. It
// then finds the nearest folder from which they read the same, so that a bundle
// tells no more of this machine than it must, and is the same in any checkout.
func read(text []byte, opts Options) *Bundle {
	dir, name := filepath.Split(opts.Name)
	if info, err := os.Stat(opts.Name); text != nil {
		dir = ""
	} else if err == nil && info.IsDir() {
		dir, name = opts.Name, ""
	}
	opts.Name = filepath.ToSlash(opts.Name)
	start, err := realPath(dir)
	if err != nil {
		return newBundle(nil, name, opts).refuse("%s", unreadable(err))
	}
	from := func(root string) *Bundle {
		inside, _ := filepath.Rel(root, filepath.Join(start, name))
		files := disk{root: root}
		if text != nil {
			files.piped = fstest.MapFS{filepath.ToSlash(inside): {Data: text}}
		}
		return load(files, filepath.ToSlash(inside), opts)
	}

	top := filepath.VolumeName(start) + string(filepath.Separator)
	whole, root := from(top), start
	// From the working directory at least, so that the paths inside messages are as typed.
	if filepath.IsLocal(dir) && filepath.Clean(dir) != "." {
		for range strings.SplitSeq(filepath.Clean(dir), string(filepath.Separator)) {
			root = filepath.Dir(root)
		}
	}
	for ; root != filepath.Dir(root); root = filepath.Dir(root) {
		prefix, _ := filepath.Rel(top, root)
		if !whole.files.within(filepath.ToSlash(prefix)) {
			continue
		}
		// A path may climb above all that it leads to.
		if b := from(root); len(b.files.asked) == len(whole.files.asked) && len(b.allProblems()) == len(whole.allProblems()) {
			return b
		}
	}
	return whole
}

// realPath returns where a folder is, as the system would find it.
func realPath(dir string) (string, error) {
	dir, err := filepath.EvalSymlinks(cmp.Or(dir, "."))
	if err != nil || filepath.IsAbs(dir) {
		return dir, err
	}
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	return filepath.Join(here, dir), err
}

func (w *watched) within(dir string) bool {
	for name := range w.asked {
		if name != dir && !strings.HasPrefix(name, dir+"/") {
			return false
		}
	}
	return true
}

// disk is os.DirFS that also takes names that are not UTF-8, with a flow from a pipe laid over it.
type disk struct {
	root  string
	piped fstest.MapFS
}

func (d disk) path(name string) string {
	return filepath.Join(d.root, filepath.FromSlash(path.Clean("/"+name)))
}

// Open implements fs.FS.
func (d disk) Open(name string) (fs.File, error) {
	if d.piped[name] != nil {
		return d.piped.Open(name)
	}
	return os.Open(d.path(name))
}

// Stat implements fs.StatFS.
func (d disk) Stat(name string) (fs.FileInfo, error) {
	if d.piped[name] != nil {
		return d.piped.Stat(name)
	}
	return os.Stat(d.path(name))
}
