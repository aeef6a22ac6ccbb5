// Package flow reads and checks flows: the YAML files that list what to do on
// an Android. Package engine runs them. The format is in docs/flows.md.
package flow

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/platform/textfile"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// MaxBytes is the size of the largest flow.
const MaxBytes = 256 << 10

// MaxText is the length, in bytes, of the longest text or value of a variable.
const MaxText = 4096

const (
	maxSteps     = 2000 // nested ones included
	maxNesting   = 12   // of steps, of conditions, and of elements
	maxVariables = 200
	maxName      = 64
	maxTags      = 100
	maxTimeout   = 24 * time.Hour
)

// OnUnknown is what a run does when a step does not find what it needs. The
// zero value fails the run.
type OnUnknown string

// The choices besides failing.
const (
	Stop     OnUnknown = "stop"     // wait for a person
	Continue OnUnknown = "continue" // skip the step, with a warning
)

// Flow is a checked flow. It is never changed, so many runs can share it.
type Flow struct {
	Name        string
	Description string
	File        string // as its reader named it
	Tags        []string
	// Package is the app that the flow is about. It may be empty.
	Package Text
	// Variables includes those of the flows that it calls.
	Variables []Variable
	Rules
	OnUnknown OnUnknown
	// StepTimeout and RunTimeout are zero where the flow leaves them to the farm.
	StepTimeout, RunTimeout time.Duration
	Steps                   []Step
	// Warnings are its doubts, and those of the flows that it calls.
	Warnings []string

	// pending holds the checks that have to wait for the variables' values.
	pending []check
	// pools and roles are what it and the flows that it calls need of the farm.
	pools, roles []reference
	// These are the secrets that they name: in a request, as a text to type, and anywhere else.
	sent, typed, strays []reference
	height              int // of its longest chain of calls
}

// Parse reads a flow by itself: its calls are not followed, and cannot be run.
// Its error is an *api.Error with one line, and one api.Problem in
// Detail["problems"], for every mistake in the file.
func Parse(fileName string, data []byte) (*Flow, error) { return Load(fileName, data, nil) }

// Load is Parse that also reads, from src, every flow that is called.
func Load(fileName string, data []byte, src Source) (*Flow, error) {
	f, problems := newLoader(src).root(fileName, data)
	if len(problems) > 0 {
		return nil, ProblemsError(problems)
	}
	return f, nil
}

// Validate gives the verdict on a flow.
func Validate(fileName string, data []byte) api.Validation {
	f, problems := newLoader(nil).root(fileName, data)
	return api.Validation{
		File: fileName, Valid: len(problems) == 0, Name: f.Name, Steps: len(f.Steps),
		Problems: append([]api.Problem{}, problems...), Warnings: f.Warnings,
	}
}

// Problems returns the mistakes that an error like Parse's lists. Any other
// error is one mistake in the file, and nil is none.
func Problems(err error, file string) []api.Problem {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*api.Error](err); ok {
		if problems, ok := e.Detail["problems"].([]api.Problem); ok {
			return problems
		}
	}
	return []api.Problem{{File: file, Message: err.Error()}}
}

// ProblemsError returns an error like Parse's.
func ProblemsError(problems []api.Problem) error {
	lines := make([]string, len(problems))
	for i, p := range problems {
		lines[i] = Placed(p)
	}
	return api.Errorf(api.CodeValidation, "%s", strings.Join(lines, "\n")).With("problems", problems)
}

// Placed words a mistake after as much of its file, line and column as is known.
func Placed(p api.Problem) string {
	place := p.File
	if p.Line > 0 {
		place += fmt.Sprintf(":%d:%d", p.Line, p.Column)
	}
	if place == "" {
		return p.Message
	}
	return strings.TrimPrefix(place, ":") + ": " + p.Message
}

func parse(fileName string, data []byte, l *loader) (*Flow, []api.Problem) {
	p := newParser(fileName, l)
	// The depth leaves room for steps, conditions and elements all at their limit.
	root, err := yamldoc.Parse(data, yamldoc.Limits{Bytes: MaxBytes, Depth: 8 * maxNesting})
	switch line := maestroLine(data); {
	case line > 0 && (err != nil || root.Get("steps") == nil):
		p.report(line, 1, `this is a Maestro flow, where one of ours is needed: that has "package:" for its app, and lists its actions under "steps:"`)
	case err != nil:
		p.reportYAML(err)
	default:
		p.document(root)
	}
	return p.flow, p.sortedProblems()
}

// maestroLine returns the line of the key that heads every Maestro flow, or 0.
func maestroLine(data []byte) int {
	lines := strings.Split(string(textfile.Decode(data[:min(len(data), MaxBytes)])), "\n")
	for i, line := range lines {
		if key, _, ok := strings.Cut(line, ":"); ok && (strings.Trim(key, `"' `) == "appId" && key[0] != ' ' || key == "url") {
			return i + 1
		}
	}
	return 0
}

var flowKeys = []string{
	"version", "name", "description", "package", "tags", "variables", "roles", "overlays", "never_tap", "on_unknown", "timeouts", "steps", "recorded",
}

func (p *parser) document(root *yamldoc.Node) {
	switch root.Kind {
	case yamldoc.Null:
		p.problem(root, `the flow is empty; it needs "steps:" and, below that, lines such as "- tap: Save"`)
		return
	case yamldoc.List:
		p.problem(root, `a flow is not a bare list; put a line "steps:" above it`)
		return
	case yamldoc.Scalar:
		p.problem(root, `this is not a flow; a flow has "steps:" and, below that, lines such as "- tap: Save"`)
		return
	}
	f := p.flow
	m := p.mapping(root, shape{
		name:   "a flow",
		keys:   flowKeys,
		advice: map[string]string{"appid": `write "package"`, "env": `write "variables"`, "timeout": `write "timeouts: {step: SECONDS, run: SECONDS}"`},
	})
	if !p.knowsVersion(m) {
		return
	}
	f.Name = p.name(m.given("name"))
	if n := m.given("description"); n != nil {
		f.Description, _ = p.scalar(n, "description")
	}
	p.declare(m.given("variables"))
	if n := m.given("package"); n != nil {
		p.hasPackage = true
		f.Package = p.checkedText(n, "package", device.CheckPackage)
	}
	if n := m.given("timeouts"); n != nil {
		timeouts := p.mapping(n, shape{name: "timeouts", keys: []string{"step", "run"}})
		f.StepTimeout = timeouts.seconds("step", time.Millisecond, maxTimeout)
		f.RunTimeout = timeouts.seconds("run", time.Millisecond, maxTimeout)
	}
	f.Tags = p.tags(m.given("tags"))
	f.OnUnknown = value(m, "on_unknown", "", "stop or continue", func(n *yamldoc.Node) (OnUnknown, bool) {
		choice := OnUnknown(strings.ToLower(n.Value))
		return choice, choice == Stop || choice == Continue
	})
	p.readRecorded(m.given("recorded"))
	f.Rules = p.rules(m)
	if n := m.required("steps", `"steps:" and, below that, lines such as "- tap: Save"`); n != nil {
		f.Steps = p.steps(n, "steps")
	}
	f.Warnings = placeDoubts(f.File, p.doubts(m, "variables", "roles", "overlays", "never_tap", "steps"))
	for _, called := range p.called {
		for _, warning := range called.Warnings {
			if len(f.Warnings) < maxProblems && !slices.Contains(f.Warnings, warning) {
				f.Warnings = append(f.Warnings, warning)
			}
		}
	}
	p.resolveVariables(root)
	p.checkFixed()
	p.resolveRoles()
}

// version is that of the formats of flows and profiles. A file need not state it.
const version = 1

// knowsVersion refuses a file of a later format, whose other keys are then no mistakes.
func (p *parser) knowsVersion(m mapping) bool {
	n := m.given("version")
	if n == nil {
		return true
	}
	switch v, _ := n.Int(); {
	case v > version:
		p.problems = nil
		p.problem(n, "this is %s of version %d, and this sf reads version %d; upgrade sf", m.name, v, version)
		return false
	case v != version:
		p.problem(n, `version is that of the file's format, not of the app; write "version: %d", or leave it out`, version)
	}
	return true
}

// tags reads a list of words, or one alone.
func (p *parser) tags(n *yamldoc.Node) (tags []string) {
	for _, item := range p.list(n, "tags", maxTags) {
		if tag, ok := p.scalar(item, "a tag"); ok && (tag == "" || len(tag) > maxName || strings.Contains(tag, ",")) {
			p.problem(item, "a tag is 1 to %d characters, without a comma; write several as [smoke, login]", maxName)
		} else if ok {
			tags = append(tags, tag)
		}
	}
	return tags
}

// name reads the flow's name, or makes one of the file's.
func (p *parser) name(n *yamldoc.Node) string {
	if n == nil {
		file := p.flow.File[strings.LastIndexAny(p.flow.File, `/\`)+1:]
		if dot := strings.LastIndexByte(file, '.'); dot > 0 {
			file = file[:dot]
		}
		return slug(file)
	}
	name, ok := p.scalar(n, "name")
	if ok && (name == "" || len(name) > maxName || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "") {
		p.problem(n, "a flow's name is 1 to %d of a-z, 0-9 and -; write %q", maxName, slug(name))
		return slug(name)
	}
	return name
}

func slug(s string) string {
	s = strings.Join(regexp.MustCompile(`[a-z0-9]+`).FindAllString(strings.ToLower(s), maxName), "-")
	if s == "" {
		return "flow"
	}
	return s[:min(len(s), maxName)]
}
