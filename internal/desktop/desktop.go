// Package desktop brings Androids to the screen and the speakers of the daemon's
// own machine.
package desktop

import (
	"log/slog"

	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/live"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
)

// Options is what a Service needs.
type Options struct {
	Farm   *farm.Farm
	Live   *live.Service
	Events *event.Hub
	Config func() *config.Config
	Log    *slog.Logger
}

// Service is the windows and the player.
type Service struct{ opts Options }

// New returns a Service. Close it when done.
func New(opts Options) *Service { return &Service{opts: opts} }

// Close ends the programs that it started, and waits for them.
func (s *Service) Close() {}
