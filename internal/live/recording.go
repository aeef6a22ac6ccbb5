package live

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// A recording holds the newest pictures, up to these.
const (
	maxRecordingBytes    = 24 << 20
	maxRecordingPictures = 20_000
)

// Recording keeps the last stretch of an Android's video in memory.
type Recording struct {
	stop context.CancelFunc
	// begun is closed at the first picture, and done when no more will come.
	begun, done chan struct{}

	mu   sync.Mutex
	reel reel
	err  error
}

// Record shares an Android's video until Close, or the end of ctx or of the
// caller's access. It is no viewer for stream.max_viewers, and holds nothing from
// before the call. A failure shows in Clip.
func (s *Service) Record(ctx context.Context, caller *auth.Caller, id int) *Recording {
	ctx, stop := context.WithCancel(ctx)
	r := &Recording{stop: stop, begun: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(r.done)
		err := s.opts.Farm.With(ctx, caller, id, farm.Look, func(ctx context.Context, h *farm.Handle) error {
			v, err := s.subscribe(h, false)
			if err != nil {
				return err
			}
			defer v.Close()
			return r.fill(ctx, v)
		})
		r.mu.Lock()
		defer r.mu.Unlock()
		r.err = err
	}()
	return r
}

func (r *Recording) fill(ctx context.Context, v *Viewer) error {
	begin := sync.OnceFunc(func() { close(r.begun) })
	for {
		p, err := v.Next(ctx)
		if err != nil {
			return err
		}
		r.mu.Lock()
		r.reel.add(p, maxRecordingBytes)
		r.mu.Unlock()
		begin()
	}
}

// Await waits up to patience for the first picture, and reports whether it came.
func (r *Recording) Await(patience time.Duration) bool {
	select {
	case <-r.begun:
		return true
	case <-r.done:
	case <-time.After(patience):
	}
	return false
}

// Ended reports whether no more pictures will come.
func (r *Recording) Ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// Err says why there is no picture, or why no more will come.
func (r *Recording) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil && len(r.reel.pictures) == 0 {
		return errors.New("the Android had sent no picture")
	}
	return r.err
}

// Clip returns the screen from a time until now, as far as that is still held.
func (r *Recording) Clip(from time.Time) (Clip, error) {
	r.mu.Lock()
	pictures := r.reel.since(from)
	r.mu.Unlock()
	if len(pictures) == 0 {
		return Clip{}, cmp.Or(r.Err(), errors.New("the video had not begun"))
	}
	return Clip{pictures: pictures, from: from, to: time.Now()}, nil
}

// Close leaves the video.
func (r *Recording) Close() {
	r.stop()
	<-r.done
}

// reel is pictures that can be decoded: the first is a key frame.
type reel struct {
	pictures []*Picture
	bytes    int
}

// add makes room by dropping the oldest key frames, each with what depends on it.
func (r *reel) add(p *Picture, maxBytes int) {
	if len(r.pictures) == 0 && !p.Key {
		return
	}
	r.pictures, r.bytes = append(r.pictures, p), r.bytes+len(p.Data)
	for len(r.pictures) > 0 && (r.bytes > maxBytes || len(r.pictures) > maxRecordingPictures || !r.pictures[0].Key) {
		r.bytes -= len(r.pictures[0].Data)
		r.pictures[0], r.pictures = nil, r.pictures[1:]
	}
}

// since returns what shows the screen from a time on.
func (r *reel) since(from time.Time) []*Picture {
	first := 0
	for i, p := range r.pictures {
		if p.Key && !p.At.After(from) {
			first = i
		}
	}
	return slices.Clone(r.pictures[first:])
}
