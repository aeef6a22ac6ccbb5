package flow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/match"
	"github.com/superfarm/superfarm/internal/platform/suggest"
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

// shape says which keys a mapping takes.
type shape struct {
	name   string // for messages: "a flow", "launch"
	keys   []string
	advice map[string]string // for likely wrong keys, by their folded form
}

// mapping is a YAML mapping whose keys have been checked against a shape.
type mapping struct {
	p      *parser
	node   *yamldoc.Node
	name   string
	values map[string]*yamldoc.Node
	// faulty is set if a key was refused. It may be a misspelling of one that is
	// missing, which is then not a second mistake.
	faulty bool
}

func (p *parser) mapping(n *yamldoc.Node, s shape) mapping {
	m := mapping{p: p, node: n, name: s.name, values: map[string]*yamldoc.Node{}}
	if n.Kind != yamldoc.Map && n.Kind != yamldoc.Null {
		p.problem(n, "%s takes a mapping, not %s; its keys are %s", s.name, n.Kind, listed(s.keys))
		m.faulty = true
	}
	for _, f := range n.Fields {
		key := lookUp(f.Key.Value, s.keys)
		switch {
		case key == "":
			p.problem(f.Key, "%s", s.refusal(f.Key.Value))
			m.faulty = true
		case m.values[key] != nil:
			p.problem(f.Key, "%q is already given on line %d; remove one", key, m.values[key].Line)
		default:
			m.values[key] = f.Value
		}
	}
	return m
}

func (s shape) refusal(key string) string {
	message := fmt.Sprintf("%s has no key %.40q", s.name, key)
	if advice, ok := s.advice[fold(key)]; ok {
		return message + "; " + advice
	}
	if word, _, ok := strings.Cut(key, ":"); ok && lookUp(word, s.keys) != "" {
		return fmt.Sprintf("%q needs a space after its colon", word)
	}
	if len(s.keys) == 0 {
		return message + "; it takes none"
	}
	return message + cmp.Or(suggest.Hint(key, s.keys), "; its keys are "+listed(s.keys))
}

// fold makes scroll_to, Scroll-To and scrollTo the same word.
func fold(word string) string {
	return strings.Map(func(c rune) rune {
		if c == '_' || c == '-' || c == ' ' {
			return -1
		}
		return c
	}, strings.ToLower(word))
}

// lookUp returns the choice that word spells, or "".
func lookUp(word string, choices []string) string {
	word = fold(word)
	for _, choice := range choices {
		if word == strings.ReplaceAll(choice, "_", "") {
			return choice
		}
	}
	return ""
}

func listed(words []string) string { return strings.Join(words, ", ") }

// get returns a key's value, or nil if the key is absent.
func (m mapping) get(key string) *yamldoc.Node { return m.values[key] }

// given is get for a key that may also be left without a value.
func (m mapping) given(key string) *yamldoc.Node {
	if n := m.values[key]; n != nil && n.Kind != yamldoc.Null {
		return n
	}
	return nil
}

// required is get for a key that must be there. need ends the message if it is not.
func (m mapping) required(key, need string) *yamldoc.Node {
	n := m.values[key]
	if n == nil && !m.faulty {
		m.p.problem(m.node, "%s needs %s", m.name, need)
	}
	return n
}

// value reads a key with parse, or returns fallback if it is absent. want says
// what parse accepts.
func value[T any](m mapping, key string, fallback T, want string, parse func(*yamldoc.Node) (T, bool)) T {
	n := m.get(key)
	if n == nil {
		return fallback
	}
	v, ok := parse(n)
	switch {
	case ok:
		return v
	case n.Kind == yamldoc.Scalar:
		m.p.problem(n, "%s must be %s, not %.40q", key, want, n.Value)
	default:
		m.p.problem(n, "%s must be %s, not %s", key, want, n.Kind)
	}
	return fallback
}

func (m mapping) flag(key string) bool {
	return value(m, key, false, "true or false", (*yamldoc.Node).Bool)
}

func (m mapping) whole(key string, fallback, least, most int) int {
	return value(m, key, fallback, fmt.Sprintf("a whole number from %d to %d", least, most), func(n *yamldoc.Node) (int, bool) {
		v, ok := n.Int()
		return v, ok && least <= v && v <= most
	})
}

func (m mapping) millis(fallback int) time.Duration {
	return time.Duration(m.whole("ms", fallback, 1, 60_000)) * time.Millisecond
}

// seconds reads a number of seconds, or a duration with its unit.
func (m mapping) seconds(key string, least, most time.Duration) time.Duration {
	want := fmt.Sprintf("from %g to %g seconds, written like 2.5, 500ms or 2m", least.Seconds(), most.Seconds())
	return value(m, key, 0, want, func(n *yamldoc.Node) (time.Duration, bool) {
		d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(n.Value, " ", "")))
		if seconds, ok := n.Float(); ok && seconds >= 0 && seconds <= most.Seconds() {
			d, err = time.Duration(seconds*float64(time.Second)), nil
		}
		return d, err == nil && least <= d && d <= most
	})
}

func (m mapping) direction(fallback Direction) Direction {
	return value(m, "direction", fallback, "up, down, left or right", func(n *yamldoc.Node) (Direction, bool) {
		d := Direction(strings.ToLower(n.Value))
		return d, d == Up || d == Down || d == Left || d == Right
	})
}
