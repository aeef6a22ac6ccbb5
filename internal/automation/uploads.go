package automation

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/control"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// What is kept of one sender's uploads, the most recently used first. Those that
// a run has open stay, and so do the few that one request can name.
const (
	uploadLife     = 7 * 24 * time.Hour
	maxUploads     = 100
	maxUploadBytes = 4 << 30
	minUploads     = 3
)

// uploadUse counts who has each upload open.
type uploadUse struct {
	sync.Mutex
	open map[string]int // by path
}

// upload is an uploaded file that is open. It is not pruned until it is closed.
type upload struct {
	*io.SectionReader
	close func()
}

// Close lets go of the file.
func (u *upload) Close() { u.close() }

func (s *Service) uploadsDir() string { return s.Home.Path("automation", "uploads") }

// uploadsOf gives each grant a folder of its own, so that knowing a file's hash
// neither gets another's file nor tells that it is there.
func (s *Service) uploadsOf(caller *auth.Caller) string {
	grant := sha256.Sum256(fmt.Appendf(nil, "%s/%d", caller.Name(), caller.Since().UnixMilli()))
	return filepath.Join(s.uploadsDir(), hex.EncodeToString(grant[:12]))
}

// DropUploads removes the uploads of a grant that has ended, which nobody can name any more.
func (s *Service) DropUploads(ended *auth.Caller) error {
	s.uploads.Lock()
	defer s.uploads.Unlock()
	return os.RemoveAll(s.uploadsOf(ended))
}

func (s *Service) uploadPath(caller *auth.Caller, sum string) (string, error) {
	if err := farm.Act.Permit(caller); err != nil {
		return "", err
	}
	if len(sum) != 2*sha256.Size || strings.Trim(sum, "0123456789abcdef") != "" {
		return "", api.Errorf(api.CodeValidation, "an upload is named by its SHA-256 in lower-case hex, not %.70q", sum)
	}
	return filepath.Join(s.uploadsOf(caller), sum), nil
}

// Upload keeps a file for the caller's runs: an app, or a zip of flows.
func (s *Service) Upload(caller *auth.Caller, file control.Upload) (api.Upload, error) {
	if err := farm.Act.Permit(caller); err != nil {
		return api.Upload{}, err
	}
	hash := sha256.New()
	file.Body = io.TeeReader(file.Body, hash)
	spooled, err := s.Control.Spool(file, control.Limit{MiB: s.Config().Control.MaxAppMB, Setting: "control.max_app_mb"})
	if err != nil {
		return api.Upload{}, err
	}
	defer spooled.Discard()
	kept := api.Upload{SHA256: hex.EncodeToString(hash.Sum(nil)), Size: spooled.Size}
	path, err := s.uploadPath(caller, kept.SHA256)
	if err == nil {
		// Synced, since a file is trusted to be what its name says.
		err = errors.Join(spooled.Sync(), spooled.Close())
	}
	if err == nil {
		err = s.placeUpload(caller, spooled.Name(), path)
	}
	if err != nil {
		return api.Upload{}, err
	}
	return kept, s.pruneUploads()
}

func (s *Service) placeUpload(caller *auth.Caller, from, to string) error {
	s.uploads.Lock()
	defer s.uploads.Unlock()
	if err := caller.Err(); err != nil {
		return err // its uploads may have been dropped already
	}
	if os.Chtimes(to, time.Time{}, time.Now()) == nil {
		return nil // it is there, and may be open
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return os.Rename(from, to)
}

// Uploaded describes one of the caller's uploads, which counts as using it.
func (s *Service) Uploaded(caller *auth.Caller, sum string) (api.Upload, error) {
	if err := caller.Require(api.ScopeRead, "look for an upload"); err != nil {
		return api.Upload{}, err
	}
	if !caller.Has(api.ScopeOperate) {
		return api.Upload{}, noUpload(sum)
	}
	u, err := s.openUpload(caller, sum)
	if err != nil {
		return api.Upload{}, err
	}
	defer u.Close()
	return api.Upload{SHA256: sum, Size: u.Size()}, nil
}

func noUpload(sum string) error {
	return api.Errorf(api.CodeNotFound, "this token has no upload %.70q; send the file to POST /api/automation/uploads", sum)
}

// openUpload opens one of the caller's uploads.
func (s *Service) openUpload(caller *auth.Caller, sum string) (*upload, error) {
	path, err := s.uploadPath(caller, sum)
	if err != nil {
		return nil, err
	}
	s.uploads.Lock()
	defer s.uploads.Unlock()
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, noUpload(sum)
	} else if err != nil {
		return nil, err
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // at worst it is pruned sooner
	if s.uploads.open == nil {
		s.uploads.open = map[string]int{}
	}
	s.uploads.open[path]++
	return &upload{SectionReader: io.NewSectionReader(f, 0, info.Size()), close: sync.OnceFunc(func() {
		f.Close()
		s.uploads.Lock()
		defer s.uploads.Unlock()
		if s.uploads.open[path]--; s.uploads.open[path] == 0 {
			delete(s.uploads.open, path)
		}
	})}, nil
}

func (s *Service) pruneUploads() (err error) {
	s.uploads.Lock()
	defer s.uploads.Unlock()
	grants, _ := os.ReadDir(s.uploadsDir())
	for _, grant := range grants {
		dir := filepath.Join(s.uploadsDir(), grant.Name())
		var bytes int64
		for i, file := range newestFirst(dir) {
			bytes += file.Size()
			surplus := i >= maxUploads || i >= minUploads && bytes > maxUploadBytes
			if path := filepath.Join(dir, file.Name()); s.uploads.open[path] == 0 && (surplus || time.Since(file.ModTime()) > uploadLife) {
				err = errors.Join(err, os.Remove(path))
			}
		}
		_ = os.Remove(dir) // only if it is empty
	}
	return err
}

func newestFirst(dir string) (files []fs.FileInfo) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return files
}
