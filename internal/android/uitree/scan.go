package uitree

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// scanner reads the part of XML that dumps use: tags and their attributes.
type scanner struct {
	src string
	pos int
}

func isSpace(c byte) bool { return c <= ' ' }

func (s *scanner) cutOff() error {
	return fmt.Errorf("%w before </hierarchy>; take it again", ErrCutOff)
}

func (s *scanner) malformed(format string, args ...any) error {
	before := s.src[:s.pos]
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Errorf("the screen dump is damaged at line %d, column %d: %s",
		strings.Count(before, "\n")+1, column, fmt.Sprintf(format, args...))
}

// skipPast moves past the next end, and reports whether there was one.
func (s *scanner) skipPast(end string) bool {
	i := strings.Index(s.src[s.pos:], end)
	if i >= 0 {
		s.pos += i + len(end)
	}
	return i >= 0
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.pos < len(s.src); s.pos++ {
		if c := s.src[s.pos]; !isSpace(c) {
			return c
		}
	}
	return 0
}

func (s *scanner) name() string {
	rest := s.src[s.pos:]
	for i := range len(rest) {
		if c := rest[i]; c <= '>' && (isSpace(c) || c == '=' || c == '>' || c == '/' || c == '<' || c == '"') {
			rest = rest[:i]
			break
		}
	}
	s.pos += len(rest)
	return rest
}

// tag moves to the next element's tag and reads its name. A closing tag is read
// to its end; an opening one is followed by its attributes.
func (s *scanner) tag() (name string, closing bool, err error) {
	for s.skipPast("<") && s.pos < len(s.src) {
		end := ">"
		switch rest := s.src[s.pos:]; {
		case strings.HasPrefix(rest, "!--"):
			end = "-->"
		case strings.HasPrefix(rest, "![CDATA["):
			end = "]]>"
		case rest[0] == '?' || rest[0] == '!':
		case rest[0] == '/':
			s.pos++
			name, closing = s.name(), true
		default:
			return s.name(), false, nil
		}
		if !s.skipPast(end) {
			break
		}
		if closing {
			return name, true, nil
		}
	}
	return "", false, s.cutOff()
}

// attributes passes each attribute of the current tag to set, still escaped,
// and reports whether the tag closed itself. Errors quote no value, which could
// be a secret.
func (s *scanner) attributes(set func(name, value string) bool) (closed bool, err error) {
	for {
		switch s.peek() {
		case '>':
			s.pos++
			return closed, nil
		case '/':
			s.pos++
			closed = true
			continue
		}
		name := s.name()
		if s.peek() != '=' {
			return false, s.expected(`name="value"`)
		}
		s.pos++
		quote := s.peek()
		if quote != '"' && quote != '\'' {
			return false, s.expected("a quoted value")
		}
		length := strings.IndexByte(s.src[s.pos+1:], quote)
		if length < 0 {
			return false, s.cutOff()
		}
		if !set(name, s.src[s.pos+1:s.pos+1+length]) {
			return false, s.expected(name + " in the form [left,top][right,bottom]")
		}
		s.pos += length + 2
	}
}

// expected blames a missing end if there is none, since whatever follows a cut
// (a prompt, an error message) reads as damage.
func (s *scanner) expected(what string) error {
	if !strings.Contains(s.src[s.pos:], "</hierarchy") {
		return s.cutOff()
	}
	return s.malformed("expected %s", what)
}

// unescape resolves XML's references. An & that starts none stays as it is.
func unescape(s string) string {
	if strings.IndexByte(s, '&') < 0 {
		return s
	}
	var b strings.Builder
	b.Grow(len(s))
	for {
		i := strings.IndexByte(s, '&')
		if i < 0 {
			b.WriteString(s)
			return b.String()
		}
		b.WriteString(s[:i])
		r, size := reference(s[i:])
		s = s[i+size:]
		if utf16.IsSurrogate(r) { // Java writes an emoji as its two UTF-16 halves
			low, size := reference(s)
			if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
				s = s[size:]
			}
		}
		b.WriteRune(r)
	}
}

// reference decodes the reference that s starts with, or else returns ('&', 1).
func reference(s string) (r rune, size int) {
	const longest = len("&#x00010FFFF;")
	end := strings.IndexByte(s[:min(len(s), longest)], ';')
	if end < 0 || s[0] != '&' {
		return '&', 1
	}
	name := s[1:end]
	switch name {
	case "amp":
		return '&', end + 1
	case "lt":
		return '<', end + 1
	case "gt":
		return '>', end + 1
	case "quot":
		return '"', end + 1
	case "apos":
		return '\'', end + 1
	}
	digits, numeric := strings.CutPrefix(name, "#")
	base := 10
	if hex, ok := strings.CutPrefix(strings.ToLower(digits), "x"); ok {
		digits, base = hex, 16
	}
	n, err := strconv.ParseUint(digits, base, 31)
	if !numeric || err != nil {
		return '&', 1
	}
	return rune(n), end + 1
}
