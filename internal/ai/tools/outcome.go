package tools

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/android/uitree"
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
			r.Detail = d.withoutFields(r.Detail, output.Run.Failure)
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
		lines = append(lines, said)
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

// withoutFields takes out of a run's message what it quotes of the screen that a model may not see.
func (d *Deps) withoutFields(message string, f *api.RunFailure) string {
	if f == nil {
		return message
	}
	policy := d.policy()
	for _, e := range slices.Concat(f.Nearest, cmp.Or(f.Screen, &api.Screen{}).Elements) {
		n := &uitree.Node{Class: e.Class, ID: e.ID, Text: e.Text, Desc: e.Desc, Hint: e.Hint, Editable: e.Editable, Password: e.Password, Clickable: e.Clickable, Checkable: e.Checkable}
		safe := policy.Withhold(&uitree.Tree{Roots: []*uitree.Node{n}, Nodes: []*uitree.Node{n}}).Nodes[0]
		for _, label := range [][2]string{{n.Text, safe.Text}, {n.Desc, safe.Desc}} {
			if label[0] != label[1] && label[0] != "" {
				message = replaceQuoted(message, label[0])
			}
		}
	}
	return message
}

// replaceQuoted withholds each quotation in a message that is the text, or its start.
func replaceQuoted(message, text string) string {
	var out strings.Builder
	for {
		i := strings.IndexByte(message, '"')
		if i < 0 {
			return out.String() + message
		}
		out.WriteString(message[:i])
		quoted, err := strconv.QuotedPrefix(message[i:])
		if err != nil { // the message was cut short inside it
			return out.String() + `"…`
		}
		message = message[i+len(quoted):]
		if said, _ := strconv.Unquote(quoted); said != "" && strings.HasPrefix(text, strings.TrimSuffix(said, "…")) {
			quoted = strconv.Quote(view.Withheld)
		}
		out.WriteString(quoted)
	}
}
