// Package device drives one Android through its shell: input, screen, apps,
// files and settings. It knows Android 9 to 16. It needs nothing installed there,
// except the UiAutomator2 server to type more than ASCII and to read quickly.
//
// Errors are *api.Error, except that a cancelled context gives its cause. Where
// a failure has a known cause, the error's "reason" detail names it with a word
// that holds nothing from the device. Every call but Run, Push, Pull and Install
// has its own limits on time and output. Only reads are ever retried.
package device

import (
	"cmp"
	"context"
	"io"
	"sync/atomic"
	"time"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

// TempDir is the folder that the shell user may write on every Android.
const TempDir = "/data/local/tmp"

// Device is one Android. It is safe for concurrent use.
type Device struct {
	opener      adb.Opener
	access      Access // the opener again, if it is one handle of several
	readTimeout time.Duration
	reader      string
	*shared
}

// shared is what all the handles on one device have in common.
type shared struct {
	own     adb.Opener // for what outlasts a handle
	options Options
	facts   atomic.Pointer[facts]
	// lastInput is the token of the last input, whose receipt the device has.
	lastInput atomic.Pointer[string]

	// turn is held while the screen is read: Android allows one UiAutomation client.
	turn   chan struct{}
	yields yields
	keeper
}

// Options is what a device needs to use the UiAutomator2 server where the
// system's image lacks it. Either function may be nil.
type Options struct {
	// Helper opens a pinned file, checked. It may take minutes.
	Helper func(ctx context.Context, file string) (io.ReadCloser, error)
	// Fallback is told why dumps have taken the server's place.
	Fallback func(why error)
}

// Access is one caller's way to a device, which can be taken from them.
type Access interface {
	adb.Opener
	// Enter fails if Open would. Its context also ends when the access does.
	Enter(ctx context.Context) (_ context.Context, leave func(), err error)
	// Passive reports that the caller may only look, and so may not start the server.
	Passive() bool
}

// facts hold for one boot. Forget replaces the whole set, so that a call still
// under way cannot write an old fact among the new ones.
type facts struct {
	probe        atomic.Pointer[Probe]
	su           atomic.Pointer[suDialect]
	multiDisplay atomic.Bool
	// oddPixels is set once screencap's raw form has turned out not to be RGBA.
	oddPixels atomic.Bool
}

// New returns the device that o reaches. It sends nothing.
func New(o adb.Opener) *Device { return NewWith(o, Options{}) }

// NewWith is New with options. A server that the device starts ends with the
// connection, or with Close.
func NewWith(o adb.Opener, options Options) *Device {
	d := &Device{opener: o, readTimeout: defaultReadTimeout, shared: &shared{own: o, options: options, turn: make(chan struct{}, 1)}}
	d.Forget()
	return d
}

// Through returns the same device, with its cache, locks and server, reached through a.
func (d *Device) Through(a Access) *Device {
	next := *d
	next.opener, next.access = a, a
	return &next
}

// WithReadTimeout returns the same device, on which one reading, with its retries,
// may take up to limit. Zero means the default, 30 s.
func (d *Device) WithReadTimeout(limit time.Duration) *Device {
	next := *d
	next.readTimeout = cmp.Or(max(limit, 0), defaultReadTimeout)
	return &next
}

// WithReader returns the same device, which never uses the server if reader is
// uitree.ReaderDump.
func (d *Device) WithReader(reader string) *Device {
	next := *d
	next.reader = reader
	return &next
}

// Forget drops what was learnt about the device. Call it after a reconnection.
func (d *Device) Forget() { d.facts.Store(new(facts)) }

// Opener returns the way to the device's services.
func (d *Device) Opener() adb.Opener { return d.opener }

// poll asks done until it says yes or fails, and reports false once patience is spent.
func poll(ctx context.Context, patience time.Duration, done func() (bool, error)) (bool, error) {
	deadline := time.Now().Add(patience)
	for {
		if ok, err := done(); ok || err != nil || time.Now().After(deadline) {
			return ok, err
		}
		if err := pause.For(ctx, min(patience/15, time.Second)); err != nil {
			return false, err
		}
	}
}
