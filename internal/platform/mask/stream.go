package mask

import (
	"strings"
	"unicode/utf8"
)

// Stream masks a text that arrives in chunks, which may split a secret. Its
// output, joined, is what Text gives for the whole. It is not safe for concurrent use.
//
// It holds back the last word or so. How much does not depend on whether that
// looks like a secret's beginning, which would let one be guessed letter by letter.
type Stream struct {
	masker *Masker
	// text has a little that was passed on already, and from next what is held back.
	text string
	next int
	// covered is where the last Mark's secret ends, or -1.
	covered int
}

// Stream begins a text.
func (m *Masker) Stream() *Stream { return &Stream{masker: m, covered: -1} }

// Add takes the next chunk, and returns what can be passed on now.
func (s *Stream) Add(chunk string) string {
	if s.masker == nil {
		return chunk
	}
	s.text += chunk
	return s.release(max(s.next, s.masker.settled(s.text)))
}

// Flush ends the text, and returns what was held back. The Stream can then take another.
func (s *Stream) Flush() string {
	rest := s.release(len(s.text))
	*s = *s.masker.Stream()
	return rest
}

func (s *Stream) release(cut int) string {
	if cut == s.next {
		return ""
	}
	var out strings.Builder
	pass := func(end int) {
		if from := max(s.next, s.covered); from < end {
			out.WriteString(s.text[from:end])
		}
	}
	// Only those that begin before the cut are certain, and only they are joined.
	for _, found := range s.masker.find(s.text, s.next, cut) {
		if found.start > s.covered {
			pass(found.start)
			out.WriteString(Mark)
		}
		s.covered = max(s.covered, found.end)
	}
	pass(cut)
	drop := max(cut-lookBack, 0)
	s.text, s.next, s.covered = s.text[drop:], cut-drop, max(s.covered-drop, -1)
	return out.String()
}

// settled returns a place in text such that no secret that begins before it can reach the text's end.
func (m *Masker) settled(text string) int {
	spaces := 0
	for _, s := range m.sets {
		spaces = max(spaces, s.spaces)
	}
	at, floor := len(text), len(text)-(piece+1)*(maxBreaks+1)*maxReading
	for need := piece + maxEscape + utf8.UTFMax; need > 0 && at > max(floor, 0); need-- {
		char, size := utf8.DecodeLastRuneInString(text[:at])
		switch char {
		case ' ':
			if spaces--; spaces < 0 {
				return at
			}
		case '%', '\\', '&':
			need += maxEscape
		case '\r', '\n':
			need++
		}
		at -= size
	}
	return at
}
