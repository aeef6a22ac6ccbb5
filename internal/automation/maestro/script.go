package maestro

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/maestro/js"
	"github.com/superfarm/superfarm/internal/platform/textfile"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

type (
	runScript struct {
		when         condition
		env          []entry
		path, source string
	}
	evalScript struct{ text string }
)

func isScripted(text string) bool { return strings.Contains(text, "${") }

func readRunScript(o *options) action {
	r := runScript{when: o.condition("when")}
	defer o.under(r.when)()
	r.env = o.entries("env")
	n := o.required("file")
	if n == nil {
		return r
	}
	name, data, ok := o.named(n)
	if !ok {
		return r
	}
	// Each script is decoded and looked through once, however often it is run.
	key := reading{name, o.foreign}
	if _, ok := o.scripts[key]; !ok {
		o.scripts[key] = string(textfile.Decode(data))
		if lack, ok := js.Lacks(o.scripts[key]); ok && !o.foreign {
			o.problems = append(o.problems, api.Problem{File: name, Line: lack.Line, Column: lack.Column, Message: lack.What + " cannot be honoured: " + lack.Why})
		}
	}
	r.path, r.source = name, o.scripts[key]
	return r
}

// vetScripts refuses a text whose ${…} use what the sandbox lacks.
func (p *parser) vetScripts(n *yamldoc.Node) {
	for _, part := range js.Split(n.Value) {
		if !part.Script {
			continue
		}
		if lack, ok := js.Lacks(part.Text); ok {
			p.refuse(n, lack.What, lack.Why)
		}
	}
}

func (r runScript) play(ctx context.Context, p *player) error {
	if ok, err := p.holds(ctx, r.when); !ok {
		p.Skipped()
		return err
	}
	defer p.scripts.Scope()()
	err := p.define(ctx, r.env)
	if err == nil {
		err = p.scripts.Run(ctx, r.source)
	}
	if failure, ok := errors.AsType[*js.Error](err); ok {
		return engine.Faultyf("%s", flow.Placed(api.Problem{File: r.path, Line: failure.Line, Column: failure.Column, Message: failure.Message}))
	}
	return err
}

func (s evalScript) play(ctx context.Context, p *player) error {
	parts := js.Split(s.text)
	if !slices.ContainsFunc(parts, func(part js.Part) bool { return part.Script }) {
		p.Warn("%s:%d: evalScript did nothing, as in Maestro: a script goes inside ${…}, and cannot hold a $", p.command.file, p.command.line)
	}
	for _, part := range parts {
		if !part.Script {
			continue
		}
		err := p.scripts.Run(ctx, part.Text)
		if failure, ok := errors.AsType[*js.Error](err); ok {
			return engine.Faultyf("%s", failure.Message)
		} else if err != nil {
			return err
		}
	}
	return nil
}
