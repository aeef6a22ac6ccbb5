// Package backup makes and restores backups: of an Android's data, and of what
// the farm keeps besides. Package archive stores them.
package backup

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/admin"
	"github.com/superfarm/superfarm/internal/automation/catalog"
	"github.com/superfarm/superfarm/internal/automation/mend"
	"github.com/superfarm/superfarm/internal/automation/schedule"
	"github.com/superfarm/superfarm/internal/automation/teach"
	"github.com/superfarm/superfarm/internal/backup/archive"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/network/vpn"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/platform/vault"
	"github.com/superfarm/superfarm/internal/platform/version"
)

// atOnce is how many archives are written or read together. Each uses every core.
const atOnce = 2

// Options is what a Service needs.
type Options struct {
	Home   home.Dir
	DB     *sql.DB
	Farm   *farm.Farm
	Tasks  *task.Manager
	Events *event.Hub
	Config func() *config.Config
	Log    *slog.Logger

	// A farm backup is restored through the rest, so that it passes their checks.
	Admin     *admin.Service
	Catalog   *catalog.Service
	Schedules *schedule.Service
	Teach     *teach.Service
	Mend      *mend.Service
	Vault     *vault.Vault
	Profiles  *vpn.Store
	Images    interface {
		Has(ctx context.Context, name string) bool
		PinIfNew(ctx context.Context, ref, id string) (bool, error)
	}
}

// Service answers for backups.
type Service struct {
	opts  Options
	key   []byte
	turns *semaphore.Weighted
	// wholeFarm admits one farm backup, restore or deep check at a time.
	wholeFarm *semaphore.Weighted
	// pruning keeps two removals among one subject's backups from each taking what the other counts on.
	pruning [64]sync.Mutex
	// reviving makes looking for an Android's identity and taking it one step.
	reviving sync.Mutex

	mu      sync.Mutex
	swept   map[string]bool // the folders of backups that were used since the start
	inUse   map[string]int  // by the names of archives
	lastDir string          // where the last backup went
}

// New returns a Service, once it has removed what a killed daemon left half done.
func New(opts Options) (*Service, error) {
	key, err := opts.Home.FarmKey()
	if err != nil {
		return nil, err
	}
	s := &Service{
		opts: opts, key: key, turns: semaphore.NewWeighted(atOnce), wholeFarm: semaphore.NewWeighted(1),
		swept: map[string]bool{}, inUse: map[string]int{},
	}
	last, _ := os.ReadFile(s.lastDirFile()) // there is none before the first backup
	s.lastDir = string(last)
	s.store()
	return s, os.RemoveAll(s.scratchRoot())
}

// store returns the folder that the settings name now, swept at its first use.
func (s *Service) store() archive.Store {
	chosen := s.opts.Config().Backup.Dir
	dir := filepath.Clean(cmp.Or(chosen, "backups"))
	if !filepath.IsAbs(dir) {
		dir = s.opts.Home.Path(dir)
	}
	st := archive.Store{Dir: dir, Key: s.key}
	s.mu.Lock()
	defer s.mu.Unlock()
	st.Expected = chosen != "" && dir == s.lastDir
	if !s.swept[dir] {
		s.swept[dir] = true
		if err := st.Sweep(); err != nil {
			s.opts.Log.Warn("cannot remove an unfinished backup", "error", err)
		}
	}
	return st
}

func (s *Service) lastDirFile() string { return s.opts.Home.Path("run", "backup-dir") }

// added tells of a new backup, and notes its folder, which is missed from then on.
func (s *Service) added(st archive.Store) {
	defer s.changed()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastDir != st.Dir {
		s.lastDir = st.Dir
		if err := atomicfile.Write(s.lastDirFile(), []byte(st.Dir), 0o600); err != nil {
			s.opts.Log.Warn("cannot note where the backups are", "error", err)
		}
	}
}

// scratchRoot is in the home, since what is unpacked there may be secret.
func (s *Service) scratchRoot() string { return s.opts.Home.Path("run", "backup") }

// scratch waits for the turn to work on a whole farm, and returns an empty folder for it.
func (s *Service) scratch(ctx context.Context) (dir home.Dir, done func(), err error) {
	if err := s.wholeFarm.Acquire(ctx, 1); err != nil {
		return "", nil, context.Cause(ctx)
	}
	done = func() {
		_ = os.RemoveAll(s.scratchRoot()) // the next use says so if it stays
		s.wholeFarm.Release(1)
	}
	if err := cmp.Or(os.RemoveAll(s.scratchRoot()), os.MkdirAll(s.scratchRoot(), 0o700)); err != nil {
		done()
		return "", nil, fmt.Errorf("making a folder to work in: %w", err)
	}
	return home.Dir(s.scratchRoot()), done, nil
}

// turn waits until there is room to work on one more archive.
func (s *Service) turn(ctx context.Context) (done func(), err error) {
	if err := s.turns.Acquire(ctx, 1); err != nil {
		return nil, context.Cause(ctx)
	}
	return sync.OnceFunc(func() { s.turns.Release(1) }), nil
}

func (s *Service) changed() { s.opts.Events.Changed(api.TopicBackups) }

func newManifest(caller *auth.Caller, kind api.BackupKind, reason api.BackupReason) archive.Manifest {
	return archive.Manifest{
		Kind: kind, Created: store.Now(), Reason: reason, By: caller.Name(), Operator: !caller.Has(api.ScopeAdmin), Version: version.Version,
	}
}
