package selector

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// leastLikeness keeps strangers out of Nearest: about half the letters must agree.
const leastLikeness = 0.45

// Nearest returns up to limit nodes whose text or id resembles that of s, best
// first. Unlike Find it sees nodes that are off screen.
func (s *Selector) Nearest(t *uitree.Tree, limit int) []*uitree.Node {
	if s.Text == nil && s.ID == nil {
		if inner := cmp.Or(s.ContainsChild, s.ChildOf, s.Below, s.Above, s.LeftOf, s.RightOf); inner != nil {
			return inner.Nearest(t, limit)
		}
		return nil
	}
	scores := map[*uitree.Node]float64{}
	var near []*uitree.Node
	for _, n := range t.Nodes {
		scores[n] = max(likeness(s.Text, n.Text), likeness(s.Text, n.Desc), likeness(s.Text, n.Hint),
			likeness(s.ID, n.ID), likeness(s.ID, uitree.ShortID(n.ID)))
		if scores[n] >= leastLikeness {
			near = append(near, n)
		}
	}
	slices.SortStableFunc(near, func(a, b *uitree.Node) int { return cmp.Compare(scores[b], scores[a]) })
	return near[:min(len(near), limit)]
}

// likeness compares letters and digits only, which leaves out a pattern's signs.
func likeness(pattern *string, text string) float64 {
	if pattern == nil {
		return 0
	}
	a, b := letters(*pattern), letters(text)
	if len(a) == 0 || len(b) == 0 {
		return 0
	}
	score := 1 - float64(levenshtein.ComputeDistance(string(a), string(b)))/float64(max(len(a), len(b)))
	if len(a) > 2 && strings.Contains(string(b), string(a)) { // the commonest mistake: a pattern must match whole
		return max(score, 0.8)
	}
	return score
}

func letters(text string) (kept []rune) {
	for _, c := range text {
		if len(kept) < 200 && (unicode.IsLetter(c) || unicode.IsDigit(c)) {
			kept = append(kept, unicode.ToLower(c))
		}
	}
	return kept
}
