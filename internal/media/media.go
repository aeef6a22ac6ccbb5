// Package media feeds Androids' cameras and microphones, from the farm's media
// files or from a live stream.
//
// What each Android is to play is stored. One function, reconcile, makes the
// feeds, the sinks and the listener agree with that, with the Androids that run
// and with the settings, so a restart of either kind has no code of its own.
package media

import (
	"context"
	"database/sql"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/media/feed"
	"github.com/superfarm/superfarm/internal/media/rtmp"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/choice"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/home"
)

const (
	// retryGap is how often a port that was taken is tried again, and a file that was changed by hand noticed.
	retryGap = 5 * time.Second
	// mergeGap lets the changes of many Androids share one reconcile.
	mergeGap = 20 * time.Millisecond
)

// Options is what a Service needs.
type Options struct {
	Farm   *farm.Farm
	Home   home.Dir
	DB     *sql.DB
	Events *event.Hub
	Config func() *config.Config
	Log    *slog.Logger
	// Build starts a task that builds the images of some versions with their camera overlays.
	Build func(ctx context.Context, caller *auth.Caller, versions []string) (api.Task, error)
}

// Service runs the cameras and microphones.
type Service struct {
	opts    Options
	library *library
	wishes  *choice.Book
	stop    context.CancelFunc
	stopped chan struct{}

	mu       sync.Mutex
	closed   bool
	cameras  map[int]*camera // one for each Android
	feeds    map[recipe]*feed.Feed
	ingest   *rtmp.Server // nil unless it listens
	listened listening    // what ingest was started with
	deaf     error        // why there is no ingest, though one is wanted
}

// New returns a Service, which resumes what was playing.
func New(opts Options) *Service {
	ctx, stop := context.WithCancel(context.Background())
	s := &Service{
		opts: opts, library: openLibrary(opts.Home.Path("media")), wishes: choice.NewBook(opts.DB, "camera"),
		stop: stop, stopped: make(chan struct{}), cameras: map[int]*camera{}, feeds: map[recipe]*feed.Feed{},
	}
	changes := opts.Events.Subscribe()
	s.refresh()
	go s.follow(ctx, changes)
	return s
}

// Close ends every ffmpeg, and closes the sinks and the listener.
func (s *Service) Close() {
	s.stop()
	<-s.stopped
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.reconcile()
}

func (s *Service) follow(ctx context.Context, changes *event.Subscription) {
	defer close(s.stopped)
	defer changes.Close()
	retry := time.NewTicker(retryGap)
	defer retry.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-retry.C:
			s.refresh()
		case <-changes.Ready():
			if c := changes.Take(); c.Overflow || slices.ContainsFunc(c.Androids, s.outdated) || slices.Contains(c.Topics, api.TopicConfig) {
				s.refresh()
				time.Sleep(mergeGap)
			}
		}
	}
}

// outdated reports whether an Android has changed in a way that concerns its camera. Most changes do not.
func (s *Service) outdated(id int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	var known farm.Camera
	if c := s.cameras[id]; c != nil {
		known = c.Camera
	}
	return known != s.opts.Farm.Camera(id)
}

func (s *Service) refresh() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reconcile()
}

func (s *Service) changed() { s.opts.Events.Changed(api.TopicCamera) }
