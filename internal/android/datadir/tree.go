package datadir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// Fidelity says how much of a tree is written to the disk.
type Fidelity int

const (
	// Exact keeps owners, modes, links and extended attributes, without which
	// Android does not boot. It takes root, on Linux.
	Exact Fidelity = iota
	// Plain is for the simulator, which lives among the user's own files: private
	// folders and files with their times, and no symbolic link.
	Plain
)

// tree writes entries into a folder that began empty. It trusts their order and
// names; even so, none can leave its root.
type tree struct {
	root     *os.Root
	fidelity Fidelity
	// folders get their attributes last: filling one changes its time, and its
	// mode and default ACL would bear on what is made in it.
	folders []*entry
}

func openTree(dir string, fidelity Fidelity) (*tree, error) {
	root, err := os.OpenRoot(dir)
	return &tree{root: root, fidelity: fidelity}, err
}

// add makes an entry. If that is a file, fill writes its content.
func (t *tree) add(e *entry, fill func(*os.File) error) (err error) {
	switch e.kind {
	case kindFolder:
		t.folders = append(t.folders, e)
		return t.mkdir(e.name)
	case kindHardLink:
		return t.root.Link(e.link, e.name)
	case kindSymlink:
		err = t.root.Symlink(e.link, e.name)
	default:
		err = t.file(e, fill)
	}
	if err != nil {
		return err
	}
	return t.dress(e)
}

func (t *tree) mkdir(name string) error {
	err := t.root.Mkdir(name, 0o700)
	if errors.Is(err, fs.ErrExist) {
		if info, _ := t.root.Lstat(name); info != nil && info.IsDir() {
			return nil
		}
	}
	return err
}

func (t *tree) file(e *entry, fill func(*os.File) error) error {
	f, err := t.root.OpenFile(e.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := fill(f); err != nil {
		return err
	}
	if e.stored() < e.size {
		if err := f.Truncate(e.size); err != nil {
			return err
		}
	}
	if t.fidelity == Plain {
		if err := f.Sync(); err != nil {
			return err
		}
	}
	return f.Close()
}

func (t *tree) dress(e *entry) error {
	if t.fidelity == Plain {
		return t.root.Chtimes(e.name, e.modified, e.modified)
	}
	return setAttributes(filepath.Join(t.root.Name(), e.name), e)
}

// finish completes the folders, and returns once all is on the disk.
func (t *tree) finish() error {
	for _, e := range slices.Backward(t.folders) {
		if err := t.dress(e); err != nil {
			return err
		}
		if t.fidelity == Plain {
			if err := SyncFolder(filepath.Join(t.root.Name(), e.name)); err != nil {
				return err
			}
		}
	}
	if t.fidelity == Plain {
		return nil
	}
	return syncFileSystem(t.root.Name())
}

// SyncFolder makes the names in a folder outlast a power cut.
func SyncFolder(dir string) error {
	if runtime.GOOS == "windows" { // which has no such call
		return nil
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}
