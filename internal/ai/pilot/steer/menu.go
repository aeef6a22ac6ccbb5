package steer

import (
	"slices"

	"github.com/superfarm/superfarm/internal/platform/llm"
)

const (
	// The first question offers what scores within margin of the best, and at most so many options.
	margin, firstOptions = 0.45, 8
	// listTokens bounds the elements of one question, by an estimate that errs high.
	listTokens = 330
)

// menu is what one question offers.
type menu struct {
	options []*option
	// elements are those of the options, as they are numbered.
	elements []*element
	// listed holds the elements of earlier menus for more.
	listed map[*element]bool
	first  bool
	more   bool
}

// take adds an option, unless its element is one too many.
func (m *menu) take(o *option, most int) bool {
	if e := o.element; e != nil && o.Kind != Scroll && !slices.Contains(m.elements, e) {
		tokens := llm.Tokens(e.line())
		for _, other := range m.elements {
			tokens += llm.Tokens(other.line()) + 3
		}
		if len(m.elements) > 0 && (len(m.elements) >= most || tokens > listTokens) {
			return false
		}
		m.elements = append(m.elements, e)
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
		if !o.spare && len(m.options) < firstOptions && (o.score >= best.score-margin || o.Kind == Done && o.element == nil && best.score < promising) {
			m.take(o, g.MaxElements)
		}
	}
	if out := g.wayOut(s); out != nil && best.score < 1 {
		m.take(out, 0)
	}
	return m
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
		case m.listed[o.element] || g.refused[o.move.ID] && o.Kind != Done:
		case !m.take(o, g.MaxElements):
			m.more = true
		}
	}
	return m
}
