package flow

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

const (
	maxCallDepth = 8
	maxCalled    = 200 // different flows
)

// Source finds the flows that others call.
type Source interface {
	// Flow returns the flow that the file from calls by a name. One flow has one
	// file name, however it is called.
	Flow(from, name string) (file string, text []byte, err error)
}

// Call takes the steps of another flow.
type Call struct {
	Name string
	Flow *Flow // nil if the caller was read by itself
	// With holds variables for the called flow alone.
	With map[string]Text

	at *yamldoc.Node
}

func readCall(m mapping) Action {
	p := m.p
	a := Call{With: map[string]Text{}, at: m.required("flow", `a flow's file or name, as in "call: login.yaml"`)}
	if a.at != nil {
		var ok bool
		if a.Name, ok = p.scalar(a.at, "flow"); ok && len(splitText(a.Name, false).Variables()) > 0 {
			p.problem(a.at, `a called flow is read before the run, so its name cannot hold a variable; choose between calls with "if"`)
		} else if ok {
			a.Flow = p.loader.called(p, a.at, a.Name)
		}
	}
	for _, f := range p.named(m.given("with"), "with", "{name: VALUE}", maxVariables) {
		name := f.Key.Value
		a.With[name] = p.text(f.Value, name)
		if a.Flow == nil {
			continue
		}
		if v, ok := a.Flow.variable(name); ok {
			p.pass(a.With[name], v.Typed, v.Secret)
		} else {
			names := a.Flow.variableNames()
			p.problem(f.Key, "%s has no variable %q%s", a.Name, name, cmp.Or(suggest.Hint(name, names), "; it has "+cmp.Or(listed(names), "none")))
		}
	}
	if a.Flow != nil {
		p.calls = append(p.calls, a)
	}
	if a.Flow != nil && !slices.Contains(p.called, a.Flow) {
		p.called = append(p.called, a.Flow)
		p.flow.pools = append(p.flow.pools, a.Flow.pools...)
		p.flow.sent = append(p.flow.sent, a.Flow.sent...)
		p.flow.typed = append(p.flow.typed, a.Flow.typed...)
		p.flow.strays = append(p.flow.strays, a.Flow.strays...)
	}
	return a
}

func (a Call) summary(Values) string { return "call " + a.Name }

// loader reads a flow and those that it calls, each once.
type loader struct {
	source   Source // nil if calls are not followed
	flows    map[string]*Flow
	files    map[[2]string]string // by the caller and the name that it uses
	chain    []string             // the files that are being read
	problems []api.Problem        // of called flows
}

func newLoader(src Source) *loader {
	return &loader{source: src, flows: map[string]*Flow{}, files: map[[2]string]string{}}
}

func (l *loader) root(file string, data []byte) (*Flow, []api.Problem) {
	l.chain = []string{file}
	f, problems := parse(file, data, l)
	if len(l.problems) == 0 {
		return f, problems
	}
	return f, firstProblems(append(problems, l.problems...))
}

// find is the Source's Flow, without the text of a flow that has been read by that name.
func (l *loader) find(from, name string) (file string, text []byte, err error) {
	call := [2]string{from, name}
	if file, ok := l.files[call]; ok && l.flows[file] != nil {
		return file, nil, nil
	}
	if file, text, err = l.source.Flow(from, name); err == nil {
		l.files[call] = file
	}
	return file, text, err
}

// called returns the flow that p calls, or nil if it cannot be had.
func (l *loader) called(p *parser, at *yamldoc.Node, name string) *Flow {
	if l.source == nil {
		return nil
	}
	file, text, err := l.find(p.flow.File, name)
	if err != nil {
		p.problem(at, "%v", err)
		return nil
	}
	if i := slices.Index(l.chain, file); i >= 0 {
		p.problem(at, `flows cannot call each other in a circle (%s calls %s); use "repeat" for a loop`, strings.Join(l.chain[i:], " calls "), file)
		return nil
	}
	f, known := l.flows[file]
	switch {
	case len(l.chain) > maxCallDepth, f != nil && len(l.chain)+f.height > maxCallDepth:
		p.problem(at, "calls are nested too deeply here: the limit is %d levels", maxCallDepth)
		return nil
	case !known && len(l.flows) >= maxCalled:
		p.problem(at, "too many different flows are called: the limit is %d", maxCalled)
		return nil
	case !known:
		var problems []api.Problem
		l.chain = append(l.chain, file)
		if f, problems = parse(file, text, l); len(problems) > 0 {
			f, l.problems = nil, append(l.problems, problems...)
		}
		l.chain, l.flows[file] = l.chain[:len(l.chain)-1], f
	}
	if f != nil {
		p.flow.height = max(p.flow.height, f.height+1)
	}
	return f
}

// adoptVariables gives the flow those variables of the flows that it calls that it lacks.
func (p *parser) adoptVariables() {
	f := p.flow
	adopted := map[string]Variable{}
	for _, call := range p.calls {
		for _, v := range call.Flow.Variables {
			if _, bound := call.With[v.Name]; bound {
				v.Required, v.Set, v.Local = false, false, true
			}
			// Each call applies its flow's defaults, so they may differ.
			v.Default, v.HasDefault = "", false
			if known, ok := adopted[v.Name]; ok {
				v = known.merged(v)
			}
			adopted[v.Name] = v
		}
	}
	for i, own := range f.Variables {
		if v, ok := adopted[own.Name]; ok {
			v.Required = v.Required && !own.HasDefault
			f.Variables[i] = own.merged(v)
			delete(adopted, own.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(adopted)) {
		f.Variables = append(f.Variables, adopted[name])
	}
}

// merged returns v with what another flow does with the same name.
func (v Variable) merged(other Variable) Variable {
	v.Set, v.Local = v.Set || other.Set, v.Local && other.Local
	v.Required = (v.Required || other.Required) && !v.Set
	v.Typed, v.Secret = v.Typed || other.Typed, v.Secret || other.Secret
	return v
}
