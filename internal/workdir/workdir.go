// Package workdir serves the folders that the farm's owner has named, and nothing else of the machine.
package workdir

import (
	"cmp"
	"context"
	"crypto/hkdf"
	"crypto/sha256"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/apps"
	"github.com/superfarm/superfarm/internal/automation"
	"github.com/superfarm/superfarm/internal/ingress"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/workdir/tree"
)

// Service is the workdirs of config.yaml.
type Service struct {
	Home       home.Dir
	Config     func() *config.Config
	Masker     func() *mask.Masker
	Events     *event.Hub
	Apps       *apps.Service
	Automation *automation.Service
	Ingress    *ingress.Service

	// writing is held through each change. One serves all, since workdirs may overlap.
	writing sync.Mutex
	mu      sync.Mutex
	holds   []*Hold
}

// folder is a workdir that a caller may use.
type folder struct {
	name string
	config.Workdir
}

func admits(caller *auth.Caller, w config.Workdir) bool {
	return len(w.Tokens) == 0 || caller.Has(api.ScopeAdmin) ||
		slices.ContainsFunc(w.Tokens, func(token string) bool { return strings.EqualFold(token, caller.Name()) })
}

// folders returns a caller's workdirs, by name.
func (s *Service) folders(caller *auth.Caller) (all []folder, _ error) {
	if caller.Lease() != "" {
		return nil, api.Errorf(api.CodeForbidden, "a lease's token reaches no workdir")
	}
	if err := caller.Require(api.ScopeRead, "use a workdir"); err != nil {
		return nil, err
	}
	named := s.Config().Workdirs
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if admits(caller, named[name]) {
			all = append(all, folder{name, named[name]})
		}
	}
	return all, nil
}

func (s *Service) find(caller *auth.Caller, name string) (folder, error) {
	all, err := s.folders(caller)
	if err != nil {
		return folder{}, err
	}
	var names []string
	for _, f := range all {
		if strings.EqualFold(f.name, strings.TrimSpace(name)) {
			return f, nil
		}
		names = append(names, f.name)
	}
	return folder{}, api.Errorf(api.CodeNotFound, "this token has no workdir %.64q%s", name,
		cmp.Or(suggest.Hint(name, names), "; `sf workdir ls` lists them, and only a shell on the farm's machine can add one"))
}

// Name returns a workdir's name in its own spelling, if the caller may use it.
func (s *Service) Name(caller *auth.Caller, name string) (string, error) {
	f, err := s.find(caller, name)
	return f.name, err
}

// List describes the workdirs that a caller may use.
func (s *Service) List(caller *auth.Caller) (api.WorkdirList, error) {
	all, err := s.folders(caller)
	list := api.WorkdirList{Workdirs: []api.Workdir{}, Ingress: s.Config().Ingress.Enabled}
	for _, f := range all {
		w := api.Workdir{Name: f.name, Write: f.Write, Binary: f.Binary}
		if caller.Has(api.ScopeAdmin) {
			w.Path, w.Tokens = f.Path, f.Tokens
		}
		if h := s.holder(f); h != nil {
			w.Writer = h.task()
		}
		if t, err := s.open(f); err != nil {
			w.Problem = err.Error()
		} else {
			t.Close()
		}
		list.Workdirs = append(list.Workdirs, w)
	}
	return list, err
}

func (s *Service) open(f folder) (*tree.Tree, error) {
	farmKey, err := s.Home.FarmKey()
	if err != nil {
		return nil, err
	}
	guard := tree.Guard{Barred: s.barred(), Secrets: s.Masker(), Drafting: s.noteDraft}
	if guard.Key, err = hkdf.Key(sha256.New, farmKey, nil, "workdir revisions", sha256.Size); err != nil {
		return nil, err
	}
	var t *tree.Tree
	if err = tree.CheckTop(f.Path, s.Home); err == nil {
		t, err = tree.Open(f.Path, guard)
	}
	if err != nil {
		return nil, api.Errorf(cmp.Or(api.CodeOf(err), api.CodeInternal), "the workdir %s cannot be used: %w; its owner can add it again with `sf workdir add`", f.name, err)
	}
	return t, nil
}

// barred is the farm's home and, since a hard link could give them another place, its most secret files.
func (s *Service) barred() []string {
	db := s.Home.Database()
	paths := []string{string(s.Home), s.Home.Secrets(), s.Home.Config(), db, db + "-wal", db + "-shm"}
	if key := s.Config().Server.TLSKey; key != "" {
		paths = append(paths, s.Home.Abs(key))
	}
	secrets, _ := os.ReadDir(s.Home.Secrets()) // FarmKey has just read there
	for _, secret := range secrets {
		paths = append(paths, filepath.Join(s.Home.Secrets(), secret.Name()))
	}
	return paths
}

// reading calls read with a workdir open.
func reading[T any](s *Service, caller *auth.Caller, name string, read func(folder, *tree.Tree) (T, error)) (none T, _ error) {
	f, err := s.find(caller, name)
	if err != nil {
		return none, err
	}
	t, err := s.open(f)
	if err != nil {
		return none, err
	}
	defer t.Close()
	return read(f, t)
}

// Entries lists one folder of a workdir.
func (s *Service) Entries(ctx context.Context, caller *auth.Caller, name string, q api.WorkdirQuery) (api.WorkdirListing, error) {
	return reading(s, caller, name, func(_ folder, t *tree.Tree) (api.WorkdirListing, error) { return t.List(ctx, q) })
}

// Find lists the files that a pattern chooses.
func (s *Service) Find(ctx context.Context, caller *auth.Caller, name string, q api.WorkdirQuery) (api.WorkdirListing, error) {
	return reading(s, caller, name, func(_ folder, t *tree.Tree) (api.WorkdirListing, error) { return t.Find(ctx, q) })
}

// Search lists the lines that hold a text.
func (s *Service) Search(ctx context.Context, caller *auth.Caller, name string, q api.WorkdirQuery) (api.WorkdirHits, error) {
	return reading(s, caller, name, func(_ folder, t *tree.Tree) (api.WorkdirHits, error) { return t.Search(ctx, q) })
}

// Stat describes a file or a folder.
func (s *Service) Stat(caller *auth.Caller, name, path string) (api.WorkdirEntry, error) {
	return reading(s, caller, name, func(_ folder, t *tree.Tree) (api.WorkdirEntry, error) { return t.Stat(path) })
}

// Read returns a page of a text file, as tree.Tree.Read does.
func (s *Service) Read(ctx context.Context, caller *auth.Caller, name, path string, first, lines int) (api.WorkdirText, error) {
	return reading(s, caller, name, func(_ folder, t *tree.Tree) (api.WorkdirText, error) { return t.Read(ctx, path, first, lines) })
}

// Download returns a whole file, from a workdir that allows binary transfer.
func (s *Service) Download(caller *auth.Caller, name, path string) (api.WorkdirBinary, error) {
	return reading(s, caller, name, func(f folder, t *tree.Tree) (api.WorkdirBinary, error) {
		if err := f.mayTransfer(); err != nil {
			return api.WorkdirBinary{}, err
		}
		return t.Whole(path, api.MaxBinaryBytes)
	})
}

func (f folder) mayTransfer() error {
	if !f.Binary {
		return api.Errorf(api.CodeForbidden, "the workdir %s allows no binary transfer; its owner can add it again with --binary", f.name)
	}
	return nil
}
