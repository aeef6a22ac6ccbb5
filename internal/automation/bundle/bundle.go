// Package bundle reads the flows of a run, ours and Maestro's, from a file or a
// folder, and packs them with the files that they need.
//
// The CLI reads them from its disk and the daemon from the upload, with the same
// code, so a run is the same wherever it is started from.
package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/maestro"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// The limits on a bundle.
const (
	MaxFlows = 1000
	MaxFiles = 5000
	MaxBytes = 512 << 20
	// MaxText is the size of the largest flow of either format.
	MaxText = max(flow.MaxBytes, maestro.MaxBytes)
	// maxRead bounds the text that is read, with a sub-flow counted for each flow that uses it.
	maxRead = 64 << 20
)

// Options says which flows are wanted, and what to call them.
type Options struct {
	// Name is the file or folder as the user typed it. Every path that is shown starts from it.
	Name                     string
	IncludeTags, ExcludeTags []string
	// Stored returns a stored or built-in flow, for a call that names no file. If
	// it is nil, there are only the built-in ones.
	Stored func(name string) ([]byte, error)
}

// Bundle is the flows of a run.
type Bundle struct {
	// Path is the file or folder that was asked for, among the bundle's files.
	Path   string
	Folder bool
	// Flows has those that run in order first, and the rest by their paths.
	Flows []*Flow
	// Workspace is what a folder's config.yaml says.
	Workspace maestro.Workspace

	opts     Options
	files    *watched
	problems []api.Problem // that belong to no flow
}

// Flow is a flow of either format. If it is sound, one of Own and Maestro is set.
type Flow struct {
	// File is its path as the user would type it.
	File, Name string
	Tags       []string
	// Steps counts those at the top level.
	Steps int
	// Warnings are what is valid, and yet may not be what was meant.
	Warnings []string
	// InOrder is set if config.yaml puts it in the sequence that runs first.
	InOrder bool
	Own     *flow.Flow
	Maestro *maestro.Flow

	text     []byte
	needs    []string
	problems []api.Problem
}

// Load reads the file or folder at name. Its error is an *api.Error with a line,
// and an api.Problem in Detail["problems"], for every mistake in every flow that
// the tags select. Selecting none is an error too.
func Load(files fs.FS, name string, opts Options) (*Bundle, error) {
	return sound(load(files, name, opts))
}

// Text is Load for a flow that has no files beside it.
func Text(text []byte, opts Options) (*Bundle, error) {
	name := path.Base(opts.Name)
	if !fs.ValidPath(name) || name == "." {
		name = "flow"
	}
	b := newBundle(fstest.MapFS{name: {Data: text}}, name, opts)
	b.files.alone = true
	return sound(b.fill())
}

func sound(b *Bundle) (*Bundle, error) {
	if problems := b.allProblems(); len(problems) > 0 {
		return nil, problemsError(problems)
	}
	return b, nil
}

func newBundle(files fs.FS, name string, opts Options) *Bundle {
	opts.Name = cmp.Or(opts.Name, name)
	return &Bundle{Path: name, opts: opts, files: &watched{files: files, asked: map[string]bool{}}}
}

func load(files fs.FS, name string, opts Options) *Bundle { return newBundle(files, name, opts).fill() }

func (b *Bundle) fill() *Bundle {
	defer b.files.stop()
	info, err := fs.Stat(b.files, b.Path)
	if err != nil {
		return b.refuse("%s", unreadable(err))
	}
	names := []string{b.Path}
	if b.Folder = info.IsDir(); b.Folder {
		if b.Workspace, err = maestro.ReadWorkspace(b.files, b.Path); err != nil {
			b.problems = b.shown(flow.Problems(err, b.Path))
			return b
		}
		names = slices.DeleteFunc(b.Workspace.Flows, func(name string) bool { return strings.HasPrefix(path.Base(name), ".") })
	}
	switch {
	case len(names) == 0:
		b.problems = []api.Problem{{Message: b.opts.Name + ` is a folder that holds no flow; only its own .yaml files run, unless it has a config.yaml with flows: ["**"]`}}
		return b
	case len(names) > MaxFlows:
		return b.refuse("the folder has %d flows, and the limit is %d; split it", len(names), MaxFlows)
	}
	var tags []string
	for _, name := range names {
		f, tagged := b.read(name)
		if b.files.spent() {
			b.Flows = nil
			return b.refuse("the flows are too large together: the limit is %d MiB, with a sub-flow counted for each flow that uses it; split the folder", maxRead>>20)
		}
		if tags = append(tags, f.Tags...); !tagged || b.Workspace.Selects(f.Tags, b.opts.IncludeTags, b.opts.ExcludeTags) {
			b.Flows = append(b.Flows, f)
		}
	}
	if len(b.Flows) == 0 {
		return b.refuse("the tags select no flow%s", b.tagAdvice(tags))
	}
	return b.order()
}

func (b *Bundle) refuse(format string, args ...any) *Bundle {
	b.problems = append(b.problems, api.Problem{File: b.opts.Name, Message: fmt.Sprintf(format, args...)})
	return b
}

func (b *Bundle) tagAdvice(tags []string) string {
	slices.Sort(tags)
	if tags = slices.Compact(tags); len(tags) == 0 {
		return "; none has a tag"
	}
	for _, wanted := range b.opts.IncludeTags {
		if hint := suggest.Hint(wanted, tags); hint != "" && !slices.Contains(tags, wanted) {
			return hint
		}
	}
	return fmt.Sprintf("; the tags in use are %.300s", strings.Join(tags, ", "))
}

// read reads one flow. tagged is false if it is too broken to say which tags it has.
func (b *Bundle) read(name string) (f *Flow, tagged bool) {
	f = &Flow{File: b.Show(name), needs: []string{name}}
	var err error
	if f.text, err = b.files.read(name); err != nil {
		f.problems = []api.Problem{{File: f.File, Message: unreadable(err)}}
		return f, false
	}
	if maestro.Detect(f.text) {
		if f.Maestro, err = maestro.Load(b.files, name); err == nil {
			f.Name, f.Tags, f.needs, f.Steps = f.Maestro.Name, f.Maestro.Tags, f.Maestro.Files, f.Maestro.Steps
			f.Warnings = f.Maestro.Warnings
			return f, true
		}
		f.problems = b.shown(flow.Problems(err, name))
	} else {
		calls := &source{bundle: b, paths: map[string]string{f.File: name}}
		if f.Own, err = flow.Load(f.File, f.text, calls); err == nil {
			f.Name, f.Tags, f.needs, f.Steps = f.Own.Name, f.Own.Tags, append(f.needs, calls.found...), len(f.Own.Steps)
			f.Warnings = f.Own.Warnings
			return f, true
		}
		f.problems = flow.Problems(err, f.File)
	}
	// Flows for another platform may hold anything, and tags are how they are left out.
	f.Tags, tagged = peekTags(f.text)
	return f, tagged
}

func peekTags(text []byte) (tags []string, ok bool) {
	parts, _ := yamldoc.ParseForeign(text, yamldoc.Limits{Bytes: MaxText, Depth: 100})
	if len(parts) == 0 || parts[0].Kind != yamldoc.Map {
		return nil, false
	}
	for _, field := range parts[0].Fields {
		if strings.EqualFold(field.Key.Value, "tags") {
			for _, n := range append([]*yamldoc.Node{field.Value}, field.Value.Items...) {
				if n.Kind == yamldoc.Scalar {
					tags = append(tags, n.Value)
				}
			}
		}
	}
	return tags, true
}

// order puts first the flows that config.yaml has run in sequence.
func (b *Bundle) order() *Bundle {
	if len(b.allProblems()) > 0 {
		return b // a broken flow has no name to go by
	}
	names := make([]string, len(b.Flows))
	for i, f := range b.Flows {
		names[i] = f.Name
	}
	workspace := b.Workspace
	workspace.Config = b.Show(workspace.Config)
	sequence, err := workspace.Sequence(names)
	if err != nil {
		b.problems = []api.Problem{{Message: err.Error()}}
	}
	var first []*Flow
	for _, i := range sequence {
		b.Flows[i].InOrder = true
		first = append(first, b.Flows[i])
	}
	b.Flows = slices.Concat(first, slices.DeleteFunc(b.Flows, func(f *Flow) bool { return f.InOrder }))
	return b
}

// Show returns the path of one of the bundle's files as the user would type it.
func (b *Bundle) Show(name string) string {
	switch name {
	case "":
		return ""
	case b.Path:
		return b.opts.Name
	}
	from, shown := b.Path, b.opts.Name
	if !b.Folder {
		from, shown = path.Dir(from), path.Dir(shown)
	}
	for from != "." && from != name && !strings.HasPrefix(name, from+"/") {
		from, shown = path.Dir(from), path.Join(shown, "..")
	}
	return path.Join(shown, strings.TrimPrefix(name+"/", from+"/"))
}

func unreadable(err error) string {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	return "it cannot be read: " + err.Error()
}
