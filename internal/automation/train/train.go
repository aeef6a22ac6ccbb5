// Package train makes one flow of several recordings of a goal.
//
// It lines the recordings up and keeps the steps that at least half of them
// have, so that what one person did by mistake is outvoted. It touches neither
// a device nor a file.
package train

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
)

// quorum is the number of recordings that it takes to outvote one.
const quorum = 3

// Train returns the program that the recordings agree on, with its flow. They
// come oldest first. A step's Shot is its recording's id, "-" and the file's name there.
func Train(dataset api.Dataset, recordings []api.Recording) (api.Program, error) {
	return new(trainer).train(dataset, recordings)
}

// Summarise says in words which steps all the recordings have, and which only
// some. Why they make no program, if they do not, is its last warning.
func Summarise(dataset api.Dataset, recordings []api.Recording) api.PilotSummary {
	var t trainer
	p, err := t.train(dataset, recordings)
	if err != nil {
		t.warn("%v", err)
	}
	sortIDs(t.FromRecordings)
	summary := api.PilotSummary{
		Dataset: t.Slug, Goal: t.Goal, Package: t.Package, Warnings: t.Warnings,
		Recordings: append([]string{}, t.FromRecordings...), Variables: append([]string{}, p.Variables...),
		Common: []string{}, Partial: []api.PilotSharedStep{},
	}
	if len(t.steps) > 0 {
		summary.Common = append(summary.Common, t.steps[0].Intent)
	}
	for _, step := range t.ballot {
		if len(step.SeenIn) == len(t.paths) {
			summary.Common = append(summary.Common, step.Words)
		} else {
			summary.Partial = append(summary.Partial, step)
		}
	}
	return summary
}

func (t *trainer) train(dataset api.Dataset, recordings []api.Recording) (api.Program, error) {
	t.ProgramInfo = api.ProgramInfo{
		Slug: dataset.Slug, Name: dataset.Name, Goal: dataset.Description, Warnings: []string{},
		Package: cmp.Or(dataset.Package, mainPackage(recordings)),
	}
	for _, r := range recordings {
		t.admit(r)
	}
	switch n := len(t.paths); {
	case n == 0:
		return api.Program{}, api.Errorf(api.CodeConflict, "the dataset %s has no recording to train from; make one with `sf auto record start %[1]s ID`", t.Slug)
	case t.Package == "":
		return api.Program{}, api.Errorf(api.CodeConflict, "the recordings of %s do not show which app they are about; begin one with `sf auto record launch ID PACKAGE`", t.Slug)
	case n < quorum:
		t.warn("with fewer than %d recordings a mistake cannot be outvoted, and this has %d", quorum, n)
	}
	sortByAgreement(t.paths)
	t.launch()
	columns := align(t.paths)
	t.vote(columns)
	if len(t.steps) == 1 && len(columns) > 0 {
		return api.Program{}, api.Errorf(api.CodeConflict, "the recordings of %s have no step in common; `sf auto datasets show %[1]s` lists them: remove those of another goal", t.Slug)
	}
	return t.program(), nil
}

type trainer struct {
	api.ProgramInfo
	paths []*path
	steps []*agreed
	// ballot has every step that was voted on.
	ballot []api.PilotSharedStep
}

func (t *trainer) warn(format string, args ...any) {
	t.Warnings = append(t.Warnings, fmt.Sprintf(format, args...))
}

// mainPackage returns the app that most recordings launch first or, failing that, are mostly in.
func mainPackage(recordings []api.Recording) string {
	var launched, used []string
	for _, r := range recordings {
		if i := slices.IndexFunc(r.Steps, func(s api.RecordedStep) bool { return s.Kind == api.TaughtLaunch }); i >= 0 {
			launched = append(launched, r.Steps[i].Package)
		}
		for _, s := range slices.Backward(r.Steps) { // in a tie, not the home screen
			if s.Package != "" {
				used = append(used, s.Package)
			}
		}
	}
	itself := func(s string) string { return s }
	return cmp.Or(commonest(launched, itself), commonest(used, itself))
}

func (t *trainer) admit(r api.Recording) {
	switch {
	case r.State == api.RecordingActive:
		t.warn("%s is left out: it is still being recorded", r.ID)
		return
	case r.State == api.RecordingDamaged:
		t.warn("%s is left out: its file cannot be read", r.ID)
		return
	case len(r.Steps) == 0:
		return
	}
	p := newPath(r, t.Package)
	if p.cut {
		t.warn("%s was interrupted, so it has no vote on what follows its last step", r.ID)
	}
	if p.before > 0 {
		t.warn("%s: the launch takes the place of %s made outside the app", r.ID, count(p.before, "step"))
	}
	t.paths = append(t.paths, p)
}

// launch adds the step that gives every run the same start.
func (t *trainer) launch() {
	a := &agreed{}
	a.Kind, a.Package, a.Fresh, a.SeenIn = api.TaughtLaunch, t.Package, true, []string{}
	var launches column
	for _, p := range t.paths {
		t.FromRecordings = append(t.FromRecordings, p.id)
		if p.launch != nil {
			launches, a.SeenIn = append(launches, p.launch), append(a.SeenIn, p.id)
		}
	}
	sortIDs(a.SeenIn)
	a.Activity = commonest(launches, func(s *step) string { return s.Activity })
	a.ID, a.Intent = 1, Intent(a.TaughtStep)
	t.steps = append(t.steps, a)
}

// vote keeps the columns that at least half the recordings have.
func (t *trainer) vote(columns []column) {
	// Of each path: how many steps are yet to come, and whether it lacks a kept one.
	left, strays := map[*path]int{}, map[*path]bool{}
	for _, p := range t.paths {
		left[p] = len(p.steps)
	}
	dropped := map[*path][]string{} // since the last step that was kept
	for _, c := range columns {
		voters := slices.DeleteFunc(slices.Clone(t.paths), func(p *path) bool { return p.cut && left[p] == 0 })
		keep := 2*len(c) >= len(voters)
		elected := c.elect()
		t.ballot = append(t.ballot, api.PilotSharedStep{Words: elected.Intent, SeenIn: elected.SeenIn, Kept: keep})
		for _, s := range c {
			if left[s.path]--; !keep {
				dropped[s.path] = append(dropped[s.path], s.Intent)
			}
		}
		if !keep {
			continue
		}
		t.reportDropped(dropped)
		t.keep(elected, c, len(voters))
		for _, p := range voters {
			strays[p] = strays[p] || !slices.ContainsFunc(c, func(s *step) bool { return s.path == p })
		}
	}
	t.reportDropped(dropped)
	if whole := slices.DeleteFunc(slices.Clone(t.paths), func(p *path) bool { return strays[p] }); 2*len(whole) < len(t.paths) {
		t.warn("the recordings do not agree on one path: %d of %d have all of these steps; read the flow, or record the goal again", len(whole), len(t.paths))
	}
}

func (t *trainer) keep(a *agreed, c column, voters int) {
	a.ID, a.Optional, a.voters = len(t.steps)+1, len(c) < voters, voters
	t.steps = append(t.steps, a)
	this := fmt.Sprintf("step %d, %s,", a.ID, a.Intent)
	if a.Optional {
		t.warn("%s is optional: %d of %d recordings have it", this, len(c), voters)
	}
	if a.Selector == "" && (a.Kind == api.TaughtTap || a.Kind == api.TaughtLongPress) {
		t.warn("%s goes by position only, and will miss on another layout", this)
	} else if a.note != "" {
		t.warn("%s may not replay well: %s", this, a.note)
	}
	if a.Selector != "" && slices.ContainsFunc(c, func(s *step) bool { return s.Selector != "" && !slices.Contains(s.Candidates, a.Selector) }) {
		t.warn("%s was something else in another recording: %s", this, strings.Join(a.Alternatives, ", "))
	}
}

// reportDropped warns of the steps that were outvoted at one place, and forgets them.
func (t *trainer) reportDropped(dropped map[*path][]string) {
	const shown = 5
	for _, p := range t.paths {
		if intents := dropped[p]; len(intents) > shown {
			t.warn("%s: dropped after step %d: %s; and %d more", p.id, len(t.steps), strings.Join(intents[:shown], "; "), len(intents)-shown)
		} else if len(intents) > 0 {
			t.warn("%s: dropped after step %d: %s", p.id, len(t.steps), strings.Join(intents, "; "))
		}
	}
	if 2*len(dropped) > len(t.paths) {
		t.warn("the recordings do not agree on one path: after step %d, %d of %d do something that the others do not, so a step may be missing", len(t.steps), len(dropped), len(t.paths))
	}
	clear(dropped)
}

func (t *trainer) program() api.Program {
	p := api.Program{ProgramInfo: t.ProgramInfo}
	p.Variables = []string{}
	for _, a := range t.steps {
		p.Steps = append(p.Steps, a.ProgramStep)
		p.Screen = cmp.Or(p.Screen, a.Screen)
		for _, name := range a.variables() {
			if !slices.Contains(p.Variables, name) && !IsBuiltin(name) {
				p.Variables = append(p.Variables, name)
			}
		}
	}
	p.Flow = write(p.ProgramInfo, t.steps)
	return p
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
