package steer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/superfarm/superfarm/internal/ai/pilot/atlas"
)

// option is an action that is valid on a screen.
type option struct {
	Action
	element *element // nil if it is on none
	// says is the answer that chooses it.
	says string
	move atlas.Move

	score float64
	// spare marks what is offered only when the model asks for more: what is
	// seldom wanted, and what has led nowhere.
	spare bool
	// costly marks a tap that is spare because it may cost something.
	costly bool
}

// screen is a Sight with all that can be done there.
type screen struct {
	Sight
	elements []*element
	options  []*option
	floats   bool
}

func (g *guide) survey(sight Sight) *screen {
	s := &screen{Sight: sight, elements: elementsOf(sight.Listing), floats: atlas.Floats(sight.Listing.Tree)}
	var main *element
	for _, e := range s.elements {
		switch {
		case !e.Node.Enabled:
		case e.isList():
			if !e.sideways() && (main == nil || e.Node.Bounds.Dy() >= main.Node.Bounds.Dy()) {
				main = e
			}
		case e.isField():
			for _, v := range g.Values {
				s.add(Action{Kind: Type, Value: v.Name}, e, "type {"+v.Name+"} into "+e.name)
			}
			if !e.Node.Password {
				s.add(Action{Kind: Type}, e, "type into "+e.name)
			}
			s.add(Action{Kind: Tap}, e, "tap "+e.name).spare = true
		default:
			s.add(Action{Kind: Tap}, e, "tap "+e.name)
			s.add(Action{Kind: LongPress}, e, "long_press "+e.name).spare = true
		}
		if !g.Checked && e.labelled && !e.isField() {
			s.add(Action{Kind: Done}, e, "done "+e.name)
		}
	}
	for _, way := range []string{"down", "up", "right", "left"} {
		list := main
		if way == "right" || way == "left" {
			list = nil
			if i := slices.IndexFunc(s.elements, func(e *element) bool { return e.isList() && e.sideways() }); i >= 0 {
				list = s.elements[i]
			}
		}
		s.add(Action{Kind: Scroll, Direction: way}, list, "scroll "+way).spare = list == nil || list != main
		s.add(Action{Kind: Swipe, Direction: way}, nil, "swipe "+way).spare = true
	}
	for _, key := range []string{Back, Enter, Home} {
		s.add(Action{Kind: Key, Key: key}, nil, key).spare = true
	}
	for _, kind := range []Kind{Wait, Launch, GiveUp} {
		s.add(Action{Kind: kind}, nil, string(kind)).spare = true
	}
	if g.Checked {
		s.add(Action{Kind: Done}, nil, string(Done))
	}
	return s
}

func (s *screen) add(a Action, e *element, says string) *option {
	o := s.option(a, e)
	o.says, s.options = says, append(s.options, o)
	return o
}

func (s *screen) option(a Action, e *element) *option {
	key := ""
	if e != nil {
		if a.Row = e.Row; a.Kind != Scroll {
			key = e.key
		}
	}
	id := atlas.Digest(fmt.Sprint(s.Screen.Page), string(a.Kind), key, a.Value, a.Key, a.Direction)
	return &option{Action: a, element: e, move: atlas.Move{Page: s.Screen.Page, ID: id}}
}

// made returns the option for an action that was made, by whomever.
func (s *screen) made(a Action) *option {
	var on *element
	if i := slices.IndexFunc(s.elements, func(e *element) bool { return a.Row != nil && e.Node.N == a.Row.Node.N }); i >= 0 {
		on = s.elements[i]
	}
	o := s.option(a, on)
	known := s.find(func(other *option) bool { return other.move == o.move })
	o.says = cmp.Or(known, &option{says: string(a.Kind)}).says
	return o
}

func (s *screen) find(wanted func(*option) bool) *option {
	if i := slices.IndexFunc(s.options, wanted); i >= 0 {
		return s.options[i]
	}
	return nil
}

func (s *screen) saying(says string) *option {
	return s.find(func(o *option) bool { return o.says == says })
}

// nested reports whether a screen shows that it lies on another.
func (s *screen) nested() bool {
	return s.floats || slices.ContainsFunc(s.elements, func(e *element) bool { return e.isUp(s.Listing.Tree.Size()) })
}

// retreats reports whether an option leaves a page without doing anything there.
func (s *screen) retreats(o *option) bool {
	if o.Kind == Tap && o.element != nil {
		return o.element.isUp(s.Listing.Tree.Size()) || s.floats && o.element.cancels()
	}
	return o.Kind == Launch || o.Key == Back
}

// edits reports whether an option changes something on its page.
func (o *option) edits() bool {
	return o.Kind == Type || o.Kind == Tap && o.element != nil && o.element.Switches()
}
