// Package mend finds an element that its step no longer names: by a learned fix, or by asking a model.
package mend

import (
	"log/slog"

	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
)

// Options is what a Service needs.
type Options struct {
	Home   home.Dir
	Config func() *config.Config
	Log    *slog.Logger
}

// Service answers for them.
type Service struct{ opts Options }

// New returns a Service.
func New(opts Options) *Service { return &Service{opts: opts} }
