package live

import (
	"slices"
	"sync"
	"time"
)

const (
	// The pictures since the last key frame are kept for newcomers, up to these.
	maxGroupPictures = 256
	maxGroupBytes    = 1 << 20 // besides the key frame

	// A viewer is behind when its oldest picture has waited for maxLag, or when it has this much waiting.
	maxLag             = time.Second
	maxWaitingPictures = 2 * maxGroupPictures
	maxWaitingBytes    = 24 << 20
)

// fan hands each picture to every viewer, and waits for none.
type fan struct {
	// wanted is signalled when a viewer is idle for want of a key frame.
	wanted chan struct{}

	mu    sync.Mutex
	seats map[*seat]struct{}
	// group is all since the last key frame, or nil if that has grown too long.
	group      []*Picture
	groupBytes int
}

// seat is one viewer's place. All but ready is guarded by the fan's lock.
type seat struct {
	ready chan struct{}
	queue []*Picture
	bytes int
	// since is when it joined: pictures from before that have not waited for it.
	since time.Time
	// synced says that the next picture can be decoded after those in the queue.
	synced bool
	// starved says that it is not synced, and has come back for more.
	starved bool
}

func newFan() *fan { return &fan{wanted: make(chan struct{}, 1), seats: map[*seat]struct{}{}} }

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (f *fan) join(catchUp bool) *seat {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := &seat{ready: make(chan struct{}, 1), since: time.Now()}
	if catchUp {
		s.queue, s.synced = slices.Clone(f.group), f.group != nil
	}
	for _, p := range s.queue {
		s.bytes += len(p.Data)
	}
	f.seats[s] = struct{}{}
	return s
}

func (f *fan) leave(s *seat) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.seats, s)
}

func (f *fan) publish(p *Picture) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case p.Key:
		f.group, f.groupBytes = []*Picture{p}, 0
	case f.group != nil && len(f.group) < maxGroupPictures && f.groupBytes+len(p.Data) <= maxGroupBytes:
		f.group, f.groupBytes = append(f.group, p), f.groupBytes+len(p.Data)
	default:
		f.group = nil
	}
	for s := range f.seats {
		if s.behind(p.At) {
			s.queue, s.bytes, s.synced = nil, 0, false
		}
		if s.synced = s.synced || p.Key; s.synced {
			s.queue, s.bytes, s.starved = append(s.queue, p), s.bytes+len(p.Data), false
			signal(s.ready)
		}
	}
}

func (s *seat) behind(now time.Time) bool {
	return len(s.queue) >= maxWaitingPictures || s.bytes > maxWaitingBytes ||
		len(s.queue) > 0 && min(now.Sub(s.queue[0].At), now.Sub(s.since)) > maxLag
}

// take returns a viewer's next picture, or nil. A key frame is asked for only
// here, so a viewer that has stopped reading costs the others nothing.
func (f *fan) take(s *seat) *Picture {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(s.queue) == 0 {
		if !s.synced {
			s.starved = true
			signal(f.wanted)
		}
		return nil
	}
	p := s.queue[0]
	s.queue[0], s.queue, s.bytes = nil, s.queue[1:], s.bytes-len(p.Data)
	return p
}

// starving reports whether a viewer waits for a key frame.
func (f *fan) starving() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for s := range f.seats {
		if s.starved {
			return true
		}
	}
	return false
}

// forget drops the pictures kept for newcomers, which no longer show the screen.
func (f *fan) forget() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.group = nil
}
