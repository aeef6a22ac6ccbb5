package config

import (
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// layout says where the values and comments of a YAML text lie, so that an edit
// can leave every other character as it is. Offsets count runes.
type layout struct {
	text     []rune
	lines    []int        // where each line starts
	comments map[int]bool // where each comment among the values starts
	root     *span
}

// span is where one value lies. A value that is left out has an empty one.
type span struct {
	kind       yamldoc.Kind
	start, end int
	inline     bool // it is in brackets or braces of its own
	entries    []entry
}

// entry is one key of a mapping, with its value.
type entry struct {
	key   string
	start int
	colon int // just after the colon; after the key, in {a, b}
	value *span
}

func newLayout(text string) (*layout, error) {
	root, err := parseYAML([]byte(text))
	if err != nil {
		return nil, err
	}
	l := &layout{text: []rune(text), lines: []int{0}, comments: map[int]bool{}}
	for i, c := range l.text {
		if c == '\n' {
			l.lines = append(l.lines, i+1)
		}
	}
	start := l.skip(0)
	for l.at(start) == '%' {
		start = l.skip(l.lineEnd(start))
	}
	if strings.HasPrefix(string(l.text[start:]), "---") && isBlank(l.at(start+3)) {
		start += 3
	}
	l.root = l.measure(root, start)
	return l, nil
}

// measure finds n, which is the next value at or after the offset from.
func (l *layout) measure(n *yamldoc.Node, from int) *span {
	s := &span{kind: n.Kind, start: from, end: from}
	if n.Kind == yamldoc.Null && n.Value == "" {
		return s
	}
	s.start = l.skip(from)
	if n.Kind == yamldoc.Null || n.Kind == yamldoc.Scalar {
		s.end = l.scalarEnd(n, s.start)
		return s
	}
	s.end = s.start
	if c := l.at(s.start); c == '[' && n.Kind == yamldoc.List || c == '{' && n.Kind == yamldoc.Map {
		s.inline = true
		s.end++
	}
	separator := '-'
	if s.inline {
		separator = ','
	}
	for _, item := range n.Items {
		s.end = l.measure(item, l.past(s.end, separator)).end
	}
	for _, f := range n.Fields {
		key := l.measure(f.Key, l.past(s.end, ','))
		e := entry{key: f.Key.Value, start: key.start, colon: l.past(key.end, ':')}
		e.value = l.measure(f.Value, e.colon)
		s.entries, s.end = append(s.entries, e), e.value.end
	}
	if s.inline {
		s.end = min(l.skip(l.past(s.end, ','))+1, len(l.text))
	}
	return s
}

func (l *layout) scalarEnd(n *yamldoc.Node, i int) int {
	switch quote := l.at(i); {
	case n.Quoted && (quote == '"' || quote == '\''):
		for i++; i < len(l.text); i++ {
			if c := l.text[i]; c == '\\' && quote == '"' || c == '\'' && quote == c && l.at(i+1) == c {
				i++
			} else if c == quote {
				return i + 1
			}
		}
		return len(l.text)
	case n.Quoted: // a block, whose header may have a comment
		for !isBlank(l.at(i)) {
			i++
		}
		if hash := slices.Index(l.text[i:l.lineEnd(i)], '#'); hash >= 0 && strings.TrimSpace(n.Value) != "" {
			l.comments[i+hash] = true
			i = l.lineEnd(i)
		}
	}
	// Without quotes, the text has the same characters as the value, blanks aside.
	for _, c := range n.Value {
		if !isBlank(c) {
			for i < len(l.text) && isBlank(l.text[i]) {
				i++
			}
			i = min(i+1, len(l.text))
		}
	}
	return i
}

// skip returns the first offset from i that is in no blank or comment.
func (l *layout) skip(i int) int {
	for ; i < len(l.text); i++ {
		if l.text[i] == '#' {
			l.comments[i] = true
			i = l.lineEnd(i) - 1
		} else if !isBlank(l.text[i]) {
			break
		}
	}
	return i
}

// past returns the offset after c if c is the next mark from i, and else i.
func (l *layout) past(i int, c rune) int {
	if next := l.skip(i); l.at(next) == c {
		return next + 1
	}
	return i
}

// at reads the text as if line breaks followed it.
func (l *layout) at(i int) rune {
	if i >= len(l.text) {
		return '\n'
	}
	return l.text[i]
}

func (l *layout) lineStart(i int) int {
	n, found := slices.BinarySearch(l.lines, i)
	if found {
		return i
	}
	return l.lines[n-1]
}

func (l *layout) lineEnd(i int) int {
	for l.at(i) != '\n' {
		i++
	}
	return i
}

func (l *layout) column(i int) int { return i - l.lineStart(i) }

func (l *layout) slice(from, to int) string { return string(l.text[from:to]) }

func isBlank(c rune) bool { return c == ' ' || c == '\t' || c == '\n' }
