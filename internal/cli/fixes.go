package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) mendCommands() []*cobra.Command {
	return []*cobra.Command{group(&cobra.Command{
		Use:   "fixes",
		Short: "See what stuck steps have learned",
		Long: `When the model of automation.llm finds a missing element and the run then
passes, later runs take that element without asking. Put NEW into the flow to
make the fix for good.`,
		Example: `sf auto fixes`,
		RunE:    a.online(a.listFixes),
	}, &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the learned fixes",
		Example: `sf auto fixes ls`,
		RunE:    a.online(a.listFixes),
	}, &cobra.Command{
		Use:     "rm FIX",
		Aliases: []string{"delete"},
		Short:   "Forget a learned fix, or all",
		Example: `sf auto fixes rm 5f3a9c01
sf auto fixes rm all`,
		ValidArgsFunction: a.liveWords(func(ctx context.Context) []string {
			list, _ := a.farm.LearnedFixes(ctx)
			return wordsOf(list.Fixes, func(f api.LearnedFix) string { return term.Clean(f.ID) })
		}),
		RunE: a.online(a.forgetFixes),
	}), {
		Use:     "llm",
		Short:   "Check the model that helps a stuck run",
		Long:    "It exits with 1 if a model is set and cannot be asked.",
		Example: `sf auto llm`,
		RunE:    a.online(a.checkModel),
	}}
}

func (a *app) listFixes(ctx context.Context, _ []string) error {
	list, err := a.farm.LearnedFixes(ctx)
	if err != nil {
		return err
	}
	return a.answer(list, func() {
		listing(a, list.Fixes, "No learned fixes.", []string{"FIX", "FLOW", "PACKAGE", "STEP", "NEW", "LEARNED"}, func(f api.LearnedFix) []any {
			return []any{f.ID, orDash(f.Flow), orDash(f.Package), f.Step, f.New, when(f.Learned)}
		})
	})
}

func (a *app) forgetFixes(ctx context.Context, args []string) (err error) {
	var gone api.LearnedFixList
	if args[0] == "all" {
		gone, err = a.farm.ForgetAllFixes(ctx)
	} else {
		gone, err = a.farm.ForgetFix(ctx, args[0])
	}
	if err != nil {
		return err
	}
	return a.answer(gone, func() { a.donef("Forgot the fixes of %s", count(len(gone.Fixes), "step")) })
}

func (a *app) checkModel(ctx context.Context, _ []string) error {
	model, err := a.farm.RecoveryModel(ctx)
	if err != nil {
		return err
	}
	err = a.answer(model, func() {
		if model.Available {
			a.donef("%s is available, by %s", model.Model, model.Provider)
		} else if model.Problem == "" {
			a.Out.Text("No model is set: automation.llm.provider is none.\n")
		}
	})
	if err == nil && model.Problem != "" {
		return errors.New(model.Problem)
	}
	return err
}
