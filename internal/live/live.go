// Package live carries an Android's video, sound and touch between scrcpy's
// server on the device and any number of viewers.
//
// Video, sound and input each have a server of their own. Input then needs no encoder,
// and a key frame for one viewer does not break another's gesture.
package live

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/places"
)

// Options is what a Service needs.
type Options struct {
	Farm   *farm.Farm
	Config func() *config.Config
	Log    *slog.Logger
}

// Service is the live views.
type Service struct {
	opts Options
	// life ends at Close, which then waits for running.
	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
	// starting holds a place for each server that is starting.
	starting chan struct{}

	streams pool[*stream]
	remotes pool[*remote]
	sounds  pool[*sound]
	// pointers numbers the fingers of all input sockets.
	pointers atomic.Uint64

	viewers, inputs, listeners places.Places

	mu sync.Mutex // orders spawn and Close
}

// New returns a Service. Close it when done.
func New(opts Options) *Service {
	s := &Service{opts: opts, starting: make(chan struct{}, maxStarting)}
	s.life, s.end = context.WithCancelCause(context.Background())
	return s
}

// Close ends every stream, and waits for them.
func (s *Service) Close() {
	s.mu.Lock()
	s.end(api.Errorf(api.CodeUnavailable, "the daemon is stopping"))
	s.mu.Unlock()
	s.running.Wait()
}

// spawn runs do unless the service is closed, and has Close wait for it.
func (s *Service) spawn(do func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := context.Cause(s.life); err != nil {
		return err
	}
	s.running.Go(do)
	return nil
}

// Capabilities says how screens can be watched.
func (s *Service) Capabilities(caller *auth.Caller) (api.StreamCapabilities, error) {
	if err := farm.Look.Permit(caller); err != nil {
		return api.StreamCapabilities{}, err
	}
	settings := s.opts.Config().Stream
	able := api.StreamCapabilities{
		H264: true, JPEG: settings.H264 != "on", MaxViewers: settings.MaxViewers,
		ThumbnailFPS: settings.ThumbnailFPS, ThumbnailWidth: settings.ThumbnailWidth, LiveFPS: settings.LiveFPS,
	}
	if _, err := videoOptions(settings); err != nil {
		able.H264, able.Reason = false, err.Error()
	}
	return able, nil
}

// admit gives a caller a place among those open, of which stream.max_viewers are allowed.
func (s *Service) admit(caller *auth.Caller, open *places.Places, what string) (leave func(), err error) {
	limit := s.opts.Config().Stream.MaxViewers
	leave, ok := open.Take(caller.Name(), limit)
	if !ok {
		return nil, api.Errorf(api.CodeViewerLimit, "as many %s are open as stream.max_viewers allows, which is %d; close one, or raise the setting", what, limit)
	}
	return leave, nil
}

// acquire is Farm.Acquire, whose refusal says whether the screen is on its way.
func (s *Service) acquire(ctx context.Context, caller *auth.Caller, id int, use farm.Use) (*farm.Handle, error) {
	h, err := s.opts.Farm.Acquire(ctx, caller, id, use)
	return h, s.opts.Farm.ScreenError(id, err)
}
