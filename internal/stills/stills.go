// Package stills makes JPEG frames of screens: thumbnails, and live views where
// there is no video. An Android has one capture, which runs only while somebody
// watches, and goes through the handle of one of those who do.
package stills

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/places"
)

// The limits of a watch. Those of width and rate are the settings' own.
const (
	maxIDs   = 256
	minWidth = 16
	maxWidth = 3840
	minFPS   = 0.01
	maxFPS   = 120
)

// Options is what a Service needs.
type Options struct {
	Farm   *farm.Farm
	Config func() *config.Config
}

// Service is the frames.
type Service struct {
	opts    Options
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
	// Each has a lane of its own, so that a live view never queues behind a grid.
	thumbnails, views lane

	mu      sync.Mutex // also guards each screen's watchers
	screens map[string]*screen

	viewers places.Places
}

// New returns a Service. Close it when done.
func New(opts Options) *Service {
	cores := runtime.GOMAXPROCS(0)
	s := &Service{opts: opts, screens: map[string]*screen{}, thumbnails: make(lane, max(1, cores/2)), views: make(lane, cores)}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// Close ends every capture, and waits for them.
func (s *Service) Close() {
	s.end()
	s.running.Wait()
}

// Frame returns one JPEG of an Android's screen, taken at most maxAge ago. A
// width of 0 is a thumbnail's.
func (s *Service) Frame(ctx context.Context, caller *auth.Caller, id, width int, maxAge time.Duration) ([]byte, error) {
	want, err := s.wish(api.FrameWatch{Width: width, FPS: minFPS})
	if err != nil {
		return nil, err
	}
	want.maxAge = maxAge
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	first := make(chan Update, 1)
	err = s.watch(ctx, caller, id, want, func(u Update) {
		if ctx.Err() == nil {
			first <- u
			cancel()
		}
	})
	select {
	case u := <-first:
		return u.JPEG, u.Err
	default:
		return nil, err
	}
}

// wish is how somebody wants to see a screen.
type wish struct {
	width int
	every time.Duration
	// maxAge is how old the first picture may be.
	maxAge time.Duration
}

func (s *Service) wish(req api.FrameWatch) (wish, error) {
	settings := s.opts.Config().Stream
	width, fps := cmp.Or(req.Width, settings.ThumbnailWidth), cmp.Or(req.FPS, settings.ThumbnailFPS)
	switch {
	case len(req.IDs) > maxIDs:
		return wish{}, api.Errorf(api.CodeValidation, "one socket shows up to %d Androids, not %d; watch only those in view", maxIDs, len(req.IDs))
	case width < minWidth || width > maxWidth:
		return wish{}, api.Errorf(api.CodeValidation, "a frame's width is from %d to %d pixels, not %d", minWidth, maxWidth, width)
	case !(fps >= minFPS && fps <= maxFPS):
		return wish{}, api.Errorf(api.CodeValidation, "fps is from %v to %v, not %v", minFPS, maxFPS, fps)
	}
	every := time.Duration(float64(time.Second) / min(fps, max(settings.LiveFPS, settings.ThumbnailFPS)))
	return wish{width: width, every: every, maxAge: every}, nil
}

// watch tells of an Android's screen until ctx or the access ends, and returns why it did.
func (s *Service) watch(ctx context.Context, caller *auth.Caller, id int, want wish, tell func(Update)) error {
	h, err := s.opts.Farm.Acquire(ctx, caller, id, farm.Look)
	if err != nil {
		return s.opts.Farm.ScreenError(id, err)
	}
	defer h.Release()
	leave := s.join(h.Instance().UID, &watcher{wish: want, handle: h, tell: func(jpeg []byte, err error) {
		tell(Update{ID: id, JPEG: jpeg, Err: s.opts.Farm.ScreenError(id, err)})
	}})
	defer leave()
	<-h.Context().Done()
	return s.opts.Farm.ScreenError(id, context.Cause(h.Context()))
}
