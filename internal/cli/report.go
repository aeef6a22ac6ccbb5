package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

const (
	// maxScreens bounds the listings in one report. A flow that seeks something
	// different on each Android has as many distinct failures as Androids.
	maxScreens = 5
	// maxSteps is how many of a run's last steps a report lists.
	maxSteps = 20
)

// showRun prints what a flow did on each Android, and the evidence for each failure.
func (a *app) showRun(ctx context.Context, t api.Task) {
	// Only labels depend on this, so the report is worth printing without it.
	list, _ := a.farm.Instances(ctx, idList(t.Targets))
	instances := map[int]api.Instance{}
	for _, in := range list.Instances {
		instances[in.ID] = in
	}
	if !a.quiet {
		a.Out.Print(runSteps(a.Out, t)...)
		a.Out.Print(runTable(a.Out, t, instances)...)
	}
	for _, line := range runWarnings(t) {
		a.warnf("%s", line)
	}
	failures := runFailures(a.Out, t)
	if a.quiet && len(failures) > 0 {
		failures = failures[1:] // no table to set them apart from
	}
	a.Out.Print(failures...)
	if !a.quiet && t.State.Ended() {
		a.Out.Print("", runSummary(a.Out, t, instances))
	}
}

// runOf returns an Android's report, which is empty if its run never began.
func runOf(t api.Task, id int) *api.RunReport { return cmp.Or(t.Output[id].Run, &api.RunReport{}) }

// runSteps lists the top-level steps that were reached, each once for all Androids.
func runSteps(out *term.Output, t api.Task) []term.Styled {
	type tally struct {
		summary         string
		failed, skipped []int
	}
	steps := map[int]*tally{}
	for _, id := range t.Targets {
		report, last := runOf(t, id), 0
		for _, step := range report.Steps {
			if step.Number == last {
				continue // nested in the one before
			}
			last = step.Number
			s := cmp.Or(steps[last], &tally{summary: step.Summary})
			steps[last] = s
			switch {
			case report.Failure != nil && report.Failure.Step == last:
				s.failed = append(s.failed, id)
			case step.State == api.StepSkipped:
				s.skipped = append(s.skipped, id)
			}
		}
	}
	if len(steps) == 0 {
		return nil
	}
	var lines []term.Styled
	numbers := slices.Sorted(maps.Keys(steps))
	if hidden := len(numbers) - maxSteps; hidden > 0 {
		lines, numbers = append(lines, out.Paint(term.Dim, "… "+count(hidden, "earlier step"))), numbers[hidden:]
	}
	table := out.Table()
	for _, n := range numbers {
		switch s := steps[n]; {
		case s.failed != nil:
			table.Row(out.Paint(term.Red, "✗"), n, s.summary, out.Paint(term.Red, "ended the run on "+androids(s.failed)))
		case s.skipped != nil:
			table.Row(out.Paint(term.Dim, "·"), n, s.summary, out.Paint(term.Dim, "skipped on "+androids(s.skipped)))
		default:
			table.Row(out.Paint(term.Green, "✓"), n, s.summary)
		}
	}
	return append(append(lines, table.Lines()...), "")
}

func runTable(out *term.Output, t api.Task, instances map[int]api.Instance) []term.Styled {
	table := out.Table("ID", "NAME", "RUNTIME", "TIME", "RESULT")
	for _, id := range t.Targets {
		result, ended := t.Results[id]
		if !ended {
			continue
		}
		report := runOf(t, id)
		outcome := out.Paint(term.Red, "failed")
		switch {
		case result.OK:
			outcome = out.Paint(term.Green, "passed")
		case result.Code == api.CodeCancelled || result.Code == api.CodeInterrupted:
			outcome = out.Paint(term.Yellow, result.Code)
		case report.Failure != nil && report.Failure.Step > 0:
			outcome = out.Paint(term.Red, fmt.Sprintf("failed at step %d", report.Failure.Step))
		}
		lasted := "-"
		if len(report.Steps) > 0 {
			lasted = tookMillis(report.Millis)
		}
		table.Row(id, orDash(instances[id].Name), orDash(runtimeLabel(instances[id])), lasted, outcome)
	}
	return table.Lines()
}

func runWarnings(t api.Task) []string {
	var order []string
	warned := map[string][]int{}
	for _, id := range t.Targets {
		for _, warning := range runOf(t, id).Warnings {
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
		return cmp.Or(runOf(t, id).Failure, &api.RunFailure{Message: t.Results[id].Detail})
	}
	type sameness struct {
		step, line      int
		message, sought string
	}
	var lines []term.Styled
	screens := 0
	for _, c := range clusters(t.Failed, func(id int) sameness {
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
		case screens == maxScreens:
			lines = append(lines, term.Sprintf("  `sf tasks %s --json` has what was on screen.", t.ID))
		default:
			screens++
			lines = append(lines, term.Sprintf("  %s %s", out.Paint(term.Bold, fmt.Sprintf("On the screen of Android %d:", c.ids[0])), screenTitle(*f.Screen)))
			lines = append(lines, elementLines(out, f.Screen.Elements, "    ")...)
		}
	}
	return lines
}

func runSummary(out *term.Output, t api.Task, instances map[int]api.Instance) term.Styled {
	name, passed, simulated := "The flow", 0, 0
	for _, id := range t.Targets {
		name = cmp.Or(runOf(t, id).Flow, name)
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
	outcome := fmt.Sprintf("passed on %d of", passed)
	switch {
	case len(t.Targets) > 1:
	case passed == 1:
		outcome = "passed on"
	default:
		outcome = "failed on"
	}
	return out.Paint(style, fmt.Sprintf("%s %s %s in %s", name, outcome, where, orDash(taskTime(t))))
}
