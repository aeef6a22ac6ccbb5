// Package teach records what a person does on an Android, and trains programs from it.
//
// What is typed into a field stays in memory. The files hold a variable in its
// place, also where the app repeats it.
package teach

import (
	"log/slog"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation"
	"github.com/superfarm/superfarm/internal/automation/catalog"
	"github.com/superfarm/superfarm/internal/automation/program"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// Options is what a Service needs.
type Options struct {
	Home     home.Dir
	Runs     *automation.Service
	Catalog  *catalog.Service
	Programs *program.Store
	Farm     *farm.Farm
	Tasks    *task.Manager
	Log      *slog.Logger
	Events   *event.Hub
}

// Service answers for datasets, recordings and programs.
type Service struct {
	opts   Options
	files  files
	memory memory

	// mu guards sessions, and is held while a dataset or its list of recordings changes.
	mu       sync.Mutex
	sessions map[int]*session // by Android
}

// New returns a Service.
func New(opts Options) *Service {
	return &Service{opts: opts, files: files(opts.Home.Path("automation", "datasets")), sessions: map[int]*session{}}
}

// made reports whether the caller is who made something at a time. A token's
// name can be given out again, so a newer grant does not count.
func made(caller *auth.Caller, owner string, at time.Time) bool {
	return caller.Name() == owner && !at.Before(caller.Since())
}

// requireMaker refuses all but an admin and the maker of what.
func requireMaker(caller *auth.Caller, owner string, at time.Time, what string) error {
	if caller.Has(api.ScopeAdmin) || made(caller, owner, at) {
		return nil
	}
	return api.Errorf(api.CodeForbidden, "%s belongs to %s, and only they or an admin may change it", what, owner)
}

// sees reports whether a recording is the caller's business. An older one may be
// of another Android than the one that now has its id.
func sees(caller *auth.Caller, r api.RecordingInfo) bool {
	return caller.ReachesAll() || made(caller, r.Owner, r.Started) || caller.Reaches(r.Android) && !r.Started.IsZero() && !r.Started.Before(caller.Since())
}
