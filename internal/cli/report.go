package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

// maxScreens bounds the listings in one report. A flow that seeks something
// different on each Android has as many distinct failures as Androids.
const maxScreens = 5

// showRun prints what a flow did on each Android, and the evidence for each failure.
func (a *app) showRun(ctx context.Context, t api.Task) {
	// Only labels depend on this, so the report is worth printing without it.
	list, _ := a.farm.Instances(ctx, idList(t.Targets))
	instances := map[int]api.Instance{}
	for _, in := range list.Instances {
		instances[in.ID] = in
	}
	if !a.quiet {
		a.Out.Print(runTable(a.Out, t, instances)...)
	}
	for _, line := range runWarnings(t) {
		a.warnf("%s", line)
	}
	a.Out.Print(runFailures(a.Out, t)...)
	if !a.quiet && t.State.Ended() {
		a.Out.Print("", runSummary(a.Out, t, instances))
	}
}

func runTable(out *term.Output, t api.Task, instances map[int]api.Instance) []term.Styled {
	table := out.Table("ID", "NAME", "RUNTIME", "TIME", "RESULT")
	for _, id := range t.Targets {
		result, ended := t.Results[id]
		if !ended {
			continue
		}
		report := cmp.Or(t.Output[id].Run, &api.RunReport{})
		outcome := out.Paint(term.Red, "failed")
		switch {
		case result.OK:
			outcome = out.Paint(term.Green, "passed")
		case result.Code == api.CodeCancelled || result.Code == api.CodeInterrupted:
			outcome = out.Paint(term.Yellow, result.Code)
		case report.Failure != nil && report.Failure.Step > 0:
			outcome = out.Paint(term.Red, fmt.Sprintf("failed at step %d", report.Failure.Step))
		}
		table.Row(id, orDash(instances[id].Name), orDash(runtimeLabel(instances[id])), tookMillis(report.Millis), outcome)
	}
	return table.Lines()
}

func runWarnings(t api.Task) []string {
	var order []string
	warned := map[string][]int{}
	for _, id := range t.Targets {
		for _, warning := range cmp.Or(t.Output[id].Run, &api.RunReport{}).Warnings {
			if warned[warning] == nil {
				order = append(order, warning)
			}
			if !slices.Contains(warned[warning], id) {
				warned[warning] = append(warned[warning], id)
			}
		}
	}
	for i, warning := range order {
		order[i] = androids(warned[warning]) + ": " + warning
	}
	return order
}

// runFailures explains each distinct failure once.
func runFailures(out *term.Output, t api.Task) []term.Styled {
	failureOf := func(id int) *api.RunFailure {
		return cmp.Or(cmp.Or(t.Output[id].Run, &api.RunReport{}).Failure, &api.RunFailure{Message: t.Results[id].Detail})
	}
	type sameness struct {
		step, line      int
		message, sought string
	}
	var lines []term.Styled
	for n, c := range clusters(t.Failed, func(id int) sameness {
		f := failureOf(id)
		return sameness{f.Step, f.Line, f.Message, f.Sought}
	}) {
		f := failureOf(c.ids[0])
		heading := androids(c.ids) + " failed"
		if f.Step > 0 {
			heading += fmt.Sprintf(" at step %d (line %d): %s", f.Step, f.Line, f.Summary)
		}
		lines = append(lines, "", out.Paint(term.Red, "✗ "+heading), "  "+hanging(f.Message, 2))
		if f.Sought != "" {
			lines = append(lines, term.Sprintf("  %s %s", out.Paint(term.Bold, "Sought:"), f.Sought))
		}
		if len(f.Nearest) > 0 {
			nearest := slices.Clone(f.Nearest)
			for i := range nearest {
				nearest[i].Depth = 0
			}
			lines = append(lines, "  "+out.Paint(term.Bold, "Nearest:"))
			lines = append(lines, elementLines(out, nearest, "    ")...)
		}
		switch {
		case f.Screen == nil:
		case n >= maxScreens:
			lines = append(lines, term.Sprintf("  `sf tasks %s --json` has what was on screen.", t.ID))
		default:
			lines = append(lines, term.Sprintf("  %s %s", out.Paint(term.Bold, fmt.Sprintf("On the screen of Android %d:", c.ids[0])), screenTitle(*f.Screen)))
			lines = append(lines, elementLines(out, f.Screen.Elements, "    ")...)
		}
	}
	return lines
}

func runSummary(out *term.Output, t api.Task, instances map[int]api.Instance) term.Styled {
	name, passed, simulated := "The flow", 0, 0
	for _, id := range t.Targets {
		if report := t.Output[id].Run; report != nil && report.Flow != "" {
			name = report.Flow
		}
		if t.Results[id].OK {
			passed++
		}
		if instances[id].Simulated {
			simulated++
		}
	}
	where := count(len(t.Targets), "Android")
	switch {
	case simulated == len(t.Targets):
		where = count(simulated, "simulated Android")
	case simulated > 0:
		where += fmt.Sprintf(" (%d simulated)", simulated)
	}
	style := term.Red
	if t.OK() {
		style = term.Green
	}
	return out.Paint(style, fmt.Sprintf("%s passed on %d of %s in %s", name, passed, where, orDash(taskTime(t))))
}
