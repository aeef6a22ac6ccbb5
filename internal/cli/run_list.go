package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
)

func (a *app) runsCommand() *cobra.Command {
	var active bool
	var to reportFlags
	cmd := &cobra.Command{
		Use:   "runs [TASK]",
		Short: "List runs, show one, or fetch its reports",
		Example: `sf auto runs --active
sf auto runs t7
sf auto runs t7 --wait --junit junit.xml --report out`,
		PreRunE: func(cmd *cobra.Command, args []string) error {
			if to.wanted() && len(args) == 0 {
				return usagef("--junit and --report need a TASK; `sf auto runs` lists them")
			}
			return to.check(a, cmd)
		},
		RunE: a.online(func(ctx context.Context, args []string) error {
			if len(args) > 0 {
				return a.inspectRun(ctx, args[0], to)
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
	to.add(cmd)
	return cmd
}

// inspectRun is inspectTask for a run, with its reports.
func (a *app) inspectRun(ctx context.Context, id string, to reportFlags) error {
	t, err := a.farm.Run(ctx, id)
	if err == nil && a.wait {
		t, err = a.follow(ctx, t, true)
	}
	if err != nil {
		return err
	}
	if a.wait {
		return a.reportRun(ctx, t, to, func(t api.Task) { a.showTask(ctx, t) })
	}
	answer, err := a.runAnswer(ctx, t)
	if err == nil && to.junit != stdio {
		err = a.answer(answer, func() { a.showTask(ctx, t) })
	}
	if err != nil {
		return err
	}
	if to.wanted() && !t.State.Ended() {
		a.warnf("Run %s has not ended, so its reports are not whole; --wait waits for it.", t.ID)
	}
	return a.saveReports(ctx, t.ID, to)
}
