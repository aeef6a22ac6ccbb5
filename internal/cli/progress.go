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
	wg.Go(func() {
		defer wipe()
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				show(*latest.Load())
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
		moved := slices.DeleteFunc(slices.Sorted(maps.Keys(t.Progress)), func(id int) bool { return t.Progress[id] == seen[id] })
		for _, c := range clusters(moved, func(id int) api.Progress { return t.Progress[id] }) {
			step := ""
			if c.key.Step > 0 {
				step = fmt.Sprintf("[%d/%d] ", c.key.Step, c.key.Steps)
			}
			out.Linef("%s: %s%s", androids(c.ids), step, cmp.Or(c.key.Message, "working"))
		}
		maps.Copy(seen, t.Progress)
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
		case working:
			table.Row(spin, id, term.Sprintf("%s%s", bar(out, progress), cmp.Or(progress.Message, "working")))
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

// mostTelling picks n Androids: those at work first, then those that failed,
// then those that wait.
func mostTelling(t api.Task, n int) []int {
	rank := func(id int) int {
		result, ended := t.Results[id]
		switch _, working := t.Progress[id]; {
		case working:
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
