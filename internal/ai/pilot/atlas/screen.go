package atlas

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// Screen is a screen at three grains. Screens that agree in one agree in those above it.
type Screen struct {
	// Page is the same wherever its lists are scrolled to, and however its switches stand.
	Page ID
	// View is the same whatever its clocks and counters say.
	View ID
	// Exact leaves out only the clocks.
	Exact ID
}

var (
	clock  = regexp.MustCompile(`(?i)\pN+(:\pN\pN)+([.,]\pN+)?(\s*[ap]\.?m\b\.?)?|\pN+ ?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?) ago|\bjust now\b`)
	number = regexp.MustCompile(`\pN+([.,]\pN+)*(\s*[kKMG]?B\b)?`)
	plural = regexp.MustCompile(`(# \pL+?)s\b`)
)

func timeless(label string) string { return clock.ReplaceAllString(label, "#") }

// steady returns a label without what counts or ticks.
func steady(label string) string {
	return plural.ReplaceAllString(number.ReplaceAllString(timeless(label), "#"), "$1")
}

// Recognise tells which screen a listing is of.
func Recognise(l *view.Listing, activity string) Screen {
	page := []string{l.Tree.Package(), activity}
	var state, exact []string
	lists, floats := innermostLists(l), Floats(l.Tree)
	for _, r := range l.Rows {
		name := nameOf(r)
		// A dialog or a menu may be nothing but a list.
		if floats || r.Node.Ancestor(func(a *uitree.Node) bool { return lists[a] }) == nil {
			// What follows a row's first label is its present value.
			title, _, _ := strings.Cut(name, "\n")
			page = append(page, title, strconv.FormatBool(r.Node.Selected && !floats))
		}
		state = append(state, name, fmt.Sprint(r.On(), r.Node.Selected, r.Node.Enabled, r.Empty()))
		exact = append(exact, timeless(strings.Join(r.Labels, "\n")))
		if r.Node.Ancestor(func(a *uitree.Node) bool { return a.Scrollable }) != nil {
			// Rows that differ only in their numbers, or not at all, still move.
			exact = append(exact, strconv.Itoa(r.Node.Bounds.Min.Y))
		}
	}
	s := Screen{Page: Digest(page...)}
	s.View = Digest(append(state, fmt.Sprint(s.Page))...)
	s.Exact = Digest(append(exact, fmt.Sprint(s.View))...)
	return s
}

// nameOf leaves out a field's label, which is its hint only while it is empty.
func nameOf(r *view.Row) string {
	name := r.Node.Class + " " + r.Node.ID
	if r.Node.Editable {
		return name
	}
	return name + " " + steady(strings.Join(r.Labels, "\n"))
}

// innermostLists leaves out what scrolls around a list, since that holds the page's title.
func innermostLists(l *view.Listing) map[*uitree.Node]bool {
	lists := map[*uitree.Node]bool{}
	for _, n := range l.Tree.Nodes {
		if n.Scrollable && n.Visible() {
			lists[n] = true
			for a := n.Parent; a != nil; a = a.Parent {
				delete(lists, a)
			}
		}
	}
	return lists
}

// Floats reports whether a screen is a dialog or a menu.
func Floats(tree *uitree.Tree) bool {
	if len(tree.Roots) == 0 {
		return false
	}
	// The bars and a keyboard shorten a window too, but leave it in its corner.
	window, size := tree.Roots[0].Bounds, tree.Size()
	return window.Min.Y*10 > size.Y || window.Min.X > 0 && window.Dx()*100 < size.X*97 && (size.X < size.Y || window.Dx()*100 < size.X*85)
}

// Names returns a name for each row, by which it is known again on its page.
// Rows that only their numbers tell apart, as a keypad's, keep those.
func Names(l *view.Listing) map[*view.Row]string {
	alike := map[string]int{}
	for _, r := range l.Rows {
		alike[nameOf(r)]++
	}
	names, seen := map[*view.Row]string{}, map[string]int{}
	for _, r := range l.Rows {
		name := nameOf(r)
		if alike[name] > 1 && !r.Node.Editable {
			name += timeless(strings.Join(r.Labels, "\n"))
		}
		seen[name]++
		names[r] = name + " " + strconv.Itoa(seen[name])
	}
	return names
}
