package maestro

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// maxEntries is how many files and folders are looked through for flows or screenshots.
const maxEntries = 100_000

// Workspace is a folder of flows, as its config.yaml describes it.
type Workspace struct {
	// Config is the path of its config.yaml, or "" if it has none.
	Config string
	// Flows holds the sorted paths of the YAML files that "flows" selects: by
	// default, those in the folder itself. They have not been read.
	Flows []string
	// IncludeTags and ExcludeTags add to those of the run. See Selects.
	IncludeTags, ExcludeTags []string
	// Order names flows that run one after another, before the rest. See Sequence.
	Order []string
	// ContinueOnFailure is false if a failure among those ends the sequence.
	ContinueOnFailure bool
}

// configKeys are all that a config.yaml may hold. The last five are for Maestro's cloud and its own reports.
var configKeys = []string{"flows", "includeTags", "excludeTags", "executionOrder", "platform", "baselineBranch", "notifications", "disableRetries", "testOutputDir"}

// ReadWorkspace reads the folder dir, which need not have a config.yaml. Its error is as Load's.
func ReadWorkspace(files fs.FS, dir string) (Workspace, error) {
	w := Workspace{ContinueOnFailure: true}
	p := &parser{loader: newLoader(files), file: &file{path: dir}}
	var globs []*yamldoc.Node
	for _, name := range []string{path.Join(dir, "config.yaml"), path.Join(dir, "config.yml")} {
		data, err := p.text(name)
		if _, missing := errors.AsType[missingError](err); missing {
			continue
		}
		w.Config, p.file.path = name, name
		if err != nil {
			p.problem(&yamldoc.Node{}, "%v", err)
		} else if documents, _ := p.documents(data); len(documents) > 0 {
			globs = w.read(p.options(documents[0], "config.yaml"))
		}
		break
	}
	if len(p.problems) == 0 {
		w.Flows = p.flowsIn(dir, globs)
	}
	if len(p.problems) > 0 {
		return Workspace{}, flow.ProblemsError(p.sortedProblems())
	}
	return w, nil
}

func (w *Workspace) read(o *options) (globs []*yamldoc.Node) {
	o.unknown, o.known = tolerateNew, slices.Clone(configKeys)
	defer o.finish()
	for _, tag := range o.oneOrMore("includeTags") {
		w.IncludeTags = append(w.IncludeTags, tag.Value)
	}
	for _, tag := range o.oneOrMore("excludeTags") {
		w.ExcludeTags = append(w.ExcludeTags, tag.Value)
	}
	if n := o.get("executionOrder"); n != nil {
		order := o.options(n, "executionOrder")
		w.Order, w.ContinueOnFailure = order.texts("flowsOrder"), fixedOr(order, "continueOnFailure", truth, true)
		order.finish()
	}
	return o.oneOrMore("flows")
}

// oneOrMore returns the single values of a list, or the one that stands in its place.
func (o *options) oneOrMore(key string) []*yamldoc.Node {
	if n := o.get(key); n != nil && n.Kind == yamldoc.Scalar {
		return []*yamldoc.Node{n}
	}
	return slices.DeleteFunc(slices.Clone(o.list(key)), func(n *yamldoc.Node) bool {
		_, ok := o.scalar(n, "an item of "+key)
		return !ok
	})
}

func (p *parser) flowsIn(dir string, globs []*yamldoc.Node) (flows []string) {
	var include, exclude []*regexp.Regexp
	for _, n := range globs {
		glob, negated := strings.CutPrefix(n.Value, "!")
		switch re, err := compileGlob(glob); {
		case err != nil:
			p.problem(n, "%.80q is no pattern for files; close each [ and {", n.Value)
		case negated:
			exclude = append(exclude, re)
		default:
			include = append(include, re)
		}
	}
	consider := func(name string) {
		relative := strings.TrimPrefix(name, dir+"/")
		matches := func(re *regexp.Regexp) bool { return re.MatchString(relative) }
		if (len(globs) == 0 || slices.ContainsFunc(include, matches)) && !slices.ContainsFunc(exclude, matches) && p.isFlow(name) {
			flows = append(flows, name)
		}
	}
	var err error
	if len(globs) > 0 {
		err = walk(p.files, dir, consider)
	} else {
		var entries []fs.DirEntry
		entries, err = fs.ReadDir(p.files, dir)
		for _, entry := range entries {
			consider(path.Join(dir, entry.Name()))
		}
	}
	switch {
	case err != nil:
		p.problem(&yamldoc.Node{}, "the folder cannot be read: %v", err)
	case len(flows) == 0 && len(globs) > 0 && len(p.problems) == 0:
		p.problem(globs[0], `these patterns select no flow; "*" means the flows beside this file, "**" all below it, and "!" only takes away`)
	}
	slices.Sort(flows)
	return flows
}

// isFlow takes any YAML file for a flow, unless it is a workspace's settings.
func (p *parser) isFlow(name string) bool {
	if ext := strings.ToLower(path.Ext(name)); ext != ".yaml" && ext != ".yml" || stem(name) == "config" {
		return false
	}
	if info, err := fs.Stat(p.files, name); err == nil && !info.Mode().IsRegular() {
		return false
	}
	data, err := readFile(p.files, name, MaxBytes)
	if err != nil || Detect(data) {
		return true
	}
	root, err := yamldoc.Parse(data, yamldoc.Limits{})
	return err != nil || root.Kind != yamldoc.Map || slices.ContainsFunc(root.Fields, func(f yamldoc.Field) bool { return !slices.Contains(configKeys, f.Key.Value) })
}

// walk visits the files below dir.
func walk(files fs.FS, dir string, visit func(name string)) error {
	seen := 0
	return fs.WalkDir(files, dir, func(name string, entry fs.DirEntry, err error) error {
		switch seen++; {
		case err != nil:
			return err
		case seen > maxEntries:
			return fmt.Errorf("%s holds over %d files; keep the flows in a folder of their own", dir, maxEntries)
		case !entry.IsDir():
			visit(name)
		case entry.Name() == ".git" || entry.Name() == "node_modules":
			return fs.SkipDir
		}
		return nil
	})
}

var globPart = regexp.MustCompile(`(?s)\*\*|\[[^\]]+]|\\.|.`)

// compileGlob reads Java's kind, where ** crosses folders even within a name.
func compileGlob(glob string) (*regexp.Regexp, error) {
	inGroup := false
	return regexp.Compile("^(?s:" + globPart.ReplaceAllStringFunc(strings.TrimPrefix(glob, "./"), func(part string) string {
		switch {
		case part == "**":
			return ".*"
		case part == "*":
			return "[^/]*"
		case part == "?":
			return "[^/]"
		case part == "{" && !inGroup:
			inGroup = true
			return "(?:"
		case part == "," && inGroup:
			return "|"
		case part == "}" && inGroup:
			inGroup = false
			return ")"
		case part[0] == '[':
			return strings.Replace(part, "[!", "[^", 1)
		}
		return regexp.QuoteMeta(strings.TrimPrefix(part, `\`))
	}) + ")$")
}

// Selects reports whether a flow with these tags runs, given the run's own lists.
func (w Workspace) Selects(tags, include, exclude []string) bool {
	hasAny := func(wanted []string) bool {
		return slices.ContainsFunc(tags, func(tag string) bool { return slices.Contains(wanted, tag) })
	}
	include = slices.Concat(include, w.IncludeTags)
	return (len(include) == 0 || hasAny(include)) && !hasAny(exclude) && !hasAny(w.ExcludeTags)
}

// Sequence takes the names of the flows that run, and returns the indexes of
// those that run in order. As in Maestro, the order ends at the first name that
// does not run, and it is a mistake if only later ones do.
func (w Workspace) Sequence(names []string) ([]int, error) {
	var sequence []int
	for _, name := range w.Order {
		i := slices.Index(names, name)
		switch {
		case i >= 0 && !slices.Contains(sequence, i):
			sequence = append(sequence, i)
		case i >= 0:
		case len(sequence) == 0 && slices.ContainsFunc(w.Order, func(later string) bool { return slices.Contains(names, later) }):
			return nil, api.Errorf(api.CodeValidation, "%s: flowsOrder starts with %.80q, which is not among the flows that run%s", w.Config, name, suggest.Hint(name, names))
		default:
			return sequence, nil
		}
	}
	return sequence, nil
}
