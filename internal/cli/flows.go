package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) flowsCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "flows",
		Short: "List the built-in flows, and check your own",
		Long:  "None of this needs a daemon.",
		Example: `sf auto flows
sf auto flows validate login.yaml`,
		RunE: offline(a.listFlows),
	}, &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the built-in flows",
		Example: `sf auto flows ls`,
		RunE:    offline(a.listFlows),
	}, &cobra.Command{
		Use:     "show BUILTIN",
		Short:   "Print a built-in flow",
		Example: `sf auto flows show examples/add-note > my-flow.yaml`,
		RunE: offline(func(_ context.Context, args []string) error {
			text, ok := flow.Builtin(args[0])
			if !ok {
				return api.Errorf(api.CodeNotFound, "there is no built-in flow %q%s", args[0], cmp.Or(builtinHint(args[0]), "; `sf auto flows` lists them"))
			}
			return a.answer(map[string]string{"name": args[0], "text": string(text)}, func() { a.Out.Text(string(text)) })
		}),
	}, &cobra.Command{
		Use:     "validate FLOW...",
		Short:   "Check flows without running them",
		Long:    "It names each mistake by file, line and column, and exits with 1 if there is one.",
		Example: `sf auto flows validate login.yaml checkout.yaml`,
		RunE:    offline(a.validateFlows),
	})
}

type builtinFlow struct {
	Name        string `json:"name"`
	Steps       int    `json:"steps"`
	Description string `json:"description"`
}

func (a *app) listFlows(context.Context, []string) error {
	var flows []builtinFlow
	for _, name := range flow.Builtins() {
		text, _ := flow.Builtin(name)
		parsed, err := flow.Parse(name, text)
		if err != nil {
			return err
		}
		flows = append(flows, builtinFlow{name, len(parsed.Steps), parsed.Description})
	}
	return a.answer(map[string]any{"flows": flows}, func() {
		listing(a, flows, "No flows.", []string{"NAME", "STEPS", "DESCRIPTION"}, func(f builtinFlow) []any { return []any{f.Name, f.Steps, f.Description} })
	})
}

// validations is the verdict on several files together, which for one file is
// the API's answer, and on each.
type validations struct {
	api.Validation
	Files []api.Validation `json:"files"`
}

func (a *app) validateFlows(ctx context.Context, sources []string) error {
	all := validations{Validation: api.Validation{Problems: []api.Problem{}}}
	invalid := 0
	for _, source := range sources {
		name := inputName(source)
		text, _, err := a.readFlow(ctx, source)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		v := api.Validation{File: name}
		if err != nil {
			v.Problems = []api.Problem{{File: name, Message: err.Error()}}
		} else {
			v = flow.Validate(name, text)
		}
		if !v.Valid {
			invalid++
		}
		all.Files, all.Problems, all.Steps = append(all.Files, v), append(all.Problems, v.Problems...), all.Steps+v.Steps
	}
	all.Valid = invalid == 0
	if len(sources) == 1 {
		all.Validation = all.Files[0]
	}
	err := a.answer(all, func() {
		for _, v := range all.Files {
			if v.Valid {
				a.donef("%s: %s", v.File, count(v.Steps, "step"))
			}
			for _, p := range v.Problems {
				if p.Line == 0 {
					a.failedf("%s", about(v.File, p.Message))
				} else {
					a.Err.Linef("%s: %s", a.Err.Paint(term.Bold, place(v.File, p)), hanging(p.Message, 2))
				}
			}
		}
	})
	switch {
	case err != nil || invalid == 0:
		return err
	case len(sources) == 1:
		return errReported
	}
	return fmt.Errorf("found mistakes in %d of %d flows", invalid, len(sources))
}

// place is where a problem is, as editors understand it.
func place(file string, p api.Problem) string {
	return fmt.Sprintf("%s:%d:%d", cmp.Or(p.File, file), p.Line, max(p.Column, 1))
}
