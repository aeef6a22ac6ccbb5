package steer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/ai/pilot/atlas"
)

// patience is how many actions may come to nothing on a page that has no word
// of the goal, before the Pilot leaves it.
const patience = 2

// guide is the Pilot's Steerer.
type guide struct {
	Options
	terms []term
	aim   atlas.ID

	start *screen
	now   *screen // that of the last call of Next
	under *screen // the last that was no dialog
	trail trail
	moves []atlas.Move // one for each call of Did

	tries  map[atlas.ID]int // of each move
	looped map[attempt]int
	// beside holds where the run's scrolls have led.
	beside map[way]Sight
	// vain counts, by page, the actions that changed nothing or were taken back.
	vain map[atlas.ID]int
	// shown holds the pages that the model has been asked about.
	shown   map[atlas.ID]bool
	refused map[atlas.ID]bool
	typed   []string // the texts and the names of values
	// fresh holds the keys of the elements that the last action brought onto its activity.
	fresh   map[string]bool
	claimed bool // that the goal was reached, in vain
	// note tells the model what came of its last answer.
	note string
}

// attempt is a move in one state of its page.
type attempt struct{ view, move atlas.ID }

// way is a direction from one place of a list.
type way struct {
	from      atlas.ID
	direction string
}

// New returns the Pilot's Steerer.
func New(opts Options) Steerer {
	opts.Map, opts.MaxElements = cmp.Or(opts.Map, new(atlas.Map)), cmp.Or(opts.MaxElements, 60)
	return &guide{
		Options: opts, terms: termsOf(opts.Goal, opts.App), aim: atlas.Digest(opts.Aim, opts.Goal),
		tries: map[atlas.ID]int{}, looped: map[attempt]int{}, beside: map[way]Sight{},
		vain: map[atlas.ID]int{}, shown: map[atlas.ID]bool{}, refused: map[atlas.ID]bool{},
	}
}

func (g *guide) Next(ctx context.Context, sight Sight) (Action, error) {
	s := g.survey(sight)
	g.start, g.now = cmp.Or(g.start, s), s
	g.learn(s)
	g.rank(s)
	if held := s.find(func(o *option) bool { return o.costly }); held != nil && s.best() == nil && g.Withheld != nil {
		g.Withheld(held.element.name)
	}
	if out := g.wayOut(s); out != nil {
		if why := g.deadEnd(s); why != "" {
			out.Own, out.Reason = true, why
			return out.Action, nil
		}
	} else if s.best() == nil && s.Screen.Exact != g.start.Screen.Exact && g.tries[s.saying(string(Launch)).move.ID] == 0 {
		return Action{Kind: Launch, Own: true, Reason: "all that this screen offers has led nowhere"}, nil
	}
	for m := g.firstMenu(s); ; m = g.nextMenu(s, m) {
		question, err := g.question(ctx, s, m)
		if err != nil {
			return Action{}, err
		}
		answer, err := g.Ask(ctx, question)
		if err != nil {
			return Action{}, err
		}
		g.note, g.shown[s.Screen.Page] = "", true
		a, err := s.read(answer, m)
		if err != nil {
			g.note = "Your last answer was no valid action."
			return Action{}, fmt.Errorf("%w: %w", ErrBadAnswer, err)
		}
		if a.Kind == Type && a.Value == "" {
			a.Stray = g.stray(s, a)
		}
		if a.Kind != More {
			return a, nil
		}
	}
}

// stray reports whether the model types other words than the goal quotes or, if
// it quotes none, into a field that there was no reason for.
func (g *guide) stray(s *screen, a Action) bool {
	if texts := quoted(g.Goal); len(texts) > 0 {
		return !slices.ContainsFunc(texts, func(text string) bool { return strings.EqualFold(text, a.Text) })
	}
	move := s.made(a).move
	return s.find(func(o *option) bool { return o.move == move && o.score >= promising }) == nil
}

func (g *guide) learn(s *screen) {
	var labels []string
	for _, e := range s.elements {
		labels = append(labels, e.Labels...)
	}
	g.Map.Saw(s.Screen.Page, stems(labels...))
}

// wayOut returns how to leave a page, or nil on the first. On a tab or a fragment
// of the first activity Back may close the app, so that is started afresh instead.
func (g *guide) wayOut(s *screen) *option {
	back := s.saying(Back)
	known := g.Map.Result(back.move)
	switch {
	case s.Screen.Page == g.start.Screen.Page:
		return nil
	case known.Leaves || g.refused[back.move.ID]:
	case len(known.Idle) > 0 && g.looped[attempt{s.Screen.Exact, back.move.ID}] >= 2: // the first may have closed a keyboard
	case known.Works || s.nested() || s.Activity != g.start.Activity:
		return back
	}
	return s.saying(string(Launch))
}

// deadEnd says why a page is not worth another question, if it is not.
func (g *guide) deadEnd(s *screen) string {
	best := s.best()
	switch {
	case !g.Checked && !g.shown[s.Screen.Page]:
		return "" // only the model can say whether this is the goal
	case best == nil:
		return "all that this screen offers has led nowhere"
	case best.score < promising && g.vain[s.Screen.Page] >= patience:
		return "nothing here has brought the goal nearer"
	case best.score < promising && g.trail.strayed() > 0 && g.trail.strayed()+g.vain[s.Screen.Page] >= patience:
		return "an earlier screen had more of the goal"
	}
	return ""
}

func (g *guide) Did(before Sight, a Action, after Sight) {
	s := g.now
	if s == nil || s.Listing != before.Listing {
		s = g.survey(before)
	}
	g.start = cmp.Or(g.start, s)
	o, from, to := s.made(a), before.Screen, after.Screen
	g.moves = append(g.moves, o.move)
	g.tries[o.move.ID]++
	g.looped[attempt{from.Exact, o.move.ID}]++

	arrived := after.Listing.Tree.Package()
	if a.Kind == Type {
		g.typed = append(g.typed, cmp.Or(a.Value, a.Text))
	} else {
		g.Map.Note(o.move, from, to, arrived != g.App && !slices.Contains(g.Others, arrived))
	}
	switch at := g.trail.left(to.Page); {
	case a.Kind == Launch:
		g.retreat(s, o, g.trail.left(g.start.Screen.Page))
		for _, st := range g.trail {
			g.forgive(st)
		}
		g.trail, g.typed, g.fresh = nil, nil, nil
	case from == to && a.Kind != Type:
		if a.Kind != Scroll && a.Kind != Wait {
			g.vain[from.Page]++
		}
	case s.retreats(o) && at >= 0 && (s.floats || !g.trail[at:].edited()):
		g.retreat(s, o, at)
	case at >= 0 && g.trail[at].from.Exact == to.Exact && from.Page != to.Page && !o.edits() && len(g.covered(o)) == 0 && g.trail[at:].aimless():
		g.takeBack(at) // a loop
	default:
		g.advance(s, o, after)
	}
}

// advance adds a step to the trail.
func (g *guide) advance(s *screen, o *option, after Sight) {
	from, to := s.Screen, after.Screen
	st := step{option: o, from: from, to: to, covers: g.covered(o)}
	if rival := s.find(func(r *option) bool { return !r.spare && r.element != nil && r.Kind != Scroll && r.move != o.move }); rival != nil {
		st.rival = rival.score
	}
	g.trail, g.fresh = append(g.trail, st), g.appeared(s, after)
	if back, vertical := map[string]string{"down": "up", "up": "down"}[o.Direction]; o.Kind == Scroll && vertical {
		g.beside[way{from.Exact, o.Direction}], g.beside[way{to.Exact, back}], g.fresh = after, s.Sight, nil
	}
	if from.Page != to.Page {
		g.vain[to.Page] = min(g.vain[to.Page], patience-1)
	}
}

// retreat forgets the trail from a step on, which o has taken back. If the model
// left a page that had more to give, the way there is as good as it was.
func (g *guide) retreat(s *screen, o *option, at int) {
	if at < 0 {
		return
	}
	best := s.best()
	hopeful := best != nil && best.score >= hope || g.vain[s.Screen.Page] == 0 && len(g.trail[at].covers) > 0
	if o.Own || !hopeful || g.looped[attempt{s.Screen.Exact, o.move.ID}] > laps {
		g.takeBack(at)
		return
	}
	for _, st := range g.trail[at:] {
		g.forgive(st)
	}
	g.trail, g.fresh = g.trail[:at], nil
}

// takeBack forgets the trail from a step on, which has led nowhere.
func (g *guide) takeBack(at int) {
	door := g.trail[at]
	g.Map.TookBack(g.aim, door.move)
	g.vain[door.from.Page]++
	for _, st := range g.trail[at:] {
		if st.edits() { // which may have to be made again
			g.forgive(st)
		}
	}
	g.trail, g.fresh = g.trail[:at], nil
}

// forgive makes it as if a step had not been tried.
func (g *guide) forgive(st step) {
	g.tries[st.move.ID]--
	g.looped[attempt{st.from.Exact, st.move.ID}]--
	g.typed = slices.DeleteFunc(g.typed, func(t string) bool { return t == cmp.Or(st.Value, st.Text) })
}

// appeared returns the elements that an action added to the screen that it was made
// on, or that its dialog lay over. A button to save is one such.
func (g *guide) appeared(before *screen, after Sight) map[string]bool {
	if !before.floats {
		g.under = before
	}
	fresh, elements := map[string]bool{}, elementsOf(after.Listing)
	if g.under != nil {
		for _, e := range elements {
			fresh[e.key] = true
		}
		for _, old := range g.under.elements {
			delete(fresh, old.key)
		}
	}
	if 2*len(fresh) > len(elements) {
		return nil // it is another screen
	}
	return fresh
}

func (g *guide) Refused(a Action, why string) {
	g.note = "Your last action was refused: " + plain(why, 160)
	g.claimed = g.claimed || a.Kind == Done
	if g.now != nil {
		g.refused[g.now.made(a).move.ID] = true
	}
}

func (g *guide) Reached(kept []int) {
	var route []atlas.Move
	for _, i := range kept {
		if 0 <= i && i < len(g.moves) {
			route = append(route, g.moves[i])
		}
	}
	g.Map.Reached(g.aim, route)
}
