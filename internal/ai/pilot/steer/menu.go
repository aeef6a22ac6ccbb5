package steer

import (
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/llm"
)

const (
	// The first question offers what scores within margin of the best, and at most so many options.
	margin, firstOptions = 0.45, 8
	// listTokens bounds the elements of one question, by an estimate that errs high.
	listTokens = 330
	// earnest is how many actions are made before giving up is offered.
	earnest = 20
)

// menu is what one question offers.
type menu struct {
	options []*option
	// elements are those of the options, as they are numbered.
	elements []*element
	tokens   int // that their lines take
	// listed holds the elements of earlier menus for more.
	listed map[*element]bool
	first  bool
	more   bool
}

// take adds an option, unless its element is one too many.
func (m *menu) take(o *option, most int) bool {
	if e := o.element; e != nil && o.Kind != Scroll && !slices.Contains(m.elements, e) {
		tokens := m.tokens + llm.Tokens(e.line())
		if len(m.elements) > 0 && (len(m.elements) >= most || tokens > listTokens) {
			return false
		}
		m.elements, m.tokens = append(m.elements, e), tokens+3
	}
	m.options = append(m.options, o)
	return true
}

// firstMenu offers the likeliest options. Each that a small model is spared is one that it cannot get wrong.
func (g *guide) firstMenu(s *screen) *menu {
	m, best := &menu{first: true, more: true}, s.best()
	if best == nil {
		return g.nextMenu(s, m)
	}
	for _, o := range s.options {
		near := o.score >= best.score-margin
		if o.Kind == Tap && (best.Kind == Type || best.Kind == Scroll) && best.score >= promising {
			near = o.score >= best.score-margin/2 // a small model taps whenever it may
		}
		if !o.spare && len(m.options) < firstOptions && (near || o.Kind == Done && o.element == nil && best.score < promising) {
			m.take(o, g.MaxElements)
		}
	}
	// A page that a word of the goal led to is worth one try.
	arrived := len(g.trail) > 0 && len(g.trail[len(g.trail)-1].covers) > 0 && g.vain[s.Screen.Page] == 0
	if out := g.wayOut(s); out != nil && best.score < hope && !arrived {
		m.take(out, 0)
	}
	return m
}

// unfit reports whether an option is no valid choice, as far as the run can tell.
func (g *guide) unfit(s *screen, o *option) bool {
	switch {
	case o.Kind != Wait && o.Key != Back && g.looped[attempt{s.Screen.Exact, o.move.ID}] > 0 && slices.Contains(g.Map.Result(o.move).Idle, s.Screen.View):
		return true // this very run has seen it do nothing here
	case o.Kind == Done:
		return len(g.trail) == 0 || g.Checked && g.unmet() > g.weight()/2
	case o.Kind == GiveUp:
		return len(g.moves) < earnest && s.best() != nil
	case o.Kind == LongPress:
		return !o.element.Node.LongClickable && (o.element.Node.Clickable || !o.element.Actionable()) || g.refused[o.move.ID]
	case o.Kind == Launch:
		return g.wayOut(s) != o && g.vain[s.Screen.Page] == 0 && !g.trail.edited()
	case o.Key == Home:
		return !slices.ContainsFunc(g.Others, func(pkg string) bool { return strings.Contains(pkg, "launcher") })
	case o.Key == Back:
		return s.Screen.Page == g.start.Screen.Page && !s.nested() || g.Map.Result(o.move).Leaves
	case o.Key == Enter:
		return !slices.ContainsFunc(s.elements, (*element).isField)
	}
	return g.refused[o.move.ID] || g.Map.Result(o.move).Leaves
}

// nextMenu offers the next elements with all that can be done to them, and every action that needs none.
func (g *guide) nextMenu(s *screen, last *menu) *menu {
	m := &menu{listed: map[*element]bool{}}
	if !last.first && last.more {
		m.listed = last.listed
		for _, e := range last.elements {
			m.listed[e] = true
		}
	}
	for _, o := range s.options {
		switch {
		case m.listed[o.element] || g.unfit(s, o):
		case !m.take(o, g.MaxElements):
			m.more = true
		}
	}
	return m
}
