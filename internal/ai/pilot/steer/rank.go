package steer

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/ai/pilot/atlas"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// A score of 1 is about that of an element which alone has one word of the goal.
const (
	// promising is the least score of an option that there is a reason for.
	promising = 0.45
	// hope is that of a list that may go on.
	hope = 0.65
	// certain is that of the next move of a verified route.
	certain = 100
	// lost is the score from which on an option is no longer offered.
	lost = -1.2
)

const (
	// laps is how often an option is offered on the very same screen.
	laps = 3
	// farthest is how many scrolls away a list is remembered.
	farthest = 10
)

// rank scores a screen's options, and sorts them by that.
func (g *guide) rank(s *screen) {
	whole := g.overview(s)
	for _, o := range s.options {
		switch o.Kind {
		case Tap, LongPress:
			g.rankTouch(s, o, whole)
		case Type:
			o.score = whole.fits[o.element] + g.urgeToType(s, o, whole.answered)
		case Scroll:
			g.rankScroll(s, o)
		case Done:
			g.rankDone(o, whole)
		case Key:
			if last := len(g.trail) - 1; o.Key == Enter && last >= 0 && g.trail[last].Kind == Type {
				o.score, o.spare = 0.3, false
			}
		default:
		}
		g.remember(s, o)
	}
	if route := g.trail.rest(g.Map.Route(g.aim)); len(route) > 0 {
		if o := s.find(func(o *option) bool { return o.move == route[0] }); o != nil && !g.ruledOut(s, o) {
			o.score, o.spare = certain, false
		}
	}
	slices.SortStableFunc(s.options, func(a, b *option) int { return cmp.Compare(b.score, a.score) })
}

// overview is what an option's score takes from the rest of its screen. It is
// worked out once, since a screen may have thousands of elements.
type overview struct {
	fits map[*element]float64
	// answered says that an element has much of the goal, buttons that one with a
	// label takes input, and pending that something is yet to be confirmed.
	answered, buttons, pending bool
	// atStart holds the names that the run's first screen had, in lower case.
	atStart map[string]bool
}

func (g *guide) overview(s *screen) *overview {
	fits, unmet := g.fits(s), g.unmet()
	whole := &overview{fits: fits, pending: s.floats, atStart: map[string]bool{}}
	for _, e := range s.elements {
		whole.answered = whole.answered ||
			e.Actionable() && fits[e] >= 0.7 && (len(g.trail) > 0 || fits[e] >= 0.3*unmet) && g.tries[s.option(Action{Kind: Tap}, e).move.ID] == 0
		whole.buttons = whole.buttons || e.labelled && e.Actionable()
		whole.pending = whole.pending || g.fresh[e.key] && e.confirms()
	}
	for _, e := range g.start.elements {
		whole.atStart[strings.ToLower(e.name)] = true
	}
	return whole
}

func (g *guide) rankTouch(s *screen, o *option, whole *overview) {
	fit := whole.fits[o.element]
	o.score = fit + g.habit(s, o, whole.answered) + g.beyond(o)
	if o.element.costs() && !slices.ContainsFunc(g.terms, func(t term) bool {
		return slices.Contains(costly, t.stem) && likeness(t.stem, stems(o.element.name)) == 1
	}) {
		o.costly = fit < 1 && o.Kind == Tap && o.element.Actionable()
		o.spare = o.spare || fit < 1
	}
	// Plain text may take a tap, as in a web page, but mostly does not.
	if !o.element.Actionable() && fit < promising {
		o.spare = o.spare || !o.element.labelled || whole.buttons
	}
	if o.Kind == LongPress {
		tapped := g.tries[s.option(Action{Kind: Tap}, o.element).move.ID] > 0
		o.score, o.spare = o.score-0.8, !o.element.Node.LongClickable || fit < promising || !tapped
	}
}

// wanted is the weight of a term, which falls once the run has dealt with it.
func (g *guide) wanted(t term) float64 {
	if g.trail.covers(t.stem) {
		return 0.3 * t.weight
	}
	return t.weight
}

func (g *guide) weight() (sum float64) {
	for _, t := range g.terms {
		sum += t.weight
	}
	return sum
}

// unmet is the weight of the terms that the run has yet to deal with.
func (g *guide) unmet() (weight float64) {
	typed := stems(g.typed...)
	for _, t := range g.terms {
		if !g.trail.covers(t.stem) && !slices.Contains(typed, t.stem) {
			weight += t.weight
		}
	}
	return weight
}

// fits says how well each element fits the goal. A word that many have tells little.
func (g *guide) fits(s *screen) map[*element]float64 {
	type text struct{ title, rest, around []string }
	texts, holders := map[*element]text{}, map[string]float64{}
	for _, e := range s.elements {
		t := text{stems(cmp.Or(labelOf(e.Row), e.name)), stems(e.Labels...), stems(e.heading, uitree.ShortID(e.Node.ID))}
		if len(t.rest) <= len(t.title)+2 { // what follows is then its present value, and no summary
			t.rest, t.around = nil, append(t.around, t.rest...)
		}
		texts[e] = t
		for _, term := range g.terms {
			if e.Actionable() && max(likeness(term.stem, t.title), likeness(term.stem, t.rest)) > 0 {
				holders[term.stem]++
			}
		}
	}
	fits := map[*element]float64{}
	for e, t := range texts {
		var sum, found float64
		for _, term := range g.terms {
			inTitle := likeness(term.stem, t.title)
			found += inTitle
			sum += g.wanted(term) * max(inTitle, 0.8*likeness(term.stem, t.rest), 0.25*likeness(term.stem, t.around)) / math.Pow(max(holders[term.stem], 1), 0.35)
		}
		fits[e] = sum * (0.65 + 0.35*min(found/float64(max(len(t.title), 1)), 1))
		if !e.labelled {
			fits[e] *= 0.6
		}
	}
	return fits
}

// covered returns the stems of the goal that an action deals with.
func (g *guide) covered(o *option) (found []string) {
	if o.element == nil || o.Kind == Scroll {
		return nil
	}
	said := stems(cmp.Or(labelOf(o.element.Row), o.element.name))
	for _, t := range g.terms {
		if t.weight >= 0.2 && likeness(t.stem, said) > 0 {
			found = append(found, t.stem)
		}
	}
	return found
}

// habit is what Android's conventions say of a touch. answered says that
// another element has much of the goal, so that no menu need be searched.
func (g *guide) habit(s *screen, o *option, answered bool) float64 {
	e, edited := o.element, g.trail.here(s.Screen.Page).edited()
	switch {
	case s.retreats(o):
		o.spare = true // Back does the same
		return -1
	case !e.Actionable():
		return -0.9
	case e.Node.Selected && !e.Switches() && g.tries[o.move.ID] == 0 && !g.fresh[e.key], e.On() && e.classIs("Radio", "CheckedTextView") && !s.floats:
		return -0.6
	case e.On() && e.classIs("Radio"):
		return -0.9
	case e.confirms() && (edited || g.fresh[e.key]):
		return 1.1
	case e.confirms():
		return 0.45
	case e.called(hubs) && !edited && g.unmet() >= 0.5 && !answered:
		return 0.7
	case g.fresh[e.key]:
		return 0.2
	case e.Switches() && !s.floats:
		return -0.25 // a wrong one changes something
	case !e.labelled:
		return -0.15
	}
	return 0
}

// beyond is what the map has seen of the goal behind a touch.
func (g *guide) beyond(o *option) (score float64) {
	if g.Map.Nowhere(g.aim, o.move) > 0 {
		return 0
	}
	var sought []string
	for _, t := range g.terms {
		sought = append(sought, t.stem)
	}
	found := g.Map.Beyond(o.move, sought, 3, g.trail.pages())
	for _, t := range g.terms {
		if distance, ok := found[t.stem]; ok && !g.trail.covers(t.stem) {
			score += 0.4 * t.weight * math.Pow(0.8, float64(distance))
		}
	}
	return score
}

// untyped returns the goal's quotations that the run has neither typed nor tapped.
func (g *guide) untyped() []string {
	return slices.DeleteFunc(quoted(g.Goal), func(text string) bool {
		return slices.Contains(g.typed, text) || !slices.ContainsFunc(stems(text), func(s string) bool { return !g.trail.covers(s) })
	})
}

// toldToType reports whether typing is the first thing in the goal that is still to do.
func (g *guide) toldToType() bool {
	done := stems(g.typed...)
	next := slices.IndexFunc(g.terms, func(t term) bool { return t.weight >= 0.5 && !g.trail.covers(t.stem) && !slices.Contains(done, t.stem) })
	return next >= 0 && g.terms[next].stem == "type"
}

func (g *guide) urgeToType(s *screen, o *option, answered bool) (score float64) {
	e := o.element
	if e.Node.Focused {
		score += 0.3
	}
	if slices.ContainsFunc(g.trail.here(s.Screen.Page), func(st step) bool { return st.Kind == Type && st.element != nil && st.element.key == e.key }) {
		o.spare = true
		return 0
	}
	if o.Value == "" {
		switch {
		case len(g.Values) > 0:
			return score - 0.3
		case !s.floats && (!e.Empty() || answered) && !g.toldToType():
			return 0 // it may be a document, which typing would replace
		case len(g.untyped()) > 0 && (s.floats || e.Node.Focused):
			return score + 0.7
		case len(g.untyped()) > 0:
			return score + 0.3
		case s.floats && e.Node.Focused && len(g.typed) == 0:
			return score + 0.5
		}
		return score
	}
	secret := slices.Contains(g.Values, Value{o.Value, true})
	for _, word := range stems(o.Value) {
		score += likeness(word, stems(e.name, uitree.ShortID(e.Node.ID)))
	}
	switch {
	case slices.Contains(g.typed, o.Value):
		return score - 0.5
	case secret != e.Node.Password:
		return score + 0.3
	}
	return score + 1.2
}

// rankScroll values a list's unseen part by hope, and a part that was seen by what it has.
func (g *guide) rankScroll(s *screen, o *option) {
	if o.spare {
		return
	}
	o.score = lost
	at, toll := s, 0.1*float64(1+g.looped[attempt{s.Screen.Exact, o.move.ID}])
	here := map[atlas.Move]bool{}
	for _, other := range s.options {
		here[other.move] = true
	}
	for range farthest {
		next, seen := g.beside[way{at.Screen.Exact, o.Direction}]
		if !seen {
			if list := at.saying(o.says); o.Direction == "down" && !list.spare && !g.ruledOut(at, list) {
				o.score = max(o.score, hope-toll)
				if list.element.runsOver(at.Listing.Tree) {
					o.score = max(o.score, hope+0.4-toll)
				}
			}
			return
		}
		at = g.survey(next)
		whole := g.overview(at)
		for _, there := range at.options {
			if there.Kind == Tap && !here[there.move] {
				g.rankTouch(at, there, whole)
				if g.remember(at, there); !there.spare {
					o.score = max(o.score, there.score-toll)
				}
			}
		}
	}
}

// rankDone offers a claim only once the run has dealt with most of the goal, since a
// small model makes one whenever it may. With a check, it is only for a check that is wrong.
func (g *guide) rankDone(o *option, whole *overview) {
	all, shown := g.weight(), 0.0
	for _, t := range g.terms {
		if o.element != nil {
			shown += t.weight * likeness(t.stem, stems(o.element.Labels...))
		}
	}
	o.spare = len(g.trail) == 0 || g.unmet() > 0.4*all || whole.pending
	if o.element == nil {
		o.spare = o.spare || g.unmet() >= 0.5 || g.claimed
		return
	}
	old := whole.atStart[strings.ToLower(o.element.name)]
	o.score, o.spare = 0.5+shown/max(all, 1), o.spare || old || shown == 0 && o.element.Actionable()
}

// remember lowers what has been tried, and puts aside what has led nowhere.
func (g *guide) remember(s *screen, o *option) {
	if o.Kind != Scroll && o.Kind != Done {
		result, tries := g.Map.Result(o.move), float64(g.tries[o.move.ID])
		o.score -= 0.5*tries + 0.7*float64(g.Map.Nowhere(g.aim, o.move))
		if len(result.Idle) > 0 && !result.Works && !g.trail.here(s.Screen.Page).edited() {
			o.score -= 1.5 // though in another view
		}
		if o.edits() && slices.ContainsFunc(g.trail, func(st step) bool { return st.move == o.move }) {
			o.score -= 1.5 // it would undo itself
		}
	}
	o.spare = o.spare || o.score <= lost || g.ruledOut(s, o)
}

// ruledOut reports whether an option does nothing here, leaves the app, was refused, or goes round in a loop.
func (g *guide) ruledOut(s *screen, o *option) bool {
	result := g.Map.Result(o.move)
	return result.Leaves || slices.Contains(result.Idle, s.Screen.View) || g.refused[o.move.ID] || g.looped[attempt{s.Screen.Exact, o.move.ID}] >= laps
}

// best returns the option that is offered first, or nil. The options must have been ranked.
func (s *screen) best() *option { return s.find(func(o *option) bool { return !o.spare }) }
