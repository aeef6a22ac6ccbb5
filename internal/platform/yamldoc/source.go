package yamldoc

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/goccy/go-yaml/token"
)

// source is a document's text.
type source struct {
	// bulleted is the first key that starts with a bullet. That is valid, but the likely cause of a mistake after it.
	bulleted *Error

	text   []rune
	starts []int // where each line starts in text, then len(text)
	shown  []int // for each line of the outline, its index in starts
}

func newSource(text string) *source {
	s := &source{text: []rune(text), starts: []int{0}}
	for i, c := range s.text {
		if c == '\n' || i == len(s.text)-1 {
			s.starts = append(s.starts, i+1)
		}
	}
	return s
}

func (s *source) lines() int { return len(s.starts) - 1 }

// line returns the line with index i, with its line break.
func (s *source) line(i int) []rune { return s.text[s.starts[i]:s.starts[i+1]] }

// lineOf returns the number of the line that a token of the outline is on.
func (s *source) lineOf(tk *token.Token) int {
	return s.shown[min(max(tk.Position.Line, 1), len(s.shown))-1] + 1
}

// outline returns the text for the scanner: the same structure in the same
// columns, without what the scanner misreads or is slow on. That is tabs, blank
// lines, trailing blanks, "<", and a colon in the middle of a word.
func (s *source) outline() (string, error) {
	var out strings.Builder
	for i := range s.lines() {
		line := s.line(i)
		if col := slices.IndexFunc(line, isControl); col >= 0 {
			fix := "remove it, or check that this is a text file"
			if line[col] == 0 {
				fix = "if PowerShell's >> added to this file, it did so in UTF-16: write these lines again in an editor"
			}
			return "", &Error{i + 1, col + 1, fmt.Sprintf("there is a control character here (%U); %s", line[col], fix)}
		}
		for len(line) > 0 && isBlank(line[len(line)-1]) {
			line = line[:len(line)-1]
		}
		if len(line) == 0 {
			continue
		}
		for col, c := range line {
			switch {
			case c == '\t':
				c = ' '
			case c == '<', c == ':' && insideWord(line, col):
				c = 'x'
			}
			out.WriteRune(c)
		}
		out.WriteByte('\n')
		s.shown = append(s.shown, i)
	}
	return out.String(), nil
}

// insideWord reports whether the colon at line[i] cannot end a key.
func insideWord(line []rune, i int) bool {
	if i+1 == len(line) || strings.ContainsRune(" \t,[]{}", line[i+1]) {
		return false
	}
	// As in JSON, a quoted key needs no space after its colon.
	for i > 0 && isBlank(line[i-1]) {
		i--
	}
	return i == 0 || line[i-1] != '"' && line[i-1] != '\''
}

// checkLine refuses, on a line that starts a key or an item, the marks that an
// editor or a web page leaves: tabs, special spaces and Markdown's fence. It notes a bullet.
func (s *source) checkLine(number int) error {
	const specialSpace = "this is a special space (%U), as text copied from a web page can have; use a plain one"
	line := s.line(number - 1)
	start := slices.IndexFunc(line, func(c rune) bool { return c != ' ' })
	if line[start] == '\t' {
		return &Error{number, start + 1, "this line is indented with a tab; YAML needs spaces"}
	}
	if strings.HasPrefix(string(line[start:]), "```") {
		return &Error{number, start + 1, "``` is Markdown, not YAML; remove the lines that start with it"}
	}
	if rest := string(line[start:]); bullet(rest) != "" && (strings.Contains(rest, ": ") || strings.HasSuffix(rest, ":\n")) {
		s.bulleted = cmp.Or(s.bulleted, &Error{number, start + 1, fmt.Sprintf(notADash, bullet(rest))})
	}
	colon := slices.IndexFunc(line, func(c rune) bool { return strings.ContainsRune(`:"'#`, c) })
	isSpecial := func(i int) bool { return i < len(line) && line[i] != ' ' && unicode.Is(unicode.Zs, line[i]) }
	switch {
	case isSpecial(start):
		return &Error{number, start + 1, fmt.Sprintf(specialSpace, line[start])}
	case line[start] == '-' && isSpecial(start+1):
		return &Error{number, start + 2, fmt.Sprintf(specialSpace, line[start+1])}
	case colon > 0 && line[colon] == ':' && isSpecial(colon+1):
		return &Error{number, colon + 2, fmt.Sprintf(specialSpace, line[colon+1])}
	}
	return nil
}

// checkDash refuses unquoted text that goes on in a line starting with a dash.
// YAML allows it, but it is nearly always a list item indented too far, which
// would vanish into the text above it.
func (s *source) checkDash(prev, tk *token.Token) error {
	startsWithDash := func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "-") }
	if tk.Type != token.StringType || !slices.ContainsFunc(strings.Split(strings.TrimSpace(tk.Origin), "\n")[1:], startsWithDash) {
		return nil
	}
	i := min(s.lineOf(prev), s.lines()-1)
	for i < s.lines()-1 && !startsWithDash(string(s.line(i))) {
		i++
	}
	return &Error{i + 1, max(slices.Index(s.line(i), '-'), 0) + 1, "this dash would continue the text above it; line it up with the other items of its list, or put the text in quotes"}
}

func isBlank(c rune) bool { return c == ' ' || c == '\t' || c == '\n' }

func isControl(c rune) bool { return c < ' ' && !isBlank(c) || c == 0x7f }
