package maestro

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/textfile"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// loader reads a flow and all that it names.
type loader struct {
	files fs.FS

	problems []api.Problem
	warnings []string
	needed   map[string]bool
	texts    map[string][]byte
	total    int // bytes in texts
	searched int // files looked at for screenshots
	parsed   map[reading]*file
	scripts  map[reading]string
	open     []string // the flows being read, outermost first
}

// reading is a file, and whether it was reached by a block for another platform.
type reading struct {
	path    string
	foreign bool
}

func newLoader(files fs.FS) *loader {
	return &loader{files: files, needed: map[string]bool{}, texts: map[string][]byte{}, parsed: map[reading]*file{}, scripts: map[reading]string{}}
}

func (l *loader) root(name string) *file {
	data, err := l.text(name)
	if err != nil {
		l.problems = append(l.problems, api.Problem{File: name, Message: err.Error()})
		return &file{name: stem(name)}
	}
	return l.parse(reading{path: name}, data)
}

// missingError is for a file that is not among those of the run.
type missingError struct{ error }

// need checks that name is a file of at most limit bytes, and notes it in Files.
func (l *loader) need(name string, limit int64) error {
	if !l.needed[name] && len(l.needed) >= maxFiles {
		return fmt.Errorf("the flow needs too many files: the limit is %d", maxFiles)
	}
	info, err := fs.Stat(l.files, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return missingError{fmt.Errorf("there is no such file%s", l.likeliest(name))}
	case err != nil:
		return unreadable(err)
	case !info.Mode().IsRegular():
		return errors.New("this is a folder or a device; name a file")
	case info.Size() > limit:
		return fmt.Errorf("the file is too large: the limit is %s", humanize.IBytes(uint64(limit)))
	}
	l.needed[name] = true
	return nil
}

func unreadable(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("the file cannot be read: %w", err)
}

// likeliest ends the message about a missing file.
func (l *loader) likeliest(name string) string {
	const rule = "; a path starts at the folder of the flow that holds it"
	if len(l.problems) > maxProblems {
		return rule
	}
	entries, _ := fs.ReadDir(l.files, path.Dir(name))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	// A shared extension alone makes short names look alike.
	if best := suggest.Closest(path.Base(name), names); suggest.Closest(stem(name), []string{stem(best)}) != "" {
		return suggest.Hint(path.Base(name), []string{best})
	}
	return rule
}

// text returns a flow or a script as it is stored.
func (l *loader) text(name string) ([]byte, error) {
	if data, ok := l.texts[name]; ok {
		return data, nil
	}
	if err := l.need(name, MaxBytes); err != nil {
		return nil, err
	}
	if l.total > maxTotal {
		return nil, errTooMuchText
	}
	data, err := readFile(l.files, name, MaxBytes)
	if err != nil {
		return nil, unreadable(err)
	}
	if len(l.texts) > 0 { // the first is the flow itself
		l.total += len(data)
	}
	if l.total > maxTotal {
		return nil, errTooMuchText
	}
	l.texts[name] = data
	return data, nil
}

var errTooMuchText = fmt.Errorf("the flow's sub-flows and scripts are too large together: the limit is %s", humanize.IBytes(maxTotal))

func readFile(files fs.FS, name string, limit int64) ([]byte, error) {
	f, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return textfile.Read(f, name, limit)
}

// beside resolves a path that is written in the file from.
func beside(from, name string) (string, error) {
	name = strings.ReplaceAll(name, `\`, "/")
	if path.IsAbs(name) || len(name) > 2 && name[1:3] == ":/" {
		return "", missingError{errors.New("a whole path means nothing on the farm; write it from the folder of this flow")}
	}
	joined := path.Join(path.Dir(from), name)
	if !fs.ValidPath(joined) {
		return "", missingError{errors.New("this is outside the folder that is run; run a folder that holds it too")}
	}
	return joined, nil
}

// fileProblem reports what went wrong with the file that n names, if anything did.
func (p *parser) fileProblem(n *yamldoc.Node, err error) (failed bool) {
	if err != nil {
		hint := ""
		if _, missing := errors.AsType[missingError](err); missing && isScripted(n.Value) {
			hint = " (Maestro reads this path before any ${…} has a value)"
		}
		p.problem(n, "%.200q: %v%s", n.Value, err, hint)
	}
	return err != nil
}

// named returns the path and the text of the file that n names.
func (p *parser) named(n *yamldoc.Node) (name string, data []byte, ok bool) {
	if _, ok := p.scalar(n, "file"); !ok {
		return "", nil, false
	}
	name, err := beside(p.file.path, n.Value)
	if err == nil {
		data, err = p.text(name)
	}
	return name, data, !p.fileProblem(n, err)
}

// subflow reads the flow that n names. It returns nil if there is none to run.
func (p *parser) subflow(n *yamldoc.Node) *file {
	name, data, ok := p.named(n)
	if !ok {
		return nil
	}
	if i := slices.Index(p.open, name); i >= 0 {
		p.problem(n, "these flows run each other for ever: %s → %s; use repeat for a loop", strings.Join(p.open[i:], " → "), name)
		return nil
	}
	r := reading{name, p.foreign}
	sub := p.parsed[r]
	if sub == nil && len(p.open) <= maxNesting {
		sub = p.parse(r, data)
	}
	if sub == nil || len(p.open)+sub.height > maxNesting {
		p.problem(n, "sub-flows are nested too deeply here: the limit is %d levels", maxNesting)
		return nil
	}
	p.file.height = max(p.file.height, sub.height+1)
	p.count(n, sub.size)
	return sub
}

// count adds to the commands that the file stands for.
func (p *parser) count(at *yamldoc.Node, commands int) {
	before := p.file.size
	p.file.size = min(before+commands, maxCommands+1)
	if before <= maxCommands && commands <= maxCommands && p.file.size > maxCommands {
		p.problem(at, "the flow has too many commands by here, with those of its sub-flows: the limit is %d; split it", maxCommands)
	}
}
