package flow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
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

const poolPrefix = "pool."

// Variable is a value that a flow takes from whoever runs it.
type Variable struct {
	Name    string
	Default string
	// Required is set if there is no default: the flow declares the variable as
	// null, or uses it without declaring it.
	Required bool
	// Secret is set if the name is secret-like, or a step types the value as a secret.
	Secret bool
	// Typed is set if a step types the value, perhaps into a password field.
	Typed bool

	line, column int
}

// use is what a flow's steps do with one name.
type use struct {
	first         *yamldoc.Node
	typed, secret bool
}

func (p *parser) useVariable(name string, at *yamldoc.Node) {
	if p.uses[name] == nil {
		p.uses[name] = &use{first: at}
	}
}

func (p *parser) declare(n *yamldoc.Node) {
	if n == nil {
		return
	}
	if n.Kind != yamldoc.Map {
		p.problem(n, "variables takes a mapping, not %s; write {name: DEFAULT}, or {name: null} for one that must be given", n.Kind)
	}
	for _, f := range n.Fields {
		v := Variable{Name: f.Key.Value, Required: f.Value.Kind == yamldoc.Null, line: f.Key.Line, column: f.Key.Column}
		if !isName(v.Name) {
			p.problem(f.Key, "%.40q cannot name a variable; use up to %d letters, digits, _ and -, starting with a letter", v.Name, maxName)
			continue
		}
		if !v.Required {
			v.Default, _ = p.scalar(f.Value, v.Name)
		}
		if v.Default != "" && IsSecretName(v.Name, nil) {
			p.problem(f.Value, "%[1]s looks like a secret, so it cannot have a default; write \"%[1]s: null\" and run with --var %[1]s=VALUE, or rename it", v.Name)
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
	for _, name := range slices.Sorted(maps.Keys(p.uses)) {
		at := p.uses[name].first
		if known[name] {
			continue
		}
		if strings.HasPrefix(name, poolPrefix) {
			p.problem(at, "pools ({%s}) are not supported by this version; use a variable and give it with --var", name)
		} else if meant := suggest.Closest(name, likely); meant != "" {
			p.problem(at, "there is no variable %q; did you mean %q? If not, declare it under \"variables\"", name, meant)
		} else {
			f.Variables = append(f.Variables, Variable{Name: name, Required: true, line: at.Line, column: at.Column})
		}
	}
	for i := range f.Variables {
		v := &f.Variables[i]
		u := cmp.Or(p.uses[v.Name], &use{})
		v.Typed, v.Secret = u.typed, u.secret || IsSecretName(v.Name, nil)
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

// CheckVariables refuses a run that lacks a variable, gives one that the flow
// does not have, or gives a value that a step could not use. Its error is like Parse's.
func (f *Flow) CheckVariables(given map[string]string) error {
	_, err := f.Bind(given, 1, "serial")
	return err
}

// Bind returns the variables of one run, or the error of CheckVariables.
func (f *Flow) Bind(given map[string]string, id int, deviceSerial string) (Values, error) {
	values := Values{instanceID: strconv.Itoa(id), serial: deviceSerial}
	problems := f.checkNames(given)
	for _, v := range f.Variables {
		if value, ok := given[v.Name]; ok {
			values[v.Name] = value
		} else if !v.Required {
			values[v.Name] = v.Default
		} else if _, builtin := values[v.Name]; !builtin {
			flag := "--var " + v.Name + "=VALUE"
			if v.Secret {
				flag = "--secret " + v.Name // which keeps it out of the shell's history
			}
			problems = append(problems, api.Problem{
				File: f.file, Line: v.line, Column: v.column,
				Message: fmt.Sprintf("the variable %q has no value; give it with %s", v.Name, flag),
			})
		}
	}
	if len(problems) == 0 {
		problems = f.checkValues(values)
	}
	if len(problems) > 0 {
		return nil, problemsError(firstProblems(problems))
	}
	return values, nil
}

func (f *Flow) checkNames(given map[string]string) (problems []api.Problem) {
	names := make([]string, len(f.Variables))
	for i, v := range f.Variables {
		names[i] = v.Name
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		var message string
		switch known := slices.Contains(names, name); {
		case len(problems) >= maxProblems:
			return problems
		case known && len(given[name]) > maxText:
			message = fmt.Sprintf("the value of %q is too long: the limit is %d bytes", name, maxText)
		case known:
			continue
		case name == instanceID || name == serial:
			message = fmt.Sprintf("the farm sets %q for each Android; leave out --var %s", name, name)
		case len(names) == 0:
			message = fmt.Sprintf("the flow has no variables; leave out --var %.70q", name)
		default:
			message = fmt.Sprintf("the flow has no variable %.70q", name) +
				cmp.Or(suggest.Hint(name, names), "; it has "+listed(names[:min(len(names), 20)]))
		}
		problems = append(problems, api.Problem{File: f.file, Message: message})
	}
	return problems
}

func (f *Flow) checkValues(values Values) (problems []api.Problem) {
	secret := map[string]bool{}
	for _, v := range f.Variables {
		secret[v.Name] = v.Secret
	}
	for _, c := range f.pending {
		err := c.test(c.text.Expand(values))
		if err == nil {
			continue
		}
		names := slices.Compact(c.text.Variables())
		message := fmt.Sprintf("with this value of %s: %v", listed(names), err)
		if slices.ContainsFunc(names, func(name string) bool { return secret[name] }) {
			message = fmt.Sprintf("the secret value of %s cannot be used here; check that it is printable ASCII and not empty", listed(names))
		}
		problems = append(problems, api.Problem{File: f.file, Line: c.line, Column: c.column, Message: message})
	}
	return problems
}
