// Package desktop brings Androids to the screen and the speakers of the daemon's
// own machine, through programs that are installed there.
package desktop

import (
	"context"
	"log/slog"
	"sync"

	"github.com/superfarm/superfarm/api"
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
	// ADBServer is the address of the adb server that scrcpy is to use. ADBProgram is looked for if empty.
	ADBServer, ADBProgram string
}

// Service is the windows and the player.
type Service struct {
	opts Options
	// life ends at Close, which then waits for running.
	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup

	mu      sync.Mutex
	windows map[int]*window
	// playback is the last one, which may have ended.
	playback *playback
}

// New returns a Service. Close it when done.
func New(opts Options) *Service {
	s := &Service{opts: opts, windows: map[int]*window{}}
	s.life, s.end = context.WithCancelCause(context.Background())
	return s
}

// Close ends the programs that it started, and waits for them.
func (s *Service) Close() {
	s.mu.Lock()
	s.end(api.Errorf(api.CodeUnavailable, "the daemon is stopping"))
	s.mu.Unlock()
	s.running.Wait()
}
