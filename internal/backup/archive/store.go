// Package archive is the folder of backups. An archive is a folder in it, which
// is written under another name and renamed when all of it is on the disk.
package archive

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const stampLayout = "20060102-150405"

var namePattern = regexp.MustCompile(`^(farm|android-(0|[1-9]\d{0,3}))/\d{8}-\d{6}$`)

// Store is a folder of archives.
type Store struct {
	Dir string
	// Key seals what this farm writes.
	Key []byte
	// Expected says that Dir held backups. If it is gone, so may its disk be, and it is not made anew.
	Expected bool
}

// Archive is one that a Store holds. If Broken is set, its Manifest may be blank.
type Archive struct {
	Manifest
	Name   string
	Sealed bool
	// Broken is the damage that shows without reading its data.
	Broken error
	Check  *api.BackupCheck

	dir string
}

// Size returns how many bytes its files have.
func (a *Archive) Size() (size int64) {
	for _, f := range a.Files {
		size += f.Size
	}
	return size
}

// Problem says why it is known not to be restorable, or is "".
func (a *Archive) Problem() string {
	switch {
	case a.Broken != nil:
		return a.Broken.Error()
	case a.Check != nil && !a.Check.OK:
		return a.Check.Detail
	}
	return ""
}

func (s Store) checkPresent() error {
	if _, err := os.Stat(s.Dir); s.Expected && errors.Is(err, fs.ErrNotExist) {
		return api.Errorf(api.CodeUnavailable, "the folder that backup.dir names is gone; mount its disk, or make the folder again")
	}
	return nil
}

// List returns the archives, newest first. A folder with no manifest is none.
func (s Store) List() ([]*Archive, error) {
	if err := s.checkPresent(); err != nil {
		return nil, err
	}
	folders, err := os.ReadDir(s.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, api.Errorf(api.CodeUnavailable, "cannot list the backups: %w; check the setting backup.dir", err)
	}
	var all []*Archive
	for _, folder := range folders {
		all = append(all, s.In(folder.Name())...)
	}
	slices.SortFunc(all, newestFirst)
	return all, nil
}

// In is List for one folder, such as android-3.
func (s Store) In(folder string) (all []*Archive) {
	entries, _ := os.ReadDir(filepath.Join(s.Dir, folder)) // it may be any file
	for _, entry := range entries {
		if a, err := s.Open(folder + "/" + entry.Name()); err == nil {
			all = append(all, a)
		}
	}
	slices.SortFunc(all, newestFirst)
	return all
}

func newestFirst(a, b *Archive) int {
	return cmp.Or(b.Order().Compare(a.Order()), strings.Compare(b.Name, a.Name))
}

// Open returns the archive of a name, broken or not.
func (s Store) Open(name string) (*Archive, error) {
	if name = strings.TrimSuffix(name, "/"); !namePattern.MatchString(name) {
		return nil, api.Errorf(api.CodeValidation, "%.80q cannot name a backup; give one as `sf backup ls` does, such as android-3/20270101-033000", name)
	}
	dir := filepath.Join(s.Dir, filepath.FromSlash(name))
	if _, err := os.Lstat(filepath.Join(dir, manifestFile)); err != nil || !isFolder(dir) || !isFolder(filepath.Dir(dir)) {
		return nil, cmp.Or(s.checkPresent(), error(api.Errorf(api.CodeNotFound, "there is no backup %s; `sf backup ls` lists them", name)))
	}
	return s.load(name, dir), nil
}

// isFolder is false of a link to one: nothing outside the store is read or removed.
func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

func (s Store) load(name, dir string) *Archive {
	a := &Archive{Name: name, dir: dir}
	text, err := a.readSmall(manifestFile)
	if err == nil {
		a.Manifest, a.Sealed, err = decode(text, s.Key)
	}
	if err == nil && a.folder() != path.Dir(name) {
		err = fmt.Errorf("its manifest belongs in the folder %s", a.folder())
	}
	for _, f := range a.Files {
		if err == nil {
			err = a.measure(f)
		}
	}
	if a.Broken = err; err != nil && a.Kind == "" {
		a.Kind = api.BackupOfAndroid
		if path.Dir(name) == string(api.BackupOfFarm) {
			a.Kind = api.BackupOfFarm
		}
		a.Created = stampOf(name)
	}
	if text, err := a.readSmall(checkFile); err == nil && json.Unmarshal(text, &a.Check) != nil {
		a.Check = nil
	}
	return a
}

func (a *Archive) stat(file string) (fs.FileInfo, error) {
	switch info, err := os.Lstat(filepath.Join(a.dir, file)); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("its %s is missing", file)
	case err != nil:
		return nil, fmt.Errorf("its %s cannot be read: %w", file, withoutPath(err))
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("its %s is not a plain file", file)
	default:
		return info, nil
	}
}

// withoutPath keeps the host's folders from those who may only list backups.
func withoutPath(err error) error {
	if pe, ok := errors.AsType[*fs.PathError](err); ok {
		return pe.Err
	}
	return err
}

func (a *Archive) measure(f File) error {
	info, err := a.stat(f.Name)
	if err == nil && info.Size() != f.Size {
		return fmt.Errorf("its %s has %d bytes, and should have %d", f.Name, info.Size(), f.Size)
	}
	return err
}

func (a *Archive) readSmall(file string) ([]byte, error) {
	if _, err := a.stat(file); err != nil {
		return nil, err
	}
	text, err := textfile.ReadFile(filepath.Join(a.dir, file), maxManifest)
	if errors.Is(err, textfile.ErrTooLarge) {
		return nil, fmt.Errorf("its %s is larger than the limit of %d KiB", file, maxManifest>>10)
	} else if err != nil {
		return nil, fmt.Errorf("its %s cannot be read: %w", file, withoutPath(err))
	}
	return text, nil
}

// Withdraw takes an archive out of the list in one step. Erase then deletes it.
func (s Store) Withdraw(a *Archive) (erase func() error, err error) {
	aside := s.scratchName()
	if err := os.Rename(a.dir, aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot remove the backup %s: %w", a.Name, err)
	}
	_ = os.Remove(filepath.Dir(a.dir)) // unless it holds more
	return func() error { return os.RemoveAll(aside) }, nil
}

// scratchPrefix differs between farms, which may share the folder.
func (s Store) scratchPrefix() string { return ".partial-" + mac(s.Key, nil)[:8] + "-" }

func (s Store) scratchName() string { return filepath.Join(s.Dir, s.scratchPrefix()+rand.Text()) }

// Sweep deletes what a killed daemon of this farm left. No Draft may be open.
func (s Store) Sweep() error {
	entries, _ := os.ReadDir(s.Dir) // no folder, no leftovers
	var errs []error
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), s.scratchPrefix()) {
			errs = append(errs, os.RemoveAll(filepath.Join(s.Dir, entry.Name())))
		}
	}
	return errors.Join(errs...)
}
