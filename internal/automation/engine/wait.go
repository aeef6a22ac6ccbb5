package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// The pause between two tries doubles from the first to the longest.
const (
	firstPause   = 25 * time.Millisecond
	longestPause = 200 * time.Millisecond
)

// Await calls try until it succeeds or the step's time is up. It tries again
// after Missf or NotFound, and after a fault in reaching the device; so try must
// not send input.
//
// The time is checked only between tries. A reading of a real screen can take
// seconds and is never cut short, so even a timeout of zero allows one.
func (d *Driver) Await(ctx context.Context, try func() error) error {
	return d.AwaitFor(ctx, d.patience(), try)
}

// AwaitFor is Await with a time of its own.
func (d *Driver) AwaitFor(ctx context.Context, patience time.Duration, try func() error) error {
	deadline := time.Now().Add(patience)
	losses := 0
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		inherited := d.fresh()
		err := try()
		f := asFailure(err)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case f == nil && !isTransient(err), f != nil && !f.curable:
			return err
		case inherited:
			d.expired = true // it was an earlier step's reading: take our own at once
			continue
		case f != nil && d.crashed():
			return err
		case errors.Is(err, adb.ErrClosed) && losses < maxTries:
			losses++ // that was no look at all, however little time is left
		case !time.Now().Before(deadline):
			return overdue(err, patience)
		}
		if err := sleep(ctx, min(pause, time.Until(deadline))); err != nil {
			return err
		}
		d.expired = true
	}
}

// AwaitScreen is Await for a try that looks at the screen.
func (d *Driver) AwaitScreen(ctx context.Context, try func(*uitree.Tree) error) error {
	return d.Await(ctx, func() error {
		tree, err := d.Screen(ctx)
		if err != nil {
			return err
		}
		return try(tree)
	})
}

// overdue words the last failure of a wait that ran out of time.
func overdue(err error, patience time.Duration) error {
	f := toFailure(err)
	f.code, f.curable = api.CodeTimeout, false
	if patience > 0 {
		f.message = fmt.Sprintf("after %v, %s", patience, f.message)
	}
	return f
}

func isTransient(err error) bool {
	code := api.CodeOf(err)
	return code == api.CodeScreenError || code == api.CodeDeviceUnavailable || code == api.CodeTimeout || code == api.CodeCommandFailed
}

// crashed reports whether the last reading shows a crash, which no wait will outlast.
func (d *Driver) crashed() bool {
	if d.reading == nil {
		return false
	}
	_, kind := crashDialog(d.reading)
	return kind == api.FailureCrash
}

var errDryRun = errors.New("a dry run changes nothing")

// Send delivers input, once. what names it: "the key press". Touches must go
// through Tap, TapAt and Swipe instead, which keep to the never-tap list.
func (d *Driver) Send(ctx context.Context, what string, deliver func() error) error {
	if d.opts.DryRun {
		return errDryRun
	}
	before, start := d.reading, time.Now()
	d.forget()
	err := deliver()
	if errors.Is(err, device.ErrNotSent) {
		return toFailure(err)
	}
	d.sent++
	if code := api.CodeOf(err); ctx.Err() == nil && !errors.Is(err, adb.ErrRefused) && (code == api.CodeDeviceUnavailable || code == api.CodeTimeout) {
		return &failure{cause: err, unsafe: true, message: fmt.Sprintf("%s may or may not have reached the app, so it was not sent again: %v", what, err)}
	}
	if err != nil {
		return toFailure(err) // which no wait tries again
	}
	d.last = input{before: before, at: time.Now(), took: time.Since(start)}
	return sleep(ctx, d.opts.Settle)
}

// Command makes a change that comes to the same when made twice, such as
// stopping an app. Unlike input, it is made again after a lost connection.
func (d *Driver) Command(ctx context.Context, do func() error) error {
	if d.opts.DryRun {
		return errDryRun
	}
	d.forget()
	err := d.Await(ctx, func() error {
		err := do()
		if code := api.CodeOf(err); err != nil && code != api.CodeDeviceUnavailable {
			return &failure{message: err.Error(), cause: err, absent: code == api.CodeNotFound}
		}
		return err
	})
	if err != nil {
		return err
	}
	return sleep(ctx, d.opts.Settle)
}
