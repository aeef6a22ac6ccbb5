package train

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

const (
	// optionalWait is how many seconds a run waits for a step that may not come.
	optionalWait = 3
	// maxWarnings is how many of them the flow repeats.
	maxWarnings = 20
	// The flow's own defaults, which need not be written.
	usualSwipes, usualHold, usualSwipe = 10, 700, 300
)

// writer writes a flow for a person to read and edit.
type writer struct {
	text, recorded strings.Builder
	pkg            string
	activity       string            // the last that a comment named
	likes          map[string]string // names by signature
	taken          map[string]bool
}

func write(p api.ProgramInfo, steps []*agreed) string {
	w := &writer{pkg: p.Package, likes: map[string]string{}, taken: map[string]bool{}}
	w.head(p)
	w.line(0, "steps:")
	for len(steps) > 0 {
		n := branchLength(steps)
		w.steps(steps[:n])
		steps = steps[n:]
	}
	if w.recorded.Len() > 0 {
		w.line(0, "")
		w.line(0, `# What each element was like. If a step's own is not on the screen, the matcher`)
		w.line(0, `# looks for it by this. Remove a "like" to demand the exact element.`)
		w.line(0, "recorded:")
	}
	return w.text.String() + w.recorded.String()
}

func (w *writer) line(depth int, text string) {
	w.text.WriteString(strings.Repeat("  ", depth) + text + "\n")
}

func (w *writer) head(p api.ProgramInfo) {
	from := slices.Clone(p.FromRecordings)
	sortIDs(from)
	w.line(0, comment(fmt.Sprintf("Trained from %s: %s.", count(len(from), "recording"), strings.Join(from, ", "))))
	w.line(0, "# This file is what runs, and you can edit it. Training then needs --force to replace it.")
	for _, warning := range p.Warnings[:min(len(p.Warnings), maxWarnings)] {
		w.line(0, comment("Warning: "+warning))
	}
	w.line(0, "name: "+Scalar(p.Slug))
	if p.Goal != "" {
		w.line(0, "description: "+Quote(p.Goal))
	}
	w.line(0, "package: "+Scalar(p.Package))
	if len(p.Variables) > 0 {
		w.line(0, "variables: # give each with --var or --secret, or store it with `sf auto values set`")
	}
	for _, name := range p.Variables {
		w.line(1, Scalar(name)+": null")
	}
}

var plainWord = regexp.MustCompile(`^[a-zA-Z][\w.-]*$`)

// Scalar quotes s unless it is a word that YAML takes as it is.
func Scalar(s string) string {
	if plainWord.MatchString(s) && !slices.Contains([]string{"null", "true", "false"}, strings.ToLower(s)) {
		return s
	}
	return Quote(s)
}

// branchLength returns how many of the first steps stand or fall together. A
// key cannot be absent, so an optional Back would be pressed even where the tap
// that it undoes was skipped.
func branchLength(steps []*agreed) int {
	first, n := steps[0], 1
	if !first.Optional || first.Selector == "" || first.Scroll != "" {
		return 1
	}
	for i := 1; i < len(steps) && slices.Equal(steps[i].SeenIn, first.SeenIn); i++ {
		if steps[i].Selector == "" {
			n = i + 1
		}
	}
	return n
}

// steps writes one step, or several as a branch.
func (w *writer) steps(steps []*agreed) {
	first := steps[0]
	if first.Kind != api.TaughtLaunch && first.Activity != "" && first.Activity != w.activity {
		w.activity = first.Activity
		w.line(0, "")
		w.line(1, comment("In "+first.Activity[strings.LastIndex(first.Activity, ".")+1:]))
	}
	if first.Optional {
		w.line(1, comment(fmt.Sprintf("Only in %s, of %d recordings.", strings.Join(first.SeenIn, ", "), first.voters)))
	}
	if len(steps) == 1 {
		w.step(1, first, first.Optional && first.Selector != "")
		return
	}
	w.line(1, "- if: "+first.Selector)
	w.line(2, fmt.Sprint("timeout: ", optionalWait))
	w.line(2, "then:")
	for _, a := range steps {
		w.step(3, a, false)
	}
}

func (w *writer) step(depth int, a *agreed, optional bool) {
	put := func(lines ...string) {
		if optional {
			lines = append(lines, "optional: true")
		}
		if wait := cmp.Or(a.Seconds, when(optional, optionalWait)); wait > 0 && a.Selector != "" {
			lines = append(lines, fmt.Sprintf("timeout: %g", wait))
		}
		w.line(depth, "- "+lines[0])
		for _, beside := range lines[1:] {
			w.line(depth+1, beside)
		}
	}
	if len(a.Alternatives) > 0 {
		w.line(depth, comment("Also recorded as "+strings.Join(a.Alternatives, ", ")))
	}
	if a.Selector == "" && (a.Kind == api.TaughtTap || a.Kind == api.TaughtLongPress) {
		w.line(depth, "# By position: nothing there has a name.")
	}
	if a.swipes > 0 && a.Selector != "" {
		put(w.scrollTo(a)...)
	}
	put(w.action(a, optional)...)
}

func (w *writer) scrollTo(a *agreed) []string {
	lines := []string{"scroll_to: " + w.element(a)}
	if a.Scroll != "down" {
		lines = append(lines, "direction: "+Scalar(a.Scroll))
	}
	if a.In != "" {
		lines = append(lines, "in: "+a.In)
	}
	// A person flings, and covers several of a run's careful swipes with one.
	if swipes := 4 * a.swipes; swipes > usualSwipes {
		lines = append(lines, fmt.Sprint("max_swipes: ", min(swipes, 500)))
	}
	return lines
}

// action returns a step's action, and the keys that go beside it.
func (w *writer) action(a *agreed, optional bool) []string {
	switch a.Kind {
	case api.TaughtTap:
		return []string{"tap: " + w.element(a)}
	case api.TaughtLongPress:
		if a.Millis != 0 && a.Millis != usualHold {
			return []string{"long_press: " + w.element(a), fmt.Sprint("ms: ", a.Millis)}
		}
		return []string{"long_press: " + w.element(a)}
	case api.TaughtSwipe:
		return []string{"swipe: " + mapping("from: "+point(a.Device, a.Screen), "to: "+point(a.To, a.Screen),
			only(a.Millis != 0 && a.Millis != usualSwipe, fmt.Sprint("ms: ", a.Millis)))}
	case api.TaughtType:
		into := ""
		if a.Selector != "" {
			into = "into: " + w.element(a)
		}
		return []string{"type: " + mapping("text: "+typed(a.TaughtStep), into,
			only(a.Clear, "clear: true"), only(a.Enter, "enter: true"), only(a.Secret, "secret: true"))}
	case api.TaughtKey:
		if key := strings.ToLower(a.Key); key == "back" || key == "home" {
			return []string{key}
		}
		return []string{"key: " + Scalar(a.Key)}
	case api.TaughtLaunch:
		terms := mapping(only(a.Package != w.pkg, "package: "+Scalar(a.Package)), only(a.Activity != "", "activity: "+element.Quote(a.Activity)), only(a.Fresh, "fresh: true"))
		return []string{strings.TrimSuffix("launch: "+terms, ": {}")}
	}
	switch {
	case a.Selector == "":
		return []string{fmt.Sprintf("sleep: %g", a.Seconds)}
	case a.Kind == api.TaughtAssert && !optional: // an assert is never skipped
		return []string{"assert: " + a.Selector}
	}
	return []string{"wait_for: " + a.Selector}
}

// element writes a step's element, and files its signature.
func (w *writer) element(a *agreed) string {
	switch {
	case a.Selector == "":
		return "{at: " + point(a.Device, a.Screen) + "}"
	// What is like the note "{title}" is another note, and what is only like the
	// thing that should show does not show it.
	case a.signature == nil, len(variablesIn(a.Selector)) > 0, a.Kind == api.TaughtAssert, a.Kind == api.TaughtWait:
		return a.Selector
	}
	body := a.signature.YAML()
	if w.likes[body] == "" {
		if w.recorded.Len() > flow.MaxBytes/2 {
			return a.Selector // a flow has a limit, and can do without
		}
		w.likes[body] = w.newName(a)
		w.recorded.WriteString("  " + w.likes[body] + ":\n")
		for line := range strings.Lines(body) {
			w.recorded.WriteString("    " + line)
		}
	}
	return withLike(a.Selector, w.likes[body])
}

func (w *writer) newName(a *agreed) string {
	const limit = 24
	s := a.signature
	base := cmp.Or(Slug(s.Text, limit), Slug(s.Desc, limit), Slug(s.ID, limit), Slug(s.Hint, limit), Slug(s.Class, limit), "element")
	if Scalar(base) != base {
		base = "the-" + base
	}
	name := base
	for n := 2; w.taken[name]; n++ {
		name = fmt.Sprint(base, "-", n)
	}
	w.taken[name] = true
	return name
}

// mapping writes the terms that are not empty on one line.
func mapping(terms ...string) string {
	return "{" + strings.Join(slices.DeleteFunc(terms, func(t string) bool { return t == "" }), ", ") + "}"
}

func only(condition bool, term string) string {
	if condition {
		return term
	}
	return ""
}
