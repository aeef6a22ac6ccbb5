package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) tasksCommand() *cobra.Command {
	var active, cancel bool
	limit := 50
	cmd := &cobra.Command{
		Use:   "tasks [TASK]",
		Short: "List tasks, show one, or cancel one",
		Long: `With --wait it follows the task to its end and exits 1 if the task failed
anywhere; Ctrl-C then leaves the task running.`,
		Example: `sf tasks --active
sf tasks t7 --wait
sf tasks t7 --cancel`,
		PreRunE: func(_ *cobra.Command, args []string) error {
			if cancel && len(args) == 0 {
				return usagef("--cancel needs a TASK; `sf tasks --active` lists them")
			}
			return nil
		},
		RunE: a.online(func(ctx context.Context, args []string) error {
			switch {
			case cancel:
				return a.cancelTask(ctx, args[0])
			case len(args) > 0:
				return a.inspectTask(ctx, args[0])
			}
			list, err := a.farm.Tasks(ctx, active, limit)
			if err != nil {
				return err
			}
			return a.listTasks(list, "No tasks.")
		}),
	}
	cmd.Flags().BoolVar(&active, "active", false, "list only tasks that have not ended")
	cmd.Flags().BoolVar(&cancel, "cancel", false, "cancel the task")
	cmd.Flags().VarP(upTo(&limit, maxLogLines), "limit", "n", "list at most this many")
	return cmd
}

func (a *app) listTasks(list api.TaskList, none string) error {
	return a.answer(list, func() {
		listing(a, list.Tasks, none, []string{"TASK", "STATE", "DONE", "FAILED", "CREATED", "TOOK", "BY", "TITLE"}, func(t api.Task) []any {
			var done, failed any = fmt.Sprintf("%d/%d", t.Current, t.Total), len(t.Failed)
			if onFarm(t) {
				done, failed = "-", "-"
			}
			return []any{t.ID, a.taskState(t), done, failed, when(t.Created), orDash(taskTime(t)), orDash(t.Owner), t.Title}
		})
	})
}

func (a *app) taskState(t api.Task) term.Styled {
	switch {
	case t.OK():
		return a.Out.Paint(term.Green, t.State)
	case t.State.Ended():
		return a.Out.Paint(term.Red, t.State)
	case slices.Contains(slices.Collect(maps.Values(t.States)), api.RunNeedsAttention):
		return a.Out.Paint(term.Yellow, "needs attention")
	}
	return a.Out.Paint(term.Yellow, t.State)
}

func taskTime(t api.Task) string {
	switch {
	case t.Started.IsZero():
		return ""
	case t.Finished.IsZero():
		return took(time.Since(t.Started))
	}
	return took(t.Finished.Sub(t.Started))
}

func (a *app) cancelTask(ctx context.Context, id string) error {
	t, err := a.farm.CancelTask(ctx, id)
	if err == nil && !a.noWait {
		t, err = a.farm.WaitTask(ctx, t.ID, nil)
	}
	if err != nil {
		return err
	}
	return a.answer(api.TaskAnswer{Task: t}, func() {
		switch {
		case t.State == api.TaskCancelled:
			a.donef("Task %s is cancelled", t.ID)
		case t.State.Ended():
			a.notef("Task %s had already ended.", t.ID)
		default:
			a.donef("Task %s is being cancelled", t.ID)
		}
	})
}

// inspectTask shows a task that an earlier command started.
func (a *app) inspectTask(ctx context.Context, id string) error {
	t, err := a.farm.Task(ctx, id)
	if err == nil && a.wait {
		t, err = a.follow(ctx, t, true)
	}
	if err != nil {
		return err
	}
	show := func(t api.Task) { a.showTask(ctx, t) }
	if a.wait {
		return a.reportTask(api.TaskAnswer{Task: t}, t, show)
	}
	return a.answer(api.TaskAnswer{Task: t}, func() { show(t) })
}

func (a *app) showTask(ctx context.Context, t api.Task) {
	f := newFacts(a.Out)
	f.add("Task", t.ID)
	f.add("Title", t.Title)
	f.add("State", a.taskState(t))
	f.add("Androids", idList(t.Targets))
	f.add("Failed on", idList(t.Failed))
	f.add("By", t.Owner)
	f.add("Created", when(t.Created))
	f.add("Took", taskTime(t))
	f.add("Error", t.Error)
	if onFarm(t) && !t.State.Ended() {
		f.add("Progress", t.Message)
	}
	f.print()
	a.Out.Print("")

	var outputs api.Output // which kinds there are
	for _, out := range t.Output {
		outputs = api.Output{Shell: cmp.Or(outputs.Shell, out.Shell), Run: cmp.Or(outputs.Run, out.Run), Selftest: cmp.Or(outputs.Selftest, out.Selftest)}
	}
	switch {
	case outputs.Run != nil, isSuite(t):
		a.showRun(ctx, t)
	case outputs.Shell != nil:
		a.showShells(t)
	case outputs.Selftest != nil:
		a.showSelftest(*outputs.Selftest)
	default:
		a.showResults(t)
	}
	for _, id := range slices.Sorted(maps.Keys(t.Progress)) {
		a.Out.Linef("Android %d: %s%s", id, bar(a.Out, t.Progress[id]), doing(t.Progress[id]))
	}
	a.Out.Print(calls{}.fresh(a.Out, t)...)
}
