package adb

import (
	"strings"
	"sync"
)

// Lines keeps the connections to each Unix socket in order while goroutines pass
// them on. adbd does so by having one thread, and scrcpy has nothing else to tell
// its video, sound and control apart by. The zero value is ready for use.
type Lines struct {
	mu   sync.Mutex
	last map[string]chan struct{} // closed when the socket's latest turn is over
}

// Turn is a connection's place in line. The zero value waits for nobody.
type Turn struct {
	lines        *Lines
	spec         string
	before, over chan struct{}
}

// Take returns the next place for a spec such as "localabstract:name". Anything
// but a Unix socket may take long to open, and so has no line.
func (l *Lines) Take(spec string) Turn {
	if !strings.HasPrefix(spec, "local") {
		return Turn{}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == nil {
		l.last = map[string]chan struct{}{}
	}
	t := Turn{l, spec, l.last[spec], make(chan struct{})}
	l.last[spec] = t.over
	return t
}

// do calls f once the turn before is over.
func (t Turn) do(f func()) {
	if t.before != nil {
		<-t.before
	}
	f()
	if t.lines == nil {
		return
	}
	close(t.over)
	t.lines.mu.Lock()
	defer t.lines.mu.Unlock()
	if t.lines.last[t.spec] == t.over {
		delete(t.lines.last, t.spec)
	}
}

// Mark returns s such that a Reverser passes it on in its turn.
func (t Turn) Mark(s Stream) Stream {
	if t.lines == nil {
		return s
	}
	return marked{s, t}
}

type marked struct {
	Stream
	turn Turn
}

// unmark undoes Mark.
func unmark(s Stream) (Stream, Turn) {
	if m, ok := s.(marked); ok {
		return m.Stream, m.turn
	}
	return s, Turn{}
}
