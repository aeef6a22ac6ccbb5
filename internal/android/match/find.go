package match

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// DefaultThreshold is the default of automation.match_threshold.
const DefaultThreshold = 3

const (
	// topScore is the score of an element on a screen that has not changed at all.
	topScore = 20
	// margin is how far the best candidate must lead the next.
	margin  = 1
	maxTied = 10
)

// Result is the matcher's answer.
type Result struct {
	// Node is nil if the element is gone, or if several tie.
	Node *uitree.Node
	// Score is the best candidate's, up to 20.
	Score float64
	// Tied holds the first few candidates that nothing chooses between.
	Tied []*uitree.Node
	// Reason says why, in words that quote nothing from the screen.
	Reason string
}

type candidate struct {
	node *uitree.Node
	evidence
	refusal string
}

// Find returns the node of tree that sig describes. A higher threshold is stricter.
func Find(sig Signature, tree *uitree.Tree, threshold float64) Result {
	sc := survey(tree, func(s string) string { return s })
	layout, content, number := sig.seen()
	if n, err := strconv.Atoi(number); err == nil && layout == sc.layout && content == sc.content && n >= 0 && n < len(tree.Nodes) && threshold <= topScore {
		return Result{Node: tree.Nodes[n], Score: topScore, Reason: "the screen has not changed"}
	}

	fit, nearest := sc.candidates(&sig)
	if len(fit) == 0 {
		if nearest.node != nil && nearest.score < DefaultThreshold {
			nearest.refusal = nothingLikeIt
		}
		return Result{Reason: nearest.refusal}
	}
	best := fit[0]
	switch {
	case best.score < threshold:
		return Result{Score: best.score, Reason: fmt.Sprintf("the best candidate scores %.1f, and the threshold is %g", best.score, threshold)}
	case nearest.score > best.score+margin && (best.name != same || nearest.name == same || !sig.is(isTitle)):
		// What is most like it was ruled out, and a runner-up is only a guess.
		return Result{Score: best.score, Reason: nearest.refusal}
	}
	tied := []*uitree.Node{best.node}
	for _, c := range fit[1:] {
		if len(tied) < maxTied && best.ties(&c.evidence) {
			tied = append(tied, c.node)
		}
	}
	if len(tied) > 1 {
		slices.SortFunc(tied, func(a, b *uitree.Node) int { return a.N - b.N })
		return Result{Score: best.score, Tied: tied, Reason: "several elements are equally like it"}
	}
	return Result{Node: best.node, Score: best.score, Reason: best.grounds()}
}

// candidates returns the nodes that pass the rules, best first, and the best of those that do not.
func (sc *screen) candidates(sig *Signature) (fit []candidate, nearest candidate) {
	scene := sc.compare(sig)
	_, _, number := sig.seen()
	apps := map[string]bool{}
	nearest.refusal = "another app is on the screen"
	for _, n := range sc.tree.Nodes {
		pkg := sc.of(n).pkg
		if _, known := apps[pkg]; !known {
			apps[pkg] = sameApp(sig.Package, pkg) || renamed(sig.Package, pkg) && len(sig.Screen) == maxLandmark && scene.labels >= 0.5
		}
		if !n.Visible() || !apps[pkg] {
			continue
		}
		got := sc.describe(n)
		c := candidate{node: n, evidence: weigh(sig, &got, sc.mates(n), scene, scene.sameLayout && number == strconv.Itoa(n.N))}
		if c.refusal = c.objection(); c.refusal == "" {
			fit = append(fit, c)
		} else if nearest.node == nil || c.score > nearest.score {
			nearest = c
		}
	}
	slices.SortStableFunc(fit, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	return fit, nearest
}

// sameApp also takes an app's debug build for it, and Google's build of a part of Android for AOSP's.
func sameApp(a, b string) bool {
	plain := func(pkg string) string {
		for _, build := range [...]string{".debug", ".dev", ".beta", ".staging", ".qa"} {
			pkg = strings.TrimSuffix(pkg, build)
		}
		return strings.Replace(pkg, "com.google.android.", "com.android.", 1)
	}
	return a == b || a == "" || b == "" || plain(a) == plain(b)
}

// renamed reports whether two packages have the same name for the app, whoever
// the maker. That proves nothing unless their screens are alike as well.
func renamed(a, b string) bool {
	name := func(pkg string) []string {
		parts := strings.SplitN(fold(clip(pkg)), ".", 3)
		return slices.DeleteFunc(words(parts[len(parts)-1]), func(w string) bool { return len(w) < 5 || packageWords[w] })
	}
	return sharedWords(name(a), name(b)) > 0
}

var packageWords = set("android mobile client flutter example application debug release google")

// Similarity says how alike two elements are, from 0 to 1. It is over a half
// only if Find could take each for the other.
func Similarity(a, b Signature) float64 {
	if !sameApp(a.Package, b.Package) {
		return 0
	}
	if a.Seen != "" && a.Seen == b.Seen {
		return 1
	}
	return min(resemblance(&a, &b), resemblance(&b, &a))
}

func resemblance(want, got *Signature) float64 {
	layout, _, number := want.seen()
	otherLayout, _, otherNumber := got.seen()
	scene := compareScreens(want, got.Language, otherLayout,
		slices.Concat(got.Screen, got.Row, got.Inside, []string{got.Text, got.Desc, got.Before, got.After}),
		func(id string) bool { return id == got.ID || slices.Contains(got.IDs, id) })
	e := weigh(want, got, got.Row, scene, layout != "" && layout == otherLayout && number == otherNumber)
	full := weigh(want, want, want.Row, scene, layout != "").score
	share := max(0, min(1, e.score/max(full, 1)))
	if e.objection() != "" && share < 1 {
		return 0.3 * share
	}
	return 0.5 + 0.5*share
}
