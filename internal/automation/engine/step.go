package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	// maxTaken stops loops within loops, which need not even touch the device.
	maxTaken = 100_000
	// Past maxListed steps, a report lists only those that fail.
	maxListed   = 5000
	maxWarnings = 100
	maxTries    = 5
)

// Forgive says which failures of a step, or of one inside it, let the run go on.
type Forgive int

// Nothing forgives a fault of the device, or input that was refused or may have landed.
const (
	ForgiveNothing Forgive = iota
	ForgiveAbsent          // what it needs is not there
	WarnAbsent             // the same, with a warning
	WarnAny                // any, with a warning
)

// Step describes a step to the Driver.
type Step struct {
	File string // only for a step outside the script's own file
	Line int
	// Summary is the step in words. It must not hold text that is yet to be typed.
	Summary string
	// Timeout is how long each of its waits may take, or nil for the usual time.
	Timeout *time.Duration
	Forgive Forgive
	// Group is set for a step that takes others, or only computes. A dry run takes no other kind.
	Group bool
	// Catches is set if the step deals with a failure inside it, so that no person is asked.
	Catches bool
	// Check is set for an assertion, which not even a person can skip.
	Check bool
	// Target, if not nil, is what a dry run looks for on the screen as it is.
	Target Finder
}

// frame is a step under way.
type frame struct {
	Step
	index int // in the report
}

// Step takes a step by calling do, and reports on it. Steps may nest. An error
// from it has its evidence already, so the script may go on to tidy up before it
// returns that error.
func (d *Driver) Step(ctx context.Context, s Step, do func(context.Context) error) error {
	f, start := d.begin(s), time.Now()
	err := d.attempt(ctx, f, do)
	report := &d.report.Steps[f.index]
	if report.Millis = time.Since(start).Milliseconds(); err != nil {
		report.State = api.StepFailed
	}
	if fault := asFailure(err); fault != nil && fault.evidence == nil && d.forgiver(fault) != nil {
		report.State = api.StepSkipped
		d.Note("%s", fault.message)
		if d.forgiver(fault) == f {
			if err = nil; s.Forgive != ForgiveAbsent {
				d.Warn("%s was skipped: %s", d.place(f), fault.message)
			}
		}
	}
	d.steps = d.steps[:len(d.steps)-1]
	if f.index >= maxListed && report.State != api.StepFailed {
		d.report.Steps = d.report.Steps[:f.index]
		d.Warn("past %d steps, the report lists only those that failed", maxListed)
	}
	return err
}

func (d *Driver) begin(s Step) *frame {
	if d.taken++; len(d.steps) == 0 {
		d.top++
	}
	f := &frame{Step: s, index: len(d.report.Steps)}
	report := api.StepReport{
		Number: d.top, Depth: len(d.steps), File: s.File, Line: s.Line, Summary: s.Summary, State: api.StepDone, At: d.clock.elapsed().Milliseconds(),
	}
	if d.opts.DryRun {
		report.State = api.StepPlanned
	}
	d.report.Steps, d.steps = append(d.report.Steps, report), append(d.steps, f)
	return f
}

// attempt calls do, and again as often as a person says.
func (d *Driver) attempt(ctx context.Context, f *frame, do func(context.Context) error) error {
	for {
		err := d.perform(ctx, f, do)
		if err == nil {
			return nil
		}
		fault := toFailure(err)
		if fault.evidence != nil || ctx.Err() == nil && d.forgiver(fault) != nil {
			return fault
		}
		if ctx.Err() != nil {
			fault = toFailure(context.Cause(ctx))
		}
		fault = d.investigate(f, fault)
		switch d.ask(ctx, fault) {
		case api.Resume:
			d.Warn("%s failed, and was taken again when a person said so: %s", d.place(f), fault.message)
		case api.Skip:
			if f.Check {
				d.Note("an assertion is never skipped")
				return fault
			}
			d.report.Steps[f.index].State = api.StepSkipped
			d.Warn("%s failed, and was skipped by a person: %s", d.place(f), fault.message)
			return nil
		default:
			return fault
		}
	}
}

func (d *Driver) perform(ctx context.Context, f *frame, do func(context.Context) error) error {
	if d.taken > maxTaken {
		return &failure{final: true, message: fmt.Sprintf("the run has taken %d steps, which is the limit; look for a loop that does not end", maxTaken)}
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if d.opts.OnStep != nil {
		d.opts.OnStep(d.top, max(d.top, d.outline.Steps), d.veil.line(f.Summary))
	}
	if d.opts.DryRun && !f.Group {
		return d.rehearse(ctx, f.Target)
	}
	// Input that never arrived has done no harm, but the screen must be read anew for it.
	for sent, tries := d.sent, 1; ; tries++ {
		if err := do(ctx); f.Group || d.sent > sent || tries == maxTries || !errors.Is(err, device.ErrNotSent) {
			return err
		}
		d.Note("taken again: the connection was lost before its input arrived")
	}
}

// forgiver returns the innermost step under way that forgives a failure, or nil.
func (d *Driver) forgiver(fault *failure) *frame {
	for _, f := range slices.Backward(d.steps) {
		switch {
		case f.Forgive == WarnAny && CanRetry(fault), f.Forgive != ForgiveNothing && fault.absent:
			return f
		case f.Catches:
			return nil
		}
	}
	return nil
}

// ask returns what a person says to a failure, or Abort if there is none to ask.
func (d *Driver) ask(ctx context.Context, fault *failure) (answer api.Resolution) {
	caught := CanRetry(fault) && slices.ContainsFunc(d.steps[:len(d.steps)-1], func(f *frame) bool { return f.Catches })
	if d.opts.Attend == nil || d.opts.DryRun || ctx.Err() != nil || caught || fault.final || fault.evidence.Kind == api.FailureDevice {
		return api.Abort
	}
	d.clock.suspend(func() {
		var err error
		if answer, err = d.opts.Attend(ctx, *fault.evidence); err != nil {
			answer = api.Abort
			d.Note("%v", err)
		}
	})
	d.forget() // the person may have changed the screen
	return answer
}

// place names a step in a message.
func (d *Driver) place(f *frame) string {
	if f.File != "" {
		return fmt.Sprintf("step %d (%s, line %d)", d.report.Steps[f.index].Number, f.File, f.Line)
	}
	return fmt.Sprintf("step %d (line %d)", d.report.Steps[f.index].Number, f.Line)
}

// rehearse says whether a step's element is on the screen as it is. That is all
// that can be known without taking the steps before it.
func (d *Driver) rehearse(ctx context.Context, target Finder) error {
	if target == nil {
		return nil
	}
	if d.reading == nil {
		if _, err := d.Screen(ctx); err != nil {
			d.Warn("the screen could not be read: %v", err)
			return context.Cause(ctx)
		}
	}
	nodes, err := target.Find(d.reading)
	if err != nil || len(nodes) == 0 {
		d.Note("not on the screen as it is now")
		return err
	}
	d.Note("on the screen now")
	if err := d.allow(d.reading, nodes[0].Center()); err != nil {
		d.Note("%v", err)
	}
	return nil
}

// conclude puts the evidence for the script's error in the report, and returns the run's error.
func (d *Driver) conclude(err error) error {
	if err == nil {
		return nil
	}
	fault := asFailure(err)
	if fault != nil && fault.evidence != nil {
		d.report.Failure = fault.evidence
	}
	switch cause := context.Cause(d.clock.outer); {
	case cause != nil:
		return cause
	case d.report.Failure == nil: // it is no step's
		return api.Errorf(cmp.Or(api.CodeOf(err), api.CodeCommandFailed), "%w", &failure{message: d.veil.scrub(err.Error()), cause: err})
	}
	return api.Errorf(cmp.Or(fault.code, api.CodeCommandFailed), "%w", &failure{message: d.veil.scrub(fault.verdict), cause: fault.cause})
}

// patience is how long each wait of the step under way may take.
func (d *Driver) patience() time.Duration {
	if len(d.steps) > 0 && d.current().Timeout != nil {
		return *d.current().Timeout
	}
	return d.outline.StepTimeout
}

func (d *Driver) current() *frame { return d.steps[len(d.steps)-1] }

// Note adds a remark to the report of the step under way.
func (d *Driver) Note(format string, args ...any) {
	if len(d.steps) == 0 {
		return
	}
	s := &d.report.Steps[d.current().index]
	if len(s.Note) > 4*maxLine {
		return
	} else if s.Note != "" {
		s.Note += "; "
	}
	s.Note += fmt.Sprintf(format, args...)
}

// Skipped marks the step under way as one that had nothing to do.
func (d *Driver) Skipped() { d.report.Steps[d.current().index].State = api.StepSkipped }

// Warn adds a warning to the report, unless it has that one already.
func (d *Driver) Warn(format string, args ...any) {
	if w := fmt.Sprintf(format, args...); len(d.report.Warnings) < maxWarnings && !slices.Contains(d.report.Warnings, w) {
		d.report.Warnings = append(d.report.Warnings, w)
	}
}

// Sleep does nothing for a while, because the script says so.
func (d *Driver) Sleep(ctx context.Context, duration time.Duration) error {
	d.reading = nil
	return sleep(ctx, duration)
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	return pause.For(ctx, d)
}
