package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

const (
	// freshFor is how long a reading serves the next step too, so that waiting
	// for an element and then tapping it reads the screen once.
	freshFor = 250 * time.Millisecond
	// The pause between two readings doubles from the first to the longest.
	firstPause   = 25 * time.Millisecond
	longestPause = 400 * time.Millisecond
)

// screen returns what is on screen now.
func (r *run) screen(ctx context.Context) (*uitree.Tree, error) {
	if r.fresh() {
		return r.reading, nil
	}
	tree, err := r.device.Dump(ctx)
	if err != nil {
		if ctx.Err() == nil {
			r.reading = nil
		}
		return nil, err
	}
	r.reading, r.readAt, r.stirred = tree, time.Now(), false
	// A crash takes everything off the screen, which a "gone" would take for success.
	if dialog, _ := r.crashDialog(tree); dialog != "" && !slices.Contains(r.report.Warnings, dialog) {
		r.report.Warnings = append(r.report.Warnings, dialog)
	}
	return tree, nil
}

func (r *run) fresh() bool { return r.reading != nil && time.Since(r.readAt) < freshFor }

// await calls try until it succeeds or the step's time is up. It tries again
// after a failure that waiting may cure, and after a fault in reaching the
// device; so try must not send input.
//
// The time is checked only between tries. A reading of a real screen takes
// seconds and is never cut short, so even a timeout of zero allows one.
func (r *run) await(ctx context.Context, try func() error) error {
	deadline := time.Now().Add(r.patience)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		inherited := r.fresh()
		err := try()
		f, _ := errors.AsType[*failure](err)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case f == nil && !isTransient(err), f != nil && !f.curable:
			return err
		case inherited:
			r.readAt = time.Time{} // it was an earlier step's reading: take our own at once
			continue
		case f != nil && r.crashed():
			return err
		case !time.Now().Before(deadline):
			return r.overdue(err, f)
		}
		if err := sleep(ctx, min(pause, time.Until(deadline))); err != nil {
			return err
		}
		r.readAt = time.Time{}
	}
}

// awaitScreen is await for a try that looks at the screen.
func (r *run) awaitScreen(ctx context.Context, try func(*uitree.Tree) error) error {
	return r.await(ctx, func() error {
		tree, err := r.screen(ctx)
		if err != nil {
			return err
		}
		return try(tree)
	})
}

// overdue words the last failure of a wait that ran out of time.
func (r *run) overdue(err error, f *failure) error {
	if f == nil {
		f = &failure{message: err.Error(), cause: err}
	}
	f.code = api.CodeTimeout
	if r.patience > 0 {
		f.message = fmt.Sprintf("after %v, %s", r.patience, f.message)
	}
	return f
}

func isTransient(err error) bool {
	code := api.CodeOf(err)
	return code == api.CodeScreenError || code == api.CodeDeviceUnavailable || code == api.CodeTimeout || code == api.CodeCommandFailed
}

// rest waits for the last input to take effect, ahead of a step that needs no
// element: a key sent during a transition goes to the window that is leaving.
// Keys and swipes must work where the screen cannot be read, as over a video, so
// that is only noted.
func (r *run) rest(ctx context.Context) error {
	if !r.stirred {
		return nil
	}
	return r.await(ctx, func() error {
		_, err := r.screen(ctx)
		if api.CodeOf(err) == api.CodeScreenError {
			r.note("went ahead without seeing the screen at rest: %v", err)
			return nil
		}
		return err
	})
}

// send delivers input, once. what names it: "the tap".
func (r *run) send(ctx context.Context, what string, deliver func() error) error {
	r.stir()
	err := deliver()
	if code := api.CodeOf(err); ctx.Err() == nil && !errors.Is(err, adb.ErrRefused) && (code == api.CodeDeviceUnavailable || code == api.CodeTimeout) {
		return &failure{cause: err, message: fmt.Sprintf("%s may or may not have reached the app, so it was not sent again: %v", what, err)}
	}
	if err != nil {
		return err
	}
	return sleep(ctx, r.Settle)
}

// stir records that the screen is about to change.
func (r *run) stir() { r.reading, r.stirred = nil, true }

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
