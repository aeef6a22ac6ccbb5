package tools

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
)

// maxOutput is how many characters of commands' output one result has, among all its Androids.
const maxOutput = 16_000

// describeTask keeps all that a task says of itself for Device, since it may quote apps.
func (d *Deps) describeTask(t api.Task) tool.Result {
	text := fmt.Sprintf("Task %s (%s) is %s", t.ID, t.Kind, t.State)
	if t.Total > 0 && (t.State.Ended() || len(t.Results) > 0) {
		text += ": it " + tally(t.Total, t.Results)
	} else {
		text += "."
	}
	if !t.State.Ended() {
		text += " wait_for_task waits for its end."
	}
	results := map[int]api.Result{}
	for id, r := range t.Results {
		switch output := t.Output[id]; {
		case output.Shell != nil:
			r.Detail += "\n" + d.cut(output.Shell.Stdout+output.Shell.Stderr, max(maxOutput/len(t.Results), 200))
			if output.Shell.Truncated {
				r.Detail += "\n(the rest was not kept)"
			}
		case output.Run != nil:
			r.Detail = d.policy().WithoutFields(r.Detail, output.Run.Failure)
		}
		results[id] = r
	}
	lines := resultLines(results)
	for _, id := range slices.Sorted(maps.Keys(t.Progress)) {
		p := t.Progress[id]
		lines = append(lines, fmt.Sprintf("%d: %s: %s", id, cmp.Or(string(p.State), "running"), p.Message))
	}
	if t.Total > 0 {
		t.Message = "" // it is the tally again
	}
	if said := cmp.Or(t.Error, t.Message); said != "" {
		lines = append(lines, forAgents(said))
	}
	if t.Outcome != nil && t.Outcome.Agent != nil {
		lines = append(lines, d.reportLines(t.Outcome.Agent)...)
	}
	return tool.Result{Text: text, Device: strings.Join(lines, "\n")}
}

// tally says how many of total succeeded, and what to try for the rest.
func tally(total int, results map[int]api.Result) string {
	var failed []int
	var next []string
	for _, id := range slices.Sorted(maps.Keys(results)) {
		if r := results[id]; !r.OK {
			if failed = append(failed, id); advice[r.Code] != "" && !slices.Contains(next, advice[r.Code]) {
				next = append(next, advice[r.Code])
			}
		}
	}
	text := fmt.Sprintf("succeeded on %d of %d %s", len(results)-len(failed), total, plural(total, "Android", "Androids"))
	if len(failed) == total {
		text = "failed on " + plural(total, "Android ", "Androids ") + ranges(failed)
	} else if failed != nil {
		text += ", and failed on " + ranges(failed)
	}
	return strings.Join(append([]string{text + "."}, next...), " ")
}

// resultLines gives the Androids that ended alike one line.
func resultLines(results map[int]api.Result) (lines []string) {
	var order []api.Result
	alike := map[api.Result][]int{}
	for _, id := range slices.Sorted(maps.Keys(results)) {
		r := results[id]
		if alike[r] == nil {
			order = append(order, r)
		}
		alike[r] = append(alike[r], id)
	}
	for _, r := range order {
		verdict := ""
		if !r.OK {
			verdict = "failed: "
		}
		lines = append(lines, ranges(alike[r])+": "+verdict+forAgents(strings.TrimSpace(r.Detail)))
	}
	return lines
}
