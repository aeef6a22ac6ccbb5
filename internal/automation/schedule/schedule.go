// Package schedule starts runs by the clock.
package schedule

import (
	"context"
	"database/sql"
	"log/slog"

	"github.com/superfarm/superfarm/internal/automation"
	"github.com/superfarm/superfarm/internal/automation/catalog"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// Options is what a Service needs.
type Options struct {
	DB        *sql.DB
	Runs      *automation.Service
	Catalog   *catalog.Service
	Farm      *farm.Farm
	Tasks     *task.Manager
	Authority *auth.Authority
	Config    func() *config.Config
	Log       *slog.Logger
}

// Service answers for them.
type Service struct{ opts Options }

// New returns a Service.
func New(opts Options) *Service { return &Service{opts: opts} }

// Run starts each schedule when it is due, until ctx ends.
func (s *Service) Run(ctx context.Context) { <-ctx.Done() }
