package view

import (
	"image"
	"regexp"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// Mark is what a row was when a model saw it, by which it is known on a later
// screen. One OK is like another, so a mark also holds what stood around it.
type Mark struct {
	identity
	// row is the labels of its row in a list, and page those outside all lists.
	row, page labels
	bounds    image.Rectangle
	twinned   bool // only its place told it from another
}

type identity struct {
	app, class, id, label string
	on, password          bool
}

type labels map[string]bool

// agrees reports whether labels have only come or only gone, as a passing message
// does. One that has taken another's place makes it another screen.
func (a labels) agrees(b labels) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	for label := range a {
		if !b[label] {
			return false
		}
	}
	return true
}

// is reports whether now, of a later screen, is the element that m was.
func (m Mark) is(now Mark) bool {
	return m.identity == now.identity && m.row.agrees(now.row) && m.page.agrees(now.page) && (m.bounds == now.bounds || !m.twinned && !now.twinned)
}

// clock is a time of day or of play, which changes while the screen stays the same.
var clock = regexp.MustCompile(`\d+(:\d\d)+`)

// marks returns one for each row.
func (l *Listing) marks() []Mark {
	around := map[*uitree.Node]labels{nil: {}}
	for _, n := range l.Tree.Nodes {
		if n.Visible() && element.HasLabel(n) && !isField(n) {
			row := listRow(n)
			if around[row] == nil {
				around[row] = labels{}
			}
			around[row][clock.ReplaceAllString(n.Text+"\n"+n.Desc, ":")] = true
		}
	}
	marks, app, alike := make([]Mark, len(l.Rows)), l.Tree.Package(), map[identity][]int{}
	for i, r := range l.Rows {
		n := r.Node
		m := Mark{identity: identity{app, n.Class, n.ID, n.Hint, r.toggle != nil && r.toggle.Checked, n.Password}, page: around[nil], bounds: n.Bounds}
		if !isField(n) && len(r.Labels) > 0 {
			m.label = r.Labels[0]
		}
		if row := listRow(n); row != nil {
			m.row = around[row]
		}
		for _, j := range alike[m.identity] {
			if m.row.agrees(marks[j].row) {
				m.twinned, marks[j].twinned = true, true
			}
		}
		marks[i], alike[m.identity] = m, append(alike[m.identity], i)
	}
	return marks
}

// listRow returns the row of a list that n is or lies in, or nil. What a ScrollView holds is a page.
func listRow(n *uitree.Node) *uitree.Node {
	for ; n.Parent != nil; n = n.Parent {
		if holdsRows(n.Parent) && !strings.HasSuffix(n.Parent.Class, "ScrollView") {
			return n
		}
	}
	return nil
}

// Find returns the row that a mark was made of, or nil if the screen no longer has it.
func (l *Listing) Find(m Mark) *Row {
	for i, now := range l.marks() {
		if m.is(now) {
			return l.Rows[i]
		}
	}
	return nil
}

// Refs numbers the rows of one reader's listings. A number is never given to a
// second element, so one from an old listing cannot mean something new. The zero
// value is ready. It is not safe for concurrent use.
type Refs struct {
	last    int
	screens map[string]map[string]Mark // by Android, and by ref
}

// Number gives a listing its refs, and forgets the Android's earlier one. An element that was in that keeps its ref.
func (r *Refs) Number(android string, l *Listing) {
	earlier, known := r.screens[android], map[identity][]string{}
	for ref, m := range earlier {
		known[m.identity] = append(known[m.identity], ref)
	}
	current := map[string]Mark{}
	for i, now := range l.marks() {
		ref := ""
		for _, old := range known[now.identity] {
			if _, taken := current[old]; !taken && earlier[old].is(now) {
				ref = old
			}
		}
		if ref == "" {
			r.last++
			ref = "e" + strconv.Itoa(r.last)
		}
		l.Rows[i].Ref, current[ref] = ref, now
	}
	if r.screens == nil {
		r.screens = map[string]map[string]Mark{}
	}
	r.screens[android] = current
}

// Mark returns what a ref meant in the Android's last listing.
func (r *Refs) Mark(android, ref string) (m Mark, ok bool) {
	m, ok = r.screens[android][ref]
	return m, ok
}

var refForm = regexp.MustCompile(`^\[?([eE]\d{1,9})\]?$`)

// ParseRef returns the ref that a text is, if it is one.
func ParseRef(text string) (ref string, ok bool) {
	if found := refForm.FindStringSubmatch(strings.TrimSpace(text)); found != nil {
		return strings.ToLower(found[1]), true
	}
	return "", false
}
