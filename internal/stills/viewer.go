package stills

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

// retryAfter is how soon an Android that gave no picture is asked again.
const retryAfter = 500 * time.Millisecond

// Update is an Android's new picture, or why it has none.
type Update struct {
	ID   int
	JPEG []byte // shared with other viewers
	Err  error
}

// Viewer is one client's frames, of any number of Androids. It keeps only the
// newest update of each, so one that reads slowly holds nothing up.
type Viewer struct {
	service   *Service
	caller    *auth.Caller
	leave     func()
	life      context.Context
	end       context.CancelFunc
	following sync.WaitGroup
	ready     chan struct{}

	mu      sync.Mutex
	want    wish
	stops   map[int]context.CancelFunc
	waiting []Update
}

// View returns a Viewer that watches nothing yet. Close it when done.
func (s *Service) View(ctx context.Context, caller *auth.Caller) (*Viewer, error) {
	if err := farm.Look.Permit(caller); err != nil {
		return nil, err
	}
	limit := s.opts.Config().Stream.MaxViewers
	leave, ok := s.viewers.Take(caller.Name(), limit)
	if !ok {
		return nil, api.Errorf(api.CodeViewerLimit, "%d viewers have frames open already; close one, or raise the setting stream.max_viewers", limit)
	}
	v := &Viewer{service: s, caller: caller, leave: leave, ready: make(chan struct{}, 1), stops: map[int]context.CancelFunc{}}
	v.life, v.end = context.WithCancel(ctx)
	return v, nil
}

// Close stops watching, and frees the viewer's place.
func (v *Viewer) Close() {
	v.end()
	v.following.Wait()
	v.leave()
}

// Watch replaces what the viewer shows. An Android that stays, at the same width
// and rate, goes on undisturbed.
func (v *Viewer) Watch(req api.FrameWatch) error {
	want, err := v.service.wish(req)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(req.IDs, func(id int) bool { return id < 1 }); i >= 0 {
		return api.Errorf(api.CodeValidation, "%d is no Android's id; they begin at 1", req.IDs[i])
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for id, stop := range v.stops {
		if want != v.want || !slices.Contains(req.IDs, id) {
			stop()
			delete(v.stops, id)
		}
	}
	v.waiting = slices.DeleteFunc(v.waiting, func(u Update) bool { return v.stops[u.ID] == nil })
	v.want = want
	for _, id := range req.IDs {
		if v.stops[id] == nil {
			ctx, stop := context.WithCancel(v.life)
			v.stops[id] = stop
			v.following.Go(func() { v.follow(ctx, id, want) })
		}
	}
	return nil
}

// follow watches an Android through its stops and starts. It says a trouble once.
func (v *Viewer) follow(ctx context.Context, id int, want wish) {
	var said string // guarded by v.mu
	tell := func(u Update) {
		v.mu.Lock()
		defer v.mu.Unlock()
		trouble := ""
		if u.Err != nil {
			trouble = u.Err.Error()
		}
		if ctx.Err() == nil && (trouble == "" || trouble != said) {
			said = trouble
			v.put(u)
		}
	}
	for {
		tell(Update{ID: id, Err: v.service.watch(ctx, v.caller, id, want, tell)})
		if pause.For(ctx, retryAfter) != nil {
			return
		}
		want.maxAge = 0 // or it might be from before the stop
	}
}

func (v *Viewer) put(u Update) {
	if i := slices.IndexFunc(v.waiting, func(old Update) bool { return old.ID == u.ID }); i >= 0 {
		v.waiting[i] = u
	} else {
		v.waiting = append(v.waiting, u)
	}
	signal(v.ready)
}

// Next returns the update that has waited longest.
func (v *Viewer) Next(ctx context.Context) (Update, error) {
	for ctx.Err() == nil {
		if u, ok := v.take(); ok {
			return u, v.caller.Err()
		}
		select {
		case <-v.ready:
		case <-ctx.Done():
		}
	}
	return Update{}, context.Cause(ctx)
}

func (v *Viewer) take() (Update, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.waiting) == 0 {
		return Update{}, false
	}
	u := v.waiting[0]
	v.waiting = slices.Delete(v.waiting, 0, 1)
	return u, true
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
