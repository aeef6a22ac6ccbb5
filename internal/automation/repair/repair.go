// Package repair mends a program that an update of its app has broken.
//
// It plays the flow up to the step that fails, lets a pilot go on from there until
// a later step can be taken, and writes what the pilot did into the flow's text. A
// change is proposed only if the whole new flow passes from a clean start. No
// assertion is ever changed or removed. The package writes no file.
package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/program"
	"github.com/superfarm/superfarm/internal/automation/train"
)

const (
	// maxLegs is how often the pilot sets out, and maxProofs how many new flows are played.
	maxLegs   = 3
	maxProofs = 6
)

// Android is what a repair works on.
type Android interface {
	// Reset gives the app a clean start, and does not open it.
	Reset(context.Context) error
	// Play runs a script of a flow, with the values that the flow takes, and no model or person.
	Play(context.Context, *flow.Flow, engine.Script) (api.RunReport, error)
	// Pilot makes a leg, and returns the actions that it takes. Its error is a
	// StrandedError if the Android is sound and the leg just did not arrive. With one
	// that arrived and could not be repeated, it returns all the actions too.
	Pilot(context.Context, Leg) ([]api.RecordedStep, error)
}

// Leg is a part of the way to a program's goal.
type Leg struct {
	// Begin takes the app from a clean start to where the leg begins.
	Begin func(context.Context) error
	// Arrived reports whether the leg ends on the screen as it is, which some
	// actions have led to. screen tells it from other screens.
	Arrived func(ctx context.Context, actions []api.RecordedStep, screen string) (bool, error)
}

// StrandedError says why a leg did not arrive.
type StrandedError struct{ error }

// Strand returns a StrandedError.
func Strand(why error) error { return StrandedError{why} }

func (s StrandedError) Unwrap() error { return s.error }

// Job is the repair of one program.
type Job struct {
	// Flow is the program's, with the check that was given.
	Flow *flow.Flow
	// Package is its app. The caller sets it.
	Package string
	// Clears says that Android.Reset deletes the app's data, after which a screen
	// that comes only once looks like one that always does.
	Clears bool
	// Say, unless nil, is told what is being done, and Found where the program fails.
	Say   func(string)
	Found func(api.BrokenStep)

	program api.Program
	load    Loader
	doc     *document
	// checked is the step that was added for the check, or "".
	checked string

	android Android
	// broken is the step that fails, and limit the last at which the flow may go on.
	broken, limit int
	proofs        int
	// refuted is why the latest new flow failed.
	refuted string
}

// Loader reads a flow, with those that it calls.
type Loader func(text string) (*flow.Flow, error)

// Proposal is a new flow that has passed. Its Flow is empty if the old one passes.
type Proposal struct {
	program.Amendment
	Diff     string
	Warnings []string
}

// New checks that a program can be repaired. check, unless it is empty, is a
// condition as a flow writes it, which is to hold at the end.
func New(p api.Program, check string, load Loader) (*Job, error) {
	j := &Job{program: p, load: load}
	var err error
	if j.Flow, err = load(p.Flow); err != nil {
		return nil, err
	}
	if j.doc, err = read(p.Flow); err != nil {
		return nil, api.Errorf(api.CodeValidation, "the flow of %s cannot be changed line by line: %w", p.Slug, err)
	}
	if check != "" {
		if err := j.addCheck(check); err != nil {
			return nil, api.Errorf(api.CodeValidation, "success: %w", err)
		}
	}
	if !slices.ContainsFunc(j.Flow.Steps, isAssert) {
		return nil, api.Errorf(api.CodeValidation, "the program %s asserts nothing, so nothing could tell a good repair from a bad one; say what its last screen shows with --success text:WORDS", p.Slug)
	}
	return j, nil
}

func (j *Job) addCheck(check string) error {
	text := j.doc.withStep("assert: " + check)
	f, err := j.load(text)
	if err != nil {
		return errors.New(flow.Problems(err, "")[0].Message)
	}
	added := f.Steps[len(f.Steps)-1].Summary(nil)
	if last := j.Flow.Steps[len(j.Flow.Steps)-1]; isAssert(last) && last.Summary(nil) == added {
		return nil
	}
	j.Flow, j.checked = f, check
	j.doc, err = read(text)
	return err
}

// Run makes the repair.
func (j *Job) Run(ctx context.Context, android Android) (Proposal, error) {
	j.android = android
	j.say("playing the program")
	report, err := j.play(ctx, j.Flow, j.Flow.Steps)
	if err == nil {
		return Proposal{Warnings: likenesses(report)}, nil
	}
	if !appsFault(ctx, report) {
		return Proposal{}, err
	}
	if err := j.locate(*report.Failure); err != nil {
		return Proposal{}, err
	}
	s := &search{Job: j, refused: map[arrival]bool{}}
	for range maxLegs {
		p, stranded := s.leg(ctx)
		switch {
		case p != nil:
			return *p, nil
		case errors.As(stranded, new(StrandedError)):
			return Proposal{}, j.givenUp(stranded)
		case stranded != nil:
			return Proposal{}, stranded
		}
	}
	return Proposal{}, j.givenUp(errors.New("no way that the Pilot found let the rest of the program pass"))
}

func (j *Job) say(format string, args ...any) {
	if j.Say != nil {
		j.Say(fmt.Sprintf(format, args...))
	}
}

// play takes some steps as a flow's, from a clean start.
func (j *Job) play(ctx context.Context, f *flow.Flow, steps []flow.Step) (api.RunReport, error) {
	if err := j.android.Reset(ctx); err != nil {
		return api.RunReport{}, err
	}
	part := *f
	part.Steps = steps
	return j.android.Play(ctx, f, engine.Flow(&part))
}

// appsFault reports whether a play failed at a step, and not for the Android or the run's end.
func appsFault(ctx context.Context, r api.RunReport) bool {
	return ctx.Err() == nil && r.Failure != nil && r.Failure.Kind != api.FailureDevice
}

func likenesses(r api.RunReport) (warnings []string) {
	for _, fix := range r.Fixes {
		warnings = append(warnings, fmt.Sprintf("line %d: %s is gone, and the matcher takes %s for it", fix.Line, fix.Old, fix.New))
	}
	return warnings
}

// locate notes where the program fails, and refuses what no other way through the app would mend.
func (j *Job) locate(f api.RunFailure) error {
	steps := j.Flow.Steps
	j.broken = f.Step - 1
	if j.Found != nil {
		j.Found(api.BrokenStep{Step: f.Step, Line: f.Line, Summary: f.Summary, Message: f.Message})
	}
	refuse := func(format string, args ...any) error {
		return api.Errorf(api.CodeCommandFailed, "%s fails, and %s", named(steps, j.broken), fmt.Sprintf(format, args...))
	}
	step := steps[j.broken]
	next := slices.IndexFunc(steps[j.broken:], isAssert)
	set, _ := step.Action.(flow.Set)
	switch _, launches := step.Action.(flow.Launch); {
	case f.Kind == api.FailureCrash || f.Kind == api.FailureANR:
		return refuse("the fault is the app's, not the program's: %s", f.Message)
	case launches || j.broken == 0:
		return refuse("the Pilot can only go on in an app that is open: %s", f.Message)
	case !drives(step) && !isAssert(step) && set.From == nil:
		return refuse("a repair rewrites no step of that kind; edit line %d of %s by hand: %s", f.Line, cmp.Or(f.File, "the flow"), f.Message)
	case next < 0:
		return refuse("no assert follows it that could prove a repair; say what the last screen shows with --success text:WORDS")
	case drives(step):
		j.limit = j.broken + next
	default:
		j.limit = j.broken
	}
	return nil
}

// givenUp says why there is no proposal.
func (j *Job) givenUp(why error) error {
	message := why.Error()
	if j.refuted != "" {
		message += "; the last new flow failed at " + j.refuted
	}
	if step := j.Flow.Steps[j.limit]; isAssert(step) && (j.limit == j.broken || j.refuted == "") {
		message += fmt.Sprintf(". A repair never changes a check: if the app now words it otherwise, edit %s on line %d", named(j.Flow.Steps, j.limit), step.Line)
	}
	return api.Errorf(cmp.Or(api.CodeOf(why), api.CodeCommandFailed), "%s", message)
}

// guarded returns some of a flow's steps, with one more that fails if the
// flow's last assertions hold as soon as the app is open. That one has no line.
func guarded(f *flow.Flow, count int) []flow.Step {
	steps := f.Steps[:count]
	opened := slices.IndexFunc(steps, func(s flow.Step) bool {
		_, is := s.Action.(flow.Launch)
		return is
	})
	var expected flow.All
	for _, s := range slices.Backward(f.Steps) {
		a, asserts := s.Action.(flow.Assert)
		if !asserts && len(expected) > 0 {
			break
		}
		if asserts && slices.ContainsFunc(f.Variables, func(v flow.Variable) bool { return (v.Set || v.Local) && slices.Contains(s.Uses, v.Name) }) {
			return steps // it expects what the run has yet to find out
		}
		if asserts {
			expected = append(expected, a.That)
		}
	}
	if opened < 0 {
		return steps
	}
	guard := flow.Step{Action: flow.If{Condition: expected, Then: []flow.Step{{Action: flow.Fail{}}}}}
	return slices.Insert(slices.Clone(steps), opened+1, guard)
}

// playGuarded is play for the first steps of a flow that is to prove something.
func (j *Job) playGuarded(ctx context.Context, f *flow.Flow, count int) (api.RunReport, error) {
	report, err := j.play(ctx, f, guarded(f, count))
	if n := len(report.Steps); err != nil && n > 0 && report.Steps[n-1].Line == 0 && report.Steps[n-1].Depth == 1 {
		return api.RunReport{}, api.Errorf(api.CodeConflict,
			"what the program expects at its end holds as soon as the app opens, and so proves nothing; add --clear-data, give other values with --var, or add a check with --success")
	}
	return report, err
}

// prove plays the flow with a change. It returns nil if that fails.
func (j *Job) prove(ctx context.Context, c change) (*Proposal, error) {
	if j.proofs++; j.proofs > maxProofs {
		return nil, Strand(fmt.Errorf("%d new flows were played, which is the limit, and none passed", maxProofs))
	}
	steps := j.Flow.Steps
	fragment := train.Excerpt(j.Package, c.actions, c.optional, j.doc.signatures())
	text, summary := j.doc.changed(c, fragment), c.words(steps, fragment)
	f, err := j.load(text)
	if err != nil {
		return nil, api.Errorf(api.CodeConflict, "the change (%s) makes no valid flow of this text, so make it by hand:\n%w", summary, err)
	}
	j.say("playing the new flow: %s", summary)
	report, err := j.playGuarded(ctx, f, len(f.Steps))
	if appsFault(ctx, report) {
		j.refuted = report.Failure.Summary + ": " + report.Failure.Message
		return nil, nil
	} else if err != nil {
		return nil, err
	}

	name := j.program.Slug + "/flow.yaml"
	_, unified, _ := strings.Cut(string(diff.Diff("a/"+name, []byte(j.program.Flow), "b/"+name, []byte(text))), "\n")
	p := &Proposal{Diff: unified, Warnings: slices.Concat(j.doubts(c), fragment.Warnings, likenesses(report))}
	p.Base, p.Flow, p.Summary = program.Digest(j.program.Flow), text, summary
	old := j.program.Steps
	if j.checked != "" {
		check := api.TaughtStep{Kind: api.TaughtAssert, Selector: j.checked, Intent: "assert " + j.checked}
		old, p.Summary = append(slices.Clone(old), api.ProgramStep{TaughtStep: check, SeenIn: []string{}}), summary+"; at the end, "+check.Intent
	}
	if !j.program.Edited {
		p.Steps = c.described(steps, old, fragment.Steps)
		for _, v := range f.Variables {
			if v.Required {
				p.Variables = append(p.Variables, v.Name)
			}
		}
	}
	for _, name := range fragment.Variables {
		if !j.Flow.Takes(name) {
			p.Warnings = append(p.Warnings, "every run now needs a value for "+name)
		}
	}
	return p, nil
}

// doubts returns what a passing replay does not prove of a change.
func (j *Job) doubts(c change) (warnings []string) {
	if c.optional {
		warnings = append(warnings, "the new steps are optional, since their screen may come only once on each Android")
	}
	lost := c.lost(j.Flow.Steps)
	for _, i := range c.removed {
		if slices.Contains(lost, i) || len(c.actions) == 0 && !isScroll(j.Flow.Steps[i]) {
			warnings = append(warnings, fmt.Sprintf("nothing takes the place of %s. The checks hold without it, so make sure that it had no effect which they miss", named(j.Flow.Steps, i)))
		}
	}
	return warnings
}
