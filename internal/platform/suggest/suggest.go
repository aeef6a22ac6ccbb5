// Package suggest finds the word that someone most likely meant.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxWord keeps the comparison cheap: nobody mistypes a name into more than this.
const maxWord = 128

// Closest returns the choice that word most resembles, or "" if none is near.
func Closest(word string, choices []string) string {
	if word == "" || len(word) > maxWord {
		return ""
	}
	word = strings.ToLower(word)
	best, least := "", len(word)/3+2
	for _, choice := range choices {
		d := levenshtein.ComputeDistance(word, strings.ToLower(choice))
		if d < least && d < min(len(word), len(choice)) {
			best, least = choice, d
		}
	}
	return best
}

// Hint returns `; did you mean "x"?` to end a message with, or "" if no choice is near.
func Hint(word string, choices []string) string {
	if best := Closest(word, choices); best != "" {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	return ""
}
