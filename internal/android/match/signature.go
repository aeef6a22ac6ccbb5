// Package match finds an element again after its screen has changed.
//
// Rules say which nodes can be the element at all, and a score chooses among
// those. It answers nothing when the element is gone or two candidates tie,
// because a wrong tap is worse than a failure.
package match

import (
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// Signature is what is remembered of an element. It never holds what a field does.
type Signature struct {
	Package string `json:"package,omitempty"`
	Class   string `json:"class,omitempty"` // without its Java package
	ID      string `json:"id,omitempty"`    // what follows the "/"
	Text    string `json:"text,omitempty"`
	Desc    string `json:"desc,omitempty"`
	Hint    string `json:"hint,omitempty"`
	// Is holds its traits.
	Is []string `json:"is,omitempty"`
	// Inside holds some labels within an element that has none of its own.
	Inside []string `json:"inside,omitempty"`
	// Row holds the labels that tell its row from the others. The first one names the row.
	Row []string `json:"row,omitempty"`
	// Under is the heading above an element that has lookalikes and no row.
	Under string `json:"under,omitempty"`
	// Before and After are the labels next to it, in reading order.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Twin is [i, n] for the ith of n elements that no label tells apart.
	Twin [2]int `json:"twin,omitzero"`
	// Path leads to it from a near ancestor, in steps such as LinearLayout#bar[2].
	Path []string `json:"path,omitempty"`
	// Depth is how many ancestors it has.
	Depth int `json:"depth,omitempty"`
	// Box is its left, top, right and bottom, in hundredths of the screen.
	Box [4]int `json:"box"`

	// Screen and IDs hold some labels and ids by which its screen is known.
	Screen []string `json:"screen,omitempty"`
	IDs    []string `json:"ids,omitempty"`
	// Language is a guess: a code such as "en", or else a script.
	Language string `json:"language,omitempty"`
	// Seen is LAYOUT/CONTENT/N: two digests of the screen, and the node's number.
	Seen string `json:"seen,omitempty"`
}

// The traits of an element.
const (
	isClickable   = "clickable"
	isScrollable  = "scrollable"
	isEditable    = "editable"
	isPassword    = "password"
	isCheckable   = "checkable"
	isTappable    = "tappable"  // it is a control, or lies in one
	isContainer   = "container" // it scrolls, or holds too much to be named by what it holds
	isTitle       = "title"     // its label names a control or a row, so with another label it is another thing
	isRepeated    = "repeated"  // it is, or lies in, one of several things of the same build
	isListed      = "listed"    // it lies in a list, whose views are used again for other rows
	isCut         = "cut"       // it reaches the edge of what scrolls it, so labels may be out of view
	isSharedID    = "shared-id" // something else on the screen has its id
	isSharedLabel = "shared-label"
)

var traits = []string{
	isClickable, isScrollable, isEditable, isPassword, isCheckable, isTappable, isContainer, isTitle, isRepeated, isListed, isCut, isSharedID, isSharedLabel,
}

func (s *Signature) is(trait string) bool { return slices.Contains(s.Is, trait) }

// withheld stands for a label that may not be stored. It equals no label: were
// it just left out, a row would lose its name and any other row would do.
const withheld = "(withheld)"

// Describe returns the signature of one of tree's nodes.
func Describe(tree *uitree.Tree, n *uitree.Node) Signature {
	return DescribeWithout(tree, n, func(s string) string { return s })
}

// DescribeWithout is Describe, less every label that scrub would change: one that shows a secret.
func DescribeWithout(tree *uitree.Tree, n *uitree.Node, scrub func(string) string) Signature {
	sc := survey(tree, scrub)
	s := sc.describe(n)
	if !sc.needsRow(n) {
		s.Row, s.Under = nil, ""
	}
	s.Screen, s.IDs = sc.landmarks(n), sc.landmarkIDs(n)
	s.Language = sc.language
	s.Seen = fmt.Sprintf("%s/%s/%d", sc.layout, sc.content, n.N)

	// Apps repeat what is typed, in a preview or a suggestion. A field that is
	// not in use may be showing its hint, which a button may share.
	echoes := func(label string, focusedOnly bool) bool {
		return slices.ContainsFunc(sc.fields, func(f field) bool {
			return (f.focused || !focusedOnly) && f.shownIn(sc.whole[label])
		})
	}
	s.withhold(func(l string) bool { return echoes(l, true) }, func(l string) bool { return echoes(l, false) })
	return s
}

// Without returns s less every label that scrub would change. Long labels are
// cut short by then, and a secret in them may be too, so prefer DescribeWithout.
func (s Signature) Without(scrub func(string) string) Signature {
	secret := func(label string) bool { return scrub(label) != label || strings.Contains(label, ellipsis) }
	s.withhold(secret, secret)
	return s
}

// withhold takes out labels: those of the element itself, and those around it.
func (s *Signature) withhold(own, around func(string) bool) {
	s.Inside, s.Row = slices.Clone(s.Inside), slices.Clone(s.Row)
	hide := func(secret func(string) bool, labels ...*string) {
		for _, label := range labels {
			if *label != "" && secret(*label) {
				*label = withheld
			}
		}
	}
	hide(own, &s.Text, &s.Desc, &s.Hint)
	hide(around, &s.Under, &s.Before, &s.After)
	for i := range s.Inside {
		hide(own, &s.Inside[i])
	}
	for i := range s.Row {
		hide(around, &s.Row[i])
	}
	s.Screen = slices.DeleteFunc(slices.Clone(s.Screen), around)
	if len(s.Screen) == 0 {
		s.Screen = nil
	}
}

// names returns what the element is called, the chief name first.
func (s *Signature) names() []string {
	var names []string
	for _, label := range [...]string{s.Text, s.Desc, s.Hint} {
		if label != "" {
			names = append(names, label)
		}
	}
	if len(names) == 0 && !s.is(isContainer) {
		return s.Inside
	}
	return names
}

func (s *Signature) labelled() bool { return s.Text != "" || s.Desc != "" || s.Hint != "" }

// bare reports whether only its place is known of the element.
func (s *Signature) bare() bool {
	return len(s.names()) == 0 && s.ID == "" && len(s.Row) == 0 && s.Under == "" && !s.is(isContainer)
}

// seen takes Seen apart. The number is "" if there is none.
func (s *Signature) seen() (layout, content, number string) {
	layout, rest, _ := strings.Cut(s.Seen, "/")
	content, number, _ = strings.Cut(rest, "/")
	return layout, content, number
}
