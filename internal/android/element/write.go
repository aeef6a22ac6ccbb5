package element

import (
	"fmt"
	"strconv"
	"strings"
)

// String writes q on one line, for a message.
func (q Query) String() string { return q.write(strconv.Quote) }

// Terms returns what q demands, as the entries of the mapping that String would write.
func (q Query) Terms() []string { return q.terms(strconv.Quote) }

// YAML writes q on one line as a flow or a profile reads it back.
func (q Query) YAML() string { return q.write(Quote) }

// YAMLWith is YAML as a mapping, with further entries.
func (q Query) YAMLWith(entries ...string) string {
	return "{" + strings.Join(append(q.terms(Quote), entries...), ", ") + "}"
}

// Quote writes a text for a flow, where it stays that text: YAML knows Go's
// escapes, and doubled braces are no variable.
func Quote(text string) string {
	return strconv.Quote(strings.NewReplacer("{", "{{", "}", "}}").Replace(strings.ToValidUTF8(text, "\uFFFD")))
}

func (q Query) write(quote func(string) string) string {
	if len(q.texts) == 1 && len(q.flags) == 0 && q.index == nil && q.within == nil {
		t := q.texts[0]
		for _, short := range []string{t.value, strings.TrimPrefix(t.key, "text_") + ":" + t.value} {
			if key, value, _ := Split(short); key == t.key && value == t.value {
				return quote(short)
			}
		}
	}
	return "{" + strings.Join(q.terms(quote), ", ") + "}"
}

func (q Query) terms(quote func(string) string) (terms []string) {
	for _, t := range q.texts {
		terms = append(terms, t.key+": "+quote(t.value))
	}
	for _, f := range q.flags {
		terms = append(terms, fmt.Sprintf("%s: %t", f.key, f.want))
	}
	if q.index != nil {
		terms = append(terms, fmt.Sprintf("index: %d", *q.index))
	}
	if q.within != nil {
		terms = append(terms, "within: "+q.within.write(quote))
	}
	return terms
}
