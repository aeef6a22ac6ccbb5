// Package flow reads and checks flows: the YAML files that list what to do on
// an Android. Package engine runs them. The format is in docs/flows.md.
package flow

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/platform/textfile"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// MaxBytes is the size of the largest flow.
const MaxBytes = 256 << 10

const (
	maxSteps     = 2000 // nested ones included
	maxNesting   = 12   // of steps, of conditions, and of elements
	maxVariables = 200
	maxName      = 64
	maxText      = 4096 // bytes in one text or one variable's value
	maxTimeout   = 24 * time.Hour
)

// Flow is a checked flow. It is never changed, so many runs can share it.
type Flow struct {
	Name        string
	Description string
	// Package is the app that the flow is about. It may be empty.
	Package   Text
	Variables []Variable
	// StepTimeout and RunTimeout are zero where the flow leaves them to the farm.
	StepTimeout, RunTimeout time.Duration
	Steps                   []Step

	file string
	// pending holds the checks that have to wait for the variables' values.
	pending []check
}

// Parse reads a flow. Its error is an *api.Error with one line, and one
// api.Problem in Detail["problems"], for every mistake in the file.
func Parse(fileName string, data []byte) (*Flow, error) {
	f, problems := parse(fileName, data)
	if len(problems) > 0 {
		return nil, problemsError(problems)
	}
	return f, nil
}

// Validate gives the verdict on a flow.
func Validate(fileName string, data []byte) api.Validation {
	f, problems := parse(fileName, data)
	return api.Validation{
		File: fileName, Valid: len(problems) == 0, Name: f.Name, Steps: len(f.Steps),
		Problems: append([]api.Problem{}, problems...),
	}
}

func problemsError(problems []api.Problem) error {
	lines := make([]string, len(problems))
	for i, p := range problems {
		place := p.File
		if p.Line > 0 {
			place += fmt.Sprintf(":%d:%d", p.Line, p.Column)
		}
		lines[i] = p.Message
		if place != "" {
			lines[i] = strings.TrimPrefix(place, ":") + ": " + p.Message
		}
	}
	return api.Errorf(api.CodeValidation, "%s", strings.Join(lines, "\n")).With("problems", problems)
}

func parse(fileName string, data []byte) (*Flow, []api.Problem) {
	p := &parser{flow: &Flow{file: fileName}, uses: map[string]*use{}}
	// The depth leaves room for steps, conditions and elements all at their limit.
	root, err := yamldoc.Parse(data, yamldoc.Limits{Bytes: MaxBytes, Depth: 8 * maxNesting})
	switch line := maestroLine(data); {
	case line > 0 && (err != nil || root.Get("steps") == nil):
		p.report(line, 1, `this is a Maestro flow, which is not supported by this version; write "package:" for its app and list its commands under "steps:"`)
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
		name:        "a flow",
		keys:        []string{"name", "description", "package", "variables", "timeouts", "steps"},
		unsupported: []string{"overlays", "never_tap", "on_unknown", "roles"},
		advice:      map[string]string{"appid": `write "package"`, "env": `write "variables"`, "timeout": `write "timeouts: {step: SECONDS, run: SECONDS}"`},
	})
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
	if n := m.required("steps", `"steps:" and, below that, lines such as "- tap: Save"`); n != nil {
		f.Steps = p.steps(n, "steps")
	}
	p.resolveVariables(root)
}

// name reads the flow's name, or makes one of the file's.
func (p *parser) name(n *yamldoc.Node) string {
	if n == nil {
		file := p.flow.file[strings.LastIndexAny(p.flow.file, `/\`)+1:]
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
