package config

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// The edits in this file take and return a YAML text that ends with a line
// break. They keep every comment and blank line, and the order of the keys.

// place is an entry, given as its mapping and its index there.
type place struct {
	in    *span
	index int
}

func (p place) entry() entry { return p.in.entries[p.index] }

// trail returns the entries that lead to at, as far as they exist. Where a key
// is there in two letter cases, it follows the later.
func (l *layout) trail(at path) []place {
	var trail []place
	in, s := l.root, schema()
	for _, name := range at {
		index := -1
		for i, e := range in.entries {
			if e.key == name || s != nil && s.kind == group && sameKey(e.key, name) {
				index = i
			}
		}
		if index < 0 {
			break
		}
		if s != nil {
			s, _, _ = s.child(name)
		}
		trail = append(trail, place{in, index})
		in = in.entries[index].value
	}
	return trail
}

// put gives the key at a value.
func (l *layout) put(at path, value any) string {
	trail := l.trail(at)
	missing, in := at[len(trail):], l.root
	if len(trail) > 0 {
		last := trail[len(trail)-1]
		e := last.entry()
		switch in = e.value; {
		case len(missing) == 0, in.kind != yamldoc.Map && last.in.inline:
			return l.replace(e, render(nest(missing, value)))
		case in.kind != yamldoc.Map:
			// Clear what is there, then add below the key, which has not moved.
			cleared := &layout{text: []rune(l.cut(e.colon, in.end, "", l.column(e.start)))}
			return cleared.insertBelow(e.colon, l.column(e.start), l.block(missing, value, l.column(e.start)+l.step()))
		}
	}
	switch {
	case in.inline && len(in.entries) == 0:
		return l.cut(in.start+1, in.start+1, pair(missing, value), 0)
	case in.inline:
		end := in.entries[len(in.entries)-1].value.end
		return l.cut(end, end, ", "+pair(missing, value), 0)
	case in.kind == yamldoc.Map:
		column := l.column(in.start)
		return l.insertBelow(in.end, column, l.block(missing, value, column))
	}
	// The document is empty, but for comments and perhaps its marks.
	end := l.skip(in.end)
	return l.slice(0, in.start) + l.slice(in.end, end) + l.block(missing, value, 0) + l.slice(end, len(l.text))
}

// replace gives an entry another value, written on one line.
func (l *layout) replace(e entry, value string) string {
	switch v := e.value; {
	case l.at(e.colon-1) != ':':
		return l.cut(e.colon, v.end, ": "+value, 0)
	case v.start > e.colon && v.start < l.lineEnd(e.colon):
		return l.cut(v.start, v.end, value, l.column(e.start))
	default:
		return l.cut(e.colon, v.end, " "+value, l.column(e.start))
	}
}

// remove takes out the last entry of a trail, and the mappings that this empties.
func (l *layout) remove(trail []place) string {
	for len(trail) > 1 && len(trail[len(trail)-1].in.entries) == 1 {
		trail = trail[:len(trail)-1]
	}
	p := trail[len(trail)-1]
	e, column := p.entry(), l.column(p.entry().start)
	switch {
	case !p.in.inline:
		// The comments that were indented under it go out to its column: there,
		// a block of text above cannot take them for its own.
		end := e.value.end
		for i := l.skip(end) - 1; i > e.value.end; i-- {
			if l.comments[i] && l.column(i) > column {
				end = max(end, l.lineEnd(i))
			}
		}
		return l.cut(e.start, end, "", column)
	case p.index+1 < len(p.in.entries):
		return l.cut(e.start, p.in.entries[p.index+1].start, "", column)
	case p.index > 0:
		return l.cut(p.in.entries[p.index-1].value.end, e.value.end, "", column)
	default:
		return l.cut(e.start, l.past(e.value.end, ','), "", column)
	}
}

// cut replaces the text between two offsets, but for the comments and blank
// lines in it. A comment that loses its line's text moves to the given column.
func (l *layout) cut(from, to int, with string, column int) string {
	head, tail := l.slice(l.lineStart(from), from)+with, l.slice(to, l.lineEnd(to))
	lines := []string{head}
	for start := from; start < to; start = l.lineEnd(start) + 1 {
		end := min(l.lineEnd(start), to)
		hash := start
		for hash < end && !l.comments[hash] {
			hash++
		}
		switch {
		case hash < end && start == from && !blank(head):
			lines[0] = strings.TrimRight(head, " \t") + " " + l.slice(hash, end)
		case hash < end:
			lines = append(lines, strings.Repeat(" ", column)+l.slice(hash, end))
		case start > from && end < to && blank(l.slice(start, end)):
			lines = append(lines, l.slice(start, end))
		}
	}
	switch alone := len(lines) == 1 && lines[0] == head; {
	case alone && blank(head) && strings.HasPrefix(strings.TrimSpace(tail), "#"):
		lines[0] += strings.TrimLeft(tail, " \t")
	case alone:
		lines[0] += tail
	case !blank(tail):
		lines = append(lines, strings.Repeat(" ", column)+strings.TrimLeft(tail, " \t"))
	}
	if blank(lines[0]) {
		lines = lines[1:]
	}
	var out strings.Builder
	out.WriteString(l.slice(0, l.lineStart(from)))
	for _, line := range lines {
		out.WriteString(line + "\n")
	}
	out.WriteString(l.slice(min(l.lineEnd(to)+1, len(l.text)), len(l.text)))
	return out.String()
}

func blank(s string) bool { return strings.Trim(s, " \t") == "" }

// insertBelow adds lines after the line that the offset i is on, and after the
// comments that follow it further in than column, which belong to that line.
func (l *layout) insertBelow(i, column int, lines string) string {
	i = min(l.lineEnd(i)+1, len(l.text))
	for i < len(l.text) {
		line := l.slice(i, l.lineEnd(i))
		if rest := strings.TrimLeft(line, " "); !strings.HasPrefix(rest, "#") || len(line)-len(rest) <= column {
			break
		}
		i = min(l.lineEnd(i)+1, len(l.text))
	}
	return l.slice(0, i) + lines + l.slice(i, len(l.text))
}

// step returns the number of spaces by which the text indents.
func (l *layout) step() int {
	for _, e := range l.root.entries {
		if v := e.value; v.kind == yamldoc.Map && !v.inline {
			return max(l.column(v.start)-l.column(e.start), 1)
		}
	}
	return 2
}

// block writes a value under its keys, a line each, starting at column.
func (l *layout) block(keys path, value any, column int) string {
	line := strings.Repeat(" ", column)
	if len(keys) == 1 {
		return line + pair(keys, value) + "\n"
	}
	return line + render(keys[0]) + ":\n" + l.block(keys[1:], value, column+l.step())
}

// pair writes a value under its keys, on one line.
func pair(keys path, value any) string { return render(keys[0]) + ": " + render(nest(keys[1:], value)) }

func nest(keys path, value any) any {
	for _, key := range slices.Backward(keys) {
		value = map[string]any{key: value}
	}
	return value
}

// render writes a value on one line, so that any YAML reader gives it back.
func render(value any) string {
	var parts []string
	switch v := value.(type) {
	case string:
		if isPlain(v) {
			return v
		}
		return strconv.Quote(v) // for valid UTF-8, Go's escapes are YAML's
	case []string:
		for _, item := range v {
			parts = append(parts, render(item))
		}
	case []any:
		for _, item := range v {
			parts = append(parts, render(item))
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, pair(path{key}, v[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case nil:
		return "null"
	default:
		return nodeOf(v).Value
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// isPlain reports whether v is surely text to YAML without quotes, in any context.
func isPlain(v string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyz/_"
	v = strings.ToLower(v)
	if slices.Contains([]string{"", "true", "false", "yes", "no", "on", "off", "y", "n", "null"}, v) ||
		strings.Trim(v, letters+"0123456789.- ") != "" || strings.HasSuffix(v, " ") {
		return false
	}
	return strings.IndexByte(letters, v[0]) >= 0 || isIP(v) || isCIDR(v)
}
