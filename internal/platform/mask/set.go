package mask

import (
	"encoding/base64"
	"encoding/hex"
	"slices"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// piece is the most characters in a pattern. It bounds the work at one place
	// of a text, and what a Stream holds back.
	piece = 40
	// maxBreaks is how many line-break characters in a row may interrupt a secret.
	maxBreaks = 2
	// minEncoded is the fewest characters of base64 or hex that are told from chance.
	minEncoded = 7
	headBytes  = 4
	headBits   = 18
)

// A pattern is a secret, an encoding of one, or a piece of either.
type pattern struct {
	runes []rune // folded, and without the line breaks that a walk passes over
	word  bool   // it counts only as a whole word
}

// A set is patterns in order, which makes those with one beginning neighbours.
type set struct {
	patterns []pattern
	// heads has a bit for each pattern's first bytes, and first says which bytes begin one.
	heads [1 << headBits / 64]uint64
	first [utf8.RuneSelf]bool
	// tiny says that some pattern is too short for heads.
	tiny bool
	// spaces is the most that one pattern has.
	spaces int
}

func newSet(secrets []string, shortest, embedded int) *set {
	s := new(set)
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		length := utf8.RuneCountInString(secret)
		if length < shortest {
			continue
		}
		s.add(secret, length < embedded)
		for _, form := range encodings(secret) {
			if len(form) >= minEncoded {
				s.add(form, false)
			}
		}
	}
	slices.SortFunc(s.patterns, func(a, b pattern) int { return slices.Compare(a.runes, b.runes) })
	return s
}

// encodings returns a secret in hex, and the characters of its base64 that do
// not depend on what stands before and after it.
func encodings(secret string) []string {
	forms := []string{hex.EncodeToString([]byte(secret)), base64.StdEncoding.EncodeToString([]byte(secret))}
	for shift := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, shift), secret...))
		forms = append(forms, encoded[(shift*8+5)/6:(shift+len(secret))*8/6])
	}
	for _, form := range forms[1:] {
		if strings.ContainsAny(form, "+/") {
			forms = append(forms, strings.NewReplacer("+", "-", "/", "_").Replace(form))
		}
	}
	return forms
}

func (s *set) add(form string, word bool) {
	var runes []rune
	breaks := 0
	for _, r := range form {
		if breaks++; !isBreak(r) {
			breaks = 0
		}
		if breaks == 0 || breaks > maxBreaks {
			runes = append(runes, fold(r))
		}
	}
	for at := 0; at < len(runes); at += piece {
		end := min(at+piece, len(runes))
		p := pattern{runes[max(end-piece, 0):end], word}
		text := string(p.runes)
		s.patterns, s.spaces = append(s.patterns, p), max(s.spaces, strings.Count(text, " "))
		if text[0] < utf8.RuneSelf {
			s.first[text[0]] = true
		}
		if len(text) < headBytes {
			s.tiny = true
		} else {
			h := headOf(text)
			s.heads[h/64] |= 1 << (h % 64)
		}
	}
}

func isBreak(r rune) bool { return r == '\n' || r == '\r' }

func fold(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// plain maps each byte that can be read only as itself to its folded form, and the others to 0.
var plain = func() (table [256]byte) {
	for b := range rune(utf8.RuneSelf) {
		if !strings.ContainsRune("%\\&+\r\n", b) {
			table[b] = byte(fold(b))
		}
	}
	return table
}()

func headOf(text string) uint32 {
	word := uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
	return (word | 0x20202020) * 2654435761 >> (32 - headBits)
}

// mayBegin rules out most places of a text at a glance.
func (s *set) mayBegin(text string) bool {
	switch b := plain[text[0]]; {
	case b == 0:
		return true
	case !s.first[b]:
		return false
	case s.tiny || len(text) < headBytes || plain[text[1]] == 0 || plain[text[2]] == 0 || plain[text[3]] == 0:
		return true
	}
	h := headOf(text)
	return s.heads[h/64]&(1<<(h%64)) != 0
}

func (s *set) find(found []span, text string, from, to int) []span {
	var w walk
	for i := from; i < to; i++ {
		if !s.mayBegin(text[i:]) {
			continue
		}
		if end := w.longest(s, text, i); end > i {
			found = append(found, span{i, end})
		}
		_, size := utf8.DecodeRuneInString(text[i:])
		i += size - 1
	}
	return found
}

// A state is one way to read a text up to at, which patterns[low:high] all begin with.
type state struct{ at, depth, low, high, breaks int }

// A walk follows every way to read a text from one place. It only saves allocations.
type walk struct {
	pending  []state
	readings []reading
	seen     map[state]bool
}

// longest returns the end of the longest pattern that begins at start, or 0.
func (w *walk) longest(s *set, text string, start int) (end int) {
	w.pending = append(w.pending[:0], state{at: start, high: len(s.patterns)})
	if len(w.seen) > 0 {
		w.seen = nil
	}
	for len(w.pending) > 0 {
		now := w.pending[len(w.pending)-1]
		w.pending = w.pending[:len(w.pending)-1]
		for ; now.low < now.high && len(s.patterns[now.low].runes) == now.depth; now.low++ {
			if !s.patterns[now.low].word || standsAlone(text, start, now.at) {
				end = max(end, now.at)
			}
		}
		if now.low == now.high || now.at == len(text) {
			continue
		}
		w.readings = read(w.readings[:0], text[now.at:])
		for _, r := range w.readings {
			if next, ok := s.advance(now, r); ok {
				w.push(next, len(w.readings) > 1 || isBreak(r.char))
			}
			if next := now; isBreak(r.char) && now.depth > 0 && now.breaks < maxBreaks {
				next.at, next.breaks = now.at+r.size, now.breaks+1
				w.push(next, true)
			}
		}
	}
	return end
}

// push drops a fork that has been followed: the readings of a run of backslashes meet again and again.
func (w *walk) push(next state, fork bool) {
	if fork && next.depth > 2 {
		if w.seen[next] {
			return
		} else if w.seen == nil {
			w.seen = map[state]bool{}
		}
		w.seen[next] = true
	}
	w.pending = append(w.pending, next)
}

func (s *set) advance(now state, r reading) (next state, ok bool) {
	char, among := fold(r.char), s.patterns[now.low:now.high]
	low := sort.Search(len(among), func(i int) bool { return among[i].runes[now.depth] >= char })
	if low == len(among) || among[low].runes[now.depth] != char {
		return next, false
	}
	high := sort.Search(len(among), func(i int) bool { return among[i].runes[now.depth] > char })
	return state{at: now.at + r.size, depth: now.depth + 1, low: now.low + low, high: now.low + high}, true
}

// lookBack is how many bytes before a secret standsAlone reads.
const lookBack = 6

// standsAlone reports whether text[start:end] is a whole word. The letters and
// digits of an escape before it are no part of a word.
func standsAlone(text string, start, end int) bool {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && text[i] < utf8.RuneSelf && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	has := func(back int, lead string) bool { return start >= back && strings.HasPrefix(text[start-back:], lead) }
	return !inWord(end) && (!inWord(start-1) || has(2, `\`) || has(3, "%") || has(lookBack, `\u`))
}
