package report

import (
	"bufio"
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

// The limits that keep a page quick to open, however large the run. Failures
// are served first.
const (
	maxDetail = 8 << 20 // about this many bytes of steps, elements, stacks and logs
	maxListed = 2000    // entries in any one list
	maxOpen   = 5       // failures that are unfolded at first
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string

	pageTemplate = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(template.FuncMap{
			"style":    func() template.CSS { return template.CSS(pageStyle) },
			"took":     took,
			"count":    count,
			"androids": androids,
		}).Parse(pageSource))
	})
)

// HTML writes a run as one page, which has no script and loads nothing. files
// holds the artifacts by Artifact.Path, and may be nil.
func HTML(w io.Writer, r api.SuiteReport, files fs.FS) error {
	return newPage(r, files, false).write(w)
}

// HTMLAlone is HTML for a page that will not have the run's files beside it, and so links to none.
func HTMLAlone(w io.Writer, r api.SuiteReport, files fs.FS) error {
	return newPage(r, files, true).write(w)
}

func (p *page) write(w io.Writer) error {
	out := bufio.NewWriter(w)
	if err := pageTemplate().Execute(out, p); err != nil {
		return err
	}
	return out.Flush()
}

// page is what the template shows.
type page struct {
	Name, Task, Started string
	Millis              int64
	DryRun              bool
	Verdict             string
	State               api.CaseState
	Tallies             []tally
	Androids            int
	Faults              []string
	SetAside            []api.SuiteAndroid
	Sections            []section
	Edits               []*edit
	Warnings            []*warning
	Timeline            timeline
	// Abridged is set if a limit left something out.
	Abridged bool

	album *album
	room  int   // what is left of maxDetail
	films int64 // what is spent of maxFilms
	alone bool
}

type tally struct {
	State api.CaseState
	Title string
	N     int
}

// section lists the cases that ended one way.
type section struct {
	tally
	Entries []*entry
	Hidden  int
}

// entry is a case, or the same case on all the Androids where it ended alike.
type entry struct {
	Anchor, Name, Class string
	Tags                []string
	Androids            []int
	Kind                string // of a crash and its like
	Line                string // what happened
	Millis              int64
	Open                bool
	Attempts            []attemptView
}

// edit is a fix, once however many attempts made it.
type edit struct {
	Place, Source, Reason string
	Old, New              []string
}

type warning struct {
	Flow, Text string
	Androids   []int
}

func newPage(r api.SuiteReport, files fs.FS, alone bool) *page {
	p := &page{
		Name: shorten(cmp.Or(r.Name, "Run"), maxLine), Task: r.Task, Millis: r.Millis, DryRun: r.DryRun,
		Androids: len(r.Androids), Faults: faults(r), album: newAlbum(files), room: maxDetail, alone: alone,
	}
	if !r.Started.IsZero() {
		p.Started = r.Started.UTC().Format("2 Jan 2006, 15:04 MST")
	}
	for _, a := range r.Androids {
		if a.SetAside = shorten(a.SetAside, maxMessage); a.SetAside != "" {
			p.SetAside = append(p.SetAside, a)
		}
	}
	anchors := make([]string, len(r.Cases))
	for _, t := range []tally{
		{State: api.CaseFailed, Title: "Failed"},
		{State: api.CaseNotRun, Title: "Not run"},
		{State: api.CaseFlaky, Title: "Flaky"},
		{State: api.CasePassed, Title: "Passed"},
		{State: api.CaseSkipped, Title: "Skipped"},
	} {
		if r.DryRun && t.State == api.CasePassed {
			t.Title = "Planned"
		}
		s := p.section(t, r.Cases, anchors)
		if p.Tallies = append(p.Tallies, s.tally); s.N > 0 {
			p.Sections = append(p.Sections, s)
		}
	}
	p.conclude(len(r.Cases))
	p.advise(r.Cases)
	p.Timeline = newTimeline(r, anchors)
	p.Abridged = p.Abridged || p.album.full
	return p
}

// section gathers the cases in one state, and notes in anchors where each is shown.
func (p *page) section(t tally, cases []api.Case, anchors []string) section {
	s, alike := section{tally: t}, map[[3]string]*entry{}
	for i, c := range cases {
		if stateOf(c) != t.State {
			continue
		}
		s.N++
		shown, kind, line := last(c), "", reason(c)
		if failed := failures(c); len(failed) > 0 && (t.State == api.CaseFailed || t.State == api.CaseFlaky) {
			shown = failed[0]
			f := evidence(shown)
			kind, f.Kind = kindNames[f.Kind], ""
			line = headline(f)
		}
		key := [3]string{c.Class, c.Name, kind + line}
		e := alike[key]
		if e == nil || c.Android == nil {
			if len(s.Entries) == maxListed {
				s.Hidden++
				p.Abridged = true
				continue
			}
			e = &entry{
				Anchor: fmt.Sprintf("case-%d", i+1), Name: shorten(c.Name, maxLine), Class: shorten(c.Class, maxLine), Tags: c.Tags,
				Kind: kind, Line: shorten(excerpt.FirstLine(line), maxLine), Millis: shown.Millis, Attempts: p.attempts(c),
				Open: t.State == api.CaseFailed && len(s.Entries) < maxOpen || len(cases) == 1,
			}
			alike[key], s.Entries = e, append(s.Entries, e)
		}
		anchors[i] = e.Anchor
		if c.Android != nil {
			e.Androids = append(e.Androids, *c.Android)
		}
		for _, a := range c.Attempts {
			e.Androids = append(e.Androids, a.Android)
		}
	}
	return s
}

func (p *page) conclude(cases int) {
	n := map[api.CaseState]int{}
	for _, t := range p.Tallies {
		n[t.State] = t.N
	}
	good := n[api.CasePassed] + n[api.CaseFlaky]
	p.State = api.CaseFailed
	switch {
	case n[api.CaseFailed] > 0:
		p.Verdict = fmt.Sprintf("%d of %d failed", n[api.CaseFailed], cases)
	case n[api.CaseNotRun] > 0:
		p.Verdict = fmt.Sprintf("%d of %d not run", n[api.CaseNotRun], cases)
	case len(p.Faults) > 0:
		p.Verdict = "The run failed"
	case p.DryRun:
		p.State, p.Verdict = api.CaseSkipped, "Dry run: no step was taken"
	case good == 0:
		p.State, p.Verdict = api.CaseSkipped, "Everything was skipped"
	case n[api.CaseFlaky] > 0:
		p.State, p.Verdict = api.CaseFlaky, fmt.Sprintf("%d passed, %d only when tried again", good, n[api.CaseFlaky])
	default:
		p.State, p.Verdict = api.CasePassed, fmt.Sprintf("%d passed", good)
	}
}

var fixSources = map[api.FixSource]string{
	api.FixMatcher: "Found by the matcher", api.FixLearned: "Learned in an earlier run", api.FixModel: "Suggested by the model",
}

// advise gathers the fixes and the warnings of all attempts.
func (p *page) advise(cases []api.Case) {
	edits, warnings := map[[2]string]bool{}, map[[2]string]*warning{}
	lines := func(text string) []string {
		return strings.Split(strings.TrimSuffix(shorten(text, maxLine), "\n"), "\n")
	}
	for _, c := range cases {
		for _, a := range c.Attempts {
			run := cmp.Or(a.Run, &api.RunReport{})
			for _, fix := range run.Fixes {
				at := place(c, fix.File, fix.Line)
				if key := [2]string{at, fix.New}; !edits[key] && len(edits) < maxListed {
					edits[key] = true
					p.Edits = append(p.Edits, &edit{at, fixSources[fix.Source], shorten(fix.Reason, maxLine), lines(fix.Old), lines(fix.New)})
				}
			}
			for _, text := range run.Warnings {
				key := [2]string{c.Class + "\x00" + c.Name, text}
				if warnings[key] == nil && len(warnings) < maxListed {
					warnings[key] = &warning{Flow: shorten(c.Name, maxLine), Text: shorten(text, maxLine)}
					p.Warnings = append(p.Warnings, warnings[key])
				}
				if w := warnings[key]; w != nil {
					w.Androids = append(w.Androids, a.Android)
				}
			}
		}
	}
}
