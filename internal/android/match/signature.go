// Package match finds an element again after its screen has changed.
//
// It answers nothing when the element is gone or two candidates tie, because a
// wrong tap is worse than a failure.
package match

import (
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
	// Inside holds the first labels within an element that has none of its own.
	Inside []string `json:"inside,omitempty"`
	// Box is its left, top, right and bottom, in hundredths of the screen.
	Box [4]int `json:"box"`
}

// Describe returns the signature of one of tree's nodes.
func Describe(tree *uitree.Tree, n *uitree.Node) Signature {
	size := tree.Size()
	w, h := max(size.X, 1), max(size.Y, 1)
	s := Signature{
		Package: n.Package, Class: n.Class[strings.LastIndex(n.Class, ".")+1:], ID: n.ID[strings.Index(n.ID, "/")+1:],
		Hint: n.Hint,
		Box:  [4]int{n.Bounds.Min.X * 100 / w, n.Bounds.Min.Y * 100 / h, n.Bounds.Max.X * 100 / w, n.Bounds.Max.Y * 100 / h},
	}
	if n.Editable {
		return s
	}
	s.Text, s.Desc = n.Text, n.Desc
	var walk func(*uitree.Node)
	walk = func(n *uitree.Node) {
		for _, c := range n.Children {
			if len(s.Inside) < 3 && !c.Editable {
				if c.Text != "" {
					s.Inside = append(s.Inside, c.Text)
				}
				walk(c)
			}
		}
	}
	if s.Text == "" && s.Desc == "" {
		walk(n)
	}
	return s
}

// Without returns s less every label that scrub would change: one that shows a secret.
func (s Signature) Without(scrub func(string) string) Signature {
	clean := func(label string) string {
		if scrub(label) != label {
			return ""
		}
		return label
	}
	s.Text, s.Desc, s.Hint = clean(s.Text), clean(s.Desc), clean(s.Hint)
	inside := s.Inside
	s.Inside = nil
	for _, label := range inside {
		if clean(label) != "" {
			s.Inside = append(s.Inside, label)
		}
	}
	return s
}
