package steer

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// These are words of English and of Android's own conventions, and of no app.
// A goal in another language is ranked without them, by the words that it shares with the screen.
var (
	fillers = strings.Fields("a an the to of in into on off at by for from and or it its is i my me this that with as when then do not be")
	// vague words say how, and little about where.
	vague = strings.Fields("open close chang set turn enabl disabl use go show mak app application pag screen mod function click tap check adjust toggl")
	// alike gives one stem for words that mean the same on a button.
	alike    = map[string]string{"new": "add", "creat": "add", "fab": "add", "plus": "add", "remov": "delet", "find": "search", "writ": "type", "typ": "type", "enter": "type"}
	numerals = strings.Fields("zero one two three four five six seven eight nine ten")

	hubs     = []string{"more options", "more", "options", "menu", "settings", "preferences", "open navigation drawer", "open drawer"}
	confirms = []string{"ok", "yes", "save", "done", "apply", "confirm", "next", "continue"}
	costly   = stems("delete erase reset uninstall clear buy purchase pay send share call")
	cancels  = []string{"cancel", "no", "close", "dismiss", "discard", "back", "navigate up"}
)

// words splits a text, or a name such as fontSize or font_size, into lower-case words.
// Where a script has no spaces, each character is a word.
func words(text string) (all []string) {
	var word []rune
	flush := func() {
		if len(word) > 0 {
			all, word = append(all, strings.ToLower(string(word))), nil
		}
	}
	for _, c := range text {
		if !unicode.In(c, unicode.Letter, unicode.Number, unicode.Mark) {
			flush()
			continue
		}
		if len(word) > 0 {
			if last := word[len(word)-1]; unicode.IsLower(last) && unicode.IsUpper(c) || unicode.In(last, unicode.Han, unicode.Hiragana, unicode.Katakana) {
				flush()
			}
		}
		word = append(word, c)
	}
	flush()
	return all
}

func stem(word string) string {
	if n := slices.Index(numerals, word); n >= 0 {
		return strconv.Itoa(n)
	}
	for _, ending := range []string{"s", "ing", "ed", "ion", "e"} {
		if rest, ok := strings.CutSuffix(word, ending); ok && len(rest) >= 3+len(ending)/2 && !strings.HasSuffix(word, "ss") {
			word = rest
		}
	}
	if other, ok := alike[word]; ok {
		return other
	}
	return word
}

// stems returns what texts are about, each stem once.
func stems(texts ...string) (all []string) {
	seen := map[string]bool{}
	for _, word := range words(strings.Join(texts, " ")) {
		if s := stem(word); !seen[s] && !slices.Contains(fillers, word) {
			all, seen[s] = append(all, s), true
		}
	}
	return all
}

// likeness is 1 if a stem is among others, and less if one only begins with the other.
func likeness(s string, others []string) (best float64) {
	for _, o := range others {
		if s == o {
			return 1
		}
		if min(len(s), len(o)) >= 4 && !unicode.IsDigit(rune(s[0])) && (strings.HasPrefix(s, o) || strings.HasPrefix(o, s)) {
			best = 0.7
		}
	}
	return best
}

// term is a stem of the goal, and how much it tells.
type term struct {
	stem   string
	weight float64
}

func termsOf(goal, app string) (terms []term) {
	own := stems(app)
	for _, s := range stems(goal) {
		t := term{s, 1}
		if slices.ContainsFunc(vague, func(v string) bool { return stem(v) == s }) {
			t.weight = 0.15
		} else if slices.Contains(own, s) { // which all of its screens are about
			t.weight = 0.3
		}
		terms = append(terms, t)
	}
	if !slices.ContainsFunc(terms, func(t term) bool { return t.weight == 1 }) {
		for i := range terms {
			terms[i].weight *= 3
		}
	}
	// A goal tends to name its steps in their order.
	for i := range terms {
		terms[i].weight *= 1.1 - 0.2*float64(i)/float64(len(terms))
	}
	return terms
}

var quotation = regexp.MustCompile(`(?:^|[\s(:])(?:'([^']+)'|"([^"]+)"|‘([^’]+)’|“([^”]+)”)`)

// quoted returns the texts that a goal has in quotation marks.
func quoted(goal string) (texts []string) {
	for _, match := range quotation.FindAllStringSubmatch(goal, -1) {
		if text := strings.Join(match[1:], ""); !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}
