package maestro

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/maestro/js"
)

// Options holds what differs from run to run. Only Device is required.
type Options struct {
	// Device must be the one that the script is played on.
	Device *device.Device
	// Env is what Maestro's -e gives. A flow's own env overrides it.
	Env map[string]string
	// Secrets names those of Env that are secret, whatever they are called.
	Secrets []string
	// Hosts holds those that scripts may send requests to, as HOST or HOST:PORT.
	Hosts []string
	// ScriptTimeout is how long one script may compute. Zero means 10 s.
	ScriptTimeout time.Duration
	// Serial is MAESTRO_DEVICE_UDID, and Shard, from 0, is MAESTRO_SHARD_INDEX.
	Serial string
	Shard  int
}

// Script returns the flow as something for engine.Play.
func (f *Flow) Script(o Options) engine.Script { return script{f, o} }

type script struct {
	flow    *Flow
	options Options
}

func (s script) Outline() engine.Outline {
	root := s.flow.root
	app, _ := js.Plain(root.appID, s.variables(root.env))
	return engine.Outline{Name: s.flow.Name, Package: app, Steps: s.flow.Steps}
}

// variables returns those that a run starts with, and those of env that need no script.
func (s script) variables(env []entry) map[string]string {
	values := maps.Collect(maps.All(s.options.Env))
	values["MAESTRO_FILENAME"] = stem(s.flow.root.path)
	values["MAESTRO_SHARD_INDEX"], values["MAESTRO_SHARD_ID"] = strconv.Itoa(s.options.Shard), strconv.Itoa(s.options.Shard+1)
	if s.options.Serial != "" {
		values["MAESTRO_DEVICE_UDID"] = s.options.Serial
	}
	for _, e := range env {
		if value, ok := js.Plain(e.value, values); ok {
			values[e.name] = value
		}
	}
	return values
}

// player is one run of a flow.
type player struct {
	*engine.Driver
	Options
	flow    *Flow
	scripts *js.Engine
	log     []string // of scripts, since it was last put in the report

	// command is the one that began last, and patience the Driver's time for each of its waits.
	command  *command
	patience time.Duration
	// Maestro counts a wait from the last command that could change the screen, so
	// several in a row share their time. changes counts those commands, and
	// waitingSince is zero until the first wait after one.
	changes      int
	waitingSince time.Time

	shots     shots
	recording *recording
}

func (s script) Play(ctx context.Context, d *engine.Driver) error {
	p := &player{Driver: d, Options: s.options, flow: s.flow}
	p.scripts = js.New(js.Options{Timeout: p.ScriptTimeout, Hosts: p.Hosts, Dry: d.DryRun(), Log: func(line string) { p.log = append(p.log, line) }})
	defer p.scripts.Close()
	for _, warning := range s.flow.Warnings {
		d.Warn("%s", warning)
	}
	for name, value := range s.variables(nil) {
		p.set(name, value)
	}
	if err := p.checkDevice(ctx); err != nil {
		return err
	}
	return p.endRecording(ctx, p.playFile(ctx, s.flow.root))
}

// playFile runs onFlowComplete after a failure too, unless the run was stopped.
func (p *player) playFile(ctx context.Context, f *file) error {
	if err := p.define(ctx, f.env); err != nil {
		return err
	}
	err := p.playAll(ctx, f.onStart)
	if err == nil {
		err = p.playAll(ctx, f.commands)
	}
	if ctx.Err() != nil {
		return err
	}
	return cmp.Or(err, p.playAll(ctx, f.onComplete))
}

func (p *player) playAll(ctx context.Context, commands []*command) error {
	for _, c := range commands {
		if err := p.play(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

func (p *player) play(ctx context.Context, c *command) error {
	about := describe(c.action)
	e := p.evaluator(ctx)
	step := p.stepAt(c)
	step.Summary = cmp.Or(e.text(c.label), strings.TrimSpace(c.name+" "+strings.TrimSpace(about.detail)))
	step.Timeout, step.Group, step.Check = &p.patience, about.group, about.check
	if c.optional {
		step.Forgive = engine.WarnAny
	}
	if p.DryRun() && about.element != nil {
		if element := e.selector(about.element); !isScripted(element.String()) {
			step.Target = element
		}
	}
	changes, again := p.changes, false
	err := p.Step(ctx, step, func(ctx context.Context) error {
		if again { // a person has said so, and that took time
			p.waitingSince = time.Time{}
		}
		p.command, p.patience, again = c, lookupTime, true
		defer p.reportLog()
		if e.err != nil {
			return e.err
		}
		return c.play(ctx, p)
	})
	if err == nil && !about.passive || p.changes != changes {
		p.changes, p.waitingSince = p.changes+1, time.Time{}
	}
	return err
}

// stepAt returns a step with c's place.
func (p *player) stepAt(c *command) engine.Step {
	if c.file == p.flow.root.path {
		return engine.Step{Line: c.line}
	}
	return engine.Step{File: c.file, Line: c.line}
}

// maxNote is about as much as the report's note on a step holds.
const maxNote = 500

// reportLog puts what scripts have logged with the step under way: if it is long, also in a file.
func (p *player) reportLog() {
	for _, line := range p.log {
		p.Note("console: %s", line)
	}
	if text := strings.Join(p.log, "\n") + "\n"; len(text)+len(p.log)*len("; console: ") > maxNote {
		if err := p.Attach("console.txt", []byte(p.Scrub(text))); err != nil {
			p.Warn("%v", err)
		}
	}
	p.log = nil
}

// define evaluates all the values before it sets any, so none sees another.
func (p *player) define(ctx context.Context, env []entry) error {
	e := p.evaluator(ctx)
	values := make([]string, len(env))
	for i, variable := range env {
		values[i] = e.private(variable.value)
	}
	for i, variable := range env {
		p.set(variable.name, values[i])
	}
	return e.err
}

func (p *player) set(name, value string) {
	if p.isSecret(name) {
		p.hide(value)
	}
	p.scripts.Set(name, value)
}

func (p *player) isSecret(name string) bool {
	return slices.Contains(p.Secrets, name) || p.IsSecret(name)
}

// hide passes over the words that scripts give for a secret that is not there, or for a question about one.
func (p *player) hide(value string) {
	if !slices.Contains([]string{"undefined", "null", "true", "false"}, value) {
		p.Hide(value)
	}
}
