package bundle

import (
	"fmt"
	"maps"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

// maxProblems is how many mistakes are listed for a whole folder.
const maxProblems = 500

// Check is flow.Flow.Check for every flow. In a folder, a variable need fit only one of them.
func (b *Bundle) Check(in flow.Inputs) error {
	return b.check(in.Given, func(f *flow.Flow, given map[string]string) error {
		in.Given = given
		return f.Check(in)
	})
}

// CheckVariables is the part of Check that needs no farm.
func (b *Bundle) CheckVariables(given map[string]string) error {
	return b.check(given, (*flow.Flow).CheckVariables)
}

func (b *Bundle) check(given map[string]string, check func(*flow.Flow, map[string]string) error) error {
	var problems []api.Problem
	var known []string
	unused := maps.Clone(given)
	for _, f := range b.Flows {
		mine := b.Variables(f, given)
		maps.DeleteFunc(unused, func(name, _ string) bool {
			_, taken := mine[name]
			return taken
		})
		if f.Own == nil {
			continue
		}
		for _, v := range f.Own.Variables {
			known = append(known, v.Name)
		}
		problems = append(problems, flow.Problems(check(f.Own, mine), f.File)...)
	}
	for _, name := range slices.Sorted(maps.Keys(unused)) {
		problems = append(problems, api.Problem{File: b.opts.Name, Message: fmt.Sprintf("no flow that runs has a variable %.70q%s", name, suggest.Hint(name, known))})
	}
	if len(problems) > 0 {
		return problemsError(problems)
	}
	return nil
}

// Lacks returns the variables that are not given, and so must be among the farm's values.
func (b *Bundle) Lacks(given map[string]string) (names []string) {
	for _, f := range b.Flows {
		if f.Own == nil {
			continue
		}
		values := f.Own.Bind(given, 0, "")
		for _, v := range f.Own.Variables {
			if _, ok := values[v.Name]; v.Required && !ok && !slices.Contains(names, v.Name) {
				names = append(names, v.Name)
			}
		}
	}
	return names
}

// Inherit adds to a run's variables those that its Maestro flows take from the
// shell. Only what a flow mentions leaves the machine.
func (b *Bundle) Inherit(given map[string]string, getenv func(string) string) {
	for _, f := range b.Flows {
		if f.Maestro == nil {
			continue
		}
		for _, name := range f.Maestro.ShellVariables() {
			if _, taken := given[name]; !taken && getenv(name) != "" {
				given[name] = getenv(name)
			}
		}
	}
}

// Variables returns those of a run's variables that go to one of its flows. A
// Maestro flow gets all: its scripts may use any.
func (b *Bundle) Variables(f *Flow, given map[string]string) map[string]string {
	given = maps.Clone(given)
	if b.Folder && f.Own != nil {
		maps.DeleteFunc(given, func(name, _ string) bool { return !f.Own.Takes(name) })
	}
	return given
}

func (b *Bundle) allProblems() []api.Problem {
	problems := slices.Clone(b.problems)
	for _, f := range b.Flows {
		problems = append(problems, f.problems...)
	}
	return problems
}

func (b *Bundle) validations() (all []api.Validation) {
	if len(b.problems) > 0 {
		all = append(all, api.Validation{File: b.opts.Name, Problems: b.problems})
	}
	for _, f := range b.Flows {
		all = append(all, api.Validation{File: f.File, Valid: len(f.problems) == 0, Name: f.Name, Steps: f.Steps, Problems: append([]api.Problem{}, f.problems...), Warnings: f.Warnings})
	}
	return all
}

// shown gives problems the paths that the user would type.
func (b *Bundle) shown(problems []api.Problem) []api.Problem {
	for i := range problems {
		problems[i].File = b.Show(problems[i].File)
	}
	return problems
}

// problemsError lists each mistake once, though many flows may share the sub-flow that has it.
func problemsError(problems []api.Problem) error {
	seen := map[api.Problem]bool{}
	problems = slices.DeleteFunc(problems, func(p api.Problem) bool {
		again := seen[p]
		seen[p] = true
		return again
	})
	if more := len(problems) - maxProblems; more > 1 {
		problems = append(problems[:maxProblems], api.Problem{Message: fmt.Sprintf("%d more mistakes are not listed", more)})
	}
	return flow.ProblemsError(problems)
}
