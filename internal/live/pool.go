package live

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/failure"
)

const (
	// linger keeps a server for the moment that a page takes to reload.
	linger = 3 * time.Second
	// failureMemory is how long those who come after a server's failure are told of it, and try no other.
	failureMemory = 15 * time.Second
)

var errUnused = errors.New("nobody uses it")

// worker is what all users of one Android share.
type worker interface {
	// run works until it fails, or until h ends.
	run(h *farm.Handle) error
}

// pool has at most one worker for each Android. A worker runs under the daemon's
// own handle, so it outlasts any one user, and each user must hold its own.
type pool[W worker] struct {
	mu     sync.Mutex
	shares map[int]*share[W]
}

type share[W worker] struct {
	worker W
	// recipe stands for the settings with which it was last joined.
	recipe string
	handle *farm.Handle
	stop   context.CancelCauseFunc
	// done is closed when the worker has ended, and err then says why.
	done chan struct{}
	err  error

	users int
	idle  *time.Timer
}

func (sh *share[W]) ended() bool {
	select {
	case <-sh.done:
		return true
	default:
		return false
	}
}

// find returns an Android's share, or nil.
func (p *pool[W]) find(id int) *share[W] {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.shares[id]
}

// join returns an Android's share, with fresh as its worker if it had none. The
// share of a server that has lately failed with the same recipe comes back ended.
func (p *pool[W]) join(s *Service, id int, recipe string, fresh W) (_ *share[W], leave func(), _ error) {
	// Before the lock, since it may wait for a connection.
	life, stop := context.WithCancelCause(s.life)
	h, err := s.opts.Farm.AcquireShared(life, id)
	if err != nil {
		stop(nil)
		return nil, nil, s.opts.Farm.ScreenError(id, err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	sh := p.shares[id]
	if sh != nil && sh.handle.Err() == nil && (!sh.ended() || sh.recipe == recipe) {
		h.Release()
		stop(nil)
	} else {
		made := &share[W]{worker: fresh, handle: h, stop: stop, done: make(chan struct{})}
		if err := s.spawn(func() { p.host(s, id, made) }); err != nil {
			h.Release()
			return nil, nil, err
		}
		if p.shares == nil {
			p.shares = map[int]*share[W]{}
		}
		sh, p.shares[id] = made, made
	}
	sh.recipe = recipe
	if sh.users++; sh.idle != nil {
		sh.idle.Stop()
		sh.idle = nil
	}
	return sh, sync.OnceFunc(func() { p.leave(sh) }), nil
}

func (p *pool[W]) leave(sh *share[W]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sh.users--; sh.users > 0 || sh.ended() {
		return
	}
	sh.idle = time.AfterFunc(linger, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if sh.users == 0 && !sh.ended() {
			sh.stop(errUnused)
		}
	})
}

// host runs a worker, and keeps its share for a while if its server failed.
func (p *pool[W]) host(s *Service, id int, sh *share[W]) {
	_, sh.err = failure.Contain(func() (any, error) { return nil, sh.worker.run(sh.handle) })
	if _, remember := errors.AsType[*serverError](sh.err); remember {
		s.opts.Log.Info("scrcpy's server does not run", "android", id, "why", sh.err)
		defer time.AfterFunc(failureMemory, func() { sh.stop(nil) }).Stop()
	} else {
		sh.stop(nil)
	}
	close(sh.done)
	<-sh.handle.Context().Done()
	sh.handle.Release()
	sh.stop(nil)

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shares[id] == sh {
		delete(p.shares, id)
	}
}
