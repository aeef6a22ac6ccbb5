package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/host/doctor"
	"github.com/superfarm/superfarm/internal/host/gpu"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
)

func (a *app) doctorCommands() []*cobra.Command {
	return []*cobra.Command{{
		Use:   "doctor",
		Short: "Check that this machine can run a farm",
		Long: `It changes nothing, needs no daemon, and exits with 1 if a check fails. Each warning
and failure comes with a fix to paste. With --quiet it shows only failures. While
$SUPERFARM_URL or $SUPERFARM_TOKEN is set, the daemon checks its own machine instead.`,
		Example: `sf doctor
sf doctor --json`,
		RunE: offline(func(ctx context.Context, _ []string) error { return a.doctor(ctx) }),
	}, a.gpuCommand()}
}

// askHost has local answer a question about the host, or else remote, which may
// use a.farm, if the command is delegated.
func askHost[T any](a *app, local func(home.Dir, *config.Config) (T, error), remote func() (T, error)) (answer T, err error) {
	if delegated() {
		if err := a.connect(); err != nil {
			return answer, err
		}
		return remote()
	}
	dir, err := a.home()
	if err != nil {
		return answer, err
	}
	file, err := config.Open(dir.Config())
	if err != nil {
		return answer, err
	}
	return local(dir, gpu.InHome(file.Current(), dir))
}

func (a *app) doctor(ctx context.Context) error {
	report, err := askHost(a,
		func(dir home.Dir, cfg *config.Config) (api.DoctorReport, error) {
			return doctor.Run(ctx, host.This(), dir, cfg), ctx.Err()
		},
		func() (api.DoctorReport, error) { return a.farm.Doctor(ctx, true) })
	if err == nil {
		err = a.answer(report, func() { a.showDoctor(report) })
	}
	if err == nil && !report.Passed {
		return errReported
	}
	return err
}

func (a *app) showDoctor(report api.DoctorReport) {
	counts, group := map[api.CheckStatus]int{}, ""
	for _, check := range report.Checks {
		if counts[check.Status]++; a.quiet && check.Status != api.CheckFail {
			continue
		}
		if check.Group != group && !a.quiet {
			group = check.Group
			a.Out.Print(a.Out.Paint(term.Bold, group))
		}
		style := term.Dim
		if check.Fix != "" {
			style = term.Plain
		}
		a.Out.Linef("  %s  %-21s %s", a.Out.Paint(checkStyle(check.Status), term.Sprintf("%-4s", check.Status)), check.Title, a.Out.Paint(style, check.Detail))
		if check.Fix != "" {
			a.Out.Linef("        %s %s", a.Out.Paint(term.Dim, "Fix, for "+needLabel(check.NeededFor)+":"), a.Out.Paint(term.Cyan, check.Fix))
		}
	}
	if !a.quiet {
		a.showCheckCounts(counts, report.Millis)
	}
	if report.Note != "" {
		a.Out.Linef("%s", report.Note)
	}
}

func needLabel(need api.Need) string {
	if need == api.NeedFarm {
		return "any farm"
	}
	return string(need)
}
