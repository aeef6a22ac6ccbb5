// Package excerpt makes text from elsewhere short, and fit to put in a message.
package excerpt

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Cut returns at most limit characters of a text. If it had more, the last says so.
func Cut(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return string([]rune(text)[:max(limit-1, 0)]) + "…"
}

// FirstLine returns the first line that is not blank.
func FirstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}

// Printable puts a space in the place of each character that does not print, line breaks too.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}

// OneLine returns the printable words of a text, with one space between them.
func OneLine(text string) string {
	return strings.Join(strings.Fields(Printable(strings.ToValidUTF8(text, " "))), " ")
}

// IsPlain reports whether a text is valid UTF-8 with no control character.
func IsPlain(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}
