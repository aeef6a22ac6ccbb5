// Package feed runs one encode for any number of Androids. A Feed hands each
// frame and chunk of sound to its Outlets without waiting, and each Outlet
// writes to its own sinks at its own pace.
package feed

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/media/ffmpeg"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

// The pause after a failure doubles, and is forgotten after a run as long as the longest.
const (
	firstPause   = 250 * time.Millisecond
	longestPause = 30 * time.Second
)

// Source returns a job, and what to call after it. If it
// has to wait, it first says for what.
type Source func(ctx context.Context, waiting func(what string)) (job ffmpeg.Job, done func(), err error)

// Status is how a Feed is doing.
type Status struct {
	State  api.FeedState
	Detail string
	Starts int
}

// Feed keeps an ffmpeg running.
type Feed struct {
	changed func()
	stop    context.CancelFunc
	stopped chan struct{}
	settled chan struct{}

	mu      sync.Mutex
	status  Status
	frame   []byte
	outlets map[*Outlet]bool
}

// Start starts a Feed, which calls changed when its Status has.
func Start(source Source, changed func()) *Feed {
	ctx, stop := context.WithCancel(context.Background())
	f := &Feed{
		changed: changed, stop: stop, stopped: make(chan struct{}), settled: make(chan struct{}),
		status: Status{State: api.FeedStarting}, outlets: map[*Outlet]bool{},
	}
	go f.run(ctx, source)
	return f
}

// Close returns once ffmpeg has ended.
func (f *Feed) Close() {
	f.stop()
	<-f.stopped
}

// Settled is closed once the feed first plays, waits or fails.
func (f *Feed) Settled() <-chan struct{} { return f.settled }

// Status describes the feed.
func (f *Feed) Status() Status {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.status
}

// Join adds an Outlet, which gets the present frame at once.
func (f *Feed) Join(o *Outlet) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.outlets[o] = true
	o.show(f.frame)
}

// Leave takes an Outlet off, and leaves it black and silent.
func (f *Feed) Leave(o *Outlet) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.outlets, o)
	o.show(nil)
	o.hush()
}

func (f *Feed) run(ctx context.Context, source Source) {
	defer close(f.stopped)
	for delay := firstPause; ; {
		began := time.Now()
		err := f.attempt(ctx, source)
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			continue
		}
		f.show(nil)
		if time.Since(began) > longestPause {
			delay = firstPause
		}
		f.become(api.FeedFailed, err.Error())
		if pause.For(ctx, delay) != nil {
			return
		}
		delay = min(2*delay, longestPause)
	}
}

// attempt returns nil if the next may follow at once.
func (f *Feed) attempt(ctx context.Context, source Source) error {
	job, done, err := source(ctx, func(what string) { f.become(api.FeedWaiting, what) })
	if err != nil {
		return err
	}
	defer done()
	var beside sync.WaitGroup
	defer beside.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	job, sound := job.Split()
	if sound != nil {
		beside.Go(func() { end(f.play(ctx, *sound, func() {})) })
	}
	err = f.play(ctx, job, func() { f.become(api.FeedPlaying, "") })
	return cmp.Or(context.Cause(ctx), err)
}

// play returns nil only when a live stream has ended. It runs ffmpeg again for a file in which that cannot loop.
func (f *Feed) play(ctx context.Context, job ffmpeg.Job, playing func()) error {
	for {
		f.mu.Lock()
		f.status.Starts++
		f.mu.Unlock()
		began := time.Now()
		var played atomic.Bool
		err := ffmpeg.Encode(ctx, job, func(frame []byte) {
			played.Store(true)
			f.show(frame)
			playing()
		}, func(chunk []byte) {
			if f.sound(chunk); job.Picture == nil && !job.LivePicture {
				played.Store(true)
				playing()
			}
		})
		switch {
		case err != nil:
			return err
		case job.Live != nil:
			f.show(nil)
			return nil
		case !played.Load() || job.Endless() && time.Since(began) < firstPause:
			return errors.New("ffmpeg ended as soon as it began; the file may be damaged")
		case !job.Endless():
			<-ctx.Done() // the outlets repeat a still picture
			return ctx.Err()
		}
	}
}

func (f *Feed) become(state api.FeedState, detail string) {
	f.mu.Lock()
	before := f.status
	f.status.State, f.status.Detail = state, detail
	f.mu.Unlock()
	if before.State == api.FeedStarting {
		close(f.settled)
	}
	if before.State != state || before.Detail != detail {
		f.changed()
	}
}

func (f *Feed) show(frame []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.frame = frame
	for o := range f.outlets {
		o.show(frame)
	}
}

func (f *Feed) sound(chunk []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for o := range f.outlets {
		o.sound(chunk)
	}
}
