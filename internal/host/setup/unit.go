package setup

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// unitWord quotes text so that systemd reads it as one word, and expands nothing.
func unitWord(text string) string {
	if text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-=:") == "" {
		return text
	}
	word := []byte{'"'}
	for _, c := range []byte(text) {
		switch {
		case c == '"', c == '\\':
			word = append(word, '\\', c)
		case c == '%':
			word = append(word, "%%"...)
		case c < ' ', c == 0x7f, c == ';', c >= utf8.RuneSelf:
			word = fmt.Appendf(word, `\x%02x`, c)
		default:
			word = append(word, c)
		}
	}
	return string(append(word, '"'))
}

// unitCommand returns the value of an ExecStart that runs argv as it stands.
func unitCommand(argv ...string) string {
	// Systemd refuses these in a program's path, however they are quoted. To nice,
	// which here changes nothing, the path is an argument; env would trip on a "=".
	if strings.ContainsFunc(argv[0], func(r rune) bool { return r < ' ' || strings.ContainsRune("\"'\\$*?[\x7f", r) }) {
		argv = append([]string{"nice", "-n", "0"}, argv...)
	}
	words := make([]string, len(argv))
	for i, arg := range argv {
		words[i] = unitWord(strings.ReplaceAll(arg, "$", "$$"))
	}
	return strings.Join(words, " ")
}
