package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/version"
)

const rootHelp = `Super Farm runs a farm of Androids and replays UI flows on them.

A SELECTOR chooses Androids: all, running, stopped, tag:NAME, an id or a range,
joined by commas; a part that starts with ! subtracts, as in '1-8,tag:qa,!3'.

A command waits for its task, and Ctrl-C cancels that task. With --json it prints
one JSON value on stdout, also when it fails. It exits with 0 on success, 1 if it
failed on any Android, 2 for a mistake in the command line and 130 after Ctrl-C.

Environment:
  SUPERFARM_HOME     the farm's folder; ~/.local/share/superfarm if unset
  SUPERFARM_URL      another daemon than the one of that folder, or unix://SOCKET
  SUPERFARM_TOKEN    a token to use in place of the owner's
  SUPERFARM_CA_CERT  a PEM file of certificates to trust for SUPERFARM_URL
  NO_COLOR           no colour, even on a terminal`

// The help lists commands in the order in which they are added.
func init() { cobra.EnableCommandSorting = false }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:     "sf",
		Short:   "Run a farm of Androids",
		Long:    rootHelp,
		Version: version.Version,
		Example: `sf demo
sf create -n 4 --runtime sim --tag qa
sf start tag:qa
sf auto run examples/add-note tag:qa`,
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.SetIn(a.In)
	root.SetOut(a.Out.W)
	root.SetErr(a.Err.W)
	root.SetVersionTemplate("sf {{.Version}}\n")
	root.SetFlagErrorFunc(flagError)

	flags := root.PersistentFlags()
	flags.StringVar(&a.homeFlag, "home", "", "the farm's folder `DIR`, in place of $SUPERFARM_HOME")
	flags.BoolVar(&a.json, "json", false, "print the answer as one JSON value")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "print no progress or remarks; lists give only ids or names")
	flags.BoolVar(&a.wait, "wait", false, "wait for the task to end, as a command that starts one does anyway")
	flags.BoolVar(&a.noWait, "no-wait", false, "print the task's id and return at once")
	_ = root.MarkPersistentFlagDirname("home") // the flag is just above

	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	section("Getting started", a.demoCommand(), a.serveCommand(), a.openCommand())
	section("Androids", a.lsCommand(), a.createCommand(), a.cloneCommand(), a.snapshotCommand(), a.attachCommand(), a.startCommand(), a.stopCommand(),
		a.restartCommand(), a.recreateCommand(), a.rmCommand(), a.setCommand(), a.infoCommand(), a.logsCommand(), a.topCommand(),
		a.selftestCommand(), a.simCommand(), a.migrateCommand())
	section("Control", a.shellCommand(), a.screenCommand(), a.screenshotCommand(), a.inputCommand(), a.appCommand(), a.libraryCommand(),
		a.openURLCommand("sf"), a.deviceCommand(), a.pushCommand(), a.pullCommand(), a.galleryCommand(), a.filesCommand(), a.reverseCommand(), a.windowCommand(), a.listenCommand(), a.cameraCommand())
	section("Sharing", a.leaseCommand(), a.brokerCommand())
	section("Backups", a.backupCommand())
	section("Network", a.networkCommands()...)
	section("Host", slices.Concat(a.doctorCommands(), a.hostCommands(), a.imageCommands())...)
	section("Automation", slices.Concat([]*cobra.Command{a.autoCommand()}, a.testCommands(), a.helperCommands(), []*cobra.Command{a.tasksCommand()})...)
	section("AI", a.mcpCommand(), a.askCommand(), a.aiCommand(), a.approvalsCommand(), a.workdirCommand(), a.bridgeCommand())
	section("Settings and access", a.configCommand(), a.tokenCommand(), a.secretCommand(), a.channelCommand(), a.adbCommand(), a.auditCommand())
	help := helpCommand()
	root.SetHelpCommand(help)
	section("About sf", a.versionCommand(), a.completionCommand(), help)
	a.finish(root)
	return root
}

// execute runs root. Left alone, cobra answers --help after an unknown command
// with the help of its parent, and calls that a success.
func execute(ctx context.Context, root *cobra.Command) (*cobra.Command, error) {
	var unknown error
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if unknown = strayWord(cmd); unknown == nil {
			help(cmd, args)
		}
	})
	cmd, err := root.ExecuteContextC(ctx)
	return cmd, cmp.Or(err, unknown)
}

// strayWord fails if cmd was given a word where one of its commands belongs.
func strayWord(cmd *cobra.Command) error {
	if words := cmd.Flags().Args(); onlyGroups(cmd) && len(words) > 0 {
		return unknownCommand(cmd, strings.TrimPrefix(words[0], shield))
	}
	return nil
}

// group makes cmd the parent of commands.
func group(cmd *cobra.Command, commands ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(commands...)
	return cmd
}

// finish gives cmd and all below it what every command has: checks and
// completion of its arguments, which follow from its usage line.
func (a *app) finish(cmd *cobra.Command) {
	cmd.Example = "  " + strings.ReplaceAll(cmd.Example, "\n", "\n  ")
	// Now, or cobra takes the word after --help for its value.
	cmd.InitDefaultHelpFlag()
	if cmd.Long != "" && cmd.HasParent() {
		cmd.Long = cmd.Short + ".\n\n" + cmd.Long
	}
	if cmd.RunE == nil {
		// Cobra checks the arguments only of a command that runs.
		cmd.RunE = func(cmd *cobra.Command, _ []string) error {
			if a.json {
				return usagef("%s needs a command: %s", cmd.CommandPath(), strings.Join(subcommands(cmd), ", "))
			}
			return cmd.Help()
		}
	}
	check := cmd.Args
	if check == nil {
		check = checkArgs
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		unshield(args)
		if a.wait && a.noWait {
			return usagef("--wait and --no-wait contradict each other; give one")
		}
		return cmp.Or(notEmpty(cmd, "home"), check(cmd, args))
	}
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = a.completeArgs
	}
	for _, sub := range cmd.Commands() {
		a.finish(sub)
	}
}

type runFunc = func(ctx context.Context, args []string) error

// offline adapts a command that needs no daemon, or connects when it sees fit.
func offline(run runFunc) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), args) }
}

// online adapts a command that uses a.farm.
func (a *app) online(run runFunc) func(*cobra.Command, []string) error {
	return offline(func(ctx context.Context, args []string) error {
		if err := a.connect(); err != nil {
			return err
		}
		return run(ctx, args)
	})
}

func subcommands(cmd *cobra.Command) []string {
	var names []string
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			names = append(names, sub.Name())
		}
	}
	return names
}

func unknownCommand(parent *cobra.Command, word string) error {
	var names []string
	hint := ""
	for _, sub := range parent.Commands() {
		if !sub.Hidden {
			names = append(append(names, sub.Name()), sub.Aliases...)
		}
		if hint == "" && slices.Contains(subcommands(sub), word) {
			hint = fmt.Sprintf("; did you mean %q?", sub.Name()+" "+word)
		}
	}
	hint = cmp.Or(hint, suggest.Hint(word, names))
	if hint == "" && parent.HasParent() {
		hint = fmt.Sprintf("; %s has %s", parent.CommandPath(), strings.Join(subcommands(parent), ", "))
	}
	return usagef("unknown command %q%s", word, hint)
}

func flagError(cmd *cobra.Command, err error) error {
	if e, ok := errors.AsType[*pflag.NotExistError](err); ok {
		// The flag may be right for the command that was meant.
		return cmp.Or(strayWord(cmd), usagef("%v%s", err, flagHint(cmd, e)))
	}
	if e, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		kinds := map[string]string{"int": "a whole number", "float64": "a number", "bool": "true or false"}
		if kind, ok := kinds[e.GetFlag().Value.Type()]; ok {
			return usagef("--%s takes %s, not %q", e.GetFlag().Name, kind, e.GetValue())
		}
		return usagef("--%s %v", e.GetFlag().Name, e.Unwrap())
	}
	return usagef("%v", err)
}

func flagHint(cmd *cobra.Command, e *pflag.NotExistError) string {
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
	if strings.Contains(cmd.Use, " -- ") || strings.HasSuffix(cmd.Use, " TEXT") {
		return "; if it is not meant for sf, put -- before it"
	}
	if e.GetSpecifiedShortnames() == "" {
		return suggest.Hint("--"+e.GetSpecifiedName(), names)
	}
	return ""
}

func usageLine(cmd *cobra.Command) string {
	if onlyGroups(cmd) {
		return cmd.CommandPath() + " COMMAND"
	}
	return strings.TrimSuffix(cmd.UseLine(), " [flags]")
}

func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND...]",
		Short:   "Explain a command",
		Example: `sf help auto run`,
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err != nil {
				return usagef("%v", err)
			}
			if len(rest) > 0 && topic.HasSubCommands() {
				return unknownCommand(topic, rest[0])
			}
			return topic.Help()
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			topic, _, err := cmd.Root().Find(args)
			if err != nil {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return subcommands(topic), cobra.ShellCompDirectiveNoFileComp
		},
	}
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of sf",
		Long:  "With --json it also names the commit, the version of Go and the system.",
		Example: `sf version
sf version --json`,
		RunE: func(*cobra.Command, []string) error {
			answer := map[string]string{"version": version.Version, "commit": version.Commit(), "go": runtime.Version(), "os": runtime.GOOS, "arch": runtime.GOARCH}
			return a.answer(answer, func() { a.Out.Linef("sf %s", version.Version) })
		},
	}
}
