package view

import (
	"fmt"
	"image"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

const (
	// DefaultRows is how many rows a listing has at most, unless more are asked for.
	DefaultRows = 60
	// Each row that is allowed adds this much to a listing's bytes, and to the characters of a label.
	rowBytes, labelRunes = 64, 2
	// maxLabels is how many labels a button or a row takes in. The rest get rows of their own.
	maxLabels = 4
)

// Listing is a screen as a model reads it. It is what `sf screen` lists, with each
// label folded into the button or row around it.
type Listing struct {
	// Tree is the screen, withheld.
	Tree *uitree.Tree
	Rows []*Row
}

// Row is one line of a listing.
type Row struct {
	// Ref is what the model calls it: e1, e2 and so on, unless Refs has numbered it.
	Ref  string
	Node *uitree.Node
	// Parts are the nodes that were folded into it.
	Parts  []*uitree.Node
	Labels []string

	toggle *uitree.Node // which says whether it is on
}

// List returns a model's listing of a screen.
func (p Policy) List(tree *uitree.Tree) *Listing {
	l := &Listing{Tree: p.Withhold(tree)}
	owners := map[*uitree.Node]*Row{}
	for _, n := range l.Tree.Compact() {
		row := owners[n.Ancestor(func(a *uitree.Node) bool { return owners[a] != nil || holdsRows(a) })]
		if row != nil && row.takesIn(n) {
			row.Parts = append(row.Parts, n)
		} else {
			row = &Row{Node: n, Ref: "e" + strconv.Itoa(len(l.Rows)+1)}
			l.Rows = append(l.Rows, row)
			if takesTaps(n) && !holdsRows(n) && 2*area(n.Bounds) <= area(image.Rectangle{Max: l.Tree.Size()}) {
				owners[n] = row
			}
		}
		for _, label := range []string{n.Text, n.Desc, n.Hint} {
			if label = strings.TrimSpace(label); label != "" && !slices.Contains(row.Labels, label) {
				row.Labels = append(row.Labels, label)
			}
		}
		if n.Checkable || n.Checked {
			row.toggle = n
		}
	}
	return l
}

func (r *Row) takesIn(n *uitree.Node) bool {
	if takesTaps(n) || isField(n) || n.Scrollable || isSlider(n) || len(r.Labels) >= maxLabels {
		return false
	}
	return r.toggle == nil || !n.Checkable && !n.Checked
}

// Actionable reports whether the row is known to take input. Plain text may too, as in a web page.
func (r *Row) Actionable() bool {
	return takesTaps(r.Node) || r.toggle != nil || r.Node.Scrollable || isSlider(r.Node)
}

// Switches reports whether the row is on or off, and On which.
func (r *Row) Switches() bool { return r.toggle != nil }

// On reports whether the row has a switch, and that is on.
func (r *Row) On() bool { return r.toggle != nil && r.toggle.Checked }

// Empty reports whether the row is a field that holds nothing.
func (r *Row) Empty() bool {
	return isField(r.Node) && (showsHint(r.Node) || r.Node.Text == "" && !r.Node.Password)
}

// Fit returns the rows that a listing of so many has room for. Plain text gives way first, from the end.
func (l *Listing) Fit(rows int) []*Row {
	room, kept := max(rows, DefaultRows)*rowBytes-len(l.heading()), map[*Row]bool{}
	for _, actionable := range []bool{true, false} {
		for _, r := range l.Rows {
			if r.Actionable() != actionable || len(kept) == rows {
				continue
			}
			if size := len(l.line(r, rows)) + 1; size <= room {
				kept[r], room = true, room-size
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(l.Rows), func(r *Row) bool { return !kept[r] })
}

// Text writes the listing, with at most so many rows. Every text of the app's is
// quoted, so none can start a line of its own.
func (l *Listing) Text(rows int) string {
	lines, shown := []string{l.heading()}, l.Fit(rows)
	for _, r := range shown {
		lines = append(lines, l.line(r, rows))
	}
	if more := len(l.Rows) - len(shown); more > 0 {
		lines = append(lines, fmt.Sprintf("(%d more, which a higher max_elements lists)", more))
	}
	return strings.Join(lines, "\n")
}

func (l *Listing) heading() string {
	parts := []string{"app " + word(l.Tree.Package(), 100)}
	if slices.ContainsFunc(l.Tree.Covers, func(c uitree.Cover) bool { return c.Keyboard }) {
		parts = append(parts, "keyboard up")
	}
	for _, toast := range l.Tree.Toasts[:min(len(l.Tree.Toasts), 2)] {
		parts = append(parts, "toast "+quote(toast.Text, 100))
	}
	return strings.Join(parts, ", ")
}

func (l *Listing) line(r *Row, rows int) string {
	n, words := r.Node, []string{r.Ref}
	add := func(when bool, word string) {
		if when && word != "" {
			words = append(words, word)
		}
	}
	add(true, r.kind())
	named, room := false, max(rows, DefaultRows)*labelRunes
	for _, label := range r.Labels {
		add(true, quote(label, room))
		named, room = named || strings.ContainsFunc(label, names), max(room/2, 30)
	}
	add(n.ID != "" && (!named || isField(n)), "id:"+word(uitree.ShortID(n.ID), 40))
	add(r.On(), "on")
	add(r.Switches() && !r.On(), "off")
	add(r.Empty(), "empty")
	add(n.Focused && !holdsRows(n), "focused")
	add(n.Selected, "selected")
	add(!n.Enabled, "disabled")
	switch size := l.Tree.Size(); {
	case n.Scrollable || isSlider(n):
		add(true, "from "+share(n.Bounds.Min, size)+" to "+share(n.Bounds.Max, size))
	case !named:
		add(true, "at "+share(n.Center(), size))
	}
	return strings.Join(words, " ")
}

func (r *Row) kind() string {
	switch n := r.Node; {
	case n.Password:
		return "password"
	case n.Editable:
		return "field"
	case isSlider(n):
		return "slider"
	case n.Scrollable:
		return "scrolls"
	case r.toggle != nil:
		return "switch"
	case takesTaps(n):
		return "button"
	case len(r.Labels) == 0:
		return word(n.Class[strings.LastIndexAny(n.Class, ".$")+1:], 30)
	}
	return ""
}

// names reports whether a character can be part of a name, as a bullet or a glyph of an icon font cannot.
func names(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }

// share writes a pixel as tap and swipe take it.
func share(p, size image.Point) string {
	part := func(at, of int) float64 { return min(max(float64(at)/float64(max(of, 1)), 0), 1) }
	return fmt.Sprintf("%.2f,%.2f", part(p.X, size.X), part(p.Y, size.Y))
}

func quote(text string, limit int) string {
	return strconv.QuoteToGraphic(excerpt.Cut(text, limit))
}

// word leaves a plain name bare, and quotes any other.
func word(name string, limit int) string {
	if len(name) > limit || strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_.-") != "" {
		return quote(name, limit)
	}
	return name
}

func takesTaps(n *uitree.Node) bool {
	// These handle the clicks on their rows, which then carry no flag.
	return n.Clickable || n.LongClickable || n.Editable || n.Parent != nil && (strings.HasSuffix(n.Parent.Class, "ListView") || strings.HasSuffix(n.Parent.Class, "GridView"))
}

func holdsRows(n *uitree.Node) bool { return n.Scrollable || element.IsList(n) }

func isSlider(n *uitree.Node) bool {
	return strings.HasSuffix(n.Class, "SeekBar") || strings.HasSuffix(n.Class, "Slider") || strings.HasSuffix(n.Class, "RatingBar")
}

func area(r image.Rectangle) int { return r.Dx() * r.Dy() }
