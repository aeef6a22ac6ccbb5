// Package helpers keeps the programs that the farm puts on Androids, each pinned by its SHA-256.
package helpers

import (
	"log/slog"

	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// Options is what a Service needs.
type Options struct {
	Home   home.Dir
	Tasks  *task.Manager
	Config func() *config.Config
	Log    *slog.Logger
}

// Service answers for them.
type Service struct{ opts Options }

// New returns a Service.
func New(opts Options) *Service { return &Service{opts: opts} }
