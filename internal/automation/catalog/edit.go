package catalog

import (
	"slices"
	"strings"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"

	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// An edit replaces the entries from..to of a section: of the mapping or the list
// under a top-level key. It replaces one entry at most.
type edit struct {
	section  string
	from, to int
	with     []yamldoc.Field
}

// apply returns text, which root was parsed from, with the edit made. It rewrites
// the entry's own lines if the result reads as it should, or else the section's,
// or else all. Only the comments inside a removed entry are lost.
func (e edit) apply(text string, root *yamldoc.Node) string {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	want := &yamldoc.Node{Kind: yamldoc.Map, Fields: slices.Clone(root.Fields)}
	k := indexOfKey(root, e.section)
	if k < 0 {
		k, want.Fields = len(root.Fields), append(want.Fields, yamldoc.Field{Key: scalar(e.section), Value: &yamldoc.Node{}})
	}
	old := section(root, e.section)
	want.Fields[k].Value = collection(slices.Concat(old[:e.from], e.with, old[e.to:]))

	var tries [][]string
	from, to := len(lines), len(lines)
	if k < len(root.Fields) {
		from, to = extent(lines, root.Fields, k, len(lines))
	}
	if len(old) > 0 {
		tries = append(tries, e.inPlace(lines, old, to))
	}
	tries = append(tries, replace(lines, from, to, block(want.Fields[k])))
	for _, try := range tries {
		if got, err := parseYAML(joinLines(try)); err == nil && inline(got) == inline(want) {
			return joinLines(try)
		}
	}
	return joinLines(replace(lines, 0, len(lines), block(want.Fields...)))
}

// inPlace makes the edit as if each entry began a line. The section ends at the line end.
func (e edit) inPlace(lines []string, old []yamldoc.Field, end int) []string {
	first, _ := extent(lines, old, 0, end)
	indent := lines[first][:len(lines[first])-len(strings.TrimLeft(lines[first], " "))]
	var with []string
	for _, entry := range e.with {
		with = append(with, indent+entryLine(entry))
	}
	from, to := end, end
	if e.from < e.to {
		from, to = extent(lines, old, e.from, end)
	}
	if len(with) == 0 {
		return slices.Concat(lines[:from], lines[to:])
	}
	return replace(lines, from, to, with)
}

// extent returns the lines of list[i], less the blank lines and comments after
// it. The list ends at the line end.
func extent(lines []string, list []yamldoc.Field, i, end int) (from, to int) {
	start := func(f yamldoc.Field) int {
		n := f.Key
		if n == nil {
			n = f.Value
		}
		return min(max(n.Line, 1), len(lines)) - 1
	}
	if from, to = start(list[i]), end; i+1 < len(list) {
		to = start(list[i+1])
	}
	for ; to > from; to-- {
		if line := strings.TrimSpace(lines[to-1]); line != "" && line[0] != '#' {
			break
		}
	}
	return from, max(from, to)
}

// replace puts with in the place of some lines, and keeps their comments: on
// the same line if that is all there is, and otherwise above.
func replace(lines []string, from, to int, with []string) []string {
	kept := comments(joinLines(lines[from:to]))
	if len(kept) == 1 && to == from+1 {
		return slices.Concat(lines[:from], []string{with[0] + " " + kept[0]}, with[1:], lines[to:])
	}
	indent := with[0][:len(with[0])-len(strings.TrimLeft(with[0], " "))]
	for i := range kept {
		kept[i] = indent + kept[i]
	}
	return slices.Concat(lines[:from], kept, with, lines[to:])
}

func comments(text string) (found []string) {
	for _, t := range lexer.Tokenize(text) {
		if t.Type == token.CommentType {
			found = append(found, "#"+t.Value)
		}
	}
	return found
}

// collection is the opposite of entries. With none it is Null, as a bare key is.
func collection(list []yamldoc.Field) *yamldoc.Node {
	n := &yamldoc.Node{}
	for _, e := range list {
		if e.Key == nil {
			n.Kind, n.Items = yamldoc.List, append(n.Items, e.Value)
		} else {
			n.Kind, n.Fields = yamldoc.Map, append(n.Fields, e)
		}
	}
	return n
}
