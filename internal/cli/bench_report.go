package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) introduceBench(b api.Bench) {
	with := ""
	if b.Model != "" {
		with = fmt.Sprintf(", with %s (%s)", b.Request.Model, b.Model)
	}
	a.notef("Bench %s: %s of %s%s.", b.Task, count(b.Planned, "run"), count(len(b.Goals), "goal"), with)
}

// showBenchNews prints the runs that b has, and its programs from a number on.
func (a *app) showBenchNews(b api.Bench, programs int) {
	if !a.chatty() {
		return
	}
	for i, r := range b.Runs {
		mark, verdict := a.Out.Paint(term.Red, "✗"), r.Cause
		switch {
		case r.Verified && r.Reached:
			mark, verdict = a.Out.Paint(term.Green, "✓"), "verified"
		case r.Verified:
			verdict = "VERIFIED WRONGLY"
		}
		made := slices.DeleteFunc(slices.Clone(r.Actions), func(a api.BenchAction) bool { return !a.Made })
		line := fmt.Sprintf("%s, %s, %d of %d at the first try", count(len(made), "action"), count(r.Calls, "call"), r.FirstTry, r.Faced)
		if !r.Contender.StandIn() {
			line += fmt.Sprintf(", %.0f s", r.ModelSeconds)
		}
		a.Out.Linef("%s %d/%d %s %s, session %d, run %d: %s (%s)", mark, b.Ended-len(b.Runs)+i+1, b.Planned, string(r.Contender), r.Goal, r.Session, r.Run, verdict, line)
	}
	for _, p := range b.Programs[min(programs, len(b.Programs)):] {
		if p.Problem != "" {
			a.Out.Linef("%s %s %s, session %d: its program: %s", a.Out.Paint(term.Red, "✗"), string(p.Contender), p.Goal, p.Session, p.Problem)
		}
	}
}

func (a *app) showBench(b api.Bench) {
	if a.quiet {
		a.Out.Linef("%s", b.Task)
		return
	}
	several := slices.ContainsFunc(b.Figures, func(f api.BenchFigures) bool { return f.App != "" })
	// First and later runs are told apart only in all; the JSON has them for each app too.
	rows := slices.DeleteFunc(slices.Clone(b.Figures), func(f api.BenchFigures) bool { return f.App != "" && f.Of != api.BenchAllRuns })
	name := func(f api.BenchFigures) []any {
		of := map[string]string{api.BenchFirstRuns: "first runs", api.BenchLaterRuns: "later runs"}[f.Of]
		if of == "" && !several {
			of = b.Goals[0].App
		}
		return []any{string(f.Contender), cmp.Or(of, f.App, "all apps")}
	}
	a.Out.Linef("")
	listing(a, rows, "No run has ended.", []string{"CONTENDER", "OF", "RUNS", "VERIFIED", "WRONGLY", "STALLED", "FIRST TRY", "ACTIONS", "CALLS", "TOKENS", "MOST", "SECONDS"},
		func(f api.BenchFigures) []any {
			each := func(n int) string { return fmt.Sprintf("%.1f", float64(n)/float64(f.Runs)) }
			row := append(name(f), f.Runs, shareOf(f.Verified, f.Runs), f.Wrongly, f.Stalled, shareOf(f.FirstTry, f.Faced), each(f.Actions), each(f.Calls), "-", "-", "-")
			if f.InputTokens > 0 {
				row[9], row[10] = f.InputTokens/max(f.Calls, 1), f.MostTokens
			}
			if !f.Contender.StandIn() {
				row[11] = fmt.Sprintf("%.1f", f.ModelSeconds/float64(f.Runs))
			}
			return row
		})
	if rows = slices.DeleteFunc(rows, func(f api.BenchFigures) bool { return f.Of != api.BenchAllRuns }); len(rows) > 0 {
		a.Out.Linef("")
		listing(a, rows, "", []string{"CONTENDER", "OF", "TRAINED", "STORED", "REPLAYED", "SHORTEST", "WHY RUNS FAILED"}, func(f api.BenchFigures) []any {
			return append(name(f), f.Trained, f.Stored, f.Replayed, f.Shortest, orDash(causes(f.Failures)))
		})
		a.Out.Linef("")
		a.Out.Linef("ACTIONS, CALLS and SECONDS in the model are of a run, and TOKENS is a request's input, in the mean.")
		a.Out.Linef("STALLED counts the verified runs in which three actions in a row changed nothing.")
	}
	if b.Ended < b.Planned {
		a.Out.Linef("Only %d of the %d runs have ended.", b.Ended, b.Planned)
	}
	for _, note := range b.Notes {
		a.Out.Linef("%s", note)
	}
	if len(b.LeftOut) > 0 {
		a.Out.Linef("%s could not be played:", count(len(b.LeftOut), "goal"))
	}
	for _, g := range b.LeftOut {
		a.Out.Linef("  %s: %s", g.Name, g.Problem)
	}
}

func shareOf(part, whole int) string {
	if whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%d (%.0f%%)", part, 100*float64(part)/float64(whole))
}

// causes lists the commonest first.
func causes(failures map[string]int) string {
	names := slices.SortedFunc(maps.Keys(failures), func(a, b string) int { return cmp.Or(failures[b]-failures[a], strings.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprintf("%d %s", failures[name], name)
	}
	return strings.Join(names, ", ")
}
