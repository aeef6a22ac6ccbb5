package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

const (
	// maxScreens bounds the listings in one report. A flow that seeks something
	// different on each Android has as many distinct failures as Androids.
	maxScreens = 5
	// maxSteps is how many of a run's last steps a report lists.
	maxSteps = 20
	// maxNested is the same for the steps inside one, and maxStack is the lines of a stack trace.
	maxNested = 8
	maxStack  = 12
)

// showRun prints what a flow did on each Android, and the evidence for each failure.
func (a *app) showRun(ctx context.Context, t api.Task) {
	// Only labels depend on this, so the report is worth printing without it.
	list, _ := a.farm.Instances(ctx, idList(t.Targets))
	instances := map[int]api.Instance{}
	for _, in := range list.Instances {
		instances[in.ID] = in
	}
	if isSuite(t) {
		a.showSuite(ctx, t, instances)
		return
	}
	var runs []androidRun
	for _, id := range t.Targets {
		runs = append(runs, androidRun{id, runOf(t, id)})
	}
	if !a.quiet {
		a.Out.Print(runSteps(a.Out, t)...)
		a.Out.Print(runTable(a.Out, t, instances)...)
	}
	for _, line := range runWarnings(runs) {
		a.warnf("%s", line)
	}
	failures := runFailures(a.Out, t)
	if a.quiet && len(failures) > 0 {
		failures = failures[1:] // no table to set them apart from
	}
	a.Out.Print(failures...)
	a.Out.Print(proposedEdits(a.Out, runs)...)
	if !a.quiet && t.State.Ended() {
		a.Out.Print("", runSummary(a.Out, t, instances))
	}
}

// androidRun is what a flow did on an Android.
type androidRun struct {
	id int
	*api.RunReport
}

// runOf returns an Android's report, which is empty if its run never began.
func runOf(t api.Task, id int) *api.RunReport { return cmp.Or(t.Output[id].Run, &api.RunReport{}) }

// runSteps lists the top-level steps that were reached, each once for all
// Androids. Those inside one are as an Android that failed there took them.
func runSteps(out *term.Output, t api.Task) []term.Styled {
	type tally struct {
		summary, note   string
		failed, skipped []int
		nested          []api.StepReport
	}
	steps := map[int]*tally{}
	for _, id := range t.Targets {
		report, last := runOf(t, id), 0
		if report.DryRun && report.Failure == nil {
			return append(plannedSteps(out, report), "")
		}
		for i, step := range report.Steps {
			if step.Number == last {
				continue // nested in the one before
			}
			last = step.Number
			s := cmp.Or(steps[last], &tally{summary: step.Summary, note: step.Note, nested: inside(report.Steps[i:])})
			if steps[last] = s; s.note != step.Note {
				s.note = "" // it is not true of all
			}
			switch {
			case report.Failure != nil && report.Failure.Step == last:
				if s.failed = append(s.failed, id); len(s.failed) == 1 {
					s.nested = inside(report.Steps[i:])
				}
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
			table.Row(out.Paint(term.Green, "✓"), n, s.summary, out.Paint(term.Dim, brief(s.note)))
		}
		nestedRows(out, table, steps[n].nested)
	}
	return append(append(lines, table.Lines()...), "")
}

// inside returns the steps that are nested in the first.
func inside(steps []api.StepReport) []api.StepReport {
	n := 1
	for n < len(steps) && steps[n].Number == steps[0].Number {
		n++
	}
	return steps[1:n]
}

// brief is the start of a step's note, such as what a script logged.
func brief(note string) string { return fmt.Sprintf("%.200s", excerpt.FirstLine(note)) }

func indented(step api.StepReport, text string) string {
	return strings.Repeat("  ", min(max(step.Depth, 0), 16)) + text
}

func nestedRows(out *term.Output, table *term.Table, steps []api.StepReport) {
	if hidden := len(steps) - maxNested; hidden > 0 {
		table.Row("", "", out.Paint(term.Dim, "  … "+count(hidden, "earlier step")))
		steps = steps[hidden:]
	}
	for _, step := range steps {
		switch step.State {
		case api.StepFailed:
			table.Row("", "", out.Paint(term.Red, indented(step, "✗ "+step.Summary)))
		case api.StepSkipped:
			table.Row("", "", out.Paint(term.Dim, indented(step, "· "+step.Summary)))
		default:
			table.Row("", "", indented(step, "✓ "+step.Summary), out.Paint(term.Dim, brief(step.Note)))
		}
	}
}

// plannedSteps lists all the steps of a dry run.
func plannedSteps(out *term.Output, report *api.RunReport) []term.Styled {
	table := out.Table()
	for _, step := range report.Steps {
		number := ""
		if step.Depth == 0 {
			number = fmt.Sprint(step.Number)
		}
		table.Row(out.Paint(term.Dim, "·"), number, indented(step, step.Summary), out.Paint(term.Dim, step.Note))
	}
	return table.Lines()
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
		case result.OK && report.DryRun:
			outcome = out.Paint(term.Green, "planned")
		case result.OK:
			outcome = out.Paint(term.Green, "passed")
		case result.Code == api.CodeCancelled || result.Code == api.CodeInterrupted:
			outcome = out.Paint(term.Yellow, result.Code)
		case report.Failure != nil && report.Failure.Step > 0:
			outcome = out.Paint(term.Red, fmt.Sprintf("failed at step %d%s", report.Failure.Step, kindNote[report.Failure.Kind]))
		}
		lasted := "-"
		if len(report.Steps) > 0 {
			lasted = tookMillis(report.Millis)
		}
		table.Row(id, orDash(instances[id].Name), orDash(runtimeLabel(instances[id])), lasted, outcome)
	}
	return table.Lines()
}

// kindNote names the kinds of failure that are not the usual one.
var kindNote = map[api.FailureKind]string{api.FailureCrash: " (crash)", api.FailureANR: " (ANR)", api.FailureDevice: " (device)"}

func runWarnings(runs []androidRun) []string {
	var order []string
	warned := map[string][]int{}
	for _, run := range runs {
		for _, warning := range run.Warnings {
			if warned[warning] == nil {
				order = append(order, warning)
			}
			if !slices.Contains(warned[warning], run.id) {
				warned[warning] = append(warned[warning], run.id)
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
	screens := maxScreens
	for _, c := range clusters(t.Failed, func(id int) sameness {
		f := failureOf(id)
		return sameness{f.Step, f.Line, f.Message, f.Sought}
	}) {
		f := failureOf(c.ids[0])
		lines = append(lines, "", out.Paint(term.Red, "✗ "+androids(c.ids)+" failed"+atStep(f)))
		lines = append(lines, evidence(out, f, t.ID, c.ids[0], &screens)...)
	}
	return lines
}

// atStep ends a heading with the step that failed, if one did.
func atStep(f *api.RunFailure) string {
	switch {
	case f.Step == 0:
		return ""
	case f.Line == 0:
		return fmt.Sprintf(" at step %d: %s", f.Step, f.Summary)
	case f.File != "":
		return fmt.Sprintf(" at step %d (%s:%d): %s", f.Step, f.File, f.Line, f.Summary)
	}
	return fmt.Sprintf(" at step %d (line %d): %s", f.Step, f.Line, f.Summary)
}

// evidence explains a failure. It lists the screen only while *screens, which it counts down, is above 0.
func evidence(out *term.Output, f *api.RunFailure, taskID string, android int, screens *int) []term.Styled {
	lines := []term.Styled{"  " + hanging(f.Message, 2)}
	if stack := strings.Split(strings.TrimSpace(f.Stack), "\n"); f.Stack != "" {
		if stack[0] == f.Message {
			stack = stack[1:]
		}
		if more := len(stack) - maxStack; more > 1 {
			stack = append(stack[:maxStack], fmt.Sprintf("… %d more lines", more))
		}
		for _, line := range stack {
			lines = append(lines, "    "+out.Paint(term.Dim, strings.TrimSpace(line)))
		}
	}
	if f.Sought != "" {
		lines = append(lines, term.Sprintf("  %s %s", out.Paint(term.Bold, "Sought:"), f.Sought))
	}
	if f.Video != nil {
		lines = append(lines, term.Sprintf("  %s %s, which `sf auto runs %s --report DIR` saves", out.Paint(term.Bold, "Video:"), f.Video.Path, taskID))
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
	case *screens == 0:
		lines = append(lines, term.Sprintf("  `sf auto runs %s --json` has what was on screen.", taskID))
	default:
		*screens--
		lines = append(lines, term.Sprintf("  %s %s", out.Paint(term.Bold, fmt.Sprintf("On the screen of Android %d:", android)), screenTitle(*f.Screen)))
		lines = append(lines, elementLines(out, f.Screen.Elements, "    ")...)
	}
	return lines
}

// proposedEdits lists, once each, the steps that went on with another element than they name.
func proposedEdits(out *term.Output, runs []androidRun) (lines []term.Styled) {
	seen := map[api.Fix]bool{}
	for _, run := range runs {
		for _, fix := range run.Fixes {
			edit := api.Fix{File: fix.File, Line: fix.Line, Column: fix.Column, New: fix.New}
			if seen[edit] {
				continue
			}
			if seen[edit] = true; len(lines) == 0 {
				lines = append(lines, "", out.Paint(term.Bold, "Proposed edits, where a step went on with another element than it names:"))
			}
			lines = append(lines,
				term.Sprintf("  %s:%d:%d: %s", fix.File, fix.Line, max(fix.Column, 1), strings.TrimSuffix(string(fix.Source)+": "+fix.Reason, ": ")),
				out.Paint(term.Red, "    - "+fix.Old), out.Paint(term.Green, "    + "+fix.New))
		}
	}
	return lines
}

// androidCount counts Androids, and never lets a simulated one pass for a real one.
func androidCount(ids []int, instances map[int]api.Instance) string {
	simulated := 0
	for _, id := range ids {
		if instances[id].Simulated {
			simulated++
		}
	}
	switch {
	case simulated == len(ids):
		return count(simulated, "simulated Android")
	case simulated > 0:
		return fmt.Sprintf("%s (%d simulated)", count(len(ids), "Android"), simulated)
	}
	return count(len(ids), "Android")
}

func runSummary(out *term.Output, t api.Task, instances map[int]api.Instance) term.Styled {
	name, verb, passed := "The flow", "passed", 0
	for _, id := range t.Targets {
		if name = cmp.Or(runOf(t, id).Flow, name); runOf(t, id).DryRun {
			verb = "was planned, and no step taken,"
		}
		if t.Results[id].OK {
			passed++
		}
	}
	style := term.Red
	if t.OK() {
		style = term.Green
	}
	outcome := fmt.Sprintf("%s on %d of", verb, passed)
	switch {
	case len(t.Targets) > 1:
	case passed == 1:
		outcome = verb + " on"
	default:
		outcome = "failed on"
	}
	return out.Paint(style, fmt.Sprintf("%s %s %s in %s", name, outcome, androidCount(t.Targets, instances), orDash(taskTime(t))))
}
