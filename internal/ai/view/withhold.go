// Package view makes what a model is shown of a screen: a listing and a picture,
// each without what fields hold. It needs no farm.
package view

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

// Withheld stands where a text was.
const Withheld = "•••"

// Policy says what is kept from a model, besides what fields hold. The zero value is ready.
type Policy struct {
	// Words adds to the words that make a name a credential's.
	Words []string
	// Mask, if not nil, replaces the known secrets in a text.
	Mask func(string) string
}

// Withhold returns a copy of a screen without what a model may not see. Its nodes
// have the same numbers. Whatever a model searches, it must search the copy: a
// pattern would otherwise spell out a field one guess at a time.
func (p Policy) Withhold(tree *uitree.Tree) *uitree.Tree {
	safe := *tree
	safe.Nodes, safe.Roots, safe.Toasts, safe.Covers = make([]*uitree.Node, len(tree.Nodes)), nil, nil, nil
	for _, root := range tree.Roots {
		safe.Roots = append(safe.Roots, p.copy(root, nil, false, safe.Nodes))
	}
	for _, toast := range tree.Toasts {
		safe.Toasts = append(safe.Toasts, p.copy(toast, nil, false, nil))
	}
	for _, c := range tree.Covers {
		if c.Root != nil {
			c.Root = p.copy(c.Root, nil, false, nil)
		}
		safe.Covers = append(safe.Covers, c)
	}
	return &safe
}

func (p Policy) copy(n, parent *uitree.Node, inField bool, nodes []*uitree.Node) *uitree.Node {
	c := *n
	c.Parent, c.Children = parent, nil
	c.Text, c.Desc, c.Hint, c.ID = p.label(c.Text), p.label(c.Desc), p.label(c.Hint), p.mask(c.ID)
	if p.withholds(n, inField) {
		// What frames a field may describe itself by all that is in it.
		for around, held := parent, c.Text; around != nil && len(held) > 2; around = around.Parent {
			around.Text, around.Desc = strings.ReplaceAll(around.Text, held, Withheld), strings.ReplaceAll(around.Desc, held, Withheld)
		}
		if c.Text, c.Desc = "", ""; n.Text != "" || !isField(n) || describedByValue(n) {
			c.Text = Withheld
		}
	}
	if nodes != nil {
		nodes[n.N] = &c
	}
	for _, child := range n.Children {
		c.Children = append(c.Children, p.copy(child, &c, inField || n.Password || n.Editable && n.Text != "", nodes))
	}
	return &c
}

// withholds reports whether all that a node says is kept back.
func (p Policy) withholds(n *uitree.Node, inField bool) bool {
	switch {
	case isField(n):
		return !showsHint(n) && (n.Text != "" || n.Password || describedByValue(n))
	case n.Text == "" && n.Desc == "":
		return false
	case inField:
		return !n.Clickable
	case isButton(n) && !strings.ContainsFunc(n.Text+n.Desc, unicode.IsDigit):
		return false // such as "Forgot your password?"
	}
	named := n.Text != "" && n.Text != n.Desc && len(n.Desc) <= 32 && flow.IsSecretName(n.Desc, p.Words)
	return named || flow.IsSecretName(withoutLayoutCard(n), p.Words)
}

// describedByValue reports whether a field's description may be what it holds, as older WebViews have it.
func describedByValue(n *uitree.Node) bool {
	return n.Text == "" && n.Desc != "" && n.Ancestor(func(a *uitree.Node) bool { return strings.HasSuffix(a.Class, "WebView") }) != nil
}

var (
	card     = regexp.MustCompile(`[cC]ard|CARD`)
	cardName = regexp.MustCompile(`(?i)holder|owner|name`)
)

// withoutLayoutCard returns a node's id, less the word card where that means a box
// of the layout, as in most ids. What a payment card bears has digits, or is a name.
func withoutLayoutCard(n *uitree.Node) string {
	id := uitree.ShortID(n.ID)
	if strings.ContainsFunc(n.Text+n.Desc, unicode.IsDigit) || cardName.MatchString(id) {
		return id
	}
	return card.ReplaceAllString(id, "_")
}

var code = regexp.MustCompile(`\d(?:[ -]?\d){2,}`)

// label masks known secrets, and the number in a text such as "Your PIN is 4711".
func (p Policy) label(text string) string {
	if text = p.mask(text); strings.ContainsAny(text, "0123456789") && flow.IsSecretName(text, p.Words) {
		return code.ReplaceAllString(text, Withheld)
	}
	return text
}

func (p Policy) mask(text string) string {
	if p.Mask == nil || text == "" {
		return text
	}
	return p.Mask(text)
}

func isField(n *uitree.Node) bool { return n.Editable || n.Password }

// showsHint reports whether a field's text is known to be only its hint.
func showsHint(n *uitree.Node) bool { return n.Text != "" && (n.ShowsHint || n.Text == n.Hint) }

func isButton(n *uitree.Node) bool {
	return n.Checkable || n.Clickable && strings.HasSuffix(n.Class, "Button")
}
