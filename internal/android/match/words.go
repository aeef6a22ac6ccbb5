package match

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxLabel = 64 // characters
	ellipsis = " … "
)

// clip tidies a label's spaces, and cuts out the middle of a long one.
func clip(s string) string {
	if len(s) > 16*maxLabel {
		s = s[:8*maxLabel] + " " + s[len(s)-8*maxLabel:]
	}
	s = strings.Join(strings.FieldsFunc(strings.ToValidUTF8(s, ""), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if utf8.RuneCountInString(s) <= maxLabel {
		return s
	}
	r := []rune(s)
	return string(r[:maxLabel-19]) + ellipsis + string(r[len(r)-16:])
}

// fold drops what a person overlooks: letter case, marks of direction, the kind
// of apostrophe, and punctuation at the end.
func fold(s string) string {
	s = strings.Map(func(r rune) rune {
		switch {
		case r == '’':
			return '\''
		case r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r):
			return -1
		}
		return unicode.ToLower(r)
	}, s)
	if short := strings.TrimRight(s, " .…:!"); short != "" {
		return short
	}
	return s
}

func isLetter(r rune) bool { return unicode.IsLetter(r) }

func isIdeograph(r rune) bool {
	return r >= 0x3000 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
}

// words splits a folded label. Each number becomes "0", and in scripts without
// spaces each character is a word.
func words(s string) []string {
	var all []string
	var word strings.Builder
	flush := func() {
		if word.Len() > 0 {
			all = append(all, word.String())
			word.Reset()
		}
	}
	for _, r := range s {
		switch {
		case unicode.IsDigit(r):
			flush()
			all = append(all, "0")
		case isIdeograph(r):
			flush()
			all = append(all, string(r))
		case unicode.IsLetter(r) || unicode.IsMark(r) || r == '\'':
			word.WriteRune(r)
		default:
			flush()
		}
	}
	flush()
	if slices.Contains(all, "0") { // then these are parts of a date
		for i, word := range all {
			if calendar[word] {
				all[i] = "0"
			}
		}
		all = slices.CompactFunc(all, func(a, b string) bool { return a == "0" && b == "0" })
	}
	return all
}

var calendar = set(`am pm mon tue wed thu fri sat sun monday tuesday wednesday thursday friday saturday sunday
	jan feb mar apr may jun jul aug sep oct nov dec january february march april june july august september october november december`)

// kinship is how one label relates to another.
type kinship int

const (
	opposed    kinship = iota // they ask for different things: Save and Delete, Allow and Don't allow
	unrelated                 // nothing is known
	overlaps                  // most words are shared, and others replaced
	reworded                  // words were added or dropped, or they mean the same
	renumbered                // only numbers differ
	same
)

func kin(a, b string) kinship {
	if a == "" || b == "" || a == withheld || b == withheld {
		return unrelated
	}
	if a == b {
		return same
	}
	if a, b = fold(a), fold(b); a == b {
		return same
	}
	wa, wb := words(a), words(b)
	if len(wa) == 0 || len(wb) == 0 {
		return unrelated
	}
	if slices.Equal(wa, wb) {
		return renumbered
	}
	if m := phrases[a]; m != 0 && m == phrases[b] {
		return reworded
	}
	shared := min(sharedWords(wa, wb), sharedWords(wb, wa))
	shorter, longer := min(len(wa), len(wb)), max(len(wa), len(wb))
	switch {
	case conflict(meanings(a, wa), meanings(b, wb), shared > 0) || undoes(wa, wb) || undoes(wb, wa):
		return opposed
	case shared == shorter && longer <= 3*shorter+1 && slices.ContainsFunc(wa, isWord) && slices.ContainsFunc(wb, isWord):
		return reworded
	case 2*shared >= longer && shared >= 2:
		return overlaps
	}
	return unrelated
}

func isWord(w string) bool { return w != "0" }

// sharedWords counts the words of a that b has, perhaps with another ending.
func sharedWords(a, b []string) (n int) {
	for _, x := range a {
		if slices.ContainsFunc(b, func(y string) bool { return x == y || x+"s" == y || x == y+"s" }) {
			n++
		}
	}
	return n
}

// undoes reports whether b has a word that reverses one of a's: Unfollow, Disconnect.
func undoes(a, b []string) bool {
	for _, word := range b {
		for _, prefix := range [...]string{"un", "dis", "de", "des", "dé"} {
			if stem, ok := strings.CutPrefix(word, prefix); ok && len(stem) > 2 && slices.Contains(a, stem) && !slices.Contains(a, word) {
				return true
			}
		}
	}
	return false
}

// ruler measures kinship: kin, or identical where there is no time for it.
type ruler func(a, b string) kinship

func identical(a, b string) kinship {
	if a == b && a != "" && a != withheld {
		return same
	}
	return unrelated
}

// closest returns the nearest kinship of a label to any of some others. The
// first of those decides whether they are opposed.
func (kin ruler) closest(label string, others []string) kinship {
	best := unrelated
	for i, other := range others {
		if k := kin(label, other); k > max(best, unrelated) || i == 0 {
			best = k
		}
	}
	return best
}

// stockID reports whether an id names a place that many things take in turn,
// such as a dialog's first button, rather than one thing.
func stockID(id string) bool {
	var parts []string
	start := 0
	for i, r := range id + "_" {
		if !unicode.IsLower(r) {
			if parts, start = append(parts, strings.ToLower(id[start:min(i, len(id))])), i; !unicode.IsUpper(r) {
				start = min(i+utf8.RuneLen(r), len(id))
			}
		}
	}
	return !slices.ContainsFunc(parts, func(p string) bool { return len(p) > 1 && !stockWords[p] })
}

var stockWords = set(`action alert background bar bottom btn button confirm container content cta custom default dialog fab
	first frame icon image img item iv label layout left list main md menu message name navigation negative neutral no ok
	panel positive primary recycler right root row second secondary snackbar status summary text title toolbar top tv txt view widget yes`)

func set(list string) map[string]bool {
	m := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		m[word] = true
	}
	return m
}
