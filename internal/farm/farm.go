// Package farm keeps the Androids: their records, the reconciler that makes each
// one run, and the one check through which anything reaches a device.
package farm

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/choice"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/runtime"
)

// Options is what a Farm needs.
type Options struct {
	DB       *sql.DB
	Config   func() *config.Config
	Tasks    *task.Manager
	Events   *event.Hub
	Log      *slog.Logger
	Runtimes []runtime.Runtime
	// Removing is called before an Android's record goes and its id is free again.
	Removing func(ctx context.Context, id int) error
	// Helper opens a pinned file for a device, as device.Options does.
	Helper func(ctx context.Context, file string) (io.ReadCloser, error)
	// OverCapacity says why the host has no room for one more Android of a
	// Keeper, beside those that run, or returns "".
	OverCapacity func(running int) string
}

// Ports serves each running Android to stock adb.
type Ports interface {
	// Open listens for an Android, and says if that is not where it should be.
	Open(id int) (address, warning string, err error)
	Close(id int)
}

// Farm is the set of Androids.
type Farm struct {
	opts     Options
	runtimes map[string]runtime.Runtime
	ports    Ports
	safety   Safety
	starts   *semaphore.Weighted // of the Androids that are not a Keeper's
	turns    *turnstile
	owed     *choice.Book // the Androids that a hold has stopped, until they run again

	life     context.Context
	stop     context.CancelCauseFunc
	wg       sync.WaitGroup
	watching sync.Once

	// writing makes checking, storing and applying a change to records one step.
	writing sync.Mutex
	// It also guards these.
	snapshots map[string]snapshot
	pins      map[string]int // of volumes, by name

	unswept chan struct{} // a loose volume would not go

	mu       sync.RWMutex
	androids []*android // by id; replaced, never changed, so that it can be handed out
}

// Open loads the Androids. Nothing runs until Start.
func Open(ctx context.Context, opts Options) (*Farm, error) {
	f := &Farm{
		opts: opts, runtimes: map[string]runtime.Runtime{},
		pins: map[string]int{}, unswept: make(chan struct{}, 1),
		starts: semaphore.NewWeighted(int64(opts.Config().Performance.StartConcurrency)),
		owed:   choice.NewBook(opts.DB, "start_owed"),
		turns:  newTurnstile(opts.Config().Performance.StartConcurrency),
	}
	for _, rt := range opts.Runtimes {
		f.runtimes[rt.Info().Name] = rt
	}
	records, err := loadRecords(ctx, opts.DB)
	if err != nil {
		return nil, fmt.Errorf("reading the Androids: %w", err)
	}
	for _, rec := range records {
		if f.runtimes[rec.runtime] == nil {
			return nil, fmt.Errorf("Android %d has the runtime %q, which a newer sf must have given it: upgrade sf", rec.id, rec.runtime)
		}
		f.androids = append(f.androids, f.newAndroid(rec))
	}
	if f.snapshots, err = loadSnapshots(ctx, opts.DB); err != nil {
		return nil, fmt.Errorf("reading the snapshots: %w", err)
	}
	f.life, f.stop = context.WithCancelCause(context.Background())
	return f, nil
}

// Start brings back the Androids that were running, and starts those that are
// set to start with the daemon.
func (f *Farm) Start(ports Ports) {
	f.ports = ports
	cfg := f.opts.Config()
	autostart, _ := f.match(auth.Daemon(), cfg.Performance.Autostart) // unset, it is no selector
	for _, a := range f.all() {
		unfinished := a.record().filling // the daemon was killed during its copy
		why := a.firstOccasion()
		if !unfinished && (a.record().spec.Autostart || autostart.has(a)) {
			why = asked
			if err := a.rewrite(f.life, wantRunning); err != nil {
				a.note(slog.LevelError, "cannot start it with the daemon: %v", failure.Describe(err))
			}
		}
		if a.launch(nil, why); unfinished {
			f.wg.Go(func() { _ = a.order(f.life, change{Action: api.ActionDelete}) }) // if it stays, it shows why
		}
	}
	f.wg.Go(f.keepSweeping)
	if cfg.ADB.AutoAttach {
		f.watchDevices()
	}
}

// Close lets go of every Android without stopping it, and waits for the reconcilers.
func (f *Farm) Close() {
	f.writing.Lock()
	f.stop(api.Errorf(api.CodeUnavailable, "the daemon is stopping"))
	f.writing.Unlock()
	f.wg.Wait()
}

// Runtimes returns the names of the runtimes.
func (f *Farm) Runtimes() []string { return slices.Sorted(maps.Keys(f.runtimes)) }

// List returns those of the caller's Androids that a selector picks.
func (f *Farm) List(caller *auth.Caller, sel string) ([]api.Instance, error) {
	if err := caller.Require(api.ScopeRead, "list Androids"); err != nil {
		return nil, err
	}
	chosen, err := f.match(caller, sel)
	if err != nil {
		return nil, err
	}
	views := f.views(chosen.IDs())
	for i, view := range views {
		views[i] = shownTo(caller, view)
	}
	return views, nil
}

// Get returns one Android with its spec.
func (f *Farm) Get(caller *auth.Caller, id int) (api.Instance, error) {
	a, err := f.find(caller, api.ScopeRead, "look at an Android", id)
	if err != nil {
		return api.Instance{}, err
	}
	view, spec := a.view(f.opts.Config()), a.record().spec
	view.Spec = &spec
	return shownTo(caller, view), nil
}

// Log returns the last things that happened to an Android.
func (f *Farm) Log(caller *auth.Caller, id, tail int) ([]api.LogEvent, error) {
	a, err := f.find(caller, api.ScopeRead, "read an Android's log", id)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return append([]api.LogEvent{}, a.log[max(0, len(a.log)-tail):]...), nil
}

// find returns an Android if the caller may do what with it. A narrow token is
// told the same of every id outside its set, so it learns nothing of the farm.
func (f *Farm) find(caller *auth.Caller, need api.Scope, what string, id int) (*android, error) {
	if err := caller.Require(need, what); err != nil {
		return nil, err
	}
	// In this order: by the time that an id is used again, no grant names it.
	a := f.byID(id)
	if !caller.Reaches(id) {
		return nil, api.Errorf(api.CodeForbidden, "this token does not reach Android %d; `sf ls` lists those that it does", id)
	}
	if a == nil {
		return nil, api.Errorf(api.CodeNotFound, "there is no Android %d; `sf ls` lists them", id)
	}
	if need == api.ScopeRead {
		return a, nil
	}
	return a, a.present().refuse(caller, id)
}

func (f *Farm) byID(id int) *android {
	all := f.all()
	if at, found := placeOf(all, id); found {
		return all[at]
	}
	return nil
}

func placeOf(androids []*android, id int) (at int, found bool) {
	return slices.BinarySearchFunc(androids, id, func(a *android, id int) int { return cmp.Compare(a.id, id) })
}

// put makes these Androids, which are one or none, all that have an id.
func (f *Farm) put(id int, with ...*android) {
	f.mu.Lock()
	defer f.mu.Unlock()
	from, _ := placeOf(f.androids, id)
	to, _ := placeOf(f.androids, id+1)
	f.androids = slices.Concat(f.androids[:from], with, f.androids[to:])
}

// all returns the Androids in the order of their ids. The slice must not be changed.
func (f *Farm) all() []*android {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.androids
}

func (f *Farm) views(ids []int) []api.Instance {
	cfg := f.opts.Config()
	views := make([]api.Instance, 0, len(ids))
	for _, id := range ids {
		if a := f.byID(id); a != nil {
			views = append(views, a.view(cfg))
		}
	}
	return views
}
