package maestro

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// parser reads one file. Its methods note a mistake and go on with a zero value,
// so that one pass finds them all.
type parser struct {
	*loader
	file    *file
	foreign bool // within a block for another platform
	depth   int  // of commands
}

func (p *parser) at(n *yamldoc.Node, format string, args ...any) api.Problem {
	return api.Problem{File: p.file.path, Line: n.Line, Column: n.Column, Message: fmt.Sprintf(format, args...)}
}

func (p *parser) problem(n *yamldoc.Node, format string, args ...any) {
	p.problems = append(p.problems, p.at(n, format, args...))
}

// refuse names what Maestro can do and we cannot, unless no Android would reach it.
func (p *parser) refuse(n *yamldoc.Node, what, why string) {
	if !p.foreign {
		p.problem(n, "%s cannot be honoured: %s", what, why)
	}
}

// warn leaves a word for the report of every run.
func (p *parser) warn(n *yamldoc.Node, format string, args ...any) {
	warning := flow.Placed(p.at(n, format, args...))
	if !p.foreign && len(p.warnings) < maxProblems && !slices.Contains(p.warnings, warning) {
		p.warnings = append(p.warnings, warning)
	}
}

// scalar returns the text of n, which a message calls what.
func (p *parser) scalar(n *yamldoc.Node, what string) (string, bool) {
	switch {
	case n.Kind == yamldoc.Null:
		p.problem(n, `%s has no value; give one, in quotes if it is empty, "null", or starts with #`, what)
	case n.Kind != yamldoc.Scalar:
		p.problem(n, "%s takes a single value, not %s; if this is text, put it in quotes", what, n.Kind)
	case len(n.Value) > maxText:
		p.problem(n, "%s is too long: the limit is %d bytes", what, maxText)
	default:
		p.vetScripts(n)
		return n.Value, true
	}
	return "", false
}

// policy says what becomes of a key that nothing asked for.
type policy int

const (
	reject      policy = iota
	tolerate           // with a warning: Maestro passes over it here
	tolerateNew        // and warn only of one that looks like a misspelling
)

// options is a mapping that learns its keys by being asked for them.
type options struct {
	*parser
	node    *yamldoc.Node
	name    string // for messages
	unknown policy
	known   []string
	lacks   []string
}

func (p *parser) options(n *yamldoc.Node, name string) *options {
	return &options{parser: p, node: n, name: name}
}

// raw returns a key's last value, even an empty one, or nil.
func (o *options) raw(key string) *yamldoc.Node {
	if !slices.Contains(o.known, key) {
		o.known = append(o.known, key)
	}
	for _, f := range slices.Backward(o.node.Fields) {
		if f.Key.Value == key {
			return f.Value
		}
	}
	return nil
}

// get is raw for a key that counts as absent when it has no value.
func (o *options) get(key string) *yamldoc.Node {
	if n := o.raw(key); n != nil && n.Kind != yamldoc.Null {
		return n
	}
	return nil
}

// required is raw for a key that must be there.
func (o *options) required(key string) *yamldoc.Node {
	n := o.raw(key)
	if n == nil {
		o.lack(fmt.Sprintf("%q", key))
	}
	return n
}

func (o *options) lack(what string) { o.lacks = append(o.lacks, what) }

// finish reports the keys that nothing asked for, and those that are missing.
func (o *options) finish() {
	if o.node.Kind != yamldoc.Map {
		o.problem(o.node, "%s takes a mapping, not %s; its keys are %s", o.name, o.node.Kind, strings.Join(o.known, ", "))
		return
	}
	misspelt := false // and then a missing key is not a second mistake
	for _, f := range o.node.Fields {
		if slices.Contains(o.known, f.Key.Value) {
			continue
		}
		hint := suggest.Hint(f.Key.Value, o.known)
		message := fmt.Sprintf("%s has no key %.40q%s", o.name, f.Key.Value, cmp.Or(hint, "; its keys are "+strings.Join(o.known, ", ")))
		switch {
		case o.unknown == reject, hint != "" && len(o.lacks) > 0:
			o.problem(f.Key, "%s", message)
			misspelt = true
		case o.unknown == tolerate, hint != "":
			o.warn(f.Key, "%s", message)
		}
	}
	if len(o.lacks) > 0 && !misspelt {
		o.problem(o.node, "%s needs %s", o.name, strings.Join(o.lacks, " and "))
	}
}

func (o *options) text(key, fallback string) string {
	n := o.get(key)
	if n == nil {
		return fallback
	}
	text, _ := o.scalar(n, key)
	return text
}

func (o *options) requiredText(key string) string {
	n := o.required(key)
	if n == nil {
		return ""
	}
	text, _ := o.scalar(n, key)
	return text
}

func (o *options) list(key string) []*yamldoc.Node {
	n := o.get(key)
	if n == nil {
		return nil
	}
	if n.Kind != yamldoc.List {
		o.problem(n, `%s takes a list, not %s; start each item with "- " on a line of its own`, key, n.Kind)
	}
	return n.Items
}

func (o *options) texts(key string) (texts []string) {
	for _, item := range o.list(key) {
		if text, ok := o.scalar(item, "an item of "+key); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// fields returns those entries of a mapping that hold a single value, as all should.
func (o *options) fields(key string) (fields []yamldoc.Field) {
	n := o.get(key)
	if n == nil {
		return nil
	}
	if n.Kind != yamldoc.Map {
		o.problem(n, `%s takes lines of "name: value", not %s`, key, n.Kind)
	}
	for _, f := range n.Fields {
		if _, ok := o.scalar(f.Value, fmt.Sprintf("%.40s", f.Key.Value)); ok {
			fields = append(fields, f)
		}
	}
	return fields
}

func (o *options) entries(key string) (entries []entry) {
	for _, f := range o.fields(key) {
		entries = append(entries, entry{f.Key.Value, f.Value.Value})
	}
	return entries
}
