// Package teach records what a person does on an Android, and trains programs from it.
package teach

import (
	"log/slog"

	"github.com/superfarm/superfarm/internal/automation"
	"github.com/superfarm/superfarm/internal/automation/catalog"
	"github.com/superfarm/superfarm/internal/automation/program"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/config"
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
	Config   func() *config.Config
	Log      *slog.Logger
}

// Service answers for them.
type Service struct{ opts Options }

// New returns a Service.
func New(opts Options) *Service { return &Service{opts: opts} }
