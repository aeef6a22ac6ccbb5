package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) trainCommand() *cobra.Command {
	return a.training(&cobra.Command{
		Use:   "train DATASET [SELECTOR]",
		Short: "Make a program of a dataset's recordings",
		Long: `The steps that most recordings share become a flow. It is replayed from a clean
start, on one of the selected Androids or else one that made a recording, and is
stored only if it passes.

The replay types what --var and --secret give, or the farm's values, or else what
you typed while recording, which the daemon remembers until it stops.`,
		Example: `sf auto train add-note
sf auto train sign-in 2 --var username=demo --secret password --clear-data`,
	}, func(ctx context.Context, dataset string, request api.TrainRequest) error {
		training, err := begin(ctx, func(ctx context.Context, r api.TrainRequest) (api.Training, error) {
			return a.farm.Train(ctx, dataset, r)
		}, request)
		if err != nil {
			return err
		}
		if training.Task, err = a.await(ctx, training.Task, true); err != nil {
			return err
		}
		return a.reportTask(training, training.Task, func(api.Task) { a.showTraining(training, request) })
	})
}

// training gives cmd the arguments and flags of a training.
func (a *app) training(cmd *cobra.Command, train func(ctx context.Context, dataset string, request api.TrainRequest) error) *cobra.Command {
	var request api.TrainRequest
	var variables, secrets []string
	cmd.ValidArgsFunction = a.firstWord(a.datasetWords)
	cmd.RunE = a.online(func(ctx context.Context, args []string) (err error) {
		if request.Variables, err = parseVariables(variables, secrets); err != nil {
			return err
		}
		for _, name := range secrets {
			if request.Variables[name], err = a.secret(name); err != nil {
				return err
			}
		}
		request.Selector = optionalArg(args, 1, "")
		return train(ctx, args[0], request)
	})
	cmd.Flags().StringArrayVar(&variables, "var", nil, "give the replay a value, as `NAME=VALUE`; repeat it for more")
	cmd.Flags().StringArrayVar(&secrets, "secret", nil, "give it the value `NAME` from the environment or a prompt; repeat it for more")
	cmd.Flags().BoolVar(&request.ClearData, "clear-data", false, "delete the app's data before the replay")
	cmd.Flags().BoolVar(&request.Force, "force", false, "replace a flow that was edited by hand")
	cmd.Flags().BoolVar(&request.NoStore, "no-store", false, "replay and show the flow, and store nothing")
	return cmd
}

func (a *app) showTraining(training api.Training, request api.TrainRequest) {
	t, p := training.Task, training.Program
	replay := runOf(t, t.Targets[0])
	if !a.quiet {
		// The signatures are for the matcher, and would push the steps off the screen.
		steps, _, _ := strings.Cut(p.Flow, "\n\n# What each element was like.")
		a.Out.Print(term.Lines(strings.TrimRight(steps, "\n")), "")
	}
	for _, warning := range slices.Concat(p.Warnings, replay.Warnings) {
		a.warnf("%s", warning)
	}
	if !t.OK() {
		if lines := runFailures(a.Out, t); len(lines) > 0 {
			a.Out.Print(lines[1:]...)
		}
		a.failedf("Nothing was stored")
		if replay.Failure != nil && !request.ClearData {
			a.notef("The app still has what the recordings left in it. If that is in the way, add --clear-data, or give other values with --var.")
		}
		return
	}
	a.printResults(t.Results)
	if !request.NoStore {
		a.notef("Run it with: sf auto run program %s SELECTOR%s", p.Slug, variableFlags(p))
	}
}

func variableFlags(p api.Program) (flags string) {
	for _, name := range p.Variables {
		flag := " --var " + name + "=VALUE"
		for _, s := range p.Steps {
			if s.Dynamic == name && s.Secret {
				flag = " --secret " + name
			}
		}
		flags += flag
	}
	return flags
}

func (a *app) programsCommand() *cobra.Command {
	return a.listingGroup(&cobra.Command{
		Use:   "programs",
		Short: "Manage trained programs",
		Long:  "Without a command, this lists them.",
		Example: `sf auto programs
sf auto programs show add-note`,
	}, "programs", a.listPrograms, &cobra.Command{
		Use:               "show PROGRAM",
		Short:             "Print a program's flow",
		Example:           `sf auto programs show add-note > add-note.yaml`,
		ValidArgsFunction: a.firstWord(a.programWords),
		RunE: a.online(func(ctx context.Context, args []string) error {
			p, err := a.farm.Program(ctx, args[0])
			if err != nil {
				return err
			}
			return a.answer(p, func() {
				a.Out.Text(p.Flow)
				if p.File != "" {
					a.notef("To change it, edit %s", p.File)
				}
			})
		}),
	}, a.askingFirst(&cobra.Command{
		Use:               "rm PROGRAM",
		Short:             "Remove a program",
		Long:              "Its dataset stays, and edits to its flow are lost.",
		Example:           `sf auto programs rm add-note --yes`,
		ValidArgsFunction: a.firstWord(a.programWords),
	}, func(args []string) string { return "the program " + args[0] }, func(ctx context.Context, args []string) error {
		return a.onlyJSON(a.farm.RemoveProgram(ctx, args[0]))
	}))
}

func (a *app) listPrograms(ctx context.Context, _ []string) error {
	list, err := a.farm.Programs(ctx)
	if err != nil {
		return err
	}
	return a.answer(list, func() {
		headings := []string{"PROGRAM", "PACKAGE", "VARIABLES", "RECORDINGS", "WARNINGS", "TRAINED"}
		listing(a, list.Programs, "No programs. Train one with `sf auto train DATASET`.", headings, func(p api.ProgramInfo) []any {
			trained := "-"
			if !p.Trained.IsZero() {
				trained = when(p.Trained)
			}
			if p.Edited {
				trained += " (edited)"
			}
			return []any{p.Slug, orDash(p.Package), orDash(strings.Join(p.Variables, ",")), len(p.FromRecordings), len(p.Warnings), trained}
		})
	})
}

func (a *app) programWords(ctx context.Context) []string {
	list, _ := a.farm.Programs(ctx)
	return wordsOf(list.Programs, func(p api.ProgramInfo) string { return described(p.Slug, p.Name) })
}
