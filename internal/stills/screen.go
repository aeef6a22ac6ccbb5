package stills

import (
	"context"
	"hash/maphash"
	"image"
	"slices"
	"sync"
	"time"

	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/farm"
)

const (
	// linger is how long the last frames are kept for the next to ask.
	linger = 30 * time.Second
	// maxFrames bounds how many widths of one picture are kept.
	maxFrames = 8
	// viewInterval is the longest between two frames of a live view. Slower ones are thumbnails.
	viewInterval = 250 * time.Millisecond
	// A thumbnail that has stood still for calmAfter captures is taken calmFactor
	// times less often, but only while others have to wait for their turn.
	calmAfter, calmFactor = 3, 3
)

var (
	sumSeed = maphash.MakeSeed()
	buffers = sync.Pool{New: func() any { return new([]byte) }}
)

// watcher is one viewer's place at one screen.
type watcher struct {
	wish
	handle *farm.Handle
	tell   func(jpeg []byte, err error) // must not block

	// These are the capture loop's.
	due    time.Time
	served bool
	shown  uint64 // the sum of the picture that it has
}

func (w *watcher) gone() bool { return w.handle.Context().Err() != nil }

// screen is the capture of one Android.
type screen struct {
	*Service
	uid      string
	watchers []*watcher
	joined   chan struct{}

	// These are the capture loop's.
	taken     time.Time
	sum       uint64
	unchanged int
	frames    map[shape][]byte // of the picture that has the sum
}

type shape struct{ width, quality int }

func (s *Service) join(uid string, w *watcher) (leave func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.screens[uid]
	if c == nil {
		c = &screen{Service: s, uid: uid, joined: make(chan struct{}, 1), frames: map[shape][]byte{}}
		s.screens[uid] = c
		s.running.Go(c.run)
	}
	w.due = time.Now()
	c.watchers = append(c.watchers, w)
	signal(c.joined)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		c.watchers = slices.DeleteFunc(c.watchers, func(other *watcher) bool { return other == w })
	}
}

// present returns the watchers whose access holds.
func (c *screen) present() []*watcher {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.watchers), (*watcher).gone)
}

// retire takes the screen out of the service, unless somebody has come.
func (c *screen) retire() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.watchers) == 0 {
		delete(c.screens, c.uid)
	}
	return len(c.watchers) == 0
}

func (c *screen) run() {
	for c.life.Err() == nil {
		watchers, wait := c.present(), linger
		if len(watchers) > 0 {
			c.greet(watchers)
			first := slices.MinFunc(watchers, func(a, b *watcher) int { return a.due.Compare(b.due) })
			if wait = time.Until(first.due); wait <= 0 {
				c.round(first)
				continue
			}
		}
		select {
		case <-c.joined:
		case <-c.life.Done():
		case <-time.After(wait):
			if len(watchers) == 0 && c.retire() {
				return
			}
		}
	}
}

// greet gives newcomers the last frame, if that will do.
func (c *screen) greet(watchers []*watcher) {
	for _, w := range watchers {
		if jpeg := c.frames[c.shapeFor(w)]; !w.served && jpeg != nil && time.Since(c.taken) < w.maxAge && c.taken.After(w.handle.Since()) {
			c.show(w, jpeg)
			w.due = c.taken.Add(w.every)
		}
	}
}

func (c *screen) shapeFor(w *watcher) shape {
	return shape{w.width, c.opts.Config().Stream.JPEGQuality}
}

func (c *screen) show(w *watcher, jpeg []byte) {
	if w.served = true; w.shown != c.sum && !w.gone() {
		w.shown = c.sum
		w.tell(jpeg, nil)
	}
}

// round takes one picture through the handle of first. It serves all who are due
// within half of their interval, which draws watchers into step.
func (c *screen) round(first *watcher) {
	ctx := first.handle.Context()
	turn := turn{lane: c.thumbnails}
	if slices.ContainsFunc(c.present(), func(w *watcher) bool { return w.every <= viewInterval }) {
		turn.lane = c.views
	}
	defer turn.leave()
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)

	// An attached device compresses on its own processor, and its cable is slow.
	// Any other shares the host's, where raw pixels cost less than a PNG.
	local := !first.handle.Sleeps()
	if local && turn.enter(ctx) != nil {
		return
	}
	began := time.Now()
	due := slices.DeleteFunc(c.present(), func(w *watcher) bool { return w.due.Sub(began) > w.every/2 })
	shot, err := first.handle.Device().Capture(ctx, local, *buffer)
	if first.gone() || !local && turn.enter(ctx) != nil {
		return // the next round goes through another's handle
	}
	if err == nil {
		*buffer = shot.Data
		err = c.serve(shot, began, due)
	}
	for _, w := range due {
		every := w.every
		if turn.queued && c.unchanged >= calmAfter && every > viewInterval {
			every *= calmFactor
		}
		if w.due = w.due.Add(every); w.due.Before(began.Add(every / 2)) {
			w.due = began.Add(every)
		}
		if err != nil && !w.gone() {
			w.served, w.shown, w.due = true, 0, time.Now().Add(max(w.every, retryAfter))
			w.tell(nil, err)
		}
	}
}

// serve shows a picture to watchers, and encodes it for those who lack it.
func (c *screen) serve(shot device.Capture, taken time.Time, watchers []*watcher) error {
	c.taken = taken
	c.unchanged++
	if sum := maphash.Bytes(sumSeed, shot.Data); sum != c.sum {
		c.sum, c.unchanged = sum, 0
		clear(c.frames)
	}
	decode := sync.OnceValues(shot.Decode)
	for _, w := range watchers {
		if w.shown == c.sum {
			continue
		}
		jpeg, err := c.frame(c.shapeFor(w), decode)
		if err != nil {
			return err
		}
		c.show(w, jpeg)
	}
	return nil
}

func (c *screen) frame(s shape, decode func() (*image.RGBA, error)) ([]byte, error) {
	if jpeg := c.frames[s]; jpeg != nil {
		return jpeg, nil
	}
	picture, err := decode()
	if err != nil {
		return nil, err
	}
	jpeg, err := encode(picture, s)
	if err != nil {
		return nil, err
	}
	if len(c.frames) == maxFrames {
		clear(c.frames)
	}
	c.frames[s] = jpeg
	return jpeg, nil
}

// lane bounds how many frames are made at once.
type lane chan struct{}

// maxTurn is how long a place in a lane is held, so that a hung Android does not stall the rest.
const maxTurn = time.Second

// turn is one place in a lane.
type turn struct {
	lane   lane
	queued bool // it had to wait
	lapse  *time.Timer
}

func (t *turn) enter(ctx context.Context) error {
	t.queued = len(t.lane) == cap(t.lane)
	select {
	case t.lane <- struct{}{}:
		t.lapse = time.AfterFunc(maxTurn, func() { <-t.lane })
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t *turn) leave() {
	if t.lapse != nil && t.lapse.Stop() {
		<-t.lane
	}
}
