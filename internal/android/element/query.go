// Package element finds the things on a screen that a flow or a person names.
//
// Matching is exact and sees only visible nodes. Likeness serves only to
// explain why nothing matched, never to choose a target.
package element

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

// The keys of a query that take text.
const (
	ID        = "id"         // the full resource id, or what follows its "/"
	Text      = "text"       // the whole text
	TextRegex = "text_regex" // a pattern for the whole text
	Desc      = "desc"       // the whole content description
	Class     = "cls"        // the full class name, or its last part
	Package   = "package"
)

const enabled = "enabled"

// TextKeys lists the keys that WithText takes.
func TextKeys() []string { return []string{ID, Text, TextRegex, Desc, Class, Package} }

// FlagKeys lists the keys that WithFlag takes.
func FlagKeys() []string {
	return []string{"editable", "clickable", "focused", "checked", "selected", enabled}
}

// Query describes an element. It is a value: each With method returns a
// narrower query. The zero Query matches every visible, enabled node.
type Query struct {
	texts  []textTerm
	flags  []flagTerm
	index  *int
	within *Query
	// anyState drops the default that an element is enabled.
	anyState bool
}

// Parse reads a query's string form: exact text, or a value behind one of the
// prefixes id:, text:, desc: and regex:.
func Parse(s string) (Query, error) {
	key, value, err := Split(s)
	if err != nil {
		return Query{}, err
	}
	return Query{}.WithText(key, value)
}

// Split returns the key and the value that a string form stands for.
func Split(s string) (key, value string, err error) {
	prefix, rest, found := strings.Cut(s, ":")
	switch {
	case strings.HasPrefix(s, "@"):
		return "", "", errors.New(`a role (@name) means something only in a flow; name the element by id:, desc: or its text, and write "text:@…" for text that starts with @`)
	case found && prefix == ID:
		key, value = ID, strings.TrimSpace(rest)
	case found && (prefix == Text || prefix == Desc):
		key, value = prefix, rest
	case found && prefix == "regex":
		key, value = TextRegex, rest
	default:
		key, value = Text, s
	}
	if value == "" {
		return "", "", errors.New(`the element is empty; give its text, such as "Save", or one of id:NAME, desc:TEXT and regex:PATTERN`)
	}
	return key, value, nil
}

// WithText narrows q by one of TextKeys.
func (q Query) WithText(key, value string) (Query, error) {
	if !slices.Contains(TextKeys(), key) {
		return q, fmt.Errorf("an element has no %q%s", key, suggest.Hint(key, TextKeys()))
	}
	term := textTerm{key: key, value: value}
	if key == TextRegex {
		var err error
		// Alone first: "a)|(b" would compile inside the anchors, and escape them.
		if _, err = ParsePattern(value); err == nil {
			term.pattern, err = ParsePattern(`^(?s:` + value + `)$`)
		}
		if err != nil {
			return q, err
		}
	}
	q.texts = append(slices.Clip(q.texts), term)
	return q, nil
}

// WithFlag narrows q by one of FlagKeys.
func (q Query) WithFlag(key string, want bool) Query {
	q.flags = append(slices.Clip(q.flags), flagTerm{key, want})
	return q
}

// EnabledOrNot widens q to disabled nodes, unless it says which it means or counts its matches.
func (q Query) EnabledOrNot() Query {
	q.anyState = q.index == nil
	return q
}

// WithIndex narrows q to one of its matches, counted in document order from 0,
// or from the end when negative.
func (q Query) WithIndex(i int) Query {
	q.index = &i
	return q
}

// Indexed reports whether q picks one of its matches by position.
func (q Query) Indexed() bool { return q.index != nil }

// Within narrows q to the descendants of what container matches.
func (q Query) Within(container Query) Query {
	q.within = &container
	return q
}

// Find is FindAll for a caller that would take no match for an answer. Its
// error is ErrRunaway.
func (q Query) Find(t *uitree.Tree) ([]*uitree.Node, error) {
	if q.runsAway(t) {
		return nil, ErrRunaway
	}
	return q.FindAll(t), nil
}

// runsAway reports whether q's patterns are too much work for a screen's texts.
func (q Query) runsAway(t *uitree.Tree) bool {
	var all Pattern
	for part := &q; part != nil; part = part.within {
		for _, term := range part.texts {
			all.size += term.pattern.size
		}
	}
	if all.size == 0 {
		return false
	}
	bytes := 0
	for _, n := range t.Nodes {
		bytes += len(n.Text)
	}
	return all.overworks(bytes)
}

// FindAll returns the nodes that match, in document order; or none if Find would fail.
func (q Query) FindAll(t *uitree.Tree) []*uitree.Node {
	if q.runsAway(t) {
		return nil
	}
	inside, flags := q.scope(t), q.allFlags()
	var found []*uitree.Node
	for _, n := range t.Nodes {
		if n.Visible() && inside(n) && matchAll(flags, n) && matchAll(q.texts, n) {
			found = append(found, n)
		}
	}
	if q.index == nil {
		return found
	}
	i := *q.index
	if i < 0 {
		i += len(found)
	}
	if i < 0 || i >= len(found) {
		return nil
	}
	return found[i : i+1]
}

// scope returns a test for lying within q's container.
func (q Query) scope(t *uitree.Tree) func(*uitree.Node) bool {
	if q.within == nil {
		return func(*uitree.Node) bool { return true }
	}
	holds := make([]bool, len(t.Nodes)) // a container, or inside one
	for _, n := range q.within.FindAll(t) {
		holds[n.N] = true
	}
	inside := func(n *uitree.Node) bool { return n.Parent != nil && holds[n.Parent.N] }
	for _, n := range t.Nodes {
		holds[n.N] = holds[n.N] || inside(n)
	}
	return inside
}

// allFlags adds the default: an element is enabled unless the query says otherwise.
func (q Query) allFlags() []flagTerm {
	if q.anyState || slices.ContainsFunc(q.flags, func(f flagTerm) bool { return f.key == enabled }) {
		return q.flags
	}
	return append(slices.Clip(q.flags), flagTerm{enabled, true})
}
