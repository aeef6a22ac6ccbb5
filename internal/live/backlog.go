package live

import (
	"sync"
	"time"
)

const (
	// Past crowded events, only a finger's newest place is kept of a run of moves.
	crowded = 32
	// An Android with more than this waiting, or for longer, loses all of it.
	maxBacklog      = 512
	maxBacklogBytes = 1 << 20
	maxBacklogAge   = 10 * time.Second
)

// backlog is the events that wait for one Android. Adding one never blocks.
type backlog struct {
	ready chan struct{}

	mu     sync.Mutex
	events []event
	bytes  int
	// shut drops what comes: nobody wants a tap to land after a reboot.
	shut    bool
	dropped bool
}

func newBacklog() *backlog { return &backlog{ready: make(chan struct{}, 1)} }

func (b *backlog) add(e event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.shut {
		return
	}
	defer signal(b.ready)
	if b.bytes += len(e.Text); !b.merge(e) {
		b.events = append(b.events, e)
	}
	if len(b.events) > maxBacklog || b.bytes > maxBacklogBytes {
		b.events, b.bytes, b.dropped = nil, 0, true
	}
}

func (b *backlog) merge(e event) bool {
	last := len(b.events) - 1
	if !e.moves() {
		return last >= 0 && b.events[last].absorb(e)
	}
	for i := last; i >= crowded && b.events[i].moves(); i-- {
		if b.events[i].Pointer == e.Pointer {
			b.bytes -= len(b.events[i].Text)
			b.events[i] = e
			return true
		}
	}
	return false
}

// take returns the next event, or nil, and whether any before it were dropped.
func (b *backlog) take(now time.Time) (e *event, dropped bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.events) > 0 && now.Sub(b.events[0].when) > maxBacklogAge {
		b.events, b.bytes, b.dropped = nil, 0, true
	}
	dropped, b.dropped = b.dropped, false
	if len(b.events) > 0 {
		e = new(b.events[0])
		b.events[0], b.events, b.bytes = event{}, b.events[1:], b.bytes-len(e.Text)
	}
	return e, dropped
}

func (b *backlog) setShut(shut bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.shut = shut; shut {
		b.events, b.bytes, b.dropped = nil, 0, false
	}
}
