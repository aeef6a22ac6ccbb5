package yamldoc

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/goccy/go-yaml/token"
)

const badEscape = `this backslash starts no escape that YAML knows; write \\, or put the text in single quotes`

// readScalar reads the text of tk from the source, if tk is a scalar. The
// scanner's own value will not do: it has seen only the outline, and it drops
// blanks that belong to the text. parent is the column of the enclosing block.
func (r *reader) readScalar(tk *token.Token, parent int) error {
	n := r.nodeAt(tk, Scalar)
	rest := r.text[r.starts[n.Line-1]+n.Column-1:]
	switch {
	case isBlockHeader(tk):
		n.Value, n.Quoted = r.block(n.Line, tk.Value, max(parent, 0)), true
	case tk.Indicator == token.QuotedScalarIndicator:
		value, ok := quoted(rest)
		if !ok {
			return r.errorAt(tk, badEscape)
		}
		n.Value, n.Quoted, tk.Value = value, true, ""
	case tk.Indicator == token.NotIndicator:
		n.Value = plain(rest, tk.Value)
		if strings.Contains(tk.Value, ": ") { // the scanner allows it inside { }
			return r.errorAt(tk, `there is a second ": " here; add the comma that is missing, or put the text in quotes`)
		}
		if tk.Type == token.NullType {
			n.Kind = Null
		}
		// The parser gives every node a copy of all the keys that lead to it.
		tk.Type, tk.Value = token.StringType, ""
	default:
		return nil
	}
	r.scalars[tk] = n
	return nil
}

// plain reads an unquoted scalar that has as many characters, blanks aside, as scanned.
func plain(src []rune, scanned string) string {
	left := 0
	for _, c := range scanned {
		if !isBlank(c) {
			left++
		}
	}
	var out strings.Builder
	for left > 0 {
		src = foldBlanks(&out, src)
		out.WriteRune(src[0])
		src, left = src[1:], left-1
	}
	return out.String()
}

// foldBlanks writes the blanks that src starts with, and returns the rest.
// Blanks around one line break become a space; each further break is kept.
func foldBlanks(out *strings.Builder, src []rune) []rune {
	n, breaks := 0, 0
	for ; n < len(src) && isBlank(src[n]); n++ {
		if src[n] == '\n' {
			breaks++
		}
	}
	switch breaks {
	case 0:
		out.WriteString(string(src[:n]))
	case 1:
		out.WriteByte(' ')
	default:
		out.WriteString(strings.Repeat("\n", breaks-1))
	}
	return src[n:]
}

// quoted reads a scalar from its opening quote. It fails on a bad escape.
func quoted(src []rune) (text string, ok bool) {
	quote, src := src[0], src[1:]
	var out strings.Builder
	for src = foldBlanks(&out, src); len(src) > 0; src = foldBlanks(&out, src) {
		switch c := src[0]; {
		case c == '\\' && quote == '"':
			if src, ok = unescape(&out, src[1:]); !ok {
				return "", false
			}
		case c != quote:
			out.WriteRune(c)
			src = src[1:]
		case quote == '\'' && len(src) > 1 && src[1] == quote:
			out.WriteRune(c)
			src = src[2:]
		default:
			return out.String(), true
		}
	}
	return "", false
}

// unescape writes what the escape after a backslash stands for, and returns the rest.
func unescape(out *strings.Builder, src []rune) (rest []rune, ok bool) {
	if i := slices.Index([]rune("0abtnvfre \t\"/\\N_LP"), src[0]); i >= 0 {
		out.WriteRune([]rune("\x00\a\b\t\n\v\f\r\x1b \t\"/\\\u0085\u00a0\u2028\u2029")[i])
		return src[1:], true
	}
	if src[0] == '\n' {
		for src = src[1:]; len(src) > 0 && isBlank(src[0]); src = src[1:] {
			if src[0] == '\n' {
				out.WriteByte('\n')
			}
		}
		return src, true
	}
	c, src := hexEscape(src)
	if utf16.IsSurrogate(c) && len(src) > 1 && src[0] == '\\' {
		var low rune
		low, src = hexEscape(src[1:])
		c = utf16.DecodeRune(c, low)
	}
	out.WriteRune(c)
	return src, utf8.ValidRune(c)
}

// hexEscape reads x41, u0041 or U00000041. It returns -1 for anything else.
func hexEscape(src []rune) (c rune, rest []rune) {
	digits := map[rune]int{'x': 2, 'u': 4, 'U': 8}[src[0]]
	if len(src) <= digits {
		return -1, src
	}
	code, err := strconv.ParseUint(string(src[1:1+digits]), 16, 31)
	if err != nil {
		return -1, src
	}
	return rune(code), src[1+digits:]
}

// block reads a | or > scalar whose text starts at the line with index first,
// and is indented by at least least spaces.
func (s *source) block(first int, header string, least int) string {
	indent := -1
	if i := strings.IndexAny(header, "123456789"); i >= 0 {
		indent = max(least-1, 0) + int(header[i]-'0')
	}
	var out strings.Builder
	breaks, foldable := 0, false // line breaks not yet written, and whether the first may become a space
	for i := first; i < s.lines(); i++ {
		line, broken := strings.CutSuffix(string(s.line(i)), "\n")
		spaces := len(line) - len(strings.TrimLeft(line, " "))
		if empty := spaces == len(line) && (indent < 0 || spaces <= indent); !empty {
			if indent < 0 {
				indent = max(spaces, least)
			}
			if spaces < indent || line == "---" || line == "..." {
				break
			}
			line = line[indent:]
			folds := header[0] == '>' && !isBlank(rune(line[0]))
			if folds && foldable {
				if breaks--; breaks == 0 {
					out.WriteByte(' ')
				}
			}
			out.WriteString(strings.Repeat("\n", breaks) + line)
			breaks, foldable = 0, folds
		}
		if broken {
			breaks++
		}
	}
	switch {
	case strings.Contains(header, "+"):
	case strings.Contains(header, "-"), out.Len() == 0:
		breaks = 0
	default:
		breaks = min(breaks, 1)
	}
	return out.String() + strings.Repeat("\n", breaks)
}
