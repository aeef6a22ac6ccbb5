package repair

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/train"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// document is a flow's text, to be changed line by line so that all else stays as it was written.
type document struct {
	lines []string // each with its line break
	root  *yamldoc.Node
	steps []span
	// indent is what stands before a step's dash.
	indent string
}

// span is the lines from one index up to another.
type span struct{ from, to int }

var errInline = errors.New(`its steps are written in brackets; put each on a line of its own that starts with "- "`)

func read(text string) (*document, error) {
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	root, err := yamldoc.Parse([]byte(text), yamldoc.Limits{Bytes: flow.MaxBytes + 1, Depth: 128})
	if err != nil {
		return nil, err
	}
	d := &document{lines: slices.Collect(strings.Lines(text)), root: root}
	key, list, section := d.section("steps")
	if key == nil || !d.isBlock(key) {
		return nil, errInline
	}
	starts := make([]int, len(list.Items))
	for i, item := range list.Items {
		for starts[i] = item.Line - 1; starts[i] > section.from && !strings.HasPrefix(strings.TrimSpace(d.lines[starts[i]]), "-"); {
			starts[i]--
		}
		if starts[i] == section.from || i > 0 && starts[i] == starts[i-1] {
			return nil, errInline
		}
		d.indent = indentOf(d.lines[starts[i]])
	}
	d.steps = d.spans(starts, section.to)
	return d, nil
}

// section returns a key of the top level, its value, and its lines. The key is nil if there is none.
func (d *document) section(name string) (key, value *yamldoc.Node, lines span) {
	for i, f := range d.root.Fields {
		if strings.EqualFold(f.Key.Value, name) {
			end := len(d.lines)
			if i+1 < len(d.root.Fields) {
				end = d.root.Fields[i+1].Key.Line - 1
			}
			return f.Key, f.Value, d.trimmed(span{f.Key.Line - 1, end})
		}
	}
	return nil, nil, span{}
}

// isBlock reports whether a key has its line to itself, so that lines can be added below it.
func (d *document) isBlock(key *yamldoc.Node) bool {
	code, _ := cutComment(d.lines[key.Line-1])
	if strings.Trim(code, "\"' \t\n:") != key.Value {
		return false
	}
	for _, line := range d.lines[key.Line:] {
		if next := strings.TrimSpace(line); next != "" && next[0] != '#' {
			return next[0] != '[' && next[0] != '{'
		}
	}
	return true
}

// spans gives each item the lines up to the next one's.
func (d *document) spans(starts []int, end int) []span {
	spans := make([]span, len(starts))
	for i, from := range slices.Backward(starts) {
		spans[i], end = d.trimmed(span{from, end}), from
	}
	return spans
}

// trimmed leaves out the blank lines and comments at the end, which are about what follows.
func (d *document) trimmed(s span) span {
	for ; s.to-1 > s.from; s.to-- {
		line := d.lines[s.to-1]
		text := strings.TrimSpace(line)
		if text != "" && line != "...\n" && (text[0] != '#' || len(indentOf(line)) > len(indentOf(d.lines[s.from]))) {
			break
		}
	}
	return s
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " "))] }

// cutComment parts a line at its comment.
func cutComment(line string) (code, comment string) {
	var quote byte
	for i := 0; i < len(line); i++ {
		c, startsWord := line[i], i == 0 || line[i-1] == ' ' || line[i-1] == '\t'
		switch before := strings.TrimRight(line[:i], " \t"); {
		case quote == '"' && c == '\\', quote == '\'' && strings.HasPrefix(line[i:], "''"):
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '#' && startsWord:
			return line[:i], line[i:]
		case (c == '"' || c == '\'') && (before == "" || strings.ContainsAny(before[len(before)-1:], ":-,[{")):
			quote = c
		}
	}
	return line, ""
}

// reindented moves lines that are indented by two spaces to another depth.
func reindented(text, indent string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		b.WriteString(indent + strings.TrimPrefix(line, "  "))
	}
	return b.String()
}

func (d *document) String() string { return strings.Join(d.lines, "") }

// withStep returns the text with one more step at the end.
func (d *document) withStep(step string) string {
	lines := slices.Clone(d.lines)
	lines[d.steps[len(d.steps)-1].to-1] += d.indent + "- " + step + "\n"
	return strings.Join(lines, "")
}

// signatures returns the names under "recorded".
func (d *document) signatures() (names []string) {
	if _, entries, _ := d.section("recorded"); entries != nil {
		for _, f := range entries.Fields {
			names = append(names, f.Key.Value)
		}
	}
	return names
}

// changed returns the text with a change made. Every comment stays.
func (d *document) changed(c change, f train.Fragment) string {
	// A line is emptied or added to, and never moved, so that the spans hold.
	e := &document{lines: slices.Clone(d.lines), root: d.root, steps: d.steps, indent: d.indent}
	for _, i := range c.removed {
		e.remove(d.steps[i])
	}
	added := reindented(f.Text, d.indent)
	if c.heir >= 0 && added != "" {
		added += d.settings(c.heir)
	}
	if slices.Contains(c.removed, c.at) {
		e.lines[d.steps[c.at].to-1] += added
	} else {
		e.lines[d.steps[c.at-1].to-1] += added
	}
	e.declare(d, f.Variables)
	e.record(d, c, f.Recorded)
	return e.String()
}

// remove leaves only the comments of some lines.
func (d *document) remove(s span) {
	indent := indentOf(d.lines[s.from])
	for i := s.from; i < s.to; i++ {
		if _, d.lines[i] = cutComment(d.lines[i]); d.lines[i] != "" {
			d.lines[i] = indent + d.lines[i]
		}
	}
}

// settings returns the lines with which a person has given a step more time, or a name.
func (d *document) settings(step int) (lines string) {
	_, list, _ := d.section("steps")
	for _, f := range list.Items[step].Fields {
		if name := f.Key.Value; (name == "timeout" || name == "label") && f.Value.Kind == yamldoc.Scalar {
			value := f.Value.Value
			if name == "label" {
				value = train.Quote(value)
			}
			lines += d.indent + "  " + name + ": " + value + "\n"
		}
	}
	return lines
}

// declare adds variables to those of the flow. Where that has them in braces they are left
// undeclared, which makes them just as required.
func (d *document) declare(old *document, names []string) {
	key, declared, section := old.section("variables")
	indent := "  "
	if key != nil && len(declared.Fields) > 0 {
		indent = indentOf(old.lines[declared.Fields[0].Key.Line-1])
	}
	var lines []string
	for _, name := range names {
		if (key == nil || declared.Get(name) == nil) && !old.mentions(name) {
			lines = append(lines, indent+train.Scalar(name)+": null\n")
		}
	}
	added := strings.Join(lines, "")
	switch steps, _, _ := old.section("steps"); {
	case added == "":
	case key == nil:
		d.lines[steps.Line-1] = indentOf(old.lines[steps.Line-1]) + "variables:\n" + added + d.lines[steps.Line-1]
	case old.isBlock(key):
		d.lines[section.to-1] += added
	}
}

func (d *document) mentions(variable string) bool {
	return strings.Contains(d.String(), "{"+variable+"}")
}

// record adds signatures, and removes those that only the removed steps had.
func (d *document) record(old *document, c change, added string) {
	key, entries, section := old.section("recorded")
	if key == nil {
		if _, _, last := old.section(old.root.Fields[len(old.root.Fields)-1].Key.Value); added != "" {
			d.lines[last.to-1] += "\nrecorded:\n" + added
		}
		return
	}
	if !old.isBlock(key) {
		return
	}
	var starts []int
	indent := "  "
	for _, f := range entries.Fields {
		starts, indent = append(starts, f.Key.Line-1), indentOf(old.lines[f.Key.Line-1])
	}
	var gone strings.Builder
	for _, i := range c.removed {
		gone.WriteString(strings.Join(old.lines[old.steps[i].from:old.steps[i].to], ""))
	}
	rest := d.String()
	for i, s := range old.spans(starts, section.to) {
		use := regexp.MustCompile(`like["']?: *["']?` + regexp.QuoteMeta(entries.Fields[i].Key.Value) + `($|[^\w.-])`)
		if use.MatchString(gone.String()) && !use.MatchString(rest) {
			d.remove(s)
		}
	}
	d.lines[section.to-1] += reindented(added, indent)
}
