package device

import (
	"context"
	"errors"
	"image"
	"regexp"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uia2"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	// restPatience is how long the server waits for a screen to stop changing.
	restPatience = 5 * time.Second
	// windowPatience is how long it may find no window before a dump is tried.
	windowPatience = 2 * time.Second
	// yieldPatience lets a reading outwait a user's own dump, but not a test suite.
	yieldPatience = 3 * time.Second
)

// Read reads the screen as it is this instant, which may be in mid-animation
// unless the tree says AtRest. With the server running that is one round trip;
// whatever goes wrong with the server, a dump takes its place.
func (d *Device) Read(ctx context.Context) (*uitree.Tree, error) { return d.read(ctx, 0) }

// Dump reads the screen once it has come to rest. It never returns an empty or
// an earlier screen.
func (d *Device) Dump(ctx context.Context) (*uitree.Tree, error) {
	return d.read(ctx, min(restPatience, d.readTimeout/4))
}

func (d *Device) read(ctx context.Context, patience time.Duration) (tree *uitree.Tree, err error) {
	leave, err := d.takeTurn(ctx, dumpWhat)
	if err != nil {
		return nil, err
	}
	defer leave()
	deadline := time.Now().Add(d.readTimeout)
	// Half of the time is kept for the dump.
	err = d.withServer(ctx, d.readTimeout/2, false, func(ctx context.Context, s *server) (err error) {
		if tree, err = s.read(ctx, patience); err == nil {
			tree.Display, err = d.trueSize(ctx, s, tree)
		}
		return err
	})
	if _, without := errors.AsType[*noServerError](err); without {
		return d.dump(ctx, deadline)
	} else if err != nil {
		return nil, err
	}
	return tree, nil
}

func (s *server) read(ctx context.Context, patience time.Duration) (*uitree.Tree, error) {
	for began, wait := time.Now(), 10*time.Millisecond; ; wait = min(2*wait, dumpPause) {
		tree, err := s.Read(ctx, patience)
		if !errors.Is(err, uia2.ErrNoWindow) || time.Since(began) > windowPatience || pause.For(ctx, wait) != nil {
			return tree, err
		}
	}
}

// trueSize returns the size of the whole screen. The server gives it less the
// system's bars, which serves only to show that it has changed.
func (d *Device) trueSize(ctx context.Context, s *server, tree *uitree.Tree) (image.Point, error) {
	if s.reported != tree.Display && s.reported != (image.Point{}) {
		out, err := d.text(ctx, command("read the size of the screen", "wm", "size"))
		if err != nil {
			return image.Point{}, err
		}
		s.size = parseSize(out)
	}
	s.reported = tree.Display
	return turned(s.size, tree.Rotation), nil
}

func turned(size image.Point, rotation int) image.Point {
	if rotation%2 == 1 {
		return image.Pt(size.Y, size.X)
	}
	return size
}

// takeTurn waits for the sole use of Android's one place for a UiAutomation client.
func (d *Device) takeTurn(ctx context.Context, what string) (leave func(), err error) {
	for {
		if err := d.lock(ctx); err != nil {
			return nil, err
		}
		resumed := d.yields.pending()
		if resumed == nil {
			return d.unlock, nil
		}
		d.unlock()
		select {
		case <-resumed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(min(yieldPatience, d.readTimeout)):
			return nil, api.Errorf(api.CodeScreenError, "could not %s: an instrumented test, Appium or another UiAutomation client "+
				"is running on this Android, which allows only one; wait for it to end, or take a screenshot", what).With("reason", "other_client")
		}
	}
}

func (s *shared) lock(ctx context.Context) error {
	select {
	case s.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *shared) unlock() { <-s.turn }

// Yield leaves Android's one place for a UiAutomation client to someone else: it
// stops the server, and until resume is called, readings wait briefly and then
// fail. Any number of callers may yield at once.
func (d *Device) Yield(ctx context.Context) (resume func(), err error) {
	resume = d.yields.add()
	if err := d.lock(ctx); err != nil {
		resume()
		return nil, err
	}
	defer d.unlock()
	d.stopSupply()
	d.stopServer()
	return resume, nil
}

// yields counts those who have the place.
type yields struct {
	mu      sync.Mutex
	count   int
	resumed chan struct{} // nil while there are none
}

func (y *yields) add() (remove func()) {
	y.mu.Lock()
	defer y.mu.Unlock()
	if y.count++; y.count == 1 {
		y.resumed = make(chan struct{})
	}
	return sync.OnceFunc(func() {
		y.mu.Lock()
		defer y.mu.Unlock()
		if y.count--; y.count == 0 {
			close(y.resumed)
			y.resumed = nil
		}
	})
}

// pending returns a channel that is closed when the last has resumed, or nil if none has yielded.
func (y *yields) pending() <-chan struct{} {
	y.mu.Lock()
	defer y.mu.Unlock()
	return y.resumed
}

// NeedsUIAutomation reports whether a shell line seems to run `am instrument`,
// `uiautomator` or the server of Python's uiautomator2, and so should be yielded
// to. It goes by words: yielding for nothing costs only a restart of the server.
func NeedsUIAutomation(line string) bool { return automationWords().MatchString(line) }

var automationWords = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b[aA]m['"\\\s]+instrument\b|\buiautomator['"\\\s]+(dump|runtest|events)\b|\bcom\.wetest\.uia2\.Main\b`) // Am is its class, under app_process
})
