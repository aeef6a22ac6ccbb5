// Package event tells subscribers which Androids, tasks and topics changed.
//
// It carries ids, not contents: a subscriber reads the present state itself,
// under its own rights. Changes to one thing merge while a subscriber is busy,
// so a slow one costs a bounded amount of memory and never delays a publisher.
package event

import (
	"maps"
	"slices"
	"sync"

	"github.com/superfarm/superfarm/api"
)

// maxPending is how many ids a subscriber may fall behind before it is told to
// read everything again instead.
const maxPending = 4096

// Hub connects publishers to subscribers. The zero value is ready to use.
type Hub struct {
	mu   sync.Mutex
	subs map[*Subscription]struct{}
}

// Changes is what happened since a subscriber last looked.
type Changes struct {
	Androids []int
	Tasks    []string
	Topics   []api.Topic
	// Overflow means that the lists of ids are incomplete.
	Overflow bool
}

// Subscription collects changes for one subscriber.
type Subscription struct {
	hub   *Hub
	ready chan struct{}

	// Guarded by hub.mu.
	androids map[int]struct{}
	tasks    map[string]struct{}
	topics   map[api.Topic]struct{}
	overflow bool
}

// AndroidChanged announces that an Android was made, changed or removed.
func (h *Hub) AndroidChanged(id int) {
	h.publish(func(s *Subscription) { s.androids[id] = struct{}{} })
}

// TaskChanged announces that a task began, moved on or ended.
func (h *Hub) TaskChanged(id string) {
	h.publish(func(s *Subscription) { s.tasks[id] = struct{}{} })
}

// Changed announces that things of some kinds have changed. Call it once the
// change can be read. A nil Hub tells nobody.
func (h *Hub) Changed(topics ...api.Topic) {
	if h == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for s := range h.subs {
		for _, topic := range topics {
			s.topics[topic] = struct{}{}
		}
		s.wake()
	}
}

func (h *Hub) publish(note func(*Subscription)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for s := range h.subs {
		if len(s.androids)+len(s.tasks) < maxPending {
			note(s)
		} else {
			s.overflow = true
		}
		s.wake()
	}
}

func (s *Subscription) wake() {
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

// Subscribe starts collecting changes. Close the subscription when done.
func (h *Hub) Subscribe() *Subscription {
	s := &Subscription{hub: h, ready: make(chan struct{}, 1), androids: map[int]struct{}{}, tasks: map[string]struct{}{}, topics: map[api.Topic]struct{}{}}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.subs == nil {
		h.subs = map[*Subscription]struct{}{}
	}
	h.subs[s] = struct{}{}
	return s
}

// Ready receives when there may be changes to take.
func (s *Subscription) Ready() <-chan struct{} { return s.ready }

// Take returns the collected changes and forgets them.
func (s *Subscription) Take() Changes {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	changes := Changes{
		Androids: slices.Sorted(maps.Keys(s.androids)), Tasks: slices.Sorted(maps.Keys(s.tasks)),
		Topics: slices.Sorted(maps.Keys(s.topics)), Overflow: s.overflow,
	}
	clear(s.androids)
	clear(s.tasks)
	clear(s.topics)
	s.overflow = false
	return changes
}

// Close ends the subscription.
func (s *Subscription) Close() {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	delete(s.hub.subs, s)
}
