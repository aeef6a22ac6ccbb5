// Package device drives one Android through its shell: input, screen, apps,
// files and settings. It needs nothing installed there, and knows Android 9 to 16.
//
// Errors are *api.Error, except that a cancelled context gives its cause. Where
// a failure has a known cause, the error's "reason" detail names it with a word
// that holds nothing from the device. Every call but Run, Push, Pull and Install
// has its own limits on time and output. Only reads are ever retried.
package device

import (
	"cmp"
	"context"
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
	readTimeout time.Duration
	*shared
}

// shared is what all the handles on one device have in common.
type shared struct {
	// dumping is held during a dump: Android allows one UiAutomation client.
	dumping chan struct{}
	facts   atomic.Pointer[facts]
}

// facts hold for one boot. Forget replaces the whole set, so that a call still
// under way cannot write an old fact among the new ones.
type facts struct {
	probe        atomic.Pointer[Probe]
	su           atomic.Pointer[suDialect]
	multiDisplay atomic.Bool
}

// New returns the device that o reaches. It sends nothing.
func New(o adb.Opener) *Device {
	d := &Device{opener: o, readTimeout: defaultReadTimeout, shared: &shared{dumping: make(chan struct{}, 1)}}
	d.Forget()
	return d
}

// Through returns the same device, with its cache and locks, reached through o.
func (d *Device) Through(o adb.Opener) *Device {
	return &Device{opener: o, readTimeout: d.readTimeout, shared: d.shared}
}

// WithReadTimeout returns the same device, on which one Dump, with its retries,
// may take up to limit. Zero means the default, 30 s.
func (d *Device) WithReadTimeout(limit time.Duration) *Device {
	return &Device{opener: d.opener, readTimeout: cmp.Or(max(limit, 0), defaultReadTimeout), shared: d.shared}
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
