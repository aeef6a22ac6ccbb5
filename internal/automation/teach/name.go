package teach

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/train"
)

// maxLabel is the length in bytes of the longest label that makes a name.
const maxLabel = 200

// namer finds selectors for the elements of one screen, none of which holds typed text.
type namer struct {
	tree, safe *uitree.Tree // the screen, and the same under the veil
	veil       veil
}

func newNamer(tree *uitree.Tree, v veil) namer { return namer{tree, v.over(tree), v} }

// names returns the selectors that mean n, or the button or row that it is part
// of, and nothing else; the best first. given is what the request called it, if
// anything. byPlace is set if it can only be told from others by counting.
func (m namer) names(n *uitree.Node, given string) (names []string, byPlace bool) {
	add := func(name string) {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	add(m.given(n, given))
	// A button's label is the app's own, though it has a word that was typed. A row's is not.
	if len(listsAround(n)) == 0 && m.veil.covers(n) && !element.HasLabel(m.safe.Nodes[n.N]) {
		add(m.by(n, element.ID))
	}
	add(m.byVariable(n))
	if len(listsAround(n)) > 0 {
		add(m.by(n, element.Text)) // its id is its alone only while the list has one row
	}
	shortest, named := element.Name(m.safe, m.safe.Nodes[n.N])
	if named = named && m.means(shortest, n); named && !shortest.Indexed() {
		add(shortest.YAML())
	}

	related := []*uitree.Node{n}
	if control := element.ControlAt(m.tree, n.Center()); control != nil && element.Inside(n, control) && !control.Editable {
		related = append(related, element.LabelsOf(m.tree, control)...)
		if element.ControlAt(m.tree, control.Center()) == control {
			related = append(related, control)
		}
	}
	for _, r := range related {
		if r == n || strings.ContainsFunc(r.Text, unicode.IsLetter) { // a time or a count does not name its row
			add(m.by(r, element.Text))
		}
		add(m.by(r, element.Desc))
		add(m.by(r, element.ID))
	}
	if byPlace = len(names) == 0 && named; byPlace {
		add(shortest.YAML())
	}
	return names, byPlace
}

// visible returns a selector that holds while n shows what it shows now, or "".
// Unlike a tap's, it may match more than one element.
func (m namer) visible(n *uitree.Node, given string) string {
	if q, err := element.Parse(given); err == nil && m.storable(n, given) {
		return q.YAML()
	}
	if terms := m.variableTerms(n); len(terms) > 0 {
		t := terms[0]
		switch q, _ := (element.Query{}).WithText(t.key, t.value); {
		case n.Editable:
			return fmt.Sprintf("{%s, editable: true}", t)
		case slices.ContainsFunc(q.FindAll(m.tree), inField): // the field has it whatever the app does
			return fmt.Sprintf("{%s, editable: false}", t)
		}
		return t.short()
	}
	if q, ok := m.term(n, element.Text); ok {
		return q.YAML()
	}
	return ""
}

// given returns the request's own name for n, unless that may be typed text.
func (m namer) given(n *uitree.Node, given string) string {
	q, err := element.Parse(given)
	if err != nil || !m.means(q, n) || !m.storable(n, given) {
		return ""
	}
	return q.YAML()
}

// storable reports whether a request's name for n is free of typed text.
func (m namer) storable(n *uitree.Node, given string) bool {
	if key, _, _ := element.Split(given); key == element.ID {
		return !m.veil.shows(n.ID)
	}
	return !m.veil.covers(n) && !m.veil.shows(given)
}

func (m namer) means(q element.Query, n *uitree.Node) bool {
	return slices.Equal(q.FindAll(m.tree), []*uitree.Node{n})
}

// term returns the query for one of n's texts, if it has one that may be stored.
func (m namer) term(n *uitree.Node, key string) (element.Query, bool) {
	safe := m.safe.Nodes[n.N]
	value := map[string]string{element.ID: uitree.ShortID(safe.ID), element.Text: safe.Text, element.Desc: safe.Desc}[key]
	q, err := element.Query{}.WithText(key, value)
	return q, err == nil && strings.TrimSpace(value) != "" && len(value) <= maxLabel
}

// by returns the selector of one key, if that means n alone.
func (m namer) by(n *uitree.Node, key string) string {
	if q, ok := m.term(n, key); ok && m.means(q, n) {
		return q.YAML()
	}
	return ""
}

// variableTerm is a demand on a label that repeats typed text.
type variableTerm struct {
	key     string
	written string // with variables
	value   string // with their values
}

func (t variableTerm) String() string { return t.key + ": " + train.Quote(t.written) }

func (t variableTerm) short() string {
	if key, value, _ := element.Split(t.written); key == t.key && value == t.written {
		return train.Quote(t.written)
	}
	return train.Quote(strings.TrimPrefix(t.key, "text_") + ":" + t.written)
}

func (m namer) variableTerms(n *uitree.Node) (terms []variableTerm) {
	for _, t := range []variableTerm{{key: element.Text, value: n.Text}, {key: element.Desc, value: n.Desc}} {
		written, ok := m.veil.template(t.value)
		// All that a field holds is typed text, whoever typed it.
		whole := slices.ContainsFunc(m.veil.variables(), func(s secret) bool { return s.value == t.value })
		if ok && written != train.Literal(t.value) && len(written) <= maxLabel && (whole || !inField(n)) {
			terms = append(terms, variableTerm{t.key, written, t.value})
		}
	}
	if written, value, ok := m.veil.pattern(n.Text); ok && !inField(n) {
		terms = append(terms, variableTerm{element.TextRegex, written, value})
	}
	return terms
}

// byVariable names n by the typed text that it repeats, or returns "".
func (m namer) byVariable(n *uitree.Node) string {
	if inField(n) {
		return ""
	}
	for _, t := range m.variableTerms(n) {
		q, err := element.Query{}.WithText(t.key, t.value)
		if err != nil {
			continue
		}
		if m.means(q, n) {
			return t.short()
		}
		more, id := "editable: false", uitree.ShortID(m.safe.Nodes[n.N].ID)
		if q = q.WithFlag("editable", false); id != "" {
			more = "id: " + element.Quote(id)
			q, _ = q.WithText(element.ID, id)
		}
		if m.means(q, n) {
			return fmt.Sprintf("{%s, %s}", t, more)
		}
		if i := slices.Index(q.FindAll(m.tree), n); i >= 0 {
			return fmt.Sprintf("{%s, %s, index: %d}", t, more, i)
		}
	}
	return ""
}
