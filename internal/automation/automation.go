// Package automation runs flows and tests on the farm. A request becomes a plan,
// whose cases a suite.Queue shares out among seats, one for each Android. A
// ledger stores each trial as it begins and ends.
package automation

import (
	"context"
	"database/sql"
	"log/slog"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/apps"
	"github.com/superfarm/superfarm/internal/automation/catalog"
	"github.com/superfarm/superfarm/internal/automation/mend"
	"github.com/superfarm/superfarm/internal/automation/program"
	"github.com/superfarm/superfarm/internal/control"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/live"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/platform/vault"
)

// Service starts runs and answers for them. A run is a task.
type Service struct {
	Farm   *farm.Farm
	Tasks  *task.Manager
	Config func() *config.Config

	Home     home.Dir
	DB       *sql.DB
	Reader   *sql.DB // the same database, for reports
	Apps     *apps.Service
	Control  *control.Service
	Live     *live.Service
	Catalog  *catalog.Service
	Programs *program.Store
	Mend     *mend.Service
	Vault    *vault.Vault
	Log      *slog.Logger

	uploads uploadUse
	seals   sync.Map // an *engine.Seals for each Android's uid
	stuck   sync.Map // a chan api.Resolution for each stuck
}

// Runs lists the runs, newest first.
func (s *Service) Runs(ctx context.Context, caller *auth.Caller, filter task.Filter) ([]api.Task, error) {
	filter.Kind = api.TaskRun
	return s.Tasks.List(ctx, caller, filter)
}

// Get returns a run with its reports.
func (s *Service) Get(ctx context.Context, caller *auth.Caller, id string) (api.Task, error) {
	return onlyRun(s.Tasks.Get(ctx, caller, id))
}

func onlyRun(t api.Task, err error) (api.Task, error) {
	if err == nil && t.Kind != api.TaskRun {
		return api.Task{}, api.Errorf(api.CodeNotFound, "task %s is no run, but %s; `sf tasks %[1]s` shows it", t.ID, t.Title)
	}
	return t, err
}

// Cancel asks a run to stop.
func (s *Service) Cancel(ctx context.Context, caller *auth.Caller, id string) (api.Task, error) {
	if _, _, err := s.find(ctx, caller, id); err != nil {
		return api.Task{}, err
	}
	return s.Tasks.Cancel(ctx, caller, id)
}
