package selector

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// Find returns the element that s means, alone, or nothing. The texts of s are
// taken as they are: Expand comes first.
func (s *Selector) Find(t *uitree.Tree) ([]*uitree.Node, error) {
	q := &search{
		deadline: time.Now().Add(screenPatience), patterns: map[string]pattern{},
		deepestOf: map[pair][]*view{}, reaches: map[pair]bool{},
	}
	found := q.filter(s, q.within(s.ChildOf, views(t)))
	if q.err != nil || len(found) == 0 {
		return nil, q.err
	}
	return []*uitree.Node{found[0].Node}, nil
}

// search is one look at one screen. After an error it finds nothing, quickly.
type search struct {
	deadline  time.Time
	err       error
	patterns  map[string]pattern
	deepestOf map[pair][]*view
	reaches   map[pair]bool
}

type pair struct {
	*Selector
	*view
}

func (q *search) spent() bool {
	if q.err == nil && time.Now().After(q.deadline) {
		q.err = fmt.Errorf("the selector %w on this screen; simplify its patterns, or nest fewer selectors", ErrRunaway)
	}
	return q.err != nil
}

// within returns the first match of parent, and all below it. Maestro heeds
// childOf only here: at the top of a selector, and of its childOf.
func (q *search) within(parent *Selector, all []*view) []*view {
	if parent == nil {
		return all
	}
	if found := q.filter(parent, q.within(parent.ChildOf, all)); len(found) > 0 {
		return found[0].appendTo(nil)
	}
	return nil
}

// filter returns the matches of s among views, the one to take first.
func (q *search) filter(s *Selector, views []*view) []*view {
	if q.spent() {
		return nil
	}
	found := slices.Clone(views)
	if s.describesItself() {
		found = q.deepestAmong(s, views)
	}
	keep := func(holds func(*view) bool) {
		candidates := set(views)
		found = slices.DeleteFunc(found, func(v *view) bool { return !candidates[v] || !holds(v) })
	}
	// Only the top and left edges count, and any match of the other selector will do.
	for _, side := range []struct {
		other *Selector
		edge  func(*view) int
	}{
		{s.Below, func(v *view) int { return v.Bounds.Min.Y }}, {s.Above, func(v *view) int { return -v.Bounds.Min.Y }},
		{s.RightOf, func(v *view) int { return v.Bounds.Min.X }}, {s.LeftOf, func(v *view) int { return -v.Bounds.Min.X }},
	} {
		if side.other != nil {
			least := math.MaxInt
			for _, other := range q.filter(side.other, views) {
				least = min(least, side.edge(other))
			}
			keep(func(v *view) bool { return side.edge(v) > least })
		}
	}
	if s.ContainsChild != nil {
		matches := set(q.filter(s.ContainsChild, views))
		keep(func(v *view) bool { return slices.ContainsFunc(v.children, func(c *view) bool { return matches[c] }) })
	}
	for _, descendant := range s.ContainsDescendants {
		keep(func(v *view) bool { return q.below(descendant, v) })
	}
	return q.choose(s, found)
}

func set(views []*view) map[*view]bool {
	has := make(map[*view]bool, len(views))
	for _, v := range views {
		has[v] = true
	}
	return has
}

// choose applies the index, or else puts clickable views first.
func (q *search) choose(s *Selector, found []*view) []*view {
	if s.Index == nil {
		rank := map[bool]int{true: 0, false: 1}
		slices.SortStableFunc(found, func(a, b *view) int { return rank[a.Clickable] - rank[b.Clickable] })
		return found
	}
	index, err := parseIndex(*s.Index)
	q.err = cmp.Or(q.err, err)
	if index < 0 {
		index += len(found)
	}
	if index < 0 || index >= len(found) {
		return nil
	}
	slices.SortStableFunc(found, func(a, b *view) int {
		return cmp.Or(cmp.Compare(a.Bounds.Min.Y, b.Bounds.Min.Y), cmp.Compare(a.Bounds.Min.X, b.Bounds.Min.X))
	})
	return found[index : index+1]
}

// below reports whether s, asked of one view at a time, finds anything under v.
func (q *search) below(s *Selector, v *view) bool {
	reaches, ok := q.reaches[pair{s, v}]
	if !ok {
		reaches = slices.ContainsFunc(v.children, func(c *view) bool { return len(q.filter(s, []*view{c})) > 0 || q.below(s, c) })
		q.reaches[pair{s, v}] = reaches
	}
	return reaches
}

func (q *search) deepestAmong(s *Selector, views []*view) (found []*view) {
	has := map[*view]bool{}
	for _, v := range views {
		for _, match := range q.deepest(s, v) {
			if !has[match] {
				has[match], found = true, append(found, match)
			}
		}
	}
	return found
}

// deepest returns the views from v down that fit s, and have none below them that does.
func (q *search) deepest(s *Selector, v *view) []*view {
	found, ok := q.deepestOf[pair{s, v}]
	if ok {
		return found
	}
	for _, child := range v.children {
		found = append(found, q.deepest(s, child)...)
	}
	if len(found) == 0 && !q.spent() && q.fits(s, v.Node) {
		found = []*view{v}
	}
	q.deepestOf[pair{s, v}] = found
	return found
}

// describesItself reports whether s says anything of the element, and not only of its place.
func (s *Selector) describesItself() bool {
	return cmp.Or(s.Text, s.ID) != nil || cmp.Or(s.Width, s.Height) != nil || len(s.Traits) > 0 || cmp.Or(s.Enabled, s.Selected, s.Checked, s.Focused) != nil
}

func (q *search) fits(s *Selector, n *uitree.Node) bool {
	is := func(want *bool, state bool) bool { return want == nil || *want == state }
	near := func(want *int, size int) bool { return want == nil || max(size-*want, *want-size) <= s.Tolerance }
	return is(s.Enabled, n.Enabled) && is(s.Selected, n.Selected) && is(s.Checked, n.Checked) && is(s.Focused, n.Focused) &&
		near(s.Width, n.Bounds.Dx()) && near(s.Height, n.Bounds.Dy()) &&
		!slices.ContainsFunc(s.Traits, func(t Trait) bool { return !t.of(n) }) &&
		(s.ID == nil || q.matches(*s.ID, n.ID) || q.matches(*s.ID, uitree.ShortID(n.ID))) &&
		(s.Text == nil || q.reads(*s.Text, n.Text) || q.reads(*s.Text, n.Hint) || q.reads(*s.Text, n.Desc))
}

func (t Trait) of(n *uitree.Node) bool {
	switch t {
	case LongText:
		return len(utf16.Encode([]rune(n.Text))) > 200
	case Square:
		return math.Abs(1-float64(n.Bounds.Dx())/float64(n.Bounds.Dy())) < 0.03
	}
	return true // on Android, Maestro gives every element a text, if an empty one
}

// reads also takes the pattern for the very text, and line breaks for spaces.
func (q *search) reads(source, text string) bool {
	line := strings.ReplaceAll(text, "\n", " ")
	return source == text || source == line || q.matches(source, text) || line != text && q.matches(source, line)
}

func (q *search) matches(source, text string) (ok bool) {
	if q.err == nil && q.patterns[source] == nil {
		q.patterns[source], q.err = compile(source)
	}
	if q.err == nil {
		ok, q.err = q.patterns[source](text)
	}
	return ok
}
