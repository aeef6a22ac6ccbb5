// Package helpers keeps the programs that the farm puts on Androids, each pinned by its SHA-256.
package helpers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// Options is what a Service needs.
type Options struct {
	Home   home.Dir
	Tasks  *task.Manager
	Config func() *config.Config
	Log    *slog.Logger
	Events *event.Hub
	// GitHub, if set, stands in for https://github.com.
	GitHub string
}

// Service answers for them. They run on every Android, so only an admin changes them.
type Service struct {
	opts Options

	// fetching is held during a download, and guards the rest.
	fetching chan struct{}
	failures map[string]failedFetch // by helper, of the last download that an Android asked for
}

type failedFetch struct {
	err error
	at  time.Time
}

// New returns a Service.
func New(opts Options) *Service {
	opts.GitHub = cmp.Or(opts.GitHub, "https://github.com")
	return &Service{opts: opts, fetching: make(chan struct{}, 1), failures: map[string]failedFetch{}}
}

// List returns every helper, with its stored files checked.
func (s *Service) List(caller *auth.Caller) (api.HelperList, error) {
	if err := caller.Require(api.ScopeRead, "list helpers"); err != nil {
		return api.HelperList{}, err
	}
	var list api.HelperList
	for _, h := range table() {
		list.Helpers = append(list.Helpers, s.view(h))
	}
	return list, nil
}

// Remove deletes the farm's copy of a helper.
func (s *Service) Remove(caller *auth.Caller, name string) (api.Helper, error) {
	h, err := find(caller, name)
	if err != nil {
		return api.Helper{}, err
	}
	defer s.opts.Events.Changed(api.TopicHelpers)
	if err := os.RemoveAll(s.dir(h)); err != nil {
		return api.Helper{}, err
	}
	return s.view(h), nil
}

// Open returns a pinned file for an Android, having checked its hash just now.
// It downloads the file first if that is needed and allowed.
func (s *Service) Open(ctx context.Context, file string) (io.ReadCloser, error) {
	for _, h := range table() {
		i := slices.IndexFunc(h.files, func(p pin) bool { return p.name == file })
		if i < 0 {
			continue
		}
		f, err := s.open(h, h.files[i])
		if err == nil {
			return f, nil
		}
		if !s.opts.Config().Automation.FetchHelpers {
			return nil, api.Errorf(api.CodeNotFound, "the farm's copy of the helper %s is %s, and automation.fetch_helpers is off; "+
				"run `sf helpers fetch %[1]s`, or `sf helpers add FILE`", h.name, stateOf(err))
		}
		if err := s.fetchUnasked(ctx, h); err != nil {
			return nil, err
		}
		return s.open(h, h.files[i])
	}
	return nil, api.Errorf(api.CodeInternal, "no helper has the file %s", file)
}

func find(caller *auth.Caller, name string) (helper, error) {
	if err := caller.Require(api.ScopeAdmin, "change helpers"); err != nil {
		return helper{}, err
	}
	var names []string
	for _, h := range table() {
		if strings.EqualFold(h.name, name) {
			return h, nil
		}
		names = append(names, h.name)
	}
	return helper{}, api.Errorf(api.CodeNotFound, "there is no helper %.60q; there is %s", name, strings.Join(names, ", "))
}

func (s *Service) dir(h helper) string { return s.opts.Home.Path("helpers", h.name+"-"+h.version) }

func (s *Service) url(h helper, p pin) string { return s.opts.GitHub + h.release + "/" + p.name }

func (s *Service) view(h helper) api.Helper {
	view := api.Helper{Name: h.name, Version: h.version, Purpose: h.purpose, State: api.HelperReady}
	for _, p := range h.files {
		state := s.state(h, p)
		if state != api.HelperReady && view.State != api.HelperDamaged {
			view.State = state
		}
		view.Files = append(view.Files, api.HelperFile{Name: p.name, SHA256: p.sha256, Size: p.size, URL: s.url(h, p), State: state})
	}
	return view
}

func (s *Service) state(h helper, p pin) api.HelperState {
	f, err := s.open(h, p)
	if err == nil {
		f.Close()
	}
	return stateOf(err)
}

func stateOf(openErr error) api.HelperState {
	switch {
	case openErr == nil:
		return api.HelperReady
	case errors.Is(openErr, fs.ErrNotExist):
		return api.HelperAbsent
	}
	return api.HelperDamaged
}

// open returns a stored file if it is the pinned one.
func (s *Service) open(h helper, p pin) (io.ReadCloser, error) {
	f, err := os.Open(filepath.Join(s.dir(h), p.name))
	if err != nil {
		return nil, err
	}
	if err = p.copy(io.Discard, f); err == nil {
		_, err = f.Seek(0, io.SeekStart)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// store keeps what r holds if that is the pinned file, and else changes nothing.
func (s *Service) store(h helper, p pin, r io.Reader) error {
	if err := os.MkdirAll(s.dir(h), 0o700); err != nil {
		return err
	}
	defer s.opts.Events.Changed(api.TopicHelpers)
	return atomicfile.WriteFunc(filepath.Join(s.dir(h), p.name), 0o600, func(w io.Writer) error { return p.copy(w, r) })
}

// copy copies at most a byte more than the file has, and fails if that was not the file.
func (p pin) copy(w io.Writer, r io.Reader) error {
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(w, hash), io.LimitReader(r, p.size+1)); err != nil {
		return err
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); sum != p.sha256 {
		return api.Errorf(api.CodeRefused, "it is not the pinned file, and was refused: its SHA-256 is %s, and must be %s", sum, p.sha256)
	}
	return nil
}
