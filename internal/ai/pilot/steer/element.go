package steer

import (
	"fmt"
	"image"
	"slices"
	"strings"
	"unicode"

	"github.com/superfarm/superfarm/internal/ai/pilot/atlas"
	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// These bound what one element adds to a question, in characters.
const nameRunes, detailRunes = 40, 44

// element is a row as the model knows it.
type element struct {
	*view.Row
	// name is what an answer calls it. No other on the screen has it.
	name string
	// key is its name in the map.
	key string
	// heading is the plain text that it stands under.
	heading  string
	labelled bool
}

func elementsOf(l *view.Listing) (all []*element) {
	keys, taken, heading := atlas.Names(l), map[string]bool{}, ""
	twins := map[string]int{} // the last number that each name was given
	for i, r := range l.Rows {
		e := &element{Row: r, key: keys[r], heading: heading}
		name := labelOf(r)
		if e.labelled = name != ""; !e.labelled {
			name = standIn(l, i)
		} else if !r.Actionable() {
			heading = name
		}
		name = plain(name, nameRunes)
		e.name = name
		for lower := strings.ToLower(name); taken[strings.ToLower(e.name)]; {
			twins[lower] = max(twins[lower], 1) + 1
			e.name = fmt.Sprintf("%s (%d)", name, twins[lower])
		}
		taken[strings.ToLower(e.name)], all = true, append(all, e)
	}
	return all
}

func labelOf(r *view.Row) string {
	for _, label := range r.Labels {
		if len(words(plain(label, nameRunes))) > 0 {
			return label
		}
	}
	return ""
}

// standIn names a row that has no label: by the label beside it, its id, or its place.
func standIn(l *view.Listing, i int) string {
	n, kind := l.Rows[i].Node, "icon"
	switch {
	case n.Editable || n.Password:
		kind = "field"
	case l.Rows[i].Switches():
		kind = "switch"
	}
	if i > 0 && kind == "switch" {
		if beside := l.Rows[i-1]; labelOf(beside) != "" && beside.Node.Bounds.Min.Y <= n.Center().Y && n.Center().Y <= beside.Node.Bounds.Max.Y {
			return labelOf(beside) + " switch"
		}
	}
	if id := words(uitree.ShortID(n.ID)); len(id) > 0 {
		return strings.Join(id, " ")
	}
	size := l.Tree.Size()
	third := func(at, of int, names ...string) string { return names[min(max(3*at/max(of, 1), 0), 2)] }
	return third(n.Center().Y, size.Y, "top", "middle", "bottom") + " " + third(n.Center().X, size.X, "left", "centre", "right") + " " + kind
}

// plain makes a text one short line, without what a grammar or JSON would have to escape.
func plain(text string, limit int) string {
	runes := []rune(strings.Join(strings.FieldsFunc(text, func(c rune) bool {
		return !unicode.IsGraphic(c) || unicode.IsSpace(c) || strings.ContainsRune(`"\<>`, c)
	}), " "))
	if len(runes) > limit {
		return strings.TrimSpace(string(runes[:limit-1])) + "…"
	}
	return string(runes)
}

// line is the element in the list that the model reads.
func (e *element) line() string {
	var facts []string
	if at := slices.Index(e.Labels, labelOf(e.Row)); at >= 0 && at+1 < len(e.Labels) {
		facts = append(facts, plain(strings.Join(e.Labels[at+1:], ", "), detailRunes))
	}
	switch {
	case e.Node.Password:
		facts = append(facts, "password field")
	case e.Empty():
		facts = append(facts, "empty field")
	case e.isField():
		facts = append(facts, "filled field")
	case e.On():
		facts = append(facts, "on")
	case e.Switches():
		facts = append(facts, "off")
	case e.Node.Selected:
		facts = append(facts, "selected")
	}
	if strings.HasSuffix(e.name, ")") && e.heading != "" {
		facts = append(facts, "under "+plain(e.heading, nameRunes))
	}
	if len(facts) == 0 {
		return e.name
	}
	return e.name + " [" + strings.Join(facts, "; ") + "]"
}

func (e *element) isField() bool { return e.Node.Editable || e.Node.Password }

// isList leaves out a Spinner, which says that it scrolls and opens at a tap.
func (e *element) isList() bool { return e.Node.Scrollable && !e.isField() && !e.classIs("Spinner") }

func (e *element) classIs(kinds ...string) bool {
	return slices.ContainsFunc(append([]*uitree.Node{e.Node}, e.Parts...), func(n *uitree.Node) bool {
		return slices.ContainsFunc(kinds, func(kind string) bool { return strings.Contains(n.Class, kind) })
	})
}

func (e *element) sideways() bool {
	box := e.Node.Bounds
	return strings.Contains(strings.ToLower(e.Node.Class+e.Node.ID), "pager") || strings.Contains(e.Node.Class, "Horizontal") || box.Dx() > 3*box.Dy()
}

// runsOver reports whether a list's content reaches its lower edge, and so is probably cut off there.
func (e *element) runsOver(tree *uitree.Tree) bool {
	return slices.ContainsFunc(tree.Nodes, func(n *uitree.Node) bool {
		return n.Visible() && 2*n.Bounds.Dy() < e.Node.Bounds.Dy() && 50*(e.Node.Bounds.Max.Y-n.Bounds.Max.Y) < e.Node.Bounds.Dy() &&
			n.Ancestor(func(a *uitree.Node) bool { return a == e.Node }) != nil
	})
}

func (e *element) called(names []string) bool { return slices.Contains(names, strings.ToLower(e.name)) }

func (e *element) confirms() bool { return e.called(confirms) || e.Node.ID == "android:id/button1" }

func (e *element) cancels() bool { return e.called(cancels) || e.Node.ID == "android:id/button2" }

// costs reports whether it may destroy or spend something.
func (e *element) costs() bool {
	return slices.ContainsFunc(stems(e.name), func(s string) bool { return slices.Contains(costly, s) })
}

// isUp reports whether it is the arrow in a toolbar's corner.
func (e *element) isUp(size image.Point) bool {
	at := e.Node.Center()
	return e.Node.Clickable && 7*at.X < size.X && 7*at.Y < size.Y && (e.called(cancels) || !e.labelled && e.Node.ID == "" && e.classIs("ImageButton"))
}
