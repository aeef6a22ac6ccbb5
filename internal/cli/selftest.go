package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) selftestCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "selftest ID",
		Short: "Check that a device behaves as the farm assumes",
		Long: `It leaves the device as it was, and writes a report that holds no serial, address,
account, app list or screen text, to attach to a bug. It exits with 1 if a check fails.`,
		Example: `sf selftest 1
sf selftest 1 -o pixel-8.json`,
		PreRunE: func(*cobra.Command, []string) error { return a.checkOutput(output) },
		RunE: a.online(func(ctx context.Context, args []string) error {
			return a.selftest(ctx, atoi(args[0]), output)
		}),
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `FILE` or folder for the report, or - for stdout (default sf-selftest-ID.json)")
	return cmd
}

func (a *app) selftest(ctx context.Context, id int, output string) error {
	t, err := begin(ctx, a.farm.Selftest, id)
	if err != nil {
		return err
	}
	if t, err = a.await(ctx, t, true); err != nil {
		return err
	}
	report := t.Output[id].Selftest
	if report == nil || a.noWait {
		return a.reportTask(api.TaskAnswer{Task: t}, t, a.showResults)
	}
	verdict := a.reportTask(api.TaskAnswer{Task: t}, t, func(api.Task) {
		if output != stdio {
			a.showSelftest(*report)
		}
	})
	path, err := a.save(output, fmt.Sprintf("sf-selftest-%d.json", id), func(w io.Writer) error {
		file := term.Output{W: w}
		if err := file.JSON(report); err != nil {
			return err
		}
		return file.Err()
	})
	if err != nil {
		return fmt.Errorf("%w; `sf tasks %s --json` still has the report", err, t.ID)
	}
	if output != stdio {
		a.notef("The report is in %s.", path)
	}
	if verdict == nil && !report.Passed {
		return errReported
	}
	return verdict
}

func (a *app) showSelftest(report api.SelftestReport) {
	counts := map[api.CheckStatus]int{}
	table := a.Out.Table()
	for _, check := range report.Checks {
		counts[check.Status]++
		if a.quiet && check.Status != api.CheckFail {
			continue
		}
		table.Row(a.Out.Paint(checkStyle(check.Status), check.Status), check.Title, a.Out.Paint(term.Dim, check.Detail))
		if check.Fix != "" {
			table.Row("", "Fix: "+check.Fix)
		}
	}
	a.Out.Print(table.Lines()...)
	if a.quiet {
		return
	}
	a.showCheckCounts(counts, report.Millis)
	if report.Simulated {
		a.Out.Linef("This Android is simulated, so the result says nothing about real Android.")
	}
}

func checkStyle(status api.CheckStatus) term.Style {
	return map[api.CheckStatus]term.Style{api.CheckOK: term.Green, api.CheckWarn: term.Yellow, api.CheckFail: term.Red, api.CheckSkip: term.Dim}[status]
}

func (a *app) showCheckCounts(counts map[api.CheckStatus]int, millis int64) {
	ok, warned, failed, skipped := counts[api.CheckOK], counts[api.CheckWarn], counts[api.CheckFail], counts[api.CheckSkip]
	a.Out.Linef("\n%s in %s: %d ok, %d warned, %d failed, %d skipped", count(ok+warned+failed+skipped, "check"), tookMillis(millis), ok, warned, failed, skipped)
}
