package match

import (
	"math"
	"slices"
	"strings"
)

// evidence is what speaks for one node being the recorded element.
type evidence struct {
	want, got *Signature
	scene     scene

	name, row, under kinship
	before, after    kinship
	sameID           bool
	// ownID is set if the id is the same, and is the name of this one thing.
	ownID bool
	// sameNode is set if the layout is the same, and this is the same node of it.
	sameNode bool
	// ancestry, order, place and size run from 0 to 1.
	ancestry, order, place, size float64

	// score is the sum of it all, and firm leaves out where the node lies.
	score, firm float64
}

// weigh compares a node with the element. mates holds the labels of the node's row.
func weigh(want, got *Signature, mates []string, scene scene, sameNode bool) evidence {
	e := evidence{want: want, got: got, scene: scene, sameNode: sameNode}
	e.sameID = want.ID != "" && want.ID == got.ID
	e.ownID = e.sameID && !want.is(isSharedID) && !got.is(isSharedID) && !stockID(want.ID)
	e.name = scene.kin.names(want, got)
	e.row, e.under = scene.kin.anchors(want, got, mates)
	e.before, e.after = scene.kin.neighbour(want.Before, got.Before), scene.kin.neighbour(want.After, got.After)
	e.ancestry, e.order = comparePaths(want.Path, got.Path)
	e.place, e.size = compareBoxes(want.Box, got.Box, scene.mirrored)

	e.firm = 4*e.name.worth() + 2*max(e.row, e.under).worth() + e.before.worth() + e.after.worth() + 2*oneIf(e.captioned())
	e.firm += 1.5*max(0, overlap(want.Inside, got.Inside)) + 0.5*max(0, overlap(want.Row, got.Row))
	e.firm += 1.5*e.ancestry + oneIf(want.Depth == got.Depth) + 1.5*oneIf(want.Twin[1] > 1 && want.Twin == got.Twin)
	e.firm += oneIf(want.Class == got.Class) - 2*oneIf(want.labelled() != got.labelled())
	for _, trait := range [...]string{isClickable, isScrollable, isCheckable} {
		e.firm -= oneIf(want.is(trait) != got.is(trait))
	}
	switch {
	case e.ownID:
		e.firm += 4
	case e.sameID:
		e.firm += 2
	case want.ID != "" && got.ID != "":
		e.firm -= 1.5
	case want.ID != got.ID:
		e.firm -= 0.5
	}
	e.score = min(topScore-1, e.firm+e.order+1.5*e.place+0.5*e.size+1.5*oneIf(sameNode))
	return e
}

func (k kinship) worth() float64 {
	return [...]float64{overlaps: 0.35, reworded: 0.5, renumbered: 0.7, same: 1}[k]
}

// names compares what two elements are called.
func (kin ruler) names(want, got *Signature) kinship {
	old, now := want.names(), got.names()
	if len(old) == 0 {
		return unrelated
	}
	k := kin.closest(old[0], now)
	switch {
	case !want.labelled() && leads(got.Inside, old):
		return same
	case want.labelled() && k == unrelated && slices.ContainsFunc(old[1:], func(s string) bool { return kin.closest(s, now) == same }):
		return overlaps // the text changed, and the description did not
	}
	return k
}

// anchors compares their rows and their headings. A caption may move from beside a value to above it, or back.
func (kin ruler) anchors(want, got *Signature, mates []string) (row, under kinship) {
	row, under = unrelated, kin(want.Under, got.Under)
	if len(want.Row) > 0 {
		row = kin.closest(want.Row[0], mates)
		if leads(got.Row, want.Row) || !want.is(isListed) && kin(want.Row[0], got.Under) == same {
			row = same
		}
	}
	if slices.Contains(got.Row, want.Under) && want.Under != withheld {
		under = same
	}
	return row, under
}

// ties reports whether a lesser candidate is too close to call. Where an
// element has gained a double, lying in the old place is no proof.
func (e *evidence) ties(other *evidence) bool {
	a, b := e.got, other.got
	if a.Class == b.Class && a.ID == b.ID && e.name == same && other.name == same && a.labelled() == b.labelled() && e.firm-other.firm < margin {
		return !e.sameNode
	}
	return e.score-other.score < margin
}

// leads reports whether a's first label is one of b's, and too long to be so by
// chance. A tag may have come first in b, while no other row had it.
func leads(a, b []string) bool {
	return len(a) > 0 && slices.Contains(b, a[0]) && lengthy(a[0])
}

func lengthy(label string) bool { return strings.Count(label, " ") >= 2 && len(label) >= 16 }

// neighbour is kin, except that having no neighbour on a side is something in common too.
func (kin ruler) neighbour(a, b string) kinship {
	if a == "" && b == "" {
		return renumbered
	}
	return kin(a, b)
}

// overlap returns the share of a's labels that b has, or -1 if a has none.
func overlap(a, b []string) float64 {
	if slices.Contains(a, withheld) {
		a = slices.DeleteFunc(slices.Clone(a), func(s string) bool { return s == withheld })
	}
	return share(a, func(s string) float64 { return oneIf(slices.Contains(b, s)) })
}

// comparePaths says how alike the ancestors are, and how alike each one's place among its siblings.
func comparePaths(a, b []string) (ancestry, order float64) {
	steps := max(len(a), len(b))
	for i := 1; i <= min(len(a), len(b)); i++ {
		kindA, indexA, _ := strings.Cut(a[len(a)-i], "[")
		kindB, indexB, _ := strings.Cut(b[len(b)-i], "[")
		ancestry += oneIf(kindA == kindB)
		order += oneIf(indexA == indexB)
	}
	return ancestry / float64(max(steps, 1)), order / float64(max(steps, 1))
}

func compareBoxes(a, b [4]int, mirrored bool) (place, size float64) {
	if mirrored {
		// Not every app mirrors itself.
		place, _ = compareBoxes(a, [4]int{100 - b[2], b[1], 100 - b[0], b[3]}, false)
	}
	// A label that grows keeps one edge, or its middle.
	apart := func(i int) float64 {
		return float64(min(2*abs(a[i]-b[i]), 2*abs(a[i+2]-b[i+2]), abs(a[i]+a[i+2]-b[i]-b[i+2]))) / 2
	}
	ratio := func(i int) float64 {
		x, y := float64(abs(a[i+2]-a[i])+1), float64(abs(b[i+2]-b[i])+1)
		return min(x, y) / max(x, y)
	}
	return max(place, 1-math.Hypot(apart(0), apart(1))/25), ratio(0) * ratio(1)
}

// grounds says in words what the answer rests on.
func (e *evidence) grounds() string {
	var alike []string
	for _, part := range []struct {
		holds bool
		name  string
	}{
		{e.sameID, "id"},
		{e.name == same, "label"},
		{e.row == same, "row"},
		{e.before == same && e.after == same, "neighbours"},
		{e.sameNode || e.samePath(), "place in the layout"},
	} {
		if part.holds {
			alike = append(alike, part.name)
		}
	}
	s := "it is the most like the recorded element"
	if last := len(alike) - 1; last > 0 {
		s = "it has the same " + strings.Join(alike[:last], ", ") + " and " + alike[last]
	} else if last == 0 {
		s = "it has the same " + alike[0]
	}
	if e.scene.translated {
		s += ", on a screen in another language"
	}
	return s
}
