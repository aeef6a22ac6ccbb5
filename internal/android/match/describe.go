package match

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// describe gives the part of a signature that is about the node, not its screen.
func (sc *screen) describe(n *uitree.Node) Signature {
	f := sc.of(n)
	percent := func(v, of int) int { return int(math.Round(max(-999, min(999, 100*float64(v)/float64(of))))) }
	s := Signature{
		Package: clip(f.pkg), Class: f.class, ID: f.id, Text: f.text, Desc: f.desc, Hint: f.hint,
		Inside: f.inside, Row: f.anchor, Under: f.under, Twin: f.twin, Depth: f.depth,
		Box: [4]int{
			percent(n.Bounds.Min.X, sc.size.X), percent(n.Bounds.Min.Y, sc.size.Y),
			percent(n.Bounds.Max.X, sc.size.X), percent(n.Bounds.Max.Y, sc.size.Y),
		},
	}
	for _, t := range [...]struct {
		name string
		has  bool
	}{
		{isClickable, n.Clickable}, {isScrollable, n.Scrollable}, {isEditable, n.Editable}, {isPassword, n.Password},
		{isCheckable, n.Checkable}, {isTappable, f.control != nil}, {isContainer, sc.container(n)}, {isTitle, sc.titles(n)},
		{isRepeated, f.row != nil && !f.listed}, {isListed, f.listed}, {isCut, sc.cut(n)},
		{isSharedID, f.id != "" && sc.ids[f.id] > 1}, {isSharedLabel, sc.sharesLabel(n)},
	} {
		if t.has {
			s.Is = append(s.Is, t.name)
		}
	}
	if f.first > 0 {
		s.Before = sc.labels[f.first-1].text
	}
	if f.end < len(sc.labels) {
		s.After = sc.labels[f.end].text
	}
	for a := n; a != nil && len(s.Path) < maxSteps; a = a.Parent {
		s.Path = append(s.Path, sc.of(a).step)
	}
	slices.Reverse(s.Path)
	return s
}

// sharesLabel reports whether something else has the label that n is called by.
func (sc *screen) sharesLabel(n *uitree.Node) bool {
	f := sc.of(n)
	if f.first == f.end || sc.container(n) {
		return false
	}
	l := sc.labels[f.first]
	if l.node != n {
		return !sc.wrapper(n)
	}
	echoed := func(i int) bool { return i >= 0 && i < len(sc.labels) && sc.labels[i].folded == l.folded }
	return sc.count[l.folded] > 1 || echoed(f.first-1) || echoed(f.first+1)
}

// telling reports whether a label can name a row: an initial or an icon's glyph cannot.
func (sc *screen) telling(l label) bool {
	r, size := utf8.DecodeRuneInString(l.folded)
	return sc.count[l.folded] == 1 && (size < len(l.folded) || isIdeograph(r))
}

// chief returns the index of the label that names a row or a control, or -1.
func (sc *screen) chief(n *uitree.Node) int {
	f := sc.of(n)
	if f.first == f.end {
		return -1
	}
	return f.first + max(0, slices.IndexFunc(sc.labels[f.first:min(f.end, f.first+maxRowSize)], sc.telling))
}

// titles reports whether n holds the label that names its control or its row.
func (sc *screen) titles(n *uitree.Node) bool {
	f := sc.of(n)
	for _, whole := range [...]*uitree.Node{f.control, f.row} {
		if whole != nil && !sc.container(n) {
			if i := sc.chief(whole); f.first <= i && i < f.end {
				return true
			}
		}
	}
	return false
}

// pick returns some of labels[first:end], the telling ones first. With a node,
// it returns only telling ones, and none of that node's.
func (sc *screen) pick(first, end int, without *facts) []string {
	var best, rest []string
	for i := first; i < min(end, first+maxRowSize); i++ {
		switch l := sc.labels[i]; {
		case without != nil && without.first <= i && i < without.end:
		case slices.Contains(best, l.text):
		case sc.telling(l):
			best = append(best, l.text)
		case without == nil:
			rest = append(rest, l.text)
		}
	}
	best = append(best, rest...)
	return slices.Clip(best[:min(len(best), maxLabels)])
}

// wholes returns what n is a part of: its row, its control, and a small parent.
func (sc *screen) wholes(n *uitree.Node) []*facts {
	f := sc.of(n)
	nodes := [...]*uitree.Node{f.row, f.control, n.Parent}
	if f.control == n && n.Parent != nil {
		nodes[1] = sc.of(n.Parent).control
	}
	wholes := make([]*facts, 0, len(nodes))
	for i, whole := range nodes {
		if whole != nil && !sc.container(whole) && (i < 2 || sc.of(whole).end-sc.of(whole).first <= maxLabels) {
			wholes = append(wholes, sc.of(whole))
		}
	}
	return wholes
}

// mates returns every label of n's row, telling or not: what named the row
// once may be on the screen twice by now.
func (sc *screen) mates(n *uitree.Node) []string {
	labels := sc.of(n).anchor
	if wholes := sc.wholes(n); len(wholes) > 0 {
		for _, l := range sc.labels[wholes[0].first:wholes[0].end] {
			labels = append(labels, l.text)
		}
	}
	return labels
}

// anchor returns the labels by which a person would say which one n is: those
// of what it is a part of, or the one on its line, or else the heading above it.
func (sc *screen) anchor(n *uitree.Node) (row []string, under string) {
	f := sc.of(n)
	if sc.container(n) {
		return nil, ""
	}
	if n.Editable && !f.listed && sc.caption(n) != "" {
		return nil, sc.caption(n)
	}
	own := f
	if f.first < f.end && sc.labels[f.first].node == n && !sc.telling(sc.labels[f.first]) {
		own = &facts{} // what is inside it will have to do
	}
	for _, whole := range sc.wholes(n) {
		if row = sc.pick(whole.first, whole.end, own); len(row) > 0 {
			return row, ""
		}
	}
	if f.text != "" && f.control == nil && sc.caption(n) != "" {
		return nil, sc.caption(n)
	}
	if label := sc.onItsLine(n); label != "" {
		return []string{label}, ""
	}
	return nil, sc.heading(n)
}

func (sc *screen) onItsLine(n *uitree.Node) string {
	f := sc.of(n)
	level := func(a, b *uitree.Node) bool { return a.Bounds.Min.Y <= b.Center().Y && b.Center().Y < a.Bounds.Max.Y }
	for _, i := range [...]int{f.first - 1, f.end, f.first - 2, f.end + 1} {
		if !sc.usable(i) {
			continue
		}
		// Another control or tile on its line is a neighbour, not its caption.
		l := sc.labels[i].node
		if other := sc.of(l); other.control != nil && other.control != f.control || other.row != nil && other.row != f.row {
			continue
		}
		if (level(l, n) || level(n, l)) && !l.Bounds.Overlaps(n.Bounds) {
			return sc.labels[i].text
		}
	}
	return ""
}

func (sc *screen) heading(n *uitree.Node) string {
	f := sc.of(n)
	for i := f.first - 1; i >= f.first-maxRowSize; i-- {
		if !sc.usable(i) {
			continue
		}
		if l := sc.labels[i].node; l.Center().Y < n.Bounds.Min.Y && sc.of(l).scroller == f.scroller {
			return sc.labels[i].text
		}
	}
	return ""
}

// usable reports whether there is a label i, and it can anchor an element.
func (sc *screen) usable(i int) bool {
	return i >= 0 && i < len(sc.labels) && sc.telling(sc.labels[i]) && !sc.container(sc.labels[i].node)
}

// caption returns the label that sits right on top of n, or "".
func (sc *screen) caption(n *uitree.Node) string {
	i := sc.of(n).first - 1
	if !sc.usable(i) {
		return ""
	}
	b := sc.labels[i].node.Bounds
	if gap := n.Bounds.Min.Y - b.Max.Y; gap < 0 || gap >= b.Dy() || b.Min.X >= n.Bounds.Max.X || b.Max.X <= n.Bounds.Min.X {
		return ""
	}
	return sc.labels[i].text
}

// needsRow reports whether n cannot be known without its anchor.
func (sc *screen) needsRow(n *uitree.Node) bool {
	f, look := sc.of(n), sc.look(n)
	if f.row != nil {
		if i := sc.chief(f.row); i >= 0 && sc.telling(sc.labels[i]) {
			if f.first <= i && i < f.end {
				return sc.looks[look] > 1 && f.inside == nil
			}
			return f.listed || look.name == "" || sc.looks[look] > 1 || f.control != n
		}
	}
	return sc.looks[look] > 1 && !sc.wrapper(n) || f.id == "" && utf8.RuneCountInString(strings.TrimSpace(look.name)) < 2
}

// cut reports whether n touches the top or the bottom of what scrolls it.
func (sc *screen) cut(n *uitree.Node) bool {
	s := sc.of(n).scroller
	return s != nil && (n.Bounds.Min.Y <= s.Bounds.Min.Y || n.Bounds.Max.Y >= s.Bounds.Max.Y)
}

// landmarks returns labels from all over the screen, other than n's. Half are
// from what does not scroll, such as the title, and those nearest to n come
// first among the rest, since they scroll with it.
func (sc *screen) landmarks(n *uitree.Node) []string {
	f := sc.of(n)
	var fixed, moving []int
	for i, l := range sc.labels {
		own := f.first <= i && i < f.end && !sc.container(n)
		switch {
		case i > 0 && l.folded == sc.labels[i-1].folded:
		case own || l.text == withheld || !sc.telling(l) || !strings.ContainsFunc(l.text, isLetter) || commonplace(l.folded):
		case sc.of(l.node).scroller != nil:
			moving = append(moving, i)
		default:
			fixed = append(fixed, i)
		}
	}
	slices.SortStableFunc(moving, func(a, b int) int { return abs(a-f.first) - abs(b-f.first) })
	chosen := spread(fixed, max(maxLandmark/2, maxLandmark-len(moving)))
	chosen = append(chosen, moving[:min(len(moving), maxLandmark-len(chosen))]...)
	slices.Sort(chosen)
	var labels []string
	for _, i := range chosen {
		labels = append(labels, sc.labels[i].text)
	}
	return labels
}

// landmarkIDs returns ids that the app gave to single things on the screen.
func (sc *screen) landmarkIDs(n *uitree.Node) []string {
	var ids []string
	for _, m := range sc.tree.Nodes {
		f := sc.of(m)
		if m != n && f.id != "" && sc.ids[f.id] == 1 && m.Visible() && !stockID(f.id) && (len(m.Children) == 0 || m.Scrollable) {
			ids = append(ids, f.id)
		}
	}
	return spread(ids, maxIDs)
}

// spread returns up to n items at even steps, starting with the first.
func spread[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	some := make([]T, n)
	for i := range some {
		some[i] = items[i*len(items)/n]
	}
	return some
}

func abs(n int) int { return max(n, -n) }
