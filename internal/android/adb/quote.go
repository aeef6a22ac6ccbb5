package adb

import (
	"slices"
	"strings"
)

// reservedWords are syntax, or aliases built into mksh, as a command's first word.
var reservedWords = []string{
	"case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for", "function", "if", "in",
	"select", "then", "time", "until", "while",
	"autoload", "functions", "hash", "history", "integer", "local", "login", "nameref", "nohup", "r", "stop", "type",
}

// Quote returns a command line that mksh, dash and bash read back as exactly
// argv. No shell can pass on a NUL byte, and Open refuses a line that has one.
func Quote(argv ...string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		// In first place NAME=value assigns, and `sh -c` takes -x or +x for an option.
		special := i == 0 && (strings.Contains(word, "=") || strings.IndexAny(word, "-+%") == 0 || slices.Contains(reservedWords, word))
		if special || word == "" || strings.ContainsFunc(word, needsQuotes) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		words[i] = word
	}
	return strings.Join(words, " ")
}

func needsQuotes(r rune) bool {
	plain := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("_-+./:,=@%", r)
	return !plain
}
