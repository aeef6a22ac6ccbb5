package tree

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"github.com/superfarm/superfarm/api"
)

const maxQuery = 1024

// matcher finds a query in text. Package regexp is fifty times as slow as a search
// for bytes, so it gets only the lines that have one of the needles.
type matcher struct {
	// needles are as blur leaves them, if blurred is set. An empty one is in every line.
	needles []needle
	blurred bool
	// pattern is nil if the one needle is the whole query.
	pattern *regexp.Regexp
}

func newMatcher(q api.WorkdirQuery) (m matcher, err error) {
	switch {
	case q.Query == "" || len(q.Query) > maxQuery || strings.ContainsAny(q.Query, "\r\n"):
		return m, api.Errorf(api.CodeValidation, "query: give 1 to %d bytes of one line", maxQuery)
	case !q.Regex && !q.IgnoreCase:
		return matcher{needles: []needle{newNeedle([]byte(q.Query))}}, nil
	case !q.Regex:
		q.Query = regexp.QuoteMeta(q.Query)
	}
	if q.IgnoreCase {
		q.Query = "(?i)" + q.Query
	}
	parsed, err := syntax.Parse(q.Query, syntax.Perl)
	if err == nil {
		m.pattern, err = regexp.Compile(q.Query)
	}
	if err != nil {
		return m, api.Errorf(api.CodeValidation, "query: %w; its syntax is RE2's", err)
	}
	m.blurred = true
	for _, text := range required(parsed) {
		m.needles = append(m.needles, newNeedle(blur(nil, []byte(text))))
	}
	return m, nil
}

// required returns texts of which each match holds one, but for the case of ASCII's
// letters. So the Kelvin sign is no k here, and the long s no s.
func required(re *syntax.Regexp) []string {
	shortest := func(texts []string) int { return len(slices.MinFunc(texts, byLength)) }
	best := []string{""}
	switch re.Op {
	case syntax.OpLiteral:
		uncertain := func(r rune) bool {
			return r == unicode.ReplacementChar || re.Flags&syntax.FoldCase != 0 && r > unicode.MaxASCII && unicode.SimpleFold(r) != r
		}
		return []string{slices.MaxFunc(append(best, strings.FieldsFunc(string(re.Rune), uncertain)...), byLength)}
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpConcat:
		for _, part := range re.Sub {
			if texts := required(part); shortest(texts) > shortest(best) {
				best = texts
			}
		}
	case syntax.OpAlternate:
		best = nil
		for _, choice := range re.Sub {
			best = append(best, required(choice)...)
		}
	}
	return best
}

func byLength(a, b string) int { return len(a) - len(b) }

// blur writes text into out with the bit set that tells ASCII's small letters from
// its capitals. That makes other bytes alike too, and takes one step for eight.
func blur(out, text []byte) []byte {
	out = slices.Grow(out[:0], len(text))[:len(text)]
	whole := len(text) &^ 7
	for i := 0; i < whole; i += 8 {
		binary.LittleEndian.PutUint64(out[i:], binary.LittleEndian.Uint64(text[i:])|0x2020202020202020)
	}
	for i := whole; i < len(text); i++ {
		out[i] = text[i] | 0x20
	}
	return out
}

// mayHold reports whether a text, blurred if the needles are, has one.
func (m matcher) mayHold(text []byte) bool {
	return slices.ContainsFunc(m.needles, func(n needle) bool { return n.in(text) })
}

// index returns where the query first stands in a line, or -1.
func (m matcher) index(line []byte) int {
	if m.pattern == nil {
		return bytes.Index(line, m.needles[0].text)
	}
	if at := m.pattern.FindIndex(line); at != nil {
		return at[0]
	}
	return -1
}

// needle is sought by its rarest byte. bytes.Contains goes by the first, and is then several times as slow.
type needle struct {
	text   []byte
	rarest int
}

// frequent are the bytes of source code and prose, the most frequent last.
const frequent = "jqzk_\x7fwvbyg\"=/x.,)(hmpf0dulc\n*\tsoinarte "

func newNeedle(text []byte) needle {
	n := needle{text: text}
	for i, c := range text {
		if strings.IndexByte(frequent, c) < strings.IndexByte(frequent, text[n.rarest]) {
			n.rarest = i
		}
	}
	return n
}

func (n needle) in(text []byte) bool {
	for len(n.text) > 0 && len(text) >= len(n.text) {
		start := bytes.IndexByte(text[n.rarest:], n.text[n.rarest])
		if start < 0 || bytes.HasPrefix(text[start:], n.text) {
			return start >= 0
		}
		text = text[start+1:]
	}
	return len(n.text) == 0
}
