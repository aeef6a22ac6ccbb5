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
	// maxRows is how many cases are listed. Past it, those that passed are left out first.
	maxRows = 50
	// maxExplained is how many failures of a suite get their evidence.
	maxExplained = 10
)

// isSuite reports whether a run is more than one attempt at one flow on each Android.
func isSuite(t api.Task) bool {
	return slices.ContainsFunc(t.Targets, func(id int) bool { return t.Output[id].Suite != nil || t.Progress[id].Case != "" })
}

// alike is a case that ended the same way on some Androids.
type alike struct {
	api.Case
	ids []int
}

// gather returns each case once for each way in which it ended.
func gather(cases []api.Case) (all []*alike) {
	seen := map[[4]string]*alike{}
	for _, c := range cases {
		key := [4]string{c.Class, c.Name, string(c.State), c.Message + telling(c).Message}
		if seen[key] == nil {
			seen[key] = &alike{Case: c}
			all = append(all, seen[key])
		}
		if c.Android != nil {
			seen[key].ids = append(seen[key].ids, *c.Android)
		}
		for _, attempt := range c.Attempts {
			seen[key].ids = append(seen[key].ids, attempt.Android)
		}
	}
	for _, c := range all {
		c.ids = slices.Compact(slices.Sorted(slices.Values(c.ids)))
	}
	return all
}

// telling returns the attempt that says most of a case: the last that the app failed, or else the last.
func telling(c api.Case) (a api.Attempt) {
	blames := func(a api.Attempt) bool {
		return a.State == api.CaseFailed && a.Kind != api.FailureDevice && a.Kind != ""
	}
	for _, next := range c.Attempts {
		if blames(next) || !blames(a) {
			a = next
		}
	}
	return a
}

// showSuite prints what became of each case, the evidence for those that failed, and a summary.
func (a *app) showSuite(ctx context.Context, t api.Task, instances map[int]api.Instance) {
	report, err := a.farm.RunReport(ctx, t.ID)
	if err != nil {
		a.warnf("The report of run %s cannot be read: %v", t.ID, err)
		a.showResults(t)
		return
	}
	cases := gather(report.Cases)
	if !t.State.Ended() {
		cases = slices.DeleteFunc(cases, func(c *alike) bool { return c.State == api.CaseNotRun })
	}
	var runs []androidRun
	for _, c := range report.Cases {
		for _, attempt := range c.Attempts {
			if attempt.Run != nil {
				runs = append(runs, androidRun{attempt.Android, attempt.Run})
			}
		}
	}
	if !a.quiet {
		a.Out.Print(suiteRows(a.Out, cases, report.DryRun)...)
	}
	for _, line := range append(runWarnings(runs), setAside(report.Androids)...) {
		a.warnf("%s", hanging(line, 2))
	}
	a.Out.Print(suiteFailures(a.Out, t.ID, cases)...)
	a.Out.Print(proposedEdits(a.Out, runs)...)
	for _, message := range report.Errors {
		a.failedf("%s", hanging(message, 2))
	}
	if !a.quiet {
		a.Out.Print("", suiteSummary(a.Out, t, report, instances))
	}
}

func suiteRows(out *term.Output, cases []*alike, dryRun bool) (lines []term.Styled) {
	if dryRun {
		for _, c := range cases {
			if run := telling(c.Case).Run; run != nil {
				if len(lines) > 0 {
					lines = append(lines, "")
				}
				lines = append(lines, term.Sprintf("%s  %s", out.Paint(term.Bold, c.Name), out.Paint(term.Dim, c.Class)))
				lines = append(lines, plannedSteps(out, run)...)
			}
		}
	}
	total := len(cases)
	if total > maxRows || dryRun {
		cases = slices.DeleteFunc(slices.Clone(cases), func(c *alike) bool { return c.State == api.CasePassed })
	}
	cases = cases[:min(len(cases), maxRows)]
	table := out.Table()
	for _, c := range cases {
		mark, style, outcome := "✓", term.Green, ""
		switch c.State {
		case api.CaseFlaky:
			mark, style, outcome = "~", term.Yellow, fmt.Sprintf("flaky: passed at attempt %d", len(c.Attempts))
		case api.CaseFailed:
			mark, style, outcome = "✗", term.Red, failedHow(telling(c.Case))
			if len(c.Attempts) > 1 {
				outcome += fmt.Sprintf(", in %d attempts", len(c.Attempts))
			}
		case api.CaseSkipped:
			mark, style, outcome = "·", term.Dim, "skipped"
		case api.CaseNotRun:
			mark, style, outcome = "-", term.Red, "not run: "+excerpt.FirstLine(c.Message)
		}
		where, lasted := "", ""
		if len(c.ids) > 0 {
			where = androids(c.ids)
		}
		if n := len(c.Attempts); n > 0 {
			lasted = tookMillis(c.Attempts[n-1].Millis)
		}
		table.Row(out.Paint(style, mark), c.Name, out.Paint(term.Dim, c.Class), where, lasted, out.Paint(style, outcome))
	}
	lines = append(lines, table.Lines()...)
	if more := total - len(cases); more > 0 && len(cases) > 0 && !dryRun {
		lines = append(lines, out.Paint(term.Dim, fmt.Sprintf("… and %d more", more)))
	}
	return lines
}

// failedHow words the end of an attempt that failed.
func failedHow(a api.Attempt) string {
	switch {
	case a.Code == api.CodeInterrupted:
		return "was interrupted"
	case a.Kind == api.FailureCrash:
		return "crashed"
	case a.Kind == api.FailureANR:
		return "stopped responding (ANR)"
	case a.Kind == api.FailureDevice:
		return "lost its Android"
	}
	return "failed"
}

func suiteFailures(out *term.Output, id string, cases []*alike) (lines []term.Styled) {
	screens, explained := maxScreens, 0
	for _, state := range []api.CaseState{api.CaseFailed, api.CaseFlaky} {
		for _, c := range cases {
			if c.State != state {
				continue
			}
			if explained++; explained > maxExplained {
				return append(lines, "", term.Sprintf("`sf auto runs %s --report DIR` has the other failures.", id))
			}
			attempt := telling(c.Case)
			f := &api.RunFailure{Message: attempt.Message, Stack: attempt.Stack, Video: attempt.Video}
			if attempt.Run != nil && attempt.Run.Failure != nil {
				f = attempt.Run.Failure
			}
			heading := fmt.Sprintf("%s (%s) %s on Android %d%s", c.Name, c.Class, failedHow(attempt), attempt.Android, atStep(f))
			if state == api.CaseFlaky {
				lines = append(lines, "", out.Paint(term.Yellow, "~ "+heading), "  "+hanging(f.Message, 2))
			} else {
				lines = append(append(lines, "", out.Paint(term.Red, "✗ "+heading)), evidence(out, f, id, attempt.Android, &screens)...)
				if attempt.NoVideo != "" && attempt.Run == nil { // a flow's is among its warnings
					lines = append(lines, term.Sprintf("  %s %s", out.Paint(term.Bold, "No video:"), attempt.NoVideo))
				}
			}
		}
	}
	return lines
}

func setAside(all []api.SuiteAndroid) (lines []string) {
	why := map[int]string{}
	for _, android := range all {
		if android.SetAside != "" {
			why[android.ID] = android.SetAside
		}
	}
	for _, c := range clusters(slices.Sorted(maps.Keys(why)), func(id int) string { return why[id] }) {
		lines = append(lines, fmt.Sprintf("%s set aside: %s", androids(c.ids), c.key))
	}
	return lines
}

func suiteSummary(out *term.Output, t api.Task, report api.SuiteReport, instances map[int]api.Instance) term.Styled {
	var tally api.Tally
	used := map[int]bool{}
	for _, c := range report.Cases {
		tally.Add(c.State)
		for _, attempt := range c.Attempts {
			used[attempt.Android] = true
		}
	}
	counts, style := tally.String(), term.Red
	if report.DryRun {
		counts = strings.Replace(counts, "passed", "planned", 1)
	}
	switch {
	case !t.State.Ended():
		return term.Sprintf("%s so far: %s", report.Name, strings.Replace(counts, "not run", "to go", 1))
	case t.OK() && tally.Flaky > 0:
		style = term.Yellow
	case t.OK():
		style = term.Green
	}
	where := androidCount(t.Targets, instances)
	if len(used) < len(t.Targets) {
		where = fmt.Sprintf("%d of %s", len(used), where)
	}
	if n := len(slices.DeleteFunc(report.Androids, func(a api.SuiteAndroid) bool { return a.SetAside == "" })); n > 0 {
		where += fmt.Sprintf(", %d set aside,", n)
	}
	return out.Paint(style, fmt.Sprintf("%s: %s, on %s in %s (run %s)", report.Name, counts, where, cmp.Or(taskTime(t), "-"), t.ID))
}
