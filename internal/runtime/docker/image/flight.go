package image

import (
	"context"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/failure"
)

var errClosed = api.Errorf(api.CodeInterrupted, "the daemon is stopping")

// flights lets callers who want the same thing share one piece of work, and
// its progress. The work is cancelled when the last of them leaves.
type flights struct {
	wg     sync.WaitGroup
	mu     sync.Mutex
	aloft  map[string]*flight
	closed bool
}

type flight struct {
	cancel context.CancelFunc
	landed chan struct{}
	image  Image
	err    error

	// Each flight has its own lock, because one may be the rider of another.
	mu     sync.Mutex
	riders map[*Report]bool // none, once it is being cancelled
	last   string
}

// share returns what work does, run once for all who ask for key meanwhile.
// Report is never called after share has returned.
func (fs *flights) share(ctx context.Context, key string, report Report, work func(context.Context, Report) (Image, error)) (Image, error) {
	if report == nil {
		report = func(string) {}
	}
	for ctx.Err() == nil {
		f, boarded := fs.board(ctx, key, &report, work)
		if f == nil {
			return Image{}, errClosed
		}
		select {
		case <-f.landed:
			if boarded {
				return f.image, f.err
			}
		case <-ctx.Done():
			if boarded && f.leave(&report) {
				<-f.landed // so that it has cleaned up
			}
		}
	}
	return Image{}, ctx.Err()
}

// board joins key's flight, or starts it. One that is being cancelled takes nobody on.
func (fs *flights) board(ctx context.Context, key string, rider *Report, work func(context.Context, Report) (Image, error)) (_ *flight, boarded bool) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.closed {
		return nil, false
	}
	if f := fs.aloft[key]; f != nil {
		return f, f.join(rider)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	f := &flight{cancel: cancel, landed: make(chan struct{}), riders: map[*Report]bool{rider: true}}
	if fs.aloft == nil {
		fs.aloft = map[string]*flight{}
	}
	fs.aloft[key] = f
	fs.wg.Go(func() {
		defer cancel()
		f.image, f.err = failure.Contain(func() (Image, error) { return work(ctx, f.tell) })
		fs.mu.Lock()
		defer fs.mu.Unlock()
		if fs.closed && f.err != nil {
			f.err = errClosed
		}
		delete(fs.aloft, key)
		close(f.landed)
	})
	return f, true
}

func (fs *flights) close() {
	fs.mu.Lock()
	fs.closed = true
	for _, f := range fs.aloft {
		f.cancel()
	}
	fs.mu.Unlock()
	fs.wg.Wait()
}

func (f *flight) join(rider *Report) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.riders) == 0 {
		return false
	}
	f.riders[rider] = true
	if f.last != "" {
		(*rider)(f.last)
	}
	return true
}

func (f *flight) leave(rider *Report) (last bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.riders, rider)
	if len(f.riders) == 0 {
		f.cancel()
	}
	return len(f.riders) == 0
}

func (f *flight) tell(text string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.last = text
	for rider := range f.riders {
		(*rider)(text)
	}
}
