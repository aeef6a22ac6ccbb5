// Package selector finds elements by Maestro's rules, which differ from those of
// our own flows: a text is a pattern that must match whole, the deepest match
// wins, and of several matches the first is taken.
package selector

import (
	"fmt"
	"strconv"
	"strings"
)

// Selector describes elements. All that it gives must hold.
type Selector struct {
	// Text and ID are Java patterns.
	Text, ID *string
	// Index counts from the top left, or from the end if it is negative.
	Index *string

	Width, Height *int
	Tolerance     int
	Traits        []Trait

	Enabled, Selected, Checked, Focused *bool

	Below, Above, LeftOf, RightOf *Selector
	ContainsChild, ChildOf        *Selector
	ContainsDescendants           []*Selector
}

// Trait is a quality of an element.
type Trait string

// The traits.
const (
	HasText  Trait = "text"
	LongText Trait = "long-text"
	Square   Trait = "square"
)

// Empty reports whether s gives nothing, and so describes every element.
func (s *Selector) Empty() bool { return len(s.terms()) == 0 }

// String writes s much as a flow would.
func (s *Selector) String() string {
	terms := s.terms()
	if len(terms) == 1 && s.Text != nil {
		return strconv.Quote(*s.Text)
	}
	return "{" + strings.Join(terms, ", ") + "}"
}

func (s *Selector) terms() (terms []string) {
	terms = term(terms, "text: %q", s.Text)
	terms = term(terms, "id: %q", s.ID)
	terms = term(terms, "width: %d", s.Width)
	terms = term(terms, "height: %d", s.Height)
	for _, trait := range s.Traits {
		terms = term(terms, "traits: %s", &trait)
	}
	terms = term(terms, "enabled: %t", s.Enabled)
	terms = term(terms, "selected: %t", s.Selected)
	terms = term(terms, "checked: %t", s.Checked)
	terms = term(terms, "focused: %t", s.Focused)
	for i, other := range s.related() {
		if *other != nil {
			terms = append(terms, Relations[i]+": "+(*other).String())
		}
	}
	if s.ContainsDescendants != nil {
		terms = append(terms, fmt.Sprintf("containsDescendants: %v", s.ContainsDescendants))
	}
	return term(terms, "index: %s", s.Index)
}

func term[T any](terms []string, format string, value *T) []string {
	if value == nil {
		return terms
	}
	return append(terms, fmt.Sprintf(format, *value))
}

// Relations are the keys that hold one other selector.
var Relations = [...]string{"below", "above", "leftOf", "rightOf", "containsChild", "childOf"}

// related returns the fields that Relations names, in its order.
func (s *Selector) related() [len(Relations)]**Selector {
	return [...]**Selector{&s.Below, &s.Above, &s.LeftOf, &s.RightOf, &s.ContainsChild, &s.ChildOf}
}

// Relate sets each of Relations to what other returns for it, which may be nil.
func (s *Selector) Relate(other func(key string) *Selector) {
	for i, field := range s.related() {
		*field = other(Relations[i])
	}
}

// Expand returns a copy of s with every text, id and index passed through expand.
func (s *Selector) Expand(expand func(string) string) *Selector {
	if s == nil {
		return nil
	}
	c := *s
	for _, field := range []**string{&c.Text, &c.ID, &c.Index} {
		if *field != nil {
			*field = new(expand(**field))
		}
	}
	for _, field := range c.related() {
		*field = (*field).Expand(expand)
	}
	c.ContainsDescendants = nil
	for _, d := range s.ContainsDescendants {
		c.ContainsDescendants = append(c.ContainsDescendants, d.Expand(expand))
	}
	return &c
}

// parseIndex reads an index. A script's 2.0 is 2.
func parseIndex(text string) (int, error) {
	index, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !(index > -1e9 && index < 1e9) {
		return 0, fmt.Errorf("index must be a number such as 0 for the first or -1 for the last, not %.40q", text)
	}
	return int(index), nil
}

// Indexed reports whether scrolling could change which element s means.
func (s *Selector) Indexed() bool { return s.Index != nil }
