package maestro

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/superfarm/superfarm/internal/automation/engine"
)

// block is the commands of a runFlow or a retry: a file's, or its own.
type block struct {
	source string // the file as it is written, if any
	env    []entry
	flow   *file
}

type (
	runFlow struct {
		when condition
		block
	}
	repeat struct {
		while    condition
		times    late[int]
		commands []*command
	}
	retry struct {
		retries late[int]
		block
	}
)

// forEver is the times of a repeat that gives none.
var forEver = strconv.Itoa(math.MaxInt32)

func (o *options) block() block {
	b := block{env: o.entries("env")}
	switch name, commands := o.get("file"), o.get("commands"); {
	case name != nil && commands != nil:
		o.problem(name, `%s takes "file" or "commands", not both; remove one`, o.name)
	case name != nil:
		b.source, b.flow = name.Value, o.subflow(name)
	case commands != nil:
		b.flow = &file{commands: o.commands(commands, "commands")}
	default:
		o.lack(`"file" or "commands"`)
	}
	return b
}

func readRunFlow(o *options) action {
	when := o.condition("when")
	defer o.under(when)()
	return runFlow{when, o.block()}
}

func readRepeat(o *options) action {
	r := repeat{while: o.condition("while"), times: lateOr(o, "times", anyWhole, forEver)}
	defer o.under(r.while)()
	if commands := o.required("commands"); commands != nil {
		r.commands = o.commands(commands, "commands")
	}
	return r
}

func readRetry(o *options) action {
	return retry{lateOr(o, "maxRetries", anyWhole, "1"), o.block()}
}

func (b block) play(ctx context.Context, p *player) error {
	p.reportLog() // of its condition, before a step inside takes it
	defer p.scripts.Scope()()
	if err := p.define(ctx, b.env); err != nil {
		return err
	}
	return p.playFile(ctx, b.flow)
}

func (r runFlow) play(ctx context.Context, p *player) error {
	if ok, err := p.holds(ctx, r.when); !ok {
		p.Skipped()
		return err
	}
	return r.block.play(ctx, p)
}

// maxRounds stops a repeat that takes no steps, and so escapes the Driver's count of them.
const maxRounds = 100_000

func (r repeat) play(ctx context.Context, p *player) error {
	e, times := p.evaluator(ctx), 1
	if !p.DryRun() {
		// As in Maestro, what is no number sets no limit; but a loop needs one end or the other.
		var err error
		if times, err = anyWhole(e.text(r.times.text)); err != nil && e.err == nil && r.while == (condition{}) {
			return engine.Faultyf("times %v", err)
		} else if err != nil {
			times = math.MaxInt32
		}
	}
	for round := 0; e.err == nil; round++ {
		ok := round < times
		if ok {
			ok, e.err = p.holds(ctx, r.while)
		}
		switch {
		case !ok && round == 0:
			p.Skipped()
			return e.err
		case !ok:
			return e.err
		case round == maxRounds:
			return engine.Faultyf("it has gone round %d times, which is the limit; look for a condition that never changes", maxRounds)
		}
		e.err = cmp.Or(block{flow: &file{commands: r.commands}}.play(ctx, p), context.Cause(ctx))
	}
	return e.err
}

// maxRetries is Maestro's limit.
const maxRetries = 3

func (r retry) play(ctx context.Context, p *player) error {
	e, step := p.evaluator(ctx), p.stepAt(p.command)
	retries, err := anyWhole(e.text(r.retries.text))
	switch {
	case e.err != nil:
		return e.err
	case p.DryRun():
		return r.block.play(ctx, p)
	case err != nil:
		retries = 1
	}
	attempts := min(max(retries, 0), maxRetries) + 1
	for attempt := 1; ; attempt++ {
		step.Summary, step.Group, step.Catches = fmt.Sprintf("attempt %d of %d", attempt, attempts), true, attempt < attempts
		err := p.Step(ctx, step, func(ctx context.Context) error { return r.block.play(ctx, p) })
		if err == nil || !step.Catches || !engine.CanRetry(err) || ctx.Err() != nil {
			return err
		}
		p.Warn("%s:%d: attempt %d of %d failed: %v", p.command.file, p.command.line, attempt, attempts, err)
	}
}
