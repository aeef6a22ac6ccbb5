package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

const (
	// frameTime is the time between two frames on a terminal, and lineTime that
	// between two reports elsewhere. A task that ends sooner shows nothing.
	frameTime = 100 * time.Millisecond
	lineTime  = time.Second
	barWidth  = 12
	spinner   = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
)

// showProgress shows the task last given to update, until stop. On a terminal it
// draws in place, and stop wipes that.
func showProgress(out *term.Output, first api.Task) (update func(api.Task), stop func()) {
	period, show, wipe := lineTime, plainProgress(out), func() {}
	if out.Redraws {
		live, began := out.Live(), time.Now()
		period, wipe = frameTime, live.Clear
		show = func(t api.Task) { live.Draw(progressFrame(out, t, time.Since(began), live.Room())) }
	}
	var (
		latest atomic.Pointer[api.Task]
		wg     sync.WaitGroup
		done   = make(chan struct{})
	)
	latest.Store(&first)
	shown := calls{}
	wg.Go(func() {
		defer wipe()
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				t := *latest.Load()
				if lines := shown.fresh(out, t); len(lines) > 0 {
					wipe()
					out.Print(lines...)
				}
				show(t)
			case <-done:
				return
			}
		}
	})
	return func(t api.Task) { latest.Store(&t) }, func() { close(done); wg.Wait() }
}

// plainProgress prints a line for the Androids that got further since its last call.
func plainProgress(out *term.Output) func(api.Task) {
	seen, said := map[int]api.Progress{}, ""
	return func(t api.Task) {
		if onFarm(t) && !t.State.Ended() && t.Message != said {
			said = t.Message
			out.Linef("%s", said)
		}
		now := map[int]api.Progress{}
		for id, p := range t.Progress {
			if p.Case != "" { // a line for each case, not for each of its steps
				p = api.Progress{Message: p.Case}
			}
			if t.Progress[id].Attention == nil && p != seen[id] {
				now[id] = p
			}
		}
		for _, c := range clusters(slices.Sorted(maps.Keys(now)), func(id int) api.Progress { return now[id] }) {
			step := ""
			if p := t.Progress[c.ids[0]]; p.Step > 0 {
				step = fmt.Sprintf("[%d/%d] ", p.Step, p.Steps)
			}
			out.Linef("%s: %s%s", androids(c.ids), step, cmp.Or(c.key.Message, "working"))
		}
		maps.Copy(seen, now)
	}
}

// progressFrame is a heading and a row for each Android, in at most room lines.
func progressFrame(out *term.Output, t api.Task, elapsed time.Duration, room int) []term.Styled {
	status := fmt.Sprintf("%d/%d done", t.Current, t.Total)
	if onFarm(t) {
		status = t.Message
	}
	if len(t.Failed) > 0 {
		status += fmt.Sprintf(", %d failed", len(t.Failed))
	}
	lines := []term.Styled{term.Sprintf("%s  %s  %s", out.Paint(term.Bold, t.Title), status, out.Paint(term.Dim, elapsed.Truncate(time.Second)))}

	ids := t.Targets
	if len(ids) > room-1 {
		ids = mostTelling(t, max(0, room-2))
	}
	glyphs := []rune(spinner)
	spin := out.Paint(term.Cyan, string(glyphs[int(elapsed/frameTime)%len(glyphs)]))
	table := out.Table()
	for _, id := range ids {
		result, ended := t.Results[id]
		progress, working := t.Progress[id]
		switch {
		case ended && result.OK:
			table.Row(out.Paint(term.Green, "✓"), id, result.Detail)
		case ended:
			table.Row(out.Paint(term.Red, "✗"), id, result.Detail)
		case progress.State == api.RunNeedsAttention:
			table.Row(out.Paint(term.Yellow, "!"), id, out.Paint(term.Yellow, "needs attention: "+doing(progress)))
		case progress.State == api.RunQueued:
			table.Row(out.Paint(term.Dim, "·"), id, out.Paint(term.Dim, doing(progress)))
		case working:
			table.Row(spin, id, term.Sprintf("%s%s", bar(out, progress), doing(progress)))
		default:
			table.Row(out.Paint(term.Dim, "·"), id, out.Paint(term.Dim, "waiting"))
		}
	}
	lines = append(lines, table.Lines()...)
	if hidden := len(t.Targets) - len(ids); hidden > 0 && room > 1 {
		lines = append(lines, out.Paint(term.Dim, fmt.Sprintf("… and %d more", hidden)))
	}
	return lines
}

func doing(p api.Progress) string {
	if p.Case != "" && p.Message != "" {
		return p.Case + ": " + p.Message
	}
	return cmp.Or(p.Case, p.Message, "working")
}

// mostTelling picks n Androids: those at work first, then those that failed,
// then those that wait.
func mostTelling(t api.Task, n int) []int {
	rank := func(id int) int {
		result, ended := t.Results[id]
		switch progress, working := t.Progress[id]; {
		case working && progress.State != api.RunQueued:
			return 0
		case ended && !result.OK:
			return 1
		case !ended:
			return 2
		}
		return 3
	}
	ids := slices.SortedStableFunc(slices.Values(t.Targets), func(a, b int) int { return rank(a) - rank(b) })[:n]
	slices.Sort(ids)
	return ids
}

func bar(out *term.Output, p api.Progress) term.Styled {
	if p.Steps <= 0 {
		return ""
	}
	full := barWidth * min(max(p.Step, 0), p.Steps) / p.Steps
	return term.Sprintf("%s%s %*d/%d  ", out.Paint(term.Cyan, strings.Repeat("━", full)), out.Paint(term.Dim, strings.Repeat("─", barWidth-full)),
		len(fmt.Sprint(p.Steps)), p.Step, p.Steps)
}
