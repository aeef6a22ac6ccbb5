package element

import (
	"slices"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// maxLabel is the length, in bytes, of the longest text that names an element well.
const maxLabel = 120

// Name returns the plainest query that means n alone on its screen: what n says
// or is called, else that within something which has a name, else its place
// among its like. It never uses what a field holds. ok is false if n is not on screen.
func Name(tree *uitree.Tree, n *uitree.Node) (q Query, ok bool) {
	if !n.Visible() {
		return Query{}, false
	}
	own := descriptions(n)
	if q, ok := alone(tree, n, own); ok {
		return q, true
	}
	for p := n.Parent; p != nil; p = p.Parent {
		around := descriptions(p)
		container, ok := alone(tree, p, around[:len(around)-1])
		if !ok {
			continue
		}
		inside := make([]Query, len(own))
		for i, q := range own {
			inside[i] = q.Within(container)
		}
		if q, ok := alone(tree, n, inside); ok {
			return q, true
		}
	}
	q = own[0]
	return q.WithIndex(slices.Index(q.FindAll(tree), n)), true
}

// alone returns the first of queries that matches only n.
func alone(tree *uitree.Tree, n *uitree.Node, queries []Query) (Query, bool) {
	for _, q := range queries {
		if found := q.FindAll(tree); len(found) == 1 && found[0] == n {
			return q, true
		}
	}
	return Query{}, false
}

// descriptions returns queries that n matches, best first. The last has only its class.
func descriptions(n *uitree.Node) []Query {
	var terms []textTerm
	id := textTerm{key: ID, value: lastPart(n.ID, "/")}
	// A label is what a reader of the flow knows the element by. Numbers change.
	for _, t := range []textTerm{{key: Text, value: n.Text}, {key: Desc, value: n.Desc}} {
		if t.value != "" && len(t.value) <= maxLabel && !n.Editable && !n.Password {
			terms = append(terms, t)
		}
	}
	if id.value != "" && len(terms) > 0 && !hasDigit(terms[0].value) {
		terms = append(terms, id)
	} else if id.value != "" {
		terms = slices.Insert(terms, 0, id)
	}
	var base Query
	if !n.Enabled {
		base = base.WithFlag(enabled, false)
	}
	with := func(terms ...textTerm) Query {
		q := base
		q.texts = terms
		return q
	}
	var queries []Query
	for _, t := range terms {
		queries = append(queries, with(t))
	}
	class := textTerm{key: Class, value: lastPart(n.Class, ".")}
	if len(terms) > 1 {
		queries = append(queries, with(terms...))
	}
	if len(terms) > 0 {
		queries = append(queries, with(terms[0], class))
	}
	return append(queries, with(class))
}

func hasDigit(s string) bool {
	return slices.ContainsFunc([]byte(s), func(c byte) bool { return '0' <= c && c <= '9' })
}
