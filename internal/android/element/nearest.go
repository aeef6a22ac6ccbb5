package element

import (
	"cmp"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// Explain says why q has no match although something with its text or id is in
// the tree, as in "it is there but disabled". It returns "" if there is no such
// thing. It quotes nothing from the screen or the query.
func (q Query) Explain(t *uitree.Tree) string {
	if q.runsAway(t) {
		return ErrRunaway.Error()
	}
	if q.index != nil {
		all := q
		all.index = nil
		if n := len(all.FindAll(t)); n > 0 {
			return fmt.Sprintf("index %d is out of range: the matches are 0 to %d", *q.index, n-1)
		}
	}
	if q.within != nil && len(q.within.FindAll(t)) == 0 {
		return `the element named by "within" is not on screen`
	}
	if len(q.texts) == 0 {
		return ""
	}
	inside, flags, reason := q.scope(t), q.allFlags(), ""
	for _, n := range t.Nodes {
		if !matchAll(q.texts, n) {
			continue
		}
		switch wrong := slices.IndexFunc(flags, func(f flagTerm) bool { return !f.matches(n) }); {
		case !inside(n):
			reason = cmp.Or(reason, `it is there but not inside the element named by "within"`)
		case !n.Visible():
			reason = "it is there but hidden or scrolled out of view"
		case wrong >= 0:
			return "it is there but " + flags[wrong].opposite()
		}
	}
	return reason
}

func (f flagTerm) opposite() string {
	switch {
	case !f.want:
		return f.key
	case f.key == enabled:
		return "disabled"
	}
	return "not " + f.key
}

// leastLikeness keeps strangers out of Nearest: about half the letters must agree.
const leastLikeness = 0.45

// Nearest returns up to limit nodes that resemble what q describes, best first.
// Unlike FindAll it sees hidden and disabled nodes.
func (q Query) Nearest(t *uitree.Tree, limit int) []*uitree.Node {
	if len(q.texts) == 0 || q.runsAway(t) {
		return nil
	}
	scores := make([]float64, len(t.Nodes))
	var weights float64
	for _, term := range q.texts {
		likeness, weight := term.likeness(), 1.0
		if term.key == Class || term.key == Package {
			weight = 0.2 // shared by many nodes
		}
		weights += weight
		for _, n := range t.Nodes {
			scores[n.N] += weight * likeness(n)
		}
	}
	var near []*uitree.Node
	inside, flags := q.scope(t), q.allFlags()
	for _, n := range t.Nodes {
		if scores[n.N] < leastLikeness*weights {
			continue
		}
		near = append(near, n)
		if n.Visible() && inside(n) && matchAll(flags, n) {
			scores[n.N] += 0.01 // breaks ties
		}
	}
	slices.SortStableFunc(near, func(a, b *uitree.Node) int { return cmp.Compare(scores[b.N], scores[a.N]) })
	return near[:min(limit, len(near))]
}

// likeness returns a measure, from 0 to 1, of how near a node comes to t. The
// right words under the wrong key count too: text is often really a desc.
func (t textTerm) likeness() func(*uitree.Node) float64 {
	key, want := t.key, t.value
	switch t.key {
	case ID:
		want = lastPart(want, "/")
	case TextRegex:
		key, want = Text, literalPart(want)
	}
	want = fold(want)
	return func(n *uitree.Node) float64 {
		switch {
		case t.matches(n):
			return 1
		case key == Class || key == Package:
			return 0
		}
		var best float64
		for _, have := range [][2]string{{Text, n.Text}, {Desc, n.Desc}, {ID, lastPart(n.ID, "/")}, {"hint", n.Hint}} {
			weight := 0.75
			if have[0] == key {
				weight = 0.95
			} else if have[0] != ID && key != ID {
				weight = 0.9
			}
			best = max(best, weight*similarity(want, fold(have[1])))
		}
		return best
	}
}

// literalPart returns the fixed words of a pattern.
func literalPart(pattern string) string {
	re, err := parseQuickly(pattern)
	if err != nil {
		return pattern
	}
	var words []string
	var walk func(*syntax.Regexp)
	walk = func(re *syntax.Regexp) {
		if re.Op == syntax.OpLiteral {
			words = append(words, string(re.Rune))
		}
		for _, sub := range re.Sub {
			walk(sub)
		}
	}
	walk(re)
	return strings.Join(words, " ")
}

// fold drops the differences that a person overlooks, and all but the start of a long text.
func fold(s string) string {
	s = strings.ReplaceAll(strings.ToLower(s[:min(len(s), 200)]), "_", " ")
	return strings.Join(strings.Fields(s), " ")
}

func similarity(want, have string) float64 {
	if want == "" || have == "" {
		return 0
	}
	a, b := len([]rune(want)), len([]rune(have))
	shorter, longer := float64(min(a, b)), float64(max(a, b))
	score := 1 - float64(levenshtein.ComputeDistance(want, have))/longer
	switch {
	case shorter < 3:
	case strings.Contains(have, want): // people leave words out more often than they add them
		score = max(score, 0.7+0.25*shorter/longer)
	case strings.Contains(want, have):
		score = max(score, 0.55+0.35*shorter/longer)
	}
	return score
}
