package flow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/match"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// maxProblems is how many mistakes are listed before the rest are only counted.
const maxProblems = 100

// parser turns a document into a Flow. Its methods note a mistake and go on
// with a zero value, so that one pass finds them all.
type parser struct {
	flow       *Flow
	loader     *loader
	problems   []api.Problem
	uses       map[string]*use
	calls      []Call
	called     []*Flow // each once
	recorded   map[string]*match.Signature
	hasPackage bool
	stepCount  int
	stepDepth  int
	// stepUses collects the variables of the step that is being read, and is nil outside one.
	stepUses *[]string
}

func newParser(file string, l *loader) *parser {
	return &parser{flow: &Flow{File: file}, loader: l, uses: map[string]*use{}}
}

func (p *parser) report(line, column int, message string) {
	p.problems = append(p.problems, api.Problem{File: p.flow.File, Line: line, Column: column, Message: message})
}

func (p *parser) problem(at *yamldoc.Node, format string, args ...any) {
	p.report(at.Line, at.Column, fmt.Sprintf(format, args...))
}

func (p *parser) reportYAML(err error) {
	e, ok := errors.AsType[*yamldoc.Error](err)
	if !ok {
		e = &yamldoc.Error{Message: err.Error()}
	}
	p.report(e.Line, e.Column, e.Message)
}

func (p *parser) sortedProblems() []api.Problem {
	slices.SortStableFunc(p.problems, func(a, b api.Problem) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return firstProblems(p.problems)
}

func firstProblems(problems []api.Problem) []api.Problem {
	if more := len(problems) - maxProblems; more > 1 {
		problems[maxProblems].Message = fmt.Sprintf("%d more mistakes, from here on, are not listed", more)
		return problems[:maxProblems+1]
	}
	return problems
}

// scalar returns the text of n, which a message calls what.
func (p *parser) scalar(n *yamldoc.Node, what string) (string, bool) {
	switch {
	case p.bareVariable(n):
	case n.Kind == yamldoc.Null && n.Value != "":
		p.problem(n, "%s has no value: YAML reads %s as nothing; if it is text, put it in quotes", what, n.Value)
	case n.Kind == yamldoc.Null:
		p.problem(n, "%s has no value; give one, in quotes if it starts with #", what)
	case n.Kind != yamldoc.Scalar:
		p.problem(n, "%s takes a single value, not %s; if this is text, put it in quotes", what, n.Kind)
	case len(n.Value) > MaxText:
		p.problem(n, "%s is too long: the limit is %d bytes", what, MaxText)
	default:
		return n.Value, true
	}
	return "", false
}

// list returns the items of a list. One that stands alone is a list of one.
func (p *parser) list(n *yamldoc.Node, what string, most int) []*yamldoc.Node {
	switch {
	case n == nil:
		return nil
	case n.Kind != yamldoc.List:
		return []*yamldoc.Node{n}
	case len(n.Items) > most:
		p.problem(n.Items[most], "%s has too many entries: the limit is %d", what, most)
		return nil
	}
	return n.Items
}

// named returns the entries of a mapping whose keys are names of the writer's choosing.
func (p *parser) named(n *yamldoc.Node, what, example string, most int) []yamldoc.Field {
	switch {
	case n == nil:
		return nil
	case n.Kind != yamldoc.Map:
		p.problem(n, "%s takes a mapping, not %s; write %s", what, n.Kind, example)
	case len(n.Fields) > most:
		p.problem(n.Fields[most].Key, "%s has too many entries: the limit is %d", what, most)
		return nil
	}
	return slices.DeleteFunc(slices.Clone(n.Fields), func(f yamldoc.Field) bool { return !p.checkName(f.Key, f.Key.Value, "an entry of "+what) })
}

func (p *parser) checkName(at *yamldoc.Node, name, what string) bool {
	if !isName(name) {
		p.problem(at, "%.40q cannot name %s; use up to %d letters, digits, _ and -, starting with a letter", name, what, maxName)
	}
	return isName(name)
}

// bareVariable reports {name} without quotes, which YAML takes for a mapping.
func (p *parser) bareVariable(n *yamldoc.Node) bool {
	if len(n.Fields) != 1 {
		return false
	}
	key, value := n.Fields[0].Key, n.Fields[0].Value
	isSecret := SecretNamed("{"+key.Value+"}") != ""
	if !isVariable(key.Value) && !isSecret || value.Kind != yamldoc.Null || key.Column == n.Column || value.Column > key.Column+1 {
		return false
	}
	if !isSecret {
		p.useVariable(key.Value, n)
	}
	p.problem(n, `a variable needs quotes, or YAML takes it for a mapping; write "{%s}"`, key.Value)
	return true
}
