package flow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// The variables that every run has.
const (
	instanceID = "instance_id"
	serial     = "serial"
)

// PoolPrefix starts the name of a variable that stands for a line of a pool.
const PoolPrefix = "pool."

// Variable is a value that a flow takes from whoever runs it, or sets itself.
type Variable struct {
	Name       string
	Default    string
	HasDefault bool
	// Required is set if the value must be given or stored: the flow declares the
	// variable as null, or uses it without declaring or setting it.
	Required bool
	// Secret is set if the name is secret-like, or a step types the value as a secret.
	Secret bool
	// Typed is set if a step types the value, perhaps into a password field.
	Typed bool
	// Set is set if a step gives it a value.
	Set bool
	// Local is set if a run cannot give it: it is a pool's line, or calls give it.
	Local bool

	at reference
}

// reference is a name, and the place that first uses it.
type reference struct {
	name, file   string
	line, column int
	// app, for a role, is the package of the nearest flow that has one.
	app *Text
}

func (p *parser) reference(name string, at *yamldoc.Node) reference {
	return reference{name: name, file: p.flow.File, line: at.Line, column: at.Column}
}

func (r reference) problem(format string, args ...any) api.Problem {
	return api.Problem{File: r.file, Line: r.line, Column: r.column, Message: fmt.Sprintf(format, args...)}
}

// distinct keeps the first of the references that ask for one thing.
func distinct(all []reference) []reference {
	seen := map[reference]bool{}
	return slices.DeleteFunc(all, func(r reference) bool {
		wish := reference{name: r.name, app: r.app}
		again := seen[wish]
		seen[wish] = true
		return again
	})
}

// use is what a flow's steps do with one name.
type use struct {
	first              *yamldoc.Node
	typed, secret, set bool
}

func (p *parser) use(name string, at *yamldoc.Node) *use {
	if p.uses[name] == nil {
		p.uses[name] = &use{first: at}
	}
	return p.uses[name]
}

func (p *parser) useVariable(name string, at *yamldoc.Node) {
	p.use(name, at)
	if p.stepUses == nil && strings.HasPrefix(name, PoolPrefix) {
		p.problem(at, "only a step can take a line of a pool; use another variable here")
	} else if p.stepUses != nil && !slices.Contains(*p.stepUses, name) {
		*p.stepUses = append(*p.stepUses, name)
	}
}

// pass notes what becomes of the variables of a text.
func (p *parser) pass(t Text, typed, secret bool) {
	for _, name := range t.Variables() {
		u := p.uses[name]
		u.typed, u.secret = u.typed || typed, u.secret || secret
	}
}

func (f *Flow) variable(name string) (Variable, bool) {
	i := slices.IndexFunc(f.Variables, func(v Variable) bool { return v.Name == name && !v.Local })
	if i < 0 {
		return Variable{}, false
	}
	return f.Variables[i], true
}

func (f *Flow) variableNames() (names []string) {
	for _, v := range f.Variables {
		if !v.Local {
			names = append(names, v.Name)
		}
	}
	return names
}

// Takes reports whether a run may give the flow a variable.
func (f *Flow) Takes(name string) bool {
	_, ok := f.variable(name)
	return ok
}

func (p *parser) declare(n *yamldoc.Node) {
	if n == nil {
		return
	}
	if n.Kind != yamldoc.Map {
		p.problem(n, "variables takes a mapping, not %s; write {name: DEFAULT}, or {name: null} for one that must be given", n.Kind)
	}
	for _, f := range n.Fields {
		v := Variable{Name: f.Key.Value, Required: f.Value.Kind == yamldoc.Null, at: p.reference(f.Key.Value, f.Key)}
		if !p.checkName(f.Key, v.Name, "a variable") {
			continue
		}
		if !v.Required {
			v.Default, v.HasDefault = p.scalar(f.Value, v.Name)
		}
		if v.Default != "" && IsSecretName(v.Name, nil) {
			p.problem(f.Value, "%[1]s looks like a secret, so it cannot have a default; write \"%[1]s: null\" and run with --secret %[1]s, or rename it", v.Name)
		}
		p.flow.Variables = append(p.flow.Variables, v)
	}
}

// resolveVariables matches the names that the steps use with the declared ones.
func (p *parser) resolveVariables(root *yamldoc.Node) {
	f := p.flow
	if max(len(f.Variables), len(p.uses)) > maxVariables {
		p.problem(root, "the flow has too many variables: the limit is %d", maxVariables)
		return
	}
	known := map[string]bool{instanceID: true, serial: true}
	// A name that nobody declared may be a slip for one of these.
	likely := []string{instanceID, serial}
	for _, v := range f.Variables {
		known[v.Name] = true
		if p.uses[v.Name] == nil {
			likely = append(likely, v.Name)
		}
	}
	called := func(name string) bool {
		return slices.ContainsFunc(p.called, func(f *Flow) bool { return f.Takes(name) })
	}
	likely = slices.DeleteFunc(likely, called)
	for _, name := range slices.Sorted(maps.Keys(p.uses)) {
		u := p.uses[name]
		pool, isPool := strings.CutPrefix(name, PoolPrefix)
		if isPool {
			f.pools = append(f.pools, p.reference(pool, u.first))
		}
		if known[name] {
			continue
		}
		if meant := suggest.Closest(name, likely); meant != "" && !isPool && !u.set && !called(name) {
			p.problem(u.first, "there is no variable %q; did you mean %q? If not, declare it under \"variables\"", name, meant)
		} else {
			f.Variables = append(f.Variables, Variable{Name: name, Required: !isPool && !u.set, Local: isPool, at: p.reference(name, u.first)})
		}
	}
	f.pools, f.sent, f.typed, f.strays = distinct(f.pools), distinct(f.sent), distinct(f.typed), distinct(f.strays)
	for i := range f.Variables {
		v := &f.Variables[i]
		u := cmp.Or(p.uses[v.Name], &use{})
		v.Typed, v.Set, v.Secret = u.typed, u.set, u.secret || IsSecretName(v.Name, nil)
		v.Required = v.Required && !v.Set
	}
	if p.adoptVariables(); len(f.Variables) > 10*maxVariables {
		p.problem(root, "the flow and those that it calls have too many variables: the limit is %d", 10*maxVariables)
	}
}

// IsSecretName reports whether a name looks like that of a credential, by the
// usual words and by extra ones. A word of under six letters must be a whole
// part of the name: card_number and userPin are secret, discard and shipping not.
func IsSecretName(name string, extra []string) bool {
	var spaced strings.Builder
	var prev rune
	for _, c := range name {
		if unicode.IsUpper(c) && unicode.IsLower(prev) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(c))
		prev = c
	}
	parts := strings.FieldsFunc(spaced.String(), func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) })
	usual := []string{"password", "passwd", "passphrase", "passcode", "secret", "token", "apikey", "pin", "otp", "2fa", "seed", "card", "cvv", "ssn"}
	return slices.ContainsFunc(append(usual, extra...), func(word string) bool {
		if word = fold(word); len(word) >= 6 {
			return strings.Contains(strings.Join(parts, ""), word)
		}
		return word != "" && slices.ContainsFunc(parts, func(part string) bool {
			return part == word || strings.TrimRight(part, "0123456789") == word
		})
	})
}
