package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) scheduleCommand() *cobra.Command {
	setEnabled := func(on bool) func(context.Context, string) (api.Schedule, error) {
		return func(ctx context.Context, id string) (api.Schedule, error) {
			return a.farm.ChangeSchedule(ctx, id, api.SchedulePatchRequest{Enabled: &on})
		}
	}
	return group(&cobra.Command{
		Use:     "schedule",
		Aliases: []string{"schedules"},
		Short:   "Start runs by the clock",
		Example: `sf auto schedule add nightly flow login tag:qa --cron "30 3 * * *"
sf auto schedule`,
		RunE: a.online(a.listSchedules),
	}, &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the schedules, each with its last run and its next",
		Example: `sf auto schedule ls`,
		RunE:    a.online(a.listSchedules),
	}, a.scheduleAddCommand(), a.onSchedule("Removed", &cobra.Command{
		Use:     "rm SCHEDULE",
		Aliases: []string{"delete"},
		Short:   "Remove a schedule",
		Long:    "A run that it has started goes on.",
		Example: `sf auto schedule rm s1`,
	}, func(ctx context.Context, id string) (api.Schedule, error) {
		return a.farm.RemoveSchedule(ctx, id)
	}), a.onSchedule("Enabled", &cobra.Command{
		Use:     "enable SCHEDULE",
		Short:   "Let a schedule run again",
		Long:    "It does not make up for the time that it was disabled.",
		Example: `sf auto schedule enable s1`,
	}, setEnabled(true)), a.onSchedule("Disabled", &cobra.Command{
		Use:     "disable SCHEDULE",
		Short:   "Keep a schedule from running",
		Example: `sf auto schedule disable s1`,
	}, setEnabled(false)))
}

// onSchedule completes a command that does something to the schedule that it names.
func (a *app) onSchedule(done string, cmd *cobra.Command, act func(ctx context.Context, id string) (api.Schedule, error)) *cobra.Command {
	cmd.ValidArgsFunction = a.liveWords(func(ctx context.Context) []string {
		list, _ := a.farm.Schedules(ctx)
		return wordsOf(list.Schedules, func(sc api.Schedule) string { return described(sc.ID, sc.Name) })
	})
	cmd.RunE = a.online(func(ctx context.Context, args []string) error {
		sc, err := act(ctx, args[0])
		if err != nil {
			return err
		}
		return a.answerSchedule(done, sc)
	})
	return cmd
}

func (a *app) answerSchedule(done string, sc api.Schedule) error {
	return a.answer(sc, func() {
		if sc.Next.IsZero() {
			a.donef("%s %s (%s)", done, sc.ID, sc.Name)
		} else {
			a.donef("%s %s (%s), next due at %s", done, sc.ID, sc.Name, when(sc.Next))
		}
		if sc.Warning != "" {
			a.warnf("%s", hanging(sc.Warning, 2))
		}
	})
}

func (a *app) scheduleAddCommand() *cobra.Command {
	var terms api.ScheduleTerms
	var variables []string
	var yes bool
	cmd := &cobra.Command{
		Use:   "add NAME flow|program TARGET SELECTOR",
		Short: "Run a stored flow or a program again and again",
		Long: `NAME is a label. TARGET is a name that "sf auto flows" or "sf auto programs" lists.
The runs have the rights of your token, and stop when that ends. A run is left
out while the last one goes on. After the daemon was down, one run catches up.

--from replaces all data of whichever Androids SELECTOR picks when a run is due.
It asks first, and without a terminal to ask on it needs --yes.`,
		Example: `sf auto schedule add nightly flow login tag:qa --cron "30 3 * * *"
sf auto schedule add smoke flow examples/add-note running --every 10m --var title=Hi`,
		PreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			if (terms.Every == 0) == (terms.Cron == "") {
				return usagef("give either --every or --cron")
			}
			terms.Variables, err = parseVariables(variables, nil)
			yes = yes || terms.From == ""
			return cmp.Or(err, notEmpty(cmd, "from"), a.canConfirmRestore(yes))
		},
		RunE: a.online(func(ctx context.Context, args []string) error {
			terms.Name, terms.Kind, terms.Target, terms.Selector = args[0], strings.ToLower(args[1]), args[2], args[3]
			if !yes {
				if _, err := a.confirmRestore(ctx, terms.Selector, terms.From, " at each run, and of any other that "+terms.Selector+" picks by then"); err != nil {
					return err
				}
			}
			sc, err := a.farm.AddSchedule(ctx, api.ScheduleRequest{ScheduleTerms: terms})
			if api.CodeOf(err) == api.CodeNotFound && terms.Kind == api.RunFlow && isFlowFile(terms.Target) {
				return api.Errorf(api.CodeNotFound, "a schedule runs a stored flow, not a file; first run `sf auto flows save NAME %s`", terms.Target)
			}
			if err != nil {
				return err
			}
			if a.quiet && !a.json {
				a.Out.Linef("%s", sc.ID)
			}
			return a.answerSchedule("Added", sc)
		}),
	}
	cmd.Flags().Var((*seconds)(&terms.Every), "every", "the time between runs: 30 seconds or more, or such as 10m")
	cmd.Flags().StringVar(&terms.Cron, "cron", "", "when to run, as a cron `LINE` of five fields in the daemon's local time")
	cmd.Flags().StringArrayVar(&variables, "var", nil, "set a variable, as `NAME=VALUE`; repeat it for more")
	cmd.Flags().BoolVar(&terms.DryRun, "dry-run", false, "make each run a dry run")
	cmd.Flags().StringVar(&terms.From, "from", "", "start each run from this `SNAPSHOT`")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "with --from, do not ask")
	completeFlag(cmd, "from", a.liveWords(a.snapshotWords))
	return cmd
}

func (a *app) listSchedules(ctx context.Context, _ []string) error {
	list, err := a.farm.Schedules(ctx)
	if err != nil {
		return err
	}
	return a.answer(list, func() {
		headings := []string{"ID", "NAME", "RUNS", "ON", "WHEN", "NEXT", "LAST"}
		listing(a, list.Schedules, "No schedules. Make one with `sf auto schedule add`.", headings, a.scheduleRow)
		for _, sc := range list.Schedules {
			if sc.Stopped != "" {
				a.warnf("%s has stopped: %s", sc.ID, hanging(sc.Stopped, 2))
			}
			if sc.Last.Outcome == api.ScheduleRefused || sc.Last.Outcome == api.ScheduleUnknown {
				a.warnf("%s at %s: %s", sc.ID, when(sc.Last.Time), hanging(sc.Last.Detail, 2))
			}
			if sc.Skipped > 0 {
				a.notef("%s has skipped %s, the last at %s: %s", sc.ID, count(sc.Skipped, "run"), when(sc.LastSkip), sc.SkipReason)
			}
		}
	})
}

func (a *app) scheduleRow(sc api.Schedule) []any {
	runs, timing := sc.Kind+" "+sc.Target, sc.Cron
	if sc.From != "" {
		runs += " from " + sc.From
	}
	if sc.DryRun {
		runs += " (dry)"
	}
	if sc.Cron == "" {
		timing = "every " + shortDuration(time.Duration(sc.Every*float64(time.Second)))
	}
	next := a.Out.Paint(term.Plain, when(sc.Next))
	switch {
	case sc.Stopped != "":
		next = a.Out.Paint(term.Red, "stopped")
	case !sc.Enabled:
		next = a.Out.Paint(term.Dim, "disabled")
	}
	last := a.Out.Paint(term.Plain, "-")
	if run := sc.Last; run.Outcome != "" {
		style := term.Red
		switch run.Outcome {
		case api.SchedulePassed:
			style = term.Green
		case api.ScheduleRunning:
			style = term.Yellow
		}
		last = a.Out.Paint(style, strings.TrimSpace(fmt.Sprintf("%s %s, %s", run.Task, run.Outcome, when(run.Time))))
	}
	return []any{sc.ID, sc.Name, runs, sc.Selector, timing, next, last}
}

// shortDuration writes 1h for 1h0m0s.
func shortDuration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
