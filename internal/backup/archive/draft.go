package archive

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/superfarm/superfarm/api"
)

const bufferSize = 1 << 20

// Draft is an archive that is being written, and is in no list.
type Draft struct {
	store Store
	dir   string
	files []File
}

// Begin starts an archive. Discard must follow.
func (s Store) Begin() (*Draft, error) {
	if err := s.checkPresent(); err != nil {
		return nil, err
	}
	d := &Draft{store: s, dir: s.scratchName()}
	if err := os.MkdirAll(d.dir, 0o700); err != nil {
		return nil, s.cannotWrite(err)
	}
	return d, nil
}

func (s Store) cannotWrite(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return api.Errorf(api.CodeDiskFull, "the disk that holds the backups is full; free some space, as with `sf backup prune`, or set backup.dir to another")
	}
	return api.Errorf(api.CodeUnavailable, "cannot write a backup: %w; check the setting backup.dir", err)
}

// Discard deletes a draft, unless it was committed.
func (d *Draft) Discard() { _ = os.RemoveAll(d.dir) } // the next Sweep tries again

// Add stores what fill writes.
func (d *Draft) Add(name string, fill func(io.Writer) error) error {
	f, err := os.OpenFile(filepath.Join(d.dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return d.store.cannotWrite(err)
	}
	defer f.Close()
	sum, disk := sha256.New(), &fileWriter{file: f}
	buffered := bufio.NewWriterSize(io.MultiWriter(disk, sum), bufferSize)
	// What fill makes of a write's error may no longer say that the disk is full.
	if err := fill(buffered); disk.err != nil {
		return d.store.cannotWrite(disk.err)
	} else if err != nil {
		return err
	}
	if err := errors.Join(buffered.Flush(), f.Sync(), f.Close()); err != nil {
		return d.store.cannotWrite(err)
	}
	d.files = append(d.files, File{Name: name, Size: disk.written, SHA256: hex.EncodeToString(sum.Sum(nil))})
	return nil
}

// AddBytes is Add for a small file.
func (d *Draft) AddBytes(name string, data []byte) error {
	return d.Add(name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

type fileWriter struct {
	file    *os.File
	written int64
	err     error
}

func (w *fileWriter) Write(p []byte) (n int, _ error) {
	n, w.err = w.file.Write(p)
	startWriteback(w.file, w.written, int64(n))
	w.written += int64(n)
	return n, w.err
}

// Commit seals the draft and puts it into the list. It is named by its time or,
// if that is taken, by the next second that is not.
func (d *Draft) Commit(m Manifest) (*Archive, error) {
	m.Files = d.files
	for _, earlier := range d.store.In(m.folder()) {
		if earlier.Sealed && earlier.Subject() == m.Subject() && !m.Order().After(earlier.Order()) {
			m.Follows = earlier.Order().Add(time.Millisecond)
		}
	}
	text, err := m.encode(d.store.Key)
	if err == nil {
		err = m.check()
	}
	if err != nil {
		return nil, fmt.Errorf("making a manifest: %w", err)
	}
	if err := d.AddBytes(manifestFile, text); err != nil {
		return nil, err
	}
	return d.publishFrom(m.folder(), m.Created)
}

func (d *Draft) publishFrom(folder string, at time.Time) (*Archive, error) {
	for at = at.UTC(); ; at = at.Add(time.Second) {
		name := folder + "/" + at.Format(stampLayout)
		if !namePattern.MatchString(name) {
			return nil, api.Errorf(api.CodeValidation, "no backup can be named %s; check the clock", name)
		}
		if a, err := d.publish(name); !errors.Is(err, fs.ErrExist) {
			return a, d.store.cannotWrite(err)
		}
	}
}

// publish fails with fs.ErrExist if the name is taken.
func (d *Draft) publish(name string) (*Archive, error) {
	dir := filepath.Join(d.store.Dir, filepath.FromSlash(name))
	if _, err := os.Lstat(dir); err == nil {
		return nil, fs.ErrExist
	}
	if err := syncFolder(d.dir); err != nil {
		return nil, err
	}
	for again := true; ; again = false {
		if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
			return nil, err
		}
		if !isFolder(filepath.Dir(dir)) {
			return nil, fmt.Errorf("%s is a link, behind which no backup is listed", filepath.Dir(dir))
		}
		// The removal of its last archive may just have taken the folder.
		if err := os.Rename(d.dir, dir); err == nil {
			break
		} else if !again || !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return d.store.load(name, dir), errors.Join(syncFolder(filepath.Dir(dir)), syncFolder(d.store.Dir))
}

// syncFolder makes a folder's entries outlast a power cut, where the system can.
func syncFolder(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := f.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

func stampOf(name string) time.Time {
	at, _ := time.Parse(stampLayout, path.Base(name)) // zero sorts last
	return at
}
