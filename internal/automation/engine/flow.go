package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

// Flow returns the script that a flow is.
func Flow(f *flow.Flow) Script { return flowScript{f} }

type flowScript struct{ *flow.Flow }

func (f flowScript) Outline() Outline {
	return Outline{Name: f.Name, Steps: len(f.Steps), StepTimeout: f.StepTimeout, RunTimeout: f.RunTimeout}
}

func (f flowScript) Play(ctx context.Context, d *Driver) error {
	return f.begin(ctx, d, func(p *player) error { return p.all(ctx, f.Steps) })
}

// begin calls do with the flow's variables bound and its rules in force.
func (f flowScript) begin(ctx context.Context, d *Driver, do func(*player) error) error {
	vars, err := bind(ctx, d, f.Flow)
	if err != nil {
		return err
	}
	top := &player{Driver: d, variables: vars, root: f.Flow}
	if vars.missing(f.Package.Variables()) == "" {
		d.outline.Package = f.Package.Expand(vars.values)
	}
	return top.enter(f.Flow, do)
}

// player takes the steps of one flow: the run's, or one that is called.
type player struct {
	*Driver
	*variables
	root, flow *flow.Flow
	pkg        string     // of the flow, or else of its caller
	ownRoles   flow.Roles // of the flow and its callers
	roles      flow.Roles // those, and the profile's
}

// enter calls do under a flow's rules, which add to those of its callers.
func (p player) enter(f *flow.Flow, do func(*player) error) error {
	p.flow, p.pkg = f, cmp.Or(f.Package.Expand(p.values), p.pkg)
	p.ownRoles = overlaid(p.ownRoles, f.Roles)
	p.roles = overlaid(overlaid(p.roles, p.opts.Profiles.Roles(p.pkg)), p.ownRoles)
	set, err := newRuleSet(f.Rules, p.values, p.roles)
	if err != nil {
		return err
	}
	for _, warning := range f.Warnings {
		p.Warn("%s", warning)
	}
	set.app, set.source = p.pkg, "the flow "+f.Name
	p.own = append(p.own, set)
	defer func(outer Outline) { p.own, p.outline = p.own[:len(p.own)-1], outer }(p.outline)
	p.outline.StepTimeout = cmp.Or(f.StepTimeout, p.outline.StepTimeout)
	return do(&p)
}

func overlaid(under, over flow.Roles) flow.Roles {
	roles := flow.Roles{}
	maps.Copy(roles, under)
	maps.Copy(roles, over)
	return roles
}

func (p *player) all(ctx context.Context, steps []flow.Step) error {
	for _, s := range steps {
		if err := p.step(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (p *player) step(ctx context.Context, s flow.Step) error {
	if a, ok := s.Action.(flow.Type); ok && !p.TypesSecret(a.Vault) {
		a.Vault = ""
		s.Action = a
	}
	lacking := p.provide(ctx, s.Uses)
	step := Step{Line: s.Line, Summary: s.Summary(p.shown), Timeout: s.Timeout, Group: lacking != nil}
	if p.flow != p.root {
		step.File = p.flow.File
	}
	if s.Optional {
		step.Forgive = ForgiveAbsent
	} else if cmp.Or(p.flow.OnUnknown, p.root.OnUnknown) == flow.Continue && p.forgiver(&failure{absent: true}) == nil {
		step.Forgive = WarnAbsent
	}
	switch s.Action.(type) {
	case flow.If, flow.Repeat, flow.Call:
		step.Group = true
		if step.Forgive == WarnAbsent {
			step.Forgive = ForgiveNothing // or the steps inside would not be skipped one by one
		}
	case flow.Set, flow.HTTP:
		step.Group = true
	case flow.Assert:
		step.Check = true
	}
	if e := subject(s.Action); e != nil && p.opts.DryRun {
		if f, err := p.finder(e); err == nil {
			step.Target = f
		}
	}
	return p.Step(ctx, step, func(ctx context.Context) error {
		if lacking != nil {
			// A person may have filled the pool meanwhile.
			if lacking = p.provide(ctx, s.Uses); lacking != nil {
				return lacking
			}
		}
		return p.perform(ctx, s)
	})
}

// subject returns the element that an action is about, or nil.
func subject(action flow.Action) *flow.Element {
	var c flow.Condition
	switch a := action.(type) {
	case flow.Tap:
		return a.Target
	case flow.Type:
		return a.Into
	case flow.Clear:
		return a.Field
	case flow.ScrollTo:
		return a.Target
	case flow.Wait:
		c = a.For
	case flow.Assert:
		c = a.That
	}
	visible, _ := c.(flow.Visible)
	return visible.Element
}

// perform does what a step's action says.
func (p *player) perform(ctx context.Context, s flow.Step) error {
	switch a := s.Action.(type) {
	case flow.Launch:
		return p.launch(ctx, a)
	case flow.StopApp:
		return p.StopApp(ctx, a.Package.Expand(p.values))
	case flow.Tap:
		return p.tap(ctx, a)
	case flow.Type:
		return p.typeText(ctx, a)
	case flow.Clear:
		_, err := p.typeInto(ctx, Typing{Clear: true}, p.locator(a.Field))
		return err
	case flow.Key:
		key, err := device.ParseKey(a.Name.Expand(p.values))
		if err != nil {
			return err
		}
		return p.Press(ctx, key)
	case flow.Home:
		return p.Press(ctx, device.KeyHome)
	case flow.Back:
		return p.back(ctx, a)
	case flow.Swipe:
		return p.swipe(ctx, a)
	case flow.ScrollTo:
		return p.scrollTo(ctx, a)
	case flow.Wait:
		return p.waitFor(ctx, a.For)
	case flow.Assert:
		return p.assert(ctx, a)
	case flow.If:
		return p.branch(ctx, a, s.Timeout != nil)
	case flow.Repeat:
		return p.repeat(ctx, a)
	case flow.Call:
		return p.call(ctx, a)
	case flow.Set:
		return p.set(ctx, a)
	case flow.HTTP:
		return p.request(ctx, a)
	case flow.Screenshot:
		return p.Screenshot(ctx, a.Name.Expand(p.shown))
	case flow.Sleep:
		return p.Sleep(ctx, a.Duration)
	case flow.Fail:
		return &failure{final: true, message: cmp.Or(a.Message.Expand(p.shown), "the flow says to fail here")}
	}
	return failf("the engine has no step of type %T", s.Action)
}

func (p *player) assert(ctx context.Context, a flow.Assert) error {
	err := p.waitFor(ctx, a.That)
	if f := asFailure(err); f != nil && f.absent {
		f.absent, f.code = false, api.CodeCommandFailed
		if !a.Message.IsZero() {
			f.message = a.Message.Expand(p.shown) + ": " + f.message
		}
	}
	return err
}

// branch takes an if step. It decides on one look, unless told to wait.
func (p *player) branch(ctx context.Context, a flow.If, wait bool) (err error) {
	var holds bool
	switch {
	case p.opts.DryRun:
		p.Note("both ways are listed")
		return p.all(ctx, slices.Concat(a.Then, a.Else))
	case wait:
		err = p.waitFor(ctx, a.Condition)
		if holds = err == nil; IsAbsent(err) {
			err = nil
		}
	default:
		holds, err = p.decide(ctx, a.Condition)
	}
	if err != nil {
		return err
	}
	steps, answer := a.Else, "no"
	if holds {
		steps, answer = a.Then, "yes"
	}
	p.Note("%s", answer)
	return p.all(ctx, steps)
}

func (p *player) repeat(ctx context.Context, a flow.Repeat) error {
	if p.opts.DryRun {
		p.Note("one round is listed")
		return p.all(ctx, a.Steps)
	}
	for round := range a.Times {
		if a.Until != nil {
			if holds, err := p.decide(ctx, a.Until); err != nil {
				return err
			} else if holds {
				p.Note("after %d of %d rounds", round, a.Times)
				return nil
			}
		}
		if err := p.all(ctx, a.Steps); err != nil {
			return err
		}
	}
	if a.Until == nil {
		return nil
	}
	err := p.waitFor(ctx, a.Until)
	if f := asFailure(err); f != nil && f.absent {
		f.message = fmt.Sprintf(`%d rounds were not enough, so raise "times" if more would help: %s`, a.Times, f.message)
	}
	return err
}

func (p *player) call(ctx context.Context, a flow.Call) error {
	if a.Flow == nil {
		return failf("the flow %q was not read with this one, so it cannot be called", a.Name)
	}
	leave, err := p.lend(a)
	if err != nil {
		return err
	}
	defer leave()
	return p.enter(a.Flow, func(p *player) error { return p.all(ctx, a.Flow.Steps) })
}
