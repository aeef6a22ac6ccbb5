package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/platform/selector"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

func (a *app) autoCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "auto",
		Short: "Run and check flows",
		Example: `sf auto run examples/add-note running
sf auto flows validate login.yaml`,
	}, slices.Concat([]*cobra.Command{a.runCommand(), a.runsCommand(), a.flowsCommand()}, a.catalogCommands(), a.teachCommands(), a.mendCommands())...)
}

// runArgs drops the word of the longer spelling, `auto run flow NAME SELECTOR`.
func runArgs(args []string) []string {
	if len(args) < 2 || args[0] != "flow" {
		return args
	}
	if _, err := selector.Parse(args[1]); len(args) == 2 && err == nil {
		return args // a file that is called flow
	}
	return args[1:]
}

func (a *app) runCommand() *cobra.Command {
	var variables, secrets []string
	cmd := &cobra.Command{
		Use:   "run FLOW SELECTOR",
		Short: "Run a flow on Androids",
		Long: `FLOW is a file, - for stdin, or a built-in flow that "sf auto flows" lists.
"sf auto run flow FLOW SELECTOR" means the same.

--secret gives a variable its value without putting it on the command line: from
the environment variable of that name, or else typed unseen.`,
		Example: `sf auto run examples/add-note running
sf auto run login.yaml tag:qa --var user=ada --secret password
sf auto run flow examples/open-app 1 --var package=com.android.settings`,
		Args: func(cmd *cobra.Command, args []string) error { return checkArgs(cmd, runArgs(args)) },
		RunE: offline(func(ctx context.Context, args []string) error {
			args = runArgs(args)
			request, err := a.runRequest(ctx, args[0], variables, secrets)
			if err != nil {
				return err
			}
			if err := a.connect(); err != nil {
				return err
			}
			for _, name := range secrets {
				if request.Variables[name], err = a.secret(name); err != nil {
					return err
				}
			}
			request.Selector = args[1]
			return a.runFlow(ctx, request)
		}),
	}
	cmd.Flags().StringArrayVar(&variables, "var", nil, "set a variable, as `NAME=VALUE`; repeat it for more")
	cmd.Flags().StringArrayVar(&secrets, "secret", nil, "set the variable `NAME` from the environment or a prompt; repeat it for more")
	return cmd
}

// runRequest reads and checks a flow and its variables, so that their mistakes
// show without a daemon. Secrets are left empty.
func (a *app) runRequest(ctx context.Context, source string, variables, secrets []string) (api.RunRequest, error) {
	request := api.RunRequest{Name: inputName(source)}
	var err error
	if request.Variables, err = parseVariables(variables, secrets); err != nil {
		return request, err
	}
	text, builtin, err := a.readFlow(ctx, source)
	if err != nil {
		return request, err
	}
	parsed, err := flow.Parse(request.Name, text)
	if err != nil {
		return request, err
	}
	if !builtin {
		request.Text = string(textfile.Decode(text))
	}
	return request, parsed.CheckVariables(request.Variables)
}

func parseVariables(assignments, secrets []string) (map[string]string, error) {
	variables := map[string]string{}
	for _, assignment := range assignments {
		name, value, ok := strings.Cut(assignment, "=")
		if !ok || name == "" {
			return nil, usagef("--var takes NAME=VALUE, not %q", assignment)
		}
		variables[name] = value
	}
	for _, name := range secrets {
		if name == "" || strings.Contains(name, "=") {
			return nil, usagef("--secret takes only a NAME; put the value in the environment variable of that name")
		}
		if _, twice := variables[name]; twice {
			return nil, usagef("the variable %s is given twice", name)
		}
		variables[name] = ""
	}
	return variables, nil
}

func (a *app) secret(name string) (string, error) {
	if value := os.Getenv(name); value != "" {
		return value, nil
	}
	if !a.CanPrompt() {
		return "", usagef("--secret %s: there is no terminal to ask on; set the environment variable %[1]s", name)
	}
	return a.Secret("Value of " + name)
}

// readFlow returns the file that source names or, if there is none, the built-in flow.
func (a *app) readFlow(ctx context.Context, source string) (text []byte, builtin bool, err error) {
	text, err = a.readInput(ctx, source, flow.MaxBytes)
	if err == nil {
		return text, false, nil
	}
	if text, ok := flow.Builtin(source); ok {
		return text, true, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = api.Errorf(api.CodeNotFound, "there is no file or built-in flow %q%s", source, builtinHint(source))
	}
	return nil, false, err
}

func builtinHint(name string) string {
	if hint := suggest.Hint(name, flow.Builtins()); hint != "" {
		return hint
	}
	return suggest.Hint("examples/"+name, slices.DeleteFunc(slices.Clone(flow.Builtins()), func(b string) bool { return !strings.Contains(b, name) }))
}

func (a *app) runFlow(ctx context.Context, request api.RunRequest) error {
	t, err := begin(ctx, a.farm.StartRun, request)
	if err != nil {
		return err
	}
	return a.finishTask(ctx, t, func(t api.Task) { a.showRun(ctx, t) })
}

func (a *app) runsCommand() *cobra.Command {
	var active bool
	cmd := &cobra.Command{
		Use:   "runs [TASK]",
		Short: "List runs, or show one",
		Example: `sf auto runs --active
sf auto runs t7`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			if len(args) > 0 {
				return a.inspectTask(ctx, args[0], a.farm.Run)
			}
			list, err := a.farm.Runs(ctx)
			if err != nil {
				return err
			}
			if active {
				list.Tasks = slices.DeleteFunc(list.Tasks, func(t api.Task) bool { return t.State.Ended() })
			}
			return a.listTasks(list, "No runs.")
		}),
	}
	cmd.Flags().BoolVar(&active, "active", false, "list only runs that have not ended")
	return cmd
}
