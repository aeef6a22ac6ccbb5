package cli

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/maestro"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

func (a *app) flowsCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "flows",
		Short: "Store, list and check flows",
		Long:  "The built-in flows, validate and schema need no daemon.",
		Example: `sf auto flows
sf auto flows validate login.yaml
sf auto flows save login login.yaml`,
		RunE: offline(a.listFlows),
	}, &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the stored and the built-in flows",
		Example: `sf auto flows ls`,
		RunE:    offline(a.listFlows),
	}, &cobra.Command{
		Use:     "show NAME",
		Short:   "Print a stored or a built-in flow",
		Example: `sf auto flows show examples/add-note > my-flow.yaml`,
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			words, directive := a.liveWords(a.storedFlowWords)(cmd, args, typed)
			return append(words, matching(flow.Builtins(), typed)...), directive
		},
		RunE: offline(a.showFlow),
	}, &cobra.Command{
		Use:   "validate FLOW...",
		Short: "Check flows without running them",
		Long: `FLOW is a file in our format or Maestro's, a folder of them, - for stdin, or the
name of a stored or a built-in flow. It names each mistake by file, line and
column, and exits with 1 if there is one.`,
		Example: `sf auto flows validate login.yaml checkout.yaml
sf auto flows validate .maestro`,
		RunE: offline(a.validateFlows),
	}, &cobra.Command{
		Use:   "save NAME FILE",
		Short: "Check a flow and store it",
		Long: `It takes the place of any stored flow of that name. Runs, schedules and other
flows can then use it by name. FILE may be - for stdin.`,
		Example: `sf auto flows save login login.yaml`,
		RunE:    a.online(a.saveFlow),
	}, &cobra.Command{
		Use:               "rm NAME",
		Aliases:           []string{"delete"},
		Short:             "Remove a stored flow",
		Example:           `sf auto flows rm login`,
		ValidArgsFunction: a.liveWords(a.storedFlowWords),
		RunE: a.online(func(ctx context.Context, args []string) error {
			f, err := a.farm.RemoveFlow(ctx, args[0])
			if err != nil {
				return err
			}
			return a.answer(f, func() { a.donef("Removed the flow %s", f.Name) })
		}),
	}, a.schemaCommand("flow", flow.Schema))
}

// connectIfAny connects, unless there is plainly no daemon: then it returns
// client.ErrNoDaemon at once, for a command that can do without.
func (a *app) connectIfAny() error {
	if dir, err := a.home(); env(envURL) == "" && (err != nil || !dir.DaemonRunning()) {
		return client.ErrNoDaemon
	}
	if a.farm != nil {
		return nil
	}
	return a.connect()
}

func builtinFlow(name string) (f api.Flow, ok bool) {
	text, ok := flow.Builtin(name)
	if !ok {
		return f, false
	}
	parsed, err := flow.Parse(name, text)
	if err != nil {
		return f, false
	}
	return api.Flow{Name: name, Steps: len(parsed.Steps), Description: parsed.Description, Builtin: true, Valid: true, Text: string(text)}, true
}

func (a *app) listFlows(ctx context.Context, _ []string) error {
	var list api.FlowList
	unlisted := a.connectIfAny()
	if unlisted == nil {
		list, unlisted = a.farm.Flows(ctx)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if unlisted != nil {
		for _, name := range flow.Builtins() {
			f, _ := builtinFlow(name)
			f.Text = ""
			list.Flows = append(list.Flows, f)
		}
	}
	if errors.Is(unlisted, client.ErrNoDaemon) && !delegated() {
		defer a.notef("These are the built-in flows. To list the stored ones too, start the daemon.")
	} else if unlisted != nil {
		defer a.warnf("The stored flows are not listed: %s", hanging(describe(unlisted).Message, 2))
	}
	return a.answer(list, func() {
		listing(a, list.Flows, "No flows.", []string{"NAME", "STEPS", "DESCRIPTION"}, func(f api.Flow) []any {
			switch {
			case !f.Valid:
				return []any{f.Name, "-", a.Out.Paint(term.Red, "has a mistake")}
			case f.Maestro:
				return []any{f.Name, f.Steps, cmp.Or(excerpt.FirstLine(f.Description), "(Maestro)")}
			}
			return []any{f.Name, f.Steps, excerpt.FirstLine(f.Description)}
		})
		for _, f := range list.Flows {
			a.showProblems(f.Name, f.Problems)
		}
	})
}

func (a *app) showFlow(ctx context.Context, args []string) error {
	name := args[0]
	f, ok := builtinFlow(name)
	if !ok {
		var err error
		if f, err = a.fetchFlow(ctx, name); errors.Is(err, client.ErrNoDaemon) {
			return api.Errorf(api.CodeNotFound, "there is no built-in flow %q%s", name, cmp.Or(exampleHint(name), ", and no daemon to ask for a stored one; start one with `sf serve`"))
		} else if err != nil {
			return err
		}
	}
	return a.answerStored(f, f.Name, f.Text, f.Problems)
}

func (a *app) fetchFlow(ctx context.Context, name string) (api.Flow, error) {
	if err := a.connectIfAny(); err != nil {
		return api.Flow{}, err
	}
	return a.farm.Flow(ctx, name)
}

// exampleHint suggests a built-in flow, also for a name that lacks their folder.
func exampleHint(name string) string {
	if _, ok := flow.Builtin("examples/" + name); ok {
		name = "examples/" + name
	}
	return suggest.Hint(name, flow.Builtins())
}

func (a *app) saveFlow(ctx context.Context, args []string) error {
	name, path := args[0], args[1]
	text, err := a.readInput(ctx, path, flow.MaxBytes)
	if err != nil {
		return err
	}
	// Here first, so that a mistake is placed in the file that was named.
	if !maestro.Detect(text) {
		if _, err := flow.Parse(inputName(path), text); err != nil {
			return err
		}
	}
	f, err := a.farm.SaveFlow(ctx, name, string(textfile.Decode(text)))
	if err != nil {
		return err
	}
	return a.answer(f, func() {
		a.donef("Stored the flow %s: %s", f.Name, count(f.Steps, "step"))
		a.showWarnings(f.Warnings)
	})
}

func (a *app) storedFlowWords(ctx context.Context) []string {
	list, _ := a.farm.Flows(ctx)
	return wordsOf(slices.DeleteFunc(list.Flows, func(f api.Flow) bool { return f.Builtin }), func(f api.Flow) string {
		return described(f.Name, excerpt.FirstLine(f.Description))
	})
}

func isFlowFile(name string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(name)))
}
