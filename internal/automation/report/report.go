// Package report writes what a run found: as JUnit XML for a CI server, and as
// one page of HTML for a person.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

// The limits on what either report repeats of one attempt. The run's JSON has it all.
const (
	maxMessage = 2 << 10
	maxText    = 32 << 10 // a stack trace, or what a test printed
	maxLog     = 200      // lines
	maxLine    = 500
)

// stopped is the kind of an attempt that a cancel or a restart cut short.
const stopped api.FailureKind = "stopped"

// ofTheApp reports whether a failure says something of the app.
func ofTheApp(kind api.FailureKind) bool { return kind != api.FailureDevice && kind != stopped }

// evidence joins what an attempt says of its failure with what its flow's report does.
func evidence(a api.Attempt) api.RunFailure {
	var f api.RunFailure
	if a.Run != nil && a.Run.Failure != nil {
		f = *a.Run.Failure
	}
	f.Kind = cmp.Or(a.Kind, f.Kind, api.FailureTest)
	if a.Code == api.CodeCancelled || a.Code == api.CodeInterrupted {
		f.Kind, f.Message = stopped, a.Message
	}
	f.Stack = shorten(cmp.Or(a.Stack, f.Stack), maxText)
	f.Message = shorten(cmp.Or(f.Message, a.Message, excerpt.FirstLine(f.Stack), "it failed, and gave no reason"), maxMessage)
	if len(a.Logcat) > 0 {
		f.Logcat = a.Logcat
	}
	f.Logcat = slices.Clone(f.Logcat[max(len(f.Logcat)-maxLog, 0):])
	for i, line := range f.Logcat {
		f.Logcat[i] = shorten(line, maxLine)
	}
	return f
}

// failures returns the failed attempts at a case. The one to show comes first:
// the first that says something of the app, if any does.
func failures(c api.Case) []api.Attempt {
	var ofApp, ofDevice []api.Attempt
	for _, a := range c.Attempts {
		switch {
		case a.State != api.CaseFailed:
		case !ofTheApp(evidence(a).Kind):
			ofDevice = append(ofDevice, a)
		default:
			ofApp = append(ofApp, a)
		}
	}
	if len(ofApp)+len(ofDevice) == 0 && c.State == api.CaseFailed {
		return []api.Attempt{{State: api.CaseFailed, Message: c.Message}}
	}
	return append(ofApp, ofDevice...)
}

// stateOf takes a case without a known verdict for one that was not run.
func stateOf(c api.Case) api.CaseState {
	switch c.State {
	case api.CasePassed, api.CaseFlaky, api.CaseFailed, api.CaseSkipped:
		return c.State
	}
	return api.CaseNotRun
}

// reason says why a case was skipped or not run.
func reason(c api.Case) string {
	if stateOf(c) == api.CaseNotRun {
		return shorten(cmp.Or(c.Message, "the run ended before it had a verdict"), maxMessage)
	}
	return shorten(cmp.Or(c.Message, last(c).Message), maxMessage)
}

func last(c api.Case) api.Attempt {
	if len(c.Attempts) == 0 {
		return api.Attempt{}
	}
	return c.Attempts[len(c.Attempts)-1]
}

// place names a line of a flow. Only a step of a called flow has a file of its own.
func place(c api.Case, file string, line int) string {
	return legible(cmp.Or(file, c.Class)) + ":" + strconv.Itoa(line)
}

// describe names an element by what a flow could find it by.
func describe(e api.Element) string {
	words := []string{e.Class[strings.LastIndexByte(e.Class, '.')+1:]}
	for _, attr := range [][2]string{{"text", e.Text}, {"desc", e.Desc}, {"id", uitree.ShortID(e.ID)}} {
		if attr[1] != "" {
			words = append(words, fmt.Sprintf("%s: %.100q", attr[0], attr[1]))
		}
	}
	return strings.Join(words, " ")
}

// legible replaces what XML forbids, and what would hide or reorder the text
// around it, with a sign that it was there.
func legible(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return -1
		case r < ' ' && r != '\n' && r != '\t':
			return '\u2400' + r // its picture
		case r >= 0x7f && r < 0xa0, r == 0xfffe, r == 0xffff, r >= 0x202a && r <= 0x202e, r >= 0x2066 && r <= 0x2069:
			return utf8.RuneError
		}
		return r
	}, text)
}

// shorten makes text legible and, past about limit bytes, leaves out its
// middle: a stack trace has its root cause at the end.
func shorten(text string, limit int) string {
	if len(text) > limit {
		head, tail := text[:limit*3/4], text[len(text)-limit/4:]
		text = fmt.Sprintf("%s … [%d bytes left out] … %s", strings.ToValidUTF8(head, ""), len(text)-limit, strings.ToValidUTF8(tail, ""))
	}
	return legible(text)
}

func took(millis int64) string {
	switch d := time.Duration(millis) * time.Millisecond; {
	case d < time.Second:
		return fmt.Sprintf("%d ms", millis)
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %02d s", millis/60_000, millis/1000%60)
	default:
		return fmt.Sprintf("%d h %02d min", millis/3_600_000, millis/60_000%60)
	}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// androids names some Androids, as in "Androids 1–4, 7".
func androids(ids []int) string {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	var parts []string
	for i := 0; i < len(ids); i++ {
		part, end := strconv.Itoa(ids[i]), i
		for end+1 < len(ids) && ids[end+1] == ids[end]+1 {
			end++
		}
		if end > i+1 {
			part, i = part+"–"+strconv.Itoa(ids[end]), end
		}
		parts = append(parts, part)
	}
	switch len(ids) {
	case 0:
		return ""
	case 1:
		return "Android " + parts[0]
	}
	return "Androids " + strings.Join(parts, ", ")
}
