package flow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

// Inputs is what a run has for a flow.
type Inputs struct {
	Given map[string]string
	// Secrets names those of Given that are secret, whatever they are called.
	Secrets []string
	// Stored and Pool report whether the farm has a value or a pool. Nil has none.
	Stored, Pool func(name string) bool
	// Vault says why the run cannot use a secret, and Lacks whether the farm has
	// none of that name. Without them, secrets are not checked.
	Vault    func(name string) error
	Lacks    func(name string) bool
	Profiles Profiles
}

// Check refuses a run that lacks a variable, a pool, a secret or a role, gives a variable
// that the flow does not have, or gives a value that a step could not use. Its
// error is like Parse's.
func (f *Flow) Check(in Inputs) error {
	values := f.Bind(in.Given, 1, "serial")
	problems := f.checkNames(in.Given)
	for _, v := range f.Variables {
		if _, ok := values[v.Name]; ok || !v.Required || in.Stored != nil && in.Stored(v.Name) {
			continue
		}
		flag := "--var " + v.Name + "=VALUE"
		if v.Secret {
			flag = "--secret " + v.Name // which keeps it out of the shell's history
		}
		problems = append(problems, v.at.problem("the variable %q has no value; give it with %s", v.Name, flag))
	}
	for _, pool := range f.pools {
		if in.Pool == nil || !in.Pool(pool.name) {
			problems = append(problems, pool.problem("the pool %q is empty, or there is none; fill it with `sf auto values pool-add %[1]s FILE`", pool.name))
		}
	}
	problems = append(problems, f.checkSecrets(in)...)
	problems = append(problems, f.checkRoles(values, in.Profiles)...)
	if len(problems) == 0 {
		problems = f.checkValues(values, in.Secrets)
	}
	if len(problems) > 0 {
		return ProblemsError(firstProblems(problems))
	}
	return nil
}

// CheckVariables is the part of Check that needs no farm. It takes the farm to
// have every pool and role, and each value that is missing and is no secret.
func (f *Flow) CheckVariables(given map[string]string) error {
	alone := *f
	alone.pools, alone.roles = nil, nil
	return alone.Check(Inputs{Given: given, Stored: func(name string) bool { return !IsSecretName(name, nil) }})
}

// Bind returns the variables that a run starts with, stored ones aside.
func (f *Flow) Bind(given map[string]string, id int, deviceSerial string) Values {
	values := Values{instanceID: strconv.Itoa(id), serial: deviceSerial}
	for _, v := range f.Variables {
		if value, ok := given[v.Name]; ok {
			values[v.Name] = value
		} else if v.HasDefault {
			values[v.Name] = v.Default
		}
	}
	return values
}

func (f *Flow) checkNames(given map[string]string) (problems []api.Problem) {
	names := f.variableNames()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		var message string
		switch known := slices.Contains(names, name); {
		case len(problems) >= maxProblems:
			return problems
		case known && len(given[name]) > MaxText:
			message = fmt.Sprintf("the value of %q is too long: the limit is %d bytes", name, MaxText)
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
		problems = append(problems, api.Problem{File: f.File, Message: message})
	}
	return problems
}

// checkValues makes the pending checks whose values are known now. The steps
// make the others when they come to them.
func (f *Flow) checkValues(values Values, secrets []string) (problems []api.Problem) {
	secret := map[string]bool{}
	for _, v := range f.Variables {
		secret[v.Name] = v.Secret || slices.Contains(secrets, v.Name)
		if v.Set {
			delete(values, v.Name)
		}
	}
	for _, c := range f.pending {
		names := slices.Compact(c.text.Variables())
		if !values.has(names) {
			continue
		}
		err := c.test(c.text.Expand(values))
		if err == nil {
			continue
		}
		message := fmt.Sprintf("with this value of %s: %v", listed(names), err)
		if slices.ContainsFunc(names, func(name string) bool { return secret[name] }) {
			message = fmt.Sprintf("the secret value of %s cannot be used here; check that it is not empty, and has no line break or tab", listed(names))
		}
		problems = append(problems, api.Problem{File: f.File, Line: c.line, Column: c.column, Message: message})
	}
	return problems
}

func (v Values) has(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		_, ok := v[name]
		return !ok
	})
}
