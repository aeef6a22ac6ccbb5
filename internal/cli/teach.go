package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) teachCommands() []*cobra.Command {
	return []*cobra.Command{a.datasetsCommand(), a.recordCommand(), a.trainCommand(), a.programsCommand()}
}

// listingGroup makes a group that lists when it is given no command, and so does its ls.
func (a *app) listingGroup(cmd *cobra.Command, what string, list runFunc, commands ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(&cobra.Command{Use: "ls", Aliases: []string{"list"}, Short: "List the " + what, Example: "sf auto " + what + " ls", RunE: a.online(list)})
	cmd.AddCommand(commands...)
	cmd.RunE = a.online(list)
	return cmd
}

// firstWord completes a command's first argument, and leaves the others to their names.
func (a *app) firstWord(words func(context.Context) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return a.liveWords(words)(cmd, args, typed)
		}
		return a.completeArgs(cmd, args, typed)
	}
}

// askingFirst makes cmd ask before it removes what its arguments name.
func (a *app) askingFirst(cmd *cobra.Command, what func(args []string) string, remove runFunc) *cobra.Command {
	var yes bool
	cmd.Aliases = []string{"delete"}
	cmd.Long = strings.TrimSpace(cmd.Long + " It asks first, and without a terminal to ask on it needs --yes.")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !yes && !a.CanPrompt() {
			return usagef("there is no terminal to ask on; add --yes to remove it without being asked")
		}
		return nil
	}
	cmd.RunE = a.online(func(ctx context.Context, args []string) error {
		if !yes {
			if agreed, err := a.Confirm(fmt.Sprintf("Remove %s?", term.Clean(what(args)))); err != nil {
				return err
			} else if !agreed {
				return errors.New("nothing was removed")
			}
		}
		if err := remove(ctx, args); err != nil {
			return err
		}
		a.donef("Removed %s", what(args))
		return nil
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

// onlyJSON prints an answer that has nothing to show but with --json.
func (a *app) onlyJSON(answer any, err error) error {
	if err != nil {
		return err
	}
	return a.answer(answer, func() {})
}

func (a *app) datasetsCommand() *cobra.Command {
	var request api.DatasetRequest
	add := &cobra.Command{
		Use:     "add NAME",
		Short:   "Make an empty dataset",
		Example: `sf auto datasets add "Add note" --package dev.superfarm.notes`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			request.Name = args[0]
			d, err := a.farm.AddDataset(ctx, request)
			if err != nil {
				return err
			}
			return a.answer(d, func() {
				a.donef("Made the dataset %s", d.Slug)
				a.notef("Record it with: sf auto record start %s ID", d.Slug)
			})
		}),
	}
	add.Flags().StringVar(&request.Package, "package", "", "the `PACKAGE` of its app")
	add.Flags().StringVar(&request.Description, "description", "", "its goal, in any `TEXT`")
	return a.listingGroup(&cobra.Command{
		Use:   "datasets",
		Short: "Manage the recordings of goals",
		Long:  "A dataset holds the recordings of one goal. Without a command, this lists them.",
		Example: `sf auto datasets
sf auto datasets show add-note r1`,
	}, "datasets", a.listDatasets, add, &cobra.Command{
		Use:   "show DATASET [RECORDING]",
		Short: "List a dataset's recordings, or the steps of one",
		Example: `sf auto datasets show add-note
sf auto datasets show add-note r2`,
		ValidArgsFunction: a.firstWord(a.datasetWords),
		RunE:              a.online(a.showDataset),
	}, a.askingFirst(&cobra.Command{
		Use:   "rm DATASET [RECORDING]",
		Short: "Remove a dataset, or one of its recordings",
		Long:  "Its program stays.",
		Example: `sf auto datasets rm add-note r2 --yes
sf auto datasets rm add-note`,
		ValidArgsFunction: a.firstWord(a.datasetWords),
	}, func(args []string) string {
		if len(args) > 1 {
			return fmt.Sprintf("the recording %s of %s", args[1], args[0])
		}
		return fmt.Sprintf("the dataset %s and its recordings", args[0])
	}, func(ctx context.Context, args []string) error {
		if len(args) > 1 {
			return a.onlyJSON(a.farm.RemoveRecording(ctx, args[0], args[1]))
		}
		return a.onlyJSON(a.farm.RemoveDataset(ctx, args[0]))
	}))
}

func (a *app) listDatasets(ctx context.Context, _ []string) error {
	list, err := a.farm.Datasets(ctx)
	if err != nil {
		return err
	}
	return a.answer(list, func() {
		listing(a, list.Datasets, "No datasets. Make one with `sf auto datasets add NAME`.", []string{"DATASET", "NAME", "PACKAGE", "RECORDINGS"}, func(d api.Dataset) []any {
			return []any{d.Slug, d.Name, orDash(d.Package), len(d.Recordings)}
		})
		for _, d := range list.Datasets {
			if d.Problem != "" {
				a.warnf("%s: %s", d.Slug, d.Problem)
			}
		}
	})
}

func (a *app) showDataset(ctx context.Context, args []string) error {
	if len(args) > 1 {
		r, err := a.farm.Recording(ctx, args[0], args[1])
		if err != nil {
			return err
		}
		return a.answer(r, func() { a.showRecording(r) })
	}
	d, err := a.farm.Dataset(ctx, args[0])
	if err != nil {
		return err
	}
	return a.answer(d, func() {
		if !a.quiet {
			f := newFacts(a.Out)
			f.add("Name", d.Name)
			f.add("Goal", d.Description)
			f.add("Package", d.Package)
			f.add("Problem", d.Problem)
			f.print()
			a.Out.Print("")
		}
		a.listRecordings(d.Recordings, fmt.Sprintf("No recordings. Make one with `sf auto record start %s ID`.", d.Slug))
	})
}

func (a *app) listRecordings(list []api.RecordingInfo, none string) {
	listing(a, list, none, []string{"RECORDING", "DATASET", "ANDROID", "STATE", "STEPS", "BY", "STARTED"}, func(r api.RecordingInfo) []any {
		if r.State == api.RecordingDamaged {
			return []any{r.ID, r.Dataset, "-", r.State, "-", "-", "-"}
		}
		return []any{r.ID, r.Dataset, r.Android, r.State, r.StepCount, r.Owner, when(r.Started)}
	})
	for _, r := range list {
		a.warnOfRecording(r)
	}
}

func (a *app) warnOfRecording(r api.RecordingInfo) {
	if r.Problem != "" {
		a.warnf("%s is %s: %s", r.ID, r.State, r.Problem)
	}
}

func (a *app) showRecording(r api.Recording) {
	number := 0
	listing(a, r.Steps, "No steps.", []string{"STEP", "ACTION"}, func(s api.RecordedStep) []any {
		number++
		return []any{number, s.Intent}
	})
	a.warnOfRecording(r.RecordingInfo)
}

func (a *app) datasetWords(ctx context.Context) []string {
	list, _ := a.farm.Datasets(ctx)
	return wordsOf(list.Datasets, func(d api.Dataset) string { return described(d.Slug, d.Name) })
}
