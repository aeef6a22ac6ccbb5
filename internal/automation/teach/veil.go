package teach

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/train"
)

const (
	mask = "•••"
	// A text with fewer letters and digits than distinct is part of too many
	// innocent words, so only a whole word counts as repeating it; with fewer
	// than wordy, only a whole label.
	distinct, wordy = 4, 3
	// excerpt is how many of a longer text's letters and digits in a row give it away.
	excerpt = 8
)

// A veil knows typed text when an app shows it again: also in another case, with
// other punctuation, or cut short.
type veil []secret

type secret struct {
	name    string // of the variable that stands for it, if one does
	value   string
	essence []rune
}

func (v veil) with(name, value string) veil {
	value = strings.TrimSpace(value)
	if value == "" || slices.ContainsFunc(v, func(s secret) bool { return s.value == value && (s.name != "" || name == "") }) {
		return v
	}
	return append(v, secret{name, value, []rune(essence(value))})
}

// essence returns the letters and digits of s, in lower case.
func essence(s string) string {
	return strings.Map(func(c rune) rune {
		if inWord(c) {
			return unicode.ToLower(c)
		}
		return -1
	}, s)
}

func inWord(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }

// resourceID is an id that was fixed when its app was built. Any other may be made of the app's data.
var resourceID = regexp.MustCompile(`^[\w.]+:id/\w+$`)

// shows reports whether a label or an id repeats any typed text.
func (v veil) shows(label string) bool {
	if label == "" || len(v) == 0 || resourceID.MatchString(label) {
		return false
	}
	bare := essence(label)
	return slices.ContainsFunc(v, func(s secret) bool {
		n := min(len(s.essence), excerpt)
		if n < distinct {
			return s.find(strings.ToLower(label), strings.ToLower(s.value)) >= 0 || n > 0 && bare == string(s.essence)
		}
		for i := range len(s.essence) - n + 1 {
			if strings.Contains(bare, string(s.essence[i:i+n])) {
				return true
			}
		}
		return false
	})
}

// find returns where a label has the secret, spelt as value, in whole words; or -1.
func (s secret) find(label, value string) int {
	if len(s.essence) < wordy && utf8.RuneCountInString(value) < distinct && strings.TrimSpace(label) != value {
		return -1
	}
	for from := 0; ; {
		i := strings.Index(label[from:], value)
		if i < 0 {
			return -1
		}
		start := from + i
		before, _ := utf8.DecodeLastRuneInString(label[:start])
		after, _ := utf8.DecodeRuneInString(label[start+len(value):])
		if !inWord(before) && !inWord(after) {
			return start
		}
		from = start + 1
	}
}

// scrub replaces a label that repeats typed text.
func (v veil) scrub(label string) string {
	if v.shows(label) {
		return mask
	}
	return label
}

// variables returns the secrets that have a name, the longest first.
func (v veil) variables() []secret {
	named := slices.DeleteFunc(slices.Clone(v), func(s secret) bool { return s.name == "" })
	slices.SortStableFunc(named, func(a, b secret) int { return cmp.Compare(len(b.value), len(a.value)) })
	return named
}

// template writes a label as a flow's text, with variables where it repeats
// their values. It fails if typed text would be left.
func (v veil) template(label string) (text string, ok bool) {
	for _, s := range v.variables() {
		if i := s.find(label, s.value); i >= 0 {
			head, headOK := v.template(label[:i])
			tail, tailOK := v.template(label[i+len(s.value):])
			return head + "{" + s.name + "}" + tail, headOK && tailOK
		}
	}
	return train.Literal(label), !v.shows(label)
}

// pattern writes a regular expression for the labels that have a variable's
// value in them as this one does: in any case, or inside a word, as the results
// of a search do.
func (v veil) pattern(label string) (text, expanded string, ok bool) {
	for _, s := range v.variables() {
		if len(s.essence) >= wordy && strings.Contains(strings.ToLower(label), strings.ToLower(s.value)) {
			return "(?i).*{" + s.name + "}.*", "(?i).*" + regexp.QuoteMeta(s.value) + ".*", true
		}
	}
	return "", "", false
}

// covers reports whether a node shows something that must not be stored.
func (v veil) covers(n *uitree.Node) bool {
	return inField(n) || v.shows(n.Text) || v.shows(n.Desc)
}

func inField(n *uitree.Node) bool {
	for ; n != nil; n = n.Parent {
		if n.Editable || n.Password {
			return true
		}
	}
	return false
}

// over returns a copy of a screen without what fields hold and without the labels
// that repeat typed text. Whatever names an element of the copy is safe to store.
func (v veil) over(tree *uitree.Tree) *uitree.Tree {
	safe := &uitree.Tree{Rotation: tree.Rotation, Display: tree.Display, Nodes: make([]*uitree.Node, len(tree.Nodes))}
	for i, n := range tree.Nodes {
		c := *n
		c.Children = nil
		if inField(n) {
			c.Text, c.Desc = "", "" // some fields describe themselves by what they hold
		}
		for _, label := range []*string{&c.Text, &c.Desc, &c.Hint, &c.ID} {
			if v.shows(*label) {
				*label = ""
			}
		}
		if safe.Nodes[i] = &c; n.Parent == nil {
			safe.Roots = append(safe.Roots, &c)
		} else {
			c.Parent = safe.Nodes[n.Parent.N]
			c.Parent.Children = append(c.Parent.Children, &c)
		}
	}
	return safe
}

var quotation = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// evidence takes out of a report what the engine, which knows a secret only as
// it was typed, has left of typed text.
func (v veil) evidence(report *api.RunReport) {
	sentence := func(s *string) {
		*s = quotation.ReplaceAllStringFunc(*s, func(quoted string) string {
			if v.shows(quoted[1 : len(quoted)-1]) {
				return `"` + mask + `"`
			}
			return quoted
		})
	}
	for i := range report.Steps {
		sentence(&report.Steps[i].Note)
	}
	for i := range report.Fixes {
		sentence(&report.Fixes[i].New)
	}
	f := report.Failure
	if f == nil {
		return
	}
	sentence(&f.Message)
	for i, line := range f.Logcat {
		f.Logcat[i] = v.scrub(line)
	}
	for _, elements := range [][]api.Element{f.Nearest, cmp.Or(f.Screen, &api.Screen{}).Elements} {
		for i := range elements {
			e := &elements[i]
			if e.Editable && e.Text != "" && e.Text != e.Hint {
				e.Text = mask
			}
			e.Text, e.Desc, e.Hint = v.scrub(e.Text), v.scrub(e.Desc), v.scrub(e.Hint)
		}
	}
}
