// Package logd is the simulated Android's log: a bounded ring, and the logcat
// program that reads it.
package logd

import (
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// ringSize is Android's default for one buffer; here the buffers share it.
	ringSize   = 256 << 10
	maxPayload = 4068
	entryCost  = 64
)

// Buffer is one of Android's logs. The values are those of its binary format.
type Buffer int

// The buffers.
const (
	Main Buffer = iota
	Radio
	Events
	System
	Crash
)

var bufferNames = []string{"main", "radio", "events", "system", "crash"}

// Entry is one message, which may have several lines.
type Entry struct {
	Time         time.Time
	Buffer       Buffer
	Priority     byte // a letter, such as 'I'
	PID          int
	Tag, Message string

	number int64
}

func (e Entry) size() int { return entryCost + len(e.Tag) + len(e.Message) }

// Ring keeps the newest entries. The zero value is empty and ready for use.
type Ring struct {
	mu      sync.Mutex
	entries []Entry
	size    int
	last    int64
	changed chan struct{} // nil while nobody follows
}

// Add appends an entry, cut to the length that Android allows.
func (r *Ring) Add(e Entry) {
	e.Tag = strings.Clone(e.Tag[:min(len(e.Tag), 128)])
	e.Message = strings.Clone(e.Message[:min(len(e.Message), maxPayload-len(e.Tag)-3)])
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last++
	e.number = r.last
	r.entries = append(r.entries, e)
	for r.size += e.size(); r.size > ringSize; r.entries = r.entries[1:] {
		r.size -= r.entries[0].size()
	}
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}

// after returns the entries newer than number, and a channel that is closed
// when there are more.
func (r *Ring) after(number int64) ([]Entry, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.changed == nil {
		r.changed = make(chan struct{})
	}
	i, _ := slices.BinarySearchFunc(r.entries, number+1, func(e Entry, n int64) int { return int(e.number - n) })
	return slices.Clone(r.entries[i:]), r.changed
}

func (r *Ring) clear(buffers []Buffer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries = slices.DeleteFunc(r.entries, func(e Entry) bool {
		gone := slices.Contains(buffers, e.Buffer)
		if gone {
			r.size -= e.size()
		}
		return gone
	})
}
