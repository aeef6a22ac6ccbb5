// Package live carries an Android's video, sound and touch between scrcpy's
// server on the device and any number of viewers.
package live

import (
	"log/slog"

	"github.com/superfarm/superfarm/internal/control"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/config"
)

// Options is what a Service needs.
type Options struct {
	Farm    *farm.Farm
	Control *control.Service
	Config  func() *config.Config
	Log     *slog.Logger
}

// Service is the live views.
type Service struct{ opts Options }

// New returns a Service. Close it when done.
func New(opts Options) *Service { return &Service{opts: opts} }

// Close ends every stream, and waits for them.
func (s *Service) Close() {}
