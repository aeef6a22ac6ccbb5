package workdir

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/workdir/tree"
)

// mayChange refuses a caller who is not the workdir's writer now. as is the hold that it has, if any.
func (s *Service) mayChange(caller *auth.Caller, f folder, as *Hold) error {
	if err := caller.Require(api.ScopeOperate, "change a workdir"); err != nil {
		return err
	}
	if !f.Write {
		return api.Errorf(api.CodeForbidden, "the workdir %s is read-only; its owner can add it again with --write", f.name)
	}
	if h := s.holder(f); h != nil && h != as {
		return api.Errorf(api.CodeBusy, "a coding agent is working in the workdir %s, which has one writer at a time; wait for its task %s, or cancel that", f.name, h.task()).
			With("task", h.task())
	}
	return nil
}

// changing calls do with a workdir open, if the caller may make a change there.
func changing[T any](s *Service, caller *auth.Caller, name string, c tree.Change, do func(*tree.Tree, tree.Change) (T, error)) (none T, _ error) {
	return reading(s, caller, name, func(f folder, t *tree.Tree) (T, error) {
		err := s.mayChange(caller, f, nil)
		if c.Binary {
			err = cmp.Or(err, f.mayTransfer())
		}
		if err != nil {
			return none, err
		}
		return do(t, c)
	})
}

// Check says why a change cannot be made now, or returns its diff.
func (s *Service) Check(caller *auth.Caller, name string, c tree.Change) (string, error) {
	return changing(s, caller, name, c, (*tree.Tree).Check)
}

// Apply makes a change.
func (s *Service) Apply(caller *auth.Caller, name string, c tree.Change) (api.WorkdirEntry, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	e, err := changing(s, caller, name, c, (*tree.Tree).Apply)
	if err == nil {
		s.Events.Changed(api.TopicWorkdirs)
	}
	return e, err
}

// CheckUpload says why Upload would fail, as far as that can be told without a download.
func (s *Service) CheckUpload(caller *auth.Caller, name string, req api.UploadFileRequest) (shownURL string, err error) {
	if req.URL != "" && len(req.Data) > 0 {
		return "", api.Errorf(api.CodeValidation, "give the file's data or its URL, not both")
	}
	if _, err := s.Check(caller, name, tree.Upload(req.Path, req.Data)); err != nil || req.URL == "" {
		return "", err
	}
	return s.Ingress.Check(req.URL)
}

// Upload makes a file of any bytes. One from a URL is downloaded whole before the workdir is touched.
func (s *Service) Upload(ctx context.Context, caller *auth.Caller, name string, req api.UploadFileRequest) (api.WorkdirEntry, error) {
	if _, err := s.CheckUpload(caller, name, req); err != nil {
		return api.WorkdirEntry{}, err
	}
	if req.URL != "" {
		download, err := s.Ingress.Open(ctx, req.URL, api.MaxBinaryBytes)
		if err != nil {
			return api.WorkdirEntry{}, err
		}
		defer download.Close()
		if req.Data, err = io.ReadAll(download); err != nil {
			return api.WorkdirEntry{}, err
		}
	}
	return s.Apply(caller, name, tree.Upload(req.Path, req.Data))
}

// Hold makes its holder the one writer of a workdir, and of each that overlaps it.
type Hold struct {
	s      *Service
	caller *auth.Caller
	folder folder
	by     string // under s.mu
}

// Hold takes a workdir that the caller may change. Release it when done.
func (s *Service) Hold(caller *auth.Caller, name string) (*Hold, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	f, err := s.find(caller, name)
	if err == nil {
		err = s.mayChange(caller, f, nil)
	}
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	h := &Hold{s: s, caller: caller, folder: f}
	s.holds = append(s.holds, h)
	return h, nil
}

// CheckHold says why Hold would fail.
func (s *Service) CheckHold(caller *auth.Caller, name string) error {
	_, err := changing(s, caller, name, tree.Change{}, func(*tree.Tree, tree.Change) (any, error) { return nil, nil })
	return err
}

func (s *Service) holder(f folder) *Hold {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range s.holds {
		if overlap(f.Path, h.folder.Path) {
			return h
		}
	}
	return nil
}

func overlap(a, b string) bool {
	a, b = filepath.Clean(a), filepath.Clean(b)
	return tree.Within(a, b) || tree.Within(b, a)
}

// For says which task has the hold.
func (h *Hold) For(task string) {
	h.s.mu.Lock()
	defer h.s.mu.Unlock()
	h.by = task
	h.s.Events.Changed(api.TopicWorkdirs)
}

func (h *Hold) task() string {
	h.s.mu.Lock()
	defer h.s.mu.Unlock()
	return h.by
}

// Use calls do with the workdir open for changes, if it is still the same folder and the holder may still change it.
func (h *Hold) Use(do func(*tree.Tree) error) error {
	_, err := reading(h.s, h.caller, h.folder.name, func(f folder, t *tree.Tree) (any, error) {
		if f.Path != h.folder.Path {
			return nil, api.Errorf(api.CodeConflict, "the workdir %s has been given another folder meanwhile", f.name)
		}
		if err := h.s.mayChange(h.caller, f, h); err != nil {
			return nil, err
		}
		return nil, do(t)
	})
	return err
}

// Release lets others write again. It may be called twice.
func (h *Hold) Release() {
	h.s.mu.Lock()
	defer h.s.mu.Unlock()
	h.s.holds = slices.DeleteFunc(h.s.holds, func(other *Hold) bool { return other == h })
	h.s.Events.Changed(api.TopicWorkdirs)
}
