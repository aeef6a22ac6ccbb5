package steer

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// A score of 1 is about that of an element which alone has one word of the goal.
const (
	// promising is the least score of an option that there is a reason for.
	promising = 0.45
	// certain is that of the next move of a verified route.
	certain = 100
	// lost is the score from which on an option is no longer offered.
	lost = -1.2
)

// rank scores a screen's options, and sorts them by that.
func (g *guide) rank(s *screen) {
	fits := g.fits(s)
	for _, o := range s.options {
		switch o.Kind {
		case Tap, LongPress:
			o.score = fits[o.element] + g.habit(s, o) + g.beyond(o)
			if o.Kind == LongPress {
				o.score, o.spare = o.score-0.3, !o.element.Node.LongClickable || fits[o.element] < promising || g.tries[s.option(Action{Kind: Tap}, o.element).move.ID] == 0
			}
		case Type:
			o.score = fits[o.element] + g.urgeToType(s, o)
		case Scroll:
			g.rankScroll(s, o)
		case Done:
			g.rankDone(s, o)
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

// wanted is the weight of a term, which falls once the run has dealt with it.
func (g *guide) wanted(t term) float64 {
	if g.trail.covers(t.stem) {
		return 0.3 * t.weight
	}
	return t.weight
}

// fits says how well each element fits the goal. A word that many have tells little.
func (g *guide) fits(s *screen) map[*element]float64 {
	type text struct{ title, rest, around []string }
	texts, holders := map[*element]text{}, map[string]float64{}
	for _, e := range s.elements {
		t := text{stems(cmp.Or(labelOf(e.Row), e.name)), stems(e.Labels...), stems(e.heading, uitree.ShortID(e.Node.ID))}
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
	said := stems(cmp.Or(labelOf(o.element.Row), o.element.name), o.Text, o.Value)
	for _, t := range g.terms {
		if likeness(t.stem, said) > 0 {
			found = append(found, t.stem)
		}
	}
	return found
}

// habit is what Android's conventions say of a touch.
func (g *guide) habit(s *screen, o *option) float64 {
	e, edited := o.element, g.trail.here(s.Screen.Page).edited()
	switch {
	case s.retreats(o):
		o.spare = true // Back does the same
		return -1
	case !e.Actionable():
		o.spare = o.spare || !e.labelled
		return -0.9
	case e.Node.Selected && !e.Switches() && g.tries[o.move.ID] == 0 && !g.fresh[e.key], e.On() && e.classIs("Radio", "CheckedTextView") && !s.floats:
		return -0.6
	case e.On() && e.classIs("Radio"):
		return -0.9
	case e.confirms() && (edited || g.fresh[e.key]):
		return 1.1
	case e.confirms() && s.floats:
		return 0.6
	case e.called(hubs) && len(g.trail.pages()) < 4:
		return 0.7
	case g.fresh[e.key] && o.Kind == Tap && g.trail[len(g.trail)-1].Kind != Scroll:
		return 0.2
	case e.Switches():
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

// untyped returns the goal's quotations that the run has not typed.
func (g *guide) untyped() []string {
	return slices.DeleteFunc(quoted(g.Goal), func(text string) bool {
		return slices.Contains(g.typed, text)
	})
}

func (g *guide) urgeToType(s *screen, o *option) (score float64) {
	e := o.element
	if e.Node.Focused {
		score += 0.2
	}
	if slices.ContainsFunc(g.trail.here(s.Screen.Page), func(st step) bool { return st.Kind == Type && st.element != nil && st.element.key == e.key }) {
		return score - 1.5
	}
	if o.Value == "" {
		switch {
		case len(g.Values) > 0:
			return score - 0.3
		case len(g.untyped()) > 0 && (s.floats || e.Node.Focused):
			return score + 0.7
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

func (g *guide) rankScroll(s *screen, o *option) {
	if o.spare {
		return
	}
	switch above := g.trail.above(s.Screen.Page); {
	case o.Direction == "down" && o.element.runsOver(s.Listing.Tree):
		o.score = 0.95
	case o.Direction == "down":
		o.score = 0.5
	case len(above) > 0:
		o.score = slices.Max(above) - 0.1*float64(len(above))
	default:
		o.spare = true
	}
}

// rankDone offers a claim only once the run has dealt with most of the goal, since a
// small model makes one whenever it may. With a check, it is only for a check that is wrong.
func (g *guide) rankDone(s *screen, o *option) {
	var all, met, shown float64
	for _, t := range g.terms {
		if all += t.weight; g.trail.covers(t.stem) {
			met += t.weight
		}
		if o.element != nil {
			shown += t.weight * likeness(t.stem, stems(o.element.Labels...))
		}
	}
	pending := s.floats || slices.ContainsFunc(s.elements, func(e *element) bool { return e.confirms() && g.fresh[e.key] })
	o.spare = len(g.trail) == 0 || met < 0.6*all || pending
	if o.element == nil {
		o.spare = o.spare || met < all-0.5 || g.claimed
		return
	}
	old := slices.ContainsFunc(g.start.elements, func(e *element) bool { return strings.EqualFold(e.name, o.element.name) })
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
	return result.Leaves || slices.Contains(result.Idle, s.Screen.View) || g.refused[o.move.ID] || g.looped[attempt{s.Screen.View, o.move.ID}] >= laps(o)
}

// laps is how often one option is offered in one view. A list of numbered rows is one view from end to end.
func laps(o *option) int {
	if o.Kind == Scroll {
		return 8
	}
	return 3
}

// best returns the option that is offered first, or nil. The options must have been ranked.
func (s *screen) best() *option { return s.find(func(o *option) bool { return !o.spare }) }

func (s *screen) bestTouch() *option {
	return s.find(func(o *option) bool { return !o.spare && (o.Kind == Tap || o.Kind == Type) })
}
