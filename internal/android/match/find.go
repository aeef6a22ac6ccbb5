package match

import (
	"math"
	"slices"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// DefaultThreshold is the default of automation.match_threshold.
const DefaultThreshold = 3

// Result is the matcher's answer.
type Result struct {
	// Node is nil if the element is gone, or if several tie.
	Node *uitree.Node
	// Score is the best candidate's.
	Score float64
	Tied  []*uitree.Node
	// Reason says why, in words that quote nothing from the screen.
	Reason string
}

// Find returns the node of tree that sig describes. A higher threshold is stricter.
func Find(sig Signature, tree *uitree.Tree, threshold float64) Result {
	var r Result
	for _, n := range tree.Nodes {
		if !n.Visible() {
			continue
		}
		switch s := score(sig, Describe(tree, n)); {
		case s > r.Score:
			r.Score, r.Tied = s, []*uitree.Node{n}
		case s == r.Score:
			r.Tied = append(r.Tied, n)
		}
	}
	switch {
	case r.Score < threshold || len(r.Tied) == 0:
		r.Tied, r.Reason = nil, "nothing on the screen is like it"
	case len(r.Tied) > 1:
		r.Reason = "several elements are equally like it"
	default:
		r.Node, r.Tied, r.Reason = r.Tied[0], nil, "it is the most like the recorded element"
	}
	return r
}

// Similarity says how alike two elements are, from 0 to 1.
func Similarity(a, b Signature) float64 {
	return score(a, b) / max(score(a, a), score(b, b))
}

func score(a, b Signature) float64 {
	if a.Package != b.Package {
		return 0
	}
	s := max(0, 1-math.Hypot(float64(a.Box[0]-b.Box[0]), float64(a.Box[1]-b.Box[1]))/30)
	add := func(weight float64, x, y string) {
		if x != "" && x == y {
			s += weight
		}
	}
	add(3, a.ID, b.ID)
	add(4, a.Text, b.Text)
	add(3, a.Desc, b.Desc)
	add(3, a.Hint, b.Hint)
	add(0.5, a.Class, b.Class)
	if len(a.Inside) > 0 && slices.Equal(a.Inside, b.Inside) {
		s += 4
	}
	return s
}
