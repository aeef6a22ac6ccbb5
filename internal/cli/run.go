package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/automation/bundle"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/platform/selector"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// runArgs takes off the word of the longer spelling, `auto run flow|program NAME SELECTOR`.
func runArgs(args []string) (kind string, rest []string) {
	if len(args) < 2 || args[0] != api.RunFlow && args[0] != api.RunProgram {
		return "", args
	}
	if _, err := selector.Parse(args[1]); len(args) == 2 && err == nil {
		return "", args // a file or a folder of that name
	}
	return args[0], args[1:]
}

// runFlags are those of `auto run`.
type runFlags struct {
	suiteFlags
	app                                          string
	variables, secrets, includeTags, excludeTags []string
	from                                         string
	dryRun, yes, force                           bool
}

func (a *app) runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run FLOW SELECTOR",
		Short: "Run a flow, a folder of flows or a program on Androids",
		Long: `FLOW is a file in our format or Maestro's, a folder of them, - for stdin, or a
stored or built-in flow that "sf auto flows" lists. "sf auto run flow NAME
SELECTOR" means the same, and "sf auto run program NAME SELECTOR" runs a trained
program.

One flow runs on every selected Android. The flows of a folder are shared out
among them; --shard and --shard=false change that. The flows and their files are
sent to the daemon, so it may be on another machine.

--secret gives a variable its value without putting it on the command line: from
the environment variable of that name, or else typed unseen.

--from replaces all data of each Android with a snapshot's, before each flow and
each retry. It asks first, and without a terminal to ask on it needs --yes.`,
		Example: `sf auto run examples/add-note running
sf auto run login.yaml tag:qa --var user=ada --secret password
sf auto run flows tag:ci --app app.apk --retries 1 --junit junit.xml --report out
sf auto run flows tag:ci --from signed-in --yes
sf auto run flow examples/open-app 1 --var package=com.android.settings`,
		Args: func(cmd *cobra.Command, args []string) error {
			_, args = runArgs(args)
			return checkArgs(cmd, args)
		},
		RunE: offline(func(ctx context.Context, args []string) error { return a.run(ctx, &f, args) }),
	}
	cmd.SetFlagErrorFunc(runFlagError)
	f.add(cmd, "flow")
	flags := cmd.Flags()
	flags.StringVar(&f.app, "app", "", "first install this `APP`, a file or an id of the library, where the Android has another build")
	flags.StringArrayVar(&f.variables, "var", nil, "set a variable, as `NAME=VALUE`; repeat it for more")
	flags.StringArrayVar(&f.secrets, "secret", nil, "set the variable `NAME` from the environment or a prompt; repeat it for more")
	flags.StringSliceVar(&f.includeTags, "include-tags", nil, "run only the flows with one of these `TAGS`, joined by commas")
	flags.StringSliceVar(&f.excludeTags, "exclude-tags", nil, "run no flow with one of these `TAGS`")
	flags.BoolVar(&f.dryRun, "dry-run", false, "list the steps, and take none")
	flags.StringVar(&f.from, "from", "", "start each flow from this `SNAPSHOT`")
	flags.BoolVarP(&f.yes, "yes", "y", false, "with --from, do not ask")
	flags.BoolVar(&f.force, "force", false, "with --from, go on even if the safety backup fails")
	completeFlag(cmd, "from", a.liveWords(a.snapshotWords))
	flags.Bool("attend", false, "have a step that is stuck wait for \"sf auto resolve\"; with =false, never")
	return cmd
}

// request checks the flags, and returns what they ask for. Secrets are left empty.
func (f *runFlags) request(a *app) (request api.RunRequest, err error) {
	request = api.RunRequest{
		IncludeTags: tagList(f.includeTags), ExcludeTags: tagList(f.excludeTags), Secrets: f.secrets, DryRun: f.dryRun,
		From: f.from, Force: f.force, Attend: given(f.cmd.Flags(), "attend", f.cmd.Flags().GetBool),
	}
	if request.Attend == nil && f.junit != "" {
		request.Attend = new(false) // nobody watches a CI job
	}
	if f.cmd.Flags().Changed("include-tags") && len(request.IncludeTags) == 0 {
		return request, usagef("--include-tags is empty; give it a value, or leave it out")
	}
	if request.Variables, err = parseVariables(f.variables, f.secrets); err != nil {
		return request, err
	}
	if err := cmp.Or(notEmpty(f.cmd, "app", "from"), a.canConfirmRestore(!f.asks())); err != nil {
		return request, err
	}
	request.SuiteOptions, err = f.options(a)
	return request, err
}

// asks reports whether the run replaces data that nobody has yet agreed to lose.
func (f *runFlags) asks() bool { return f.from != "" && !f.yes && !f.dryRun }

func tagList(typed []string) (tags []string) {
	for _, tag := range typed {
		if tag = strings.TrimSpace(tag); tag != "" {
			tags = append(tags, tag)
		}
	}
	return tags
}

// run finds all that it can without a daemon before it sends anything.
func (a *app) run(ctx context.Context, f *runFlags, args []string) error {
	request, err := f.request(a)
	if err != nil {
		return err
	}
	request.Kind, args = runArgs(args)
	request.Name, request.Selector = args[0], args[1]
	var toSend *bundle.Bundle
	if request.Kind != api.RunProgram {
		if toSend, err = a.findFlows(ctx, &request); err != nil {
			return err
		}
	}
	if err := a.checkBuild(ctx, f.app); err != nil {
		return err
	}
	if a.farm == nil {
		if err := a.connect(); err != nil {
			return err
		}
	}
	if f.asks() {
		if request.Selector, err = a.confirmRestore(ctx, request.Selector, f.from, ", before each flow"); err != nil {
			return err
		}
	}
	for _, name := range f.secrets {
		if request.Variables[name], err = a.secret(name); err != nil {
			return err
		}
	}
	if toSend != nil {
		if request.Bundle, err = a.send(ctx, request.Name, toSend.Pack); err != nil {
			return err
		}
	}
	if !f.dryRun {
		if err := a.sendBuild(ctx, f.app, &request.SuiteOptions); err != nil {
			return err
		}
	}
	t, err := begin(ctx, a.farm.StartRun, request)
	if err != nil {
		return err
	}
	return a.finishRun(ctx, t, f.reportFlags)
}

// findFlows reads and checks the flows that request.Name stands for, and puts
// them in the request. It returns their bundle if that must be uploaded.
func (a *app) findFlows(ctx context.Context, request *api.RunRequest) (*bundle.Bundle, error) {
	source := request.Name
	opts := bundle.Options{Name: source, IncludeTags: request.IncludeTags, ExcludeTags: request.ExcludeTags, Stored: a.storedFlows(ctx)}
	var text []byte
	switch info, err := os.Stat(source); {
	case source == stdio, err == nil && !info.IsDir() && !info.Mode().IsRegular():
		if text, err = a.readInput(ctx, source, bundle.MaxText); err != nil {
			return nil, err
		}
		opts.Name, text = inputName(source), append([]byte{}, text...)
	case errors.Is(err, fs.ErrPermission):
		return nil, unreadable(source, err)
	case err != nil, info.IsDir() && request.Kind == api.RunFlow && isPlainName(source):
		return nil, a.checkStored(ctx, request, opts)
	}
	flows, err := bundle.Read(text, opts)
	if err == nil {
		err = a.checkVariables(flows, request.Variables)
	}
	if err != nil {
		return nil, err
	}
	flows.Inherit(request.Variables, os.Getenv)
	request.Name = flows.Show(flows.Path)
	if text, alone := flows.Alone(); alone {
		request.Text = string(textfile.Decode(text))
		return nil, nil
	}
	request.Path = flows.Path
	return flows, nil
}

func isPlainName(name string) bool { return !strings.ContainsAny(name, `./\`) }

// checkStored checks the stored or built-in flow that a request names.
func (a *app) checkStored(ctx context.Context, request *api.RunRequest, opts bundle.Options) error {
	text, builtin := flow.Builtin(request.Name)
	if !builtin {
		err := client.ErrNoDaemon
		if isPlainName(request.Name) {
			text, err = opts.Stored(request.Name)
		}
		switch {
		case errors.Is(err, client.ErrNoDaemon) && (!isPlainName(request.Name) || request.Kind == "" && !delegated()):
			return api.Errorf(api.CodeNotFound, "there is no file or built-in flow %q%s", request.Name, builtinHint(request.Name))
		case api.CodeOf(err) == api.CodeNotFound && a.isProgram(ctx, request.Name):
			return api.Errorf(api.CodeNotFound, "%s is a program, and no flow; run it with `sf auto run program %[1]s SELECTOR`", request.Name)
		case api.CodeOf(err) == api.CodeNotFound && request.Kind == "":
			return fmt.Errorf("there is no file of that name, and %w", err)
		case err != nil:
			return err
		}
	}
	flows, err := bundle.Text(text, opts)
	if err != nil {
		return err
	}
	flows.Inherit(request.Variables, os.Getenv)
	return a.checkVariables(flows, request.Variables)
}

// checkVariables leaves a variable that is not given to the daemon, which may
// have a value for it. With no daemon, the user hears of it now.
func (a *app) checkVariables(flows *bundle.Bundle, given map[string]string) error {
	if err := flows.CheckVariables(given); err != nil {
		return err
	}
	if lacking := flows.Lacks(given); len(lacking) > 0 && errors.Is(a.connectIfAny(), client.ErrNoDaemon) {
		for _, name := range lacking {
			a.warnf("The variable %q has no value; unless the farm stores one, give it with --var %s=VALUE", name, name)
		}
	}
	return nil
}

// storedFlows returns a bundle's way to the daemon's stored flows. It asks for each once.
func (a *app) storedFlows(ctx context.Context) func(name string) ([]byte, error) {
	asked := map[string]func() (api.Flow, error){}
	return func(name string) ([]byte, error) {
		if err := a.connectIfAny(); errors.Is(err, client.ErrNoDaemon) {
			return nil, fmt.Errorf("%w is running to ask for stored flows", client.ErrNoDaemon)
		} else if err != nil {
			return nil, err
		}
		if asked[name] == nil {
			asked[name] = sync.OnceValues(func() (api.Flow, error) { return a.farm.Flow(ctx, name) })
		}
		f, err := asked[name]()
		return []byte(f.Text), err
	}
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
	return a.finishRun(ctx, t, reportFlags{})
}
