// Package maestro reads and plays the flows of Maestro (mobile.dev), as its
// version 2.8 does on Android. What is honoured, and how, is in docs/maestro.md.
package maestro

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// MaxBytes is the size of the largest flow, script or config.yaml.
const MaxBytes = 512 << 10

const (
	maxNesting   = 16 // of commands in a file, of selectors, and of sub-flows
	maxFiles     = 2000
	maxTotal     = 5 << 20 // bytes in a flow's sub-flows and scripts
	maxCommands  = 20_000  // with each sub-flow counted as often as it is named
	maxText      = 64 << 10
	maxMedia     = 256 << 20
	maxReference = 32 << 20 // bytes in a screenshot to compare with
)

// Flow is a checked flow. It is never changed, so many runs can share it.
type Flow struct {
	// Name is the flow's own, or its file's without the extension.
	Name string
	Tags []string
	// Steps counts the commands at the top level, those of its hooks too.
	Steps int
	// Properties are the flow's notes for a JUnit report.
	Properties map[string]string
	// Files holds every file that a run needs, the flow's own among them, sorted.
	Files []string
	// Warnings are for each run's report.
	Warnings []string

	root  *file
	files fs.FS
	texts map[string][]byte // of its flows and scripts
}

var (
	headKey  = regexp.MustCompile(`(?m)^(?:\{.*)?["']?(?:appId|url)["']?[ \t]*:`)
	stepsKey = regexp.MustCompile(`(?m)^["']?(?i:steps)["']?[ \t]*:`)
	// twoParts finds a key, then a line of ---, then a list.
	twoParts = regexp.MustCompile(`(?ms)^[^#\n]*:.*^---[ \t]*(?:#[^\n]*)?\n(?:[ \t]*(?:#[^\n]*)?\n)*[ \t]*[-\[]`)
)

// Detect reports whether a file is meant as a Maestro flow, valid or not.
func Detect(data []byte) bool {
	text := textfile.Decode(data[:min(len(data), MaxBytes)])
	return !stepsKey.Match(text) && (headKey.Match(text) || twoParts.Match(text))
}

// Load reads the flow at name, with its sub-flows and scripts. A run reads media
// and screenshots from files, which must last as long. The error is an
// *api.Error with one line, and one api.Problem in Detail["problems"], for every
// mistake, missing file and command that cannot be honoured.
func Load(files fs.FS, name string) (*Flow, error) {
	l := newLoader(files)
	root := l.root(name)
	if len(l.problems) > 0 {
		return nil, flow.ProblemsError(l.sortedProblems())
	}
	return &Flow{
		Name: root.name, Tags: root.tags, Properties: root.properties, Files: slices.Sorted(maps.Keys(l.needed)),
		Steps: len(root.onStart) + len(root.commands) + len(root.onComplete), root: root, files: files, texts: l.texts, Warnings: l.warnings,
	}, nil
}

var (
	shellVariable = regexp.MustCompile(`\bMAESTRO_\w+`)
	runVariables  = []string{"MAESTRO_FILENAME", "MAESTRO_DEVICE_UDID", "MAESTRO_SHARD_ID", "MAESTRO_SHARD_INDEX"}
)

// ShellVariables returns the names that the flow mentions, of those that Maestro
// takes from the shell's environment.
func (f *Flow) ShellVariables() (names []string) {
	for _, text := range f.texts {
		names = append(names, shellVariable.FindAllString(string(textfile.Decode(text)), -1)...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return slices.Contains(runVariables, name) })
}

// stem returns a file's name without its folder and extension.
func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }
