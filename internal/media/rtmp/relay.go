package rtmp

import (
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bluenviron/gortmplib"
)

// A Stream that falls this far behind is ended, and holds nobody back.
const (
	maxQueuedTags  = 1024
	maxQueuedBytes = 32 << 20
)

// Stream is one reader's copy of what is published. Its picture begins with a key
// frame, and it ends when the publisher leaves.
type Stream struct {
	// HasPicture and HasSound say what there is. If that changes, the Stream ends.
	HasPicture, HasSound bool

	orSound bool
	relay   *relay
	begun   chan struct{}
	tags    chan []byte
	queued  atomic.Int64
}

// Copy writes the stream as FLV until it or ctx ends, or w fails.
func (s *Stream) Copy(ctx context.Context, w io.Writer) {
	for {
		select {
		case <-ctx.Done():
			return
		case tag, open := <-s.tags:
			s.queued.Add(-int64(len(tag)))
			if !open {
				return
			}
			if _, err := w.Write(tag); err != nil {
				return
			}
		}
	}
}

// Close lets go of the stream.
func (s *Stream) Close() {
	r := s.relay
	r.mu.Lock()
	defer r.mu.Unlock()
	same := func(other *Stream) bool { return other == s }
	r.waiting, r.streams = slices.DeleteFunc(r.waiting, same), slices.DeleteFunc(r.streams, same)
}

// offer ends the stream and returns false if it has no room.
func (s *Stream) offer(data []byte) bool {
	if len(s.tags) == cap(s.tags) || s.queued.Add(int64(len(data))) > maxQueuedBytes {
		close(s.tags)
		return false
	}
	s.tags <- data
	return true
}

// relay copies the publisher's messages to each Stream.
type relay struct {
	mu      sync.Mutex
	waiting []*Stream // for a key frame
	streams []*Stream
	// setup has what the decoders must be told first, by the kind of tag.
	setup    map[byte]tag
	hasSound bool
}

func (r *relay) await(ctx context.Context, orSound bool) (*Stream, error) {
	s := &Stream{relay: r, orSound: orSound, begun: make(chan struct{}), tags: make(chan []byte, maxQueuedTags)}
	r.mu.Lock()
	r.waiting = append(r.waiting, s)
	r.mu.Unlock()
	select {
	case <-s.begun:
		return s, nil
	case <-ctx.Done():
		s.Close()
		return nil, ctx.Err()
	}
}

// read passes on one message.
func (r *relay) read(peer *gortmplib.ServerConn) error {
	m, err := peer.Read()
	if err != nil {
		return err
	}
	t, err := tagOf(m)
	if t.kind != 0 && err == nil {
		r.pass(t)
	}
	return err
}

func (r *relay) pass(t tag) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, hasPicture := r.setup[tagVideo]
	if t.kind == tagAudio && !r.hasSound || t.kind == tagVideo && t.setup && !hasPicture {
		r.endStreams()
	}
	r.hasSound = r.hasSound || t.kind == tagAudio
	switch {
	case t.setup:
		if r.setup == nil {
			r.setup = map[byte]tag{}
		}
		r.setup[t.kind] = t
	case hasPicture && t.key, !hasPicture && t.kind == tagAudio:
		r.begin(t.time, hasPicture)
	}
	data := t.bytes()
	r.streams = slices.DeleteFunc(r.streams, func(s *Stream) bool { return !s.offer(data) })
}

// begin starts the streams that wait and have a use for what is published. It needs r.mu.
func (r *relay) begin(now time.Duration, hasPicture bool) {
	r.waiting = slices.DeleteFunc(r.waiting, func(s *Stream) bool {
		if !hasPicture && !s.orSound {
			return false
		}
		opening := flvHeader(hasPicture, r.hasSound)
		for _, setup := range r.setup {
			setup.time = now
			opening = append(opening, setup.bytes()...)
		}
		s.HasPicture, s.HasSound = hasPicture, r.hasSound
		if s.offer(opening) {
			r.streams = append(r.streams, s)
		}
		close(s.begun)
		return true
	})
}

// endStreams needs r.mu.
func (r *relay) endStreams() {
	for _, s := range r.streams {
		close(s.tags)
	}
	r.streams = nil
}

// reset forgets a publisher that has left.
func (r *relay) reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endStreams()
	r.setup, r.hasSound = nil, false
}
