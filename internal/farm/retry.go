package farm

import (
	"errors"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/runtime"
)

const (
	minBackoff = 20 * time.Millisecond
	maxBackoff = 5 * time.Second
	// steady is how long a connection must last to earn an immediate reconnect.
	steady = time.Second

	// A Keeper's failed start has pulled, dialled a VPN or booted for nothing.
	maxStartBackoff = time.Minute
	maxCrashBackoff = 5 * time.Minute
	// recovered is how long an Android must run for its crashes to be forgotten.
	recovered = 10 * time.Minute
)

// retry says when a session next tries to bring its Android up.
type retry struct {
	costly bool // it is a Keeper's

	pause   time.Duration
	crashes int
	booted  bool // since the last failure
}

// held follows a connection that lasted for a while.
func (r *retry) held(lasted time.Duration) {
	r.booted = true
	if r.pause = min(r.pause+minBackoff, steady); lasted > steady {
		r.pause = 0
	}
	if lasted > recovered {
		r.crashes = 0
	}
}

// failed follows a failure, and returns it as people are to see it. A first
// crash after a boot is only passing: the Android is started again at once.
func (r *retry) failed(err error) (shown *api.Error, passing bool) {
	shown, passing = failure.Describe(err), r.booted && r.crashes == 0
	r.booted = false
	switch {
	case !r.costly:
		r.pause = min(max(2*r.pause, bootPoll), maxBackoff)
	case errors.Is(err, runtime.ErrRebooted):
		r.pause = 0
		return shown, true
	case errors.Is(err, runtime.ErrDied):
		if r.crashes++; passing {
			r.pause = 0
			return api.Errorf(shown.Code, "%s; starting it again", shown.Message), true
		}
		r.pause = min(time.Second<<min(r.crashes-1, 10), maxCrashBackoff)
		if r.crashes > 1 {
			shown = api.Errorf(shown.Code, "%s; that is %d times, so the next start is in %s", shown.Message, r.crashes, r.pause)
		}
	case shown.Code == api.CodeValidation, shown.Code == api.CodeRefused, shown.Code == api.CodeNotFound:
		// It waits for its owner, and a VPN locks an account that keeps failing.
		r.pause = maxCrashBackoff
	default:
		r.pause = min(max(2*r.pause, time.Second), maxStartBackoff)
	}
	return shown, false
}
