// Package ellipsis cuts a text short.
package ellipsis

import "unicode/utf8"

// Cut returns at most limit characters of a text. If it had more, the last says so.
func Cut(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return string([]rune(text)[:max(limit-1, 0)]) + "…"
}
