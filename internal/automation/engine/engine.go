// Package engine runs a flow on one Android.
//
// It never pauses in the hope that the screen has caught up: it reads the
// screen until what it needs is there. Reads are retried and input never is,
// since input that met a lost connection may have landed.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

// Device is what the engine needs of an Android. *device.Device is one, and
// sets the rules: each call has its own time limit, and fails with an *api.Error.
type Device interface {
	// Dump returns the screen once it has come to rest, as uiautomator does. The
	// engine acts on a single reading, so a reader that does not wait must read
	// until two readings agree.
	Dump(ctx context.Context) (*uitree.Tree, error)
	Foreground(ctx context.Context) (device.Activity, error)
	Display(ctx context.Context) (device.Display, error)

	Tap(ctx context.Context, p image.Point) error
	LongPress(ctx context.Context, p image.Point, hold time.Duration) error
	Swipe(ctx context.Context, from, to image.Point, duration time.Duration) error
	Key(ctx context.Context, keys ...device.Keycode) error
	Type(ctx context.Context, text string) error
	ClearField(ctx context.Context, length int) error

	Launch(ctx context.Context, pkg, activity string) (device.Activity, error)
	ForceStop(ctx context.Context, pkg string) error
}

// Options holds what differs from run to run.
type Options struct {
	Variables  map[string]string
	InstanceID int
	Serial     string
	// StepTimeout and RunTimeout apply where the flow sets none. Zero means 20
	// seconds and 15 minutes.
	StepTimeout, RunTimeout time.Duration
	// Settle is a pause after each input, for an app that needs one.
	Settle time.Duration
	// SecretWords adds to the words that make a variable's name secret-like.
	SecretWords []string
	// OnStep, if set, is called as each step starts. Nested steps have their parent's number.
	OnStep func(number, total int, summary string)
}

// run is one flow on its way through one Android.
type run struct {
	Options
	device Device
	flow   *flow.Flow
	values flow.Values
	veil   *veil
	report api.RunReport

	number   int           // of the top-level step under way
	current  int           // the index in report.Steps of the step under way
	patience time.Duration // for each wait of that step
	app      string        // the package that was launched, and should still be in front

	reading *uitree.Tree // the screen, if no input has been sent since it was read
	readAt  time.Time
	stirred bool // input has been sent, and the screen not seen at rest since
}

// Run takes the steps of f on d. The report is always filled in, and the error
// is nil only if the flow passed. The error is ctx's cause if ctx ended, or else
// an *api.Error: validation_error for the variables, timeout when a wait or the
// run ran out of time, and command_failed for the rest.
func Run(ctx context.Context, d Device, f *flow.Flow, opts Options) (api.RunReport, error) {
	start := time.Now()
	r := &run{Options: opts, device: d, flow: f, report: api.RunReport{Flow: f.Name, Steps: []api.StepReport{}}}
	var err error
	if r.values, err = f.Bind(opts.Variables, opts.InstanceID, opts.Serial); err != nil {
		return r.report, err
	}
	r.veil = newVeil(f, r.values, opts.SecretWords)
	r.StepTimeout = cmp.Or(f.StepTimeout, opts.StepTimeout, 20*time.Second)
	r.RunTimeout = cmp.Or(f.RunTimeout, opts.RunTimeout, 15*time.Minute)

	if err = r.all(ctx); err != nil {
		err = r.conclude(ctx, err)
	}
	// A text can turn out to be a password after earlier steps have named it.
	for i := range r.report.Steps {
		s := &r.report.Steps[i]
		s.Summary, s.Note = r.veil.line(s.Summary), r.veil.line(s.Note)
	}
	r.report.Millis = time.Since(start).Milliseconds()
	return r.report, err
}

// all takes the top-level steps, within the run's time.
func (r *run) all(ctx context.Context) error {
	overdue := &failure{code: api.CodeTimeout, message: fmt.Sprintf(`the run used up its %v; raise "timeouts: {run: SECONDS}"`, r.RunTimeout)}
	ctx, cancel := context.WithTimeoutCause(ctx, r.RunTimeout, overdue)
	defer cancel()
	for i, s := range r.flow.Steps {
		r.number = i + 1
		if err := r.step(ctx, s, false); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	return nil
}

// step takes one step and reports on it. If it fails, r.current is left at the
// step that is to blame. inOptional is set inside an optional step.
func (r *run) step(ctx context.Context, s flow.Step, inOptional bool) error {
	start, index, summary := time.Now(), len(r.report.Steps), s.Summary(r.veil.shown)
	r.report.Steps = append(r.report.Steps, api.StepReport{Number: r.number, Line: s.Line, Summary: summary, State: api.StepDone})
	r.current, r.patience = index, *cmp.Or(s.Timeout, &r.StepTimeout)
	err := context.Cause(ctx)
	if err == nil {
		if r.OnStep != nil {
			r.OnStep(r.number, len(r.flow.Steps), r.veil.line(summary))
		}
		err = r.perform(ctx, s, s.Optional || inOptional)
	}

	report := &r.report.Steps[index]
	report.Millis = time.Since(start).Milliseconds()
	f, _ := errors.AsType[*failure](err)
	switch {
	case err == nil:
	case f != nil && f.absent && (s.Optional || inOptional):
		report.State, r.current = api.StepSkipped, index
		r.note("%s", f.message)
		if s.Optional {
			return nil
		}
	default:
		report.State = api.StepFailed
	}
	return err
}

// perform does what a step's action says.
func (r *run) perform(ctx context.Context, s flow.Step, optional bool) error {
	switch a := s.Action.(type) {
	case flow.Launch:
		return r.launch(ctx, a)
	case flow.StopApp:
		return r.stopApp(ctx, a)
	case flow.Tap:
		return r.tapElement(ctx, a)
	case flow.Type:
		return r.typeText(ctx, a)
	case flow.Clear:
		return r.clear(ctx, a)
	case flow.Key:
		return r.key(ctx, a)
	case flow.Home:
		return r.press(ctx, device.KeyHome)
	case flow.Back:
		return r.back(ctx, a)
	case flow.Swipe:
		return r.swipe(ctx, a)
	case flow.ScrollTo:
		return r.scrollTo(ctx, a)
	case flow.Wait:
		return r.waitFor(ctx, a.For)
	case flow.Assert:
		return r.assert(ctx, a)
	case flow.If:
		return r.branch(ctx, a, s.Timeout != nil, optional)
	case flow.Sleep:
		r.reading = nil
		return sleep(ctx, a.Duration)
	case flow.Fail:
		return failf("%s", cmp.Or(a.Message.Expand(r.veil.shown), "the flow says to fail here"))
	}
	return failf("the engine has no step of type %T", s.Action)
}

// note adds a remark to the report of the step under way.
func (r *run) note(format string, args ...any) {
	s := &r.report.Steps[r.current]
	if s.Note != "" {
		s.Note += "; "
	}
	s.Note += fmt.Sprintf(format, args...)
}
