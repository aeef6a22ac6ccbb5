package tools

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/farm"
)

// finder reads the argument element, and leaves it in one spelling.
func (d *Deps) finder(env tool.Env, chosen farm.Chosen, text *string) (engine.Finder, error) {
	ref, isRef := view.ParseRef(*text)
	if !isRef {
		return d.query(*text)
	}
	if *text = ref; len(chosen) > 1 {
		return nil, api.Errorf(api.CodeValidation, "a reference belongs to one Android's screen; select that one, or name the element by its label or id:NAME")
	}
	mark, known := memoryOf(env).mark(chosen[chosen.IDs()[0]], ref)
	return byRef{ref, mark, known, d.policy()}, nil
}

// byQuery finds an element among what a model may see of a screen.
type byQuery struct {
	element.Query
	policy view.Policy
	// anyLabel is set for a bare text or a pattern: a listing does not say whether
	// a label is a text, a description or a hint.
	anyLabel bool
}

func (d *Deps) query(text string) (byQuery, error) {
	q, err := element.Parse(text)
	if err != nil {
		return byQuery{}, api.Errorf(api.CodeValidation, "element: %w", err)
	}
	key, value, _ := element.Split(text)
	return byQuery{q, d.policy(), value == text || key == element.TextRegex}, nil
}

// labelled yields a withheld screen as it is, and then with each kind of label in
// the place of the text. The second value says that those are hints.
func (f byQuery) labelled(safe *uitree.Tree) iter.Seq2[*uitree.Tree, bool] {
	return func(yield func(*uitree.Tree, bool) bool) {
		if !yield(safe, false) || !f.anyLabel {
			return
		}
		const hints = 2
		for kind := range hints + 1 {
			for _, n := range safe.Nodes {
				n.Text = strings.TrimSpace([]string{n.Text, n.Desc, n.Hint}[kind])
			}
			if !yield(safe, kind == hints) {
				return
			}
		}
	}
}

func (f byQuery) Find(tree *uitree.Tree) ([]*uitree.Node, error) {
	var found []*uitree.Node
	for safe, hints := range f.labelled(f.policy.Withhold(tree)) {
		if hints && found != nil { // a filled field does not compete with a button
			break
		}
		matches, err := f.Query.Find(safe)
		if err != nil {
			return nil, err
		}
		for _, n := range matches {
			found = append(found, tree.Nodes[n.N])
		}
	}
	slices.SortFunc(found, func(a, b *uitree.Node) int { return a.N - b.N })
	return slices.Compact(found), nil
}

func (f byQuery) Explain(tree *uitree.Tree) (why string) {
	for safe := range f.labelled(f.policy.Withhold(tree)) {
		why = cmp.Or(why, f.Query.Explain(safe))
	}
	return why
}

// Nearest has none, since a failure comes with the whole listing.
func (byQuery) Nearest(*uitree.Tree, int) []*uitree.Node { return nil }

// byRef finds the very element that a session's listing had.
type byRef struct {
	ref    string
	mark   view.Mark
	known  bool
	policy view.Policy
}

// staleError says that a reference no longer means anything. No wait helps.
type staleError struct{ ref string }

func (e staleError) Error() string {
	return fmt.Sprintf("%s is stale: the screen has changed, or no listing had it. Nothing was done. "+
		"Take a reference from the screen that follows, or name the element by its label or id:NAME", e.ref)
}

func (f byRef) Find(tree *uitree.Tree) ([]*uitree.Node, error) {
	row := f.policy.List(tree).Find(f.mark)
	if !f.known || row == nil {
		return nil, staleError{f.ref}
	}
	n := tree.Nodes[row.Node.N]
	// The middle of a row may be another button's.
	if control := element.ControlAt(tree, n.Center()); control != nil && control != n && element.Inside(control, n) {
		if labels := element.LabelsOf(tree, n); len(labels) > 0 {
			n = labels[0]
		}
	}
	return []*uitree.Node{n}, nil
}

func (byRef) Nearest(*uitree.Tree, int) []*uitree.Node { return nil }
func (f byRef) String() string                         { return f.ref }

// labelOf returns what a listing calls the row that n is part of.
func (d *Deps) labelOf(tree *uitree.Tree, n *uitree.Node) string {
	if n == nil {
		return ""
	}
	for _, row := range d.policy().List(tree).Rows {
		for _, part := range append([]*uitree.Node{row.Node}, row.Parts...) {
			if part.N != n.N {
				continue
			}
			for _, label := range append([]string{cmp.Or(part.Text, part.Desc)}, row.Labels...) {
				if label != "" && label != view.Withheld {
					return d.cut(label, 120)
				}
			}
			return d.cut(uitree.ShortID(part.ID), 120)
		}
	}
	return ""
}

// nameOf returns what a flow would call an element, from nothing that is withheld. It may be "".
func (d *Deps) nameOf(tree *uitree.Tree, n *uitree.Node) (name string, indexed bool) {
	if n == nil {
		return "", false
	}
	if labels := element.LabelsOf(tree, n); !n.Editable && !element.HasLabel(n) && len(labels) > 0 && element.ControlAt(tree, n.Center()) == n {
		n = labels[0]
	}
	safe := d.policy().Withhold(tree)
	for i, shown := range safe.Nodes {
		if actual := tree.Nodes[i]; shown.Text != actual.Text || shown.Desc != actual.Desc {
			shown.Text, shown.Desc = "", ""
		}
	}
	q, ok := element.Name(safe, safe.Nodes[n.N])
	// A field may hold the same words as the element.
	for _, q := range []element.Query{q, q.WithFlag("editable", n.Editable)} {
		if found := q.FindAll(tree); ok && len(found) == 1 && found[0] == n {
			return q.YAML(), q.Indexed()
		}
	}
	return "", false
}
