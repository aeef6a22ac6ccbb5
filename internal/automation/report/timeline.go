package report

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
)

// span is a stretch of a track, in percent.
type span struct{ From, Width float64 }

func newSpan(from, length, whole int64) span {
	part := func(n int64) float64 { return float64(min(max(n, 0), whole)*10_000/max(whole, 1)) / 100 }
	return span{part(from), part(min(length, whole-from))}
}

// Style places the span.
func (s span) Style() template.CSS {
	return template.CSS(fmt.Sprintf("left:%.4g%%;width:%.4g%%", s.From, s.Width))
}

// timeline shows what each Android did when.
type timeline struct {
	Ticks []tick
	Lanes []*lane
}

type tick struct {
	span
	Label string
}

type lane struct {
	api.SuiteAndroid
	Bars []bar
}

type bar struct {
	span
	State         api.CaseState
	Anchor, Title string
	Label         string // only where it has room
	merged        int
}

// maxBars is about how many attempts a timeline draws singly.
const maxBars = 4000

func newTimeline(r api.SuiteReport, anchors []string) timeline {
	var t timeline
	lanes, whole, total := map[int]*lane{}, r.Millis, 0
	for _, a := range r.Androids {
		lanes[a.ID] = &lane{SuiteAndroid: a}
		t.Lanes = append(t.Lanes, lanes[a.ID])
	}
	for i, c := range r.Cases {
		for _, a := range c.Attempts {
			l := lanes[a.Android]
			if l == nil || a.Started.IsZero() || a.State == api.CaseSkipped {
				continue
			}
			state := a.State
			if state == api.CaseFailed && c.State == api.CaseFlaky {
				state = api.CaseFlaky
			}
			b := bar{
				span: newSpan(a.Started.Sub(r.Started).Milliseconds(), a.Millis, whole), State: state, Anchor: anchors[i],
				Title: fmt.Sprintf("%s: %s in %s", shorten(c.Name, 100), a.State, took(a.Millis)),
			}
			if b.Width >= 5 {
				b.Label = shorten(c.Name, 100)
			}
			l.Bars = append(l.Bars, b)
			total++
		}
	}
	if total == 0 {
		return timeline{}
	}
	for _, l := range t.Lanes {
		slices.SortStableFunc(l.Bars, func(a, b bar) int { return cmp.Compare(a.From, b.From) })
		if total > maxBars {
			l.Bars = mergeBars(l.Bars)
		}
	}
	step := tickStep(whole)
	for at := int64(0); at < whole-whole/12; at += step {
		label := (time.Duration(at) * time.Millisecond).String()
		t.Ticks = append(t.Ticks, tick{newSpan(at, step, whole), strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(label)})
	}
	return t
}

// mergeBars joins neighbours that ended alike.
func mergeBars(bars []bar) []bar {
	var merged []bar
	for _, b := range bars {
		if n := len(merged); n > 0 && merged[n-1].State == b.State {
			m := &merged[n-1]
			m.merged++
			m.Width, m.Label, m.Title = b.From+b.Width-m.From, "", fmt.Sprintf("%d %s", m.merged+1, b.State)
		} else {
			merged = append(merged, b)
		}
	}
	return merged
}

// tickStep returns a round number of milliseconds that cuts whole into at most six.
func tickStep(whole int64) int64 {
	for _, step := range []int64{10, 50, 100, 250, 500, 1e3, 2e3, 5e3, 10e3, 15e3, 30e3, 60e3, 120e3, 300e3, 600e3, 900e3, 1800e3} {
		if whole/6 <= step {
			return step
		}
	}
	return (whole/6/3600e3 + 1) * 3600e3
}
