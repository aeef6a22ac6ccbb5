package recorded

import (
	"fmt"
	"image"
	"slices"
	"strings"
)

// TrailTag is the tag under which a recorded app logs where it is and what it
// has received, as numbers of its screens and steps. What was typed is not in it.
const TrailTag = "RecordedTrail"

// The first words of a trail's lines.
const (
	showing    = "showing"
	followed   = "followed"
	typedSame  = "typed-same" // the step's text, in any letter case
	typedOther = "typed-other"
	emptied    = "emptied"
)

func (p *player) trail(what string, number int) {
	p.c.Log('D', TrailTag, fmt.Sprintf("%s %d", what, number))
}

// Trail follows one start of a recorded app through a goal.
type Trail struct {
	goal   *Goal
	screen int
	made   []move
}

// move is a step that the app took, and how.
type move struct {
	how string
	step
}

// Trail returns that of an app which has just started.
func (g *Goal) Trail() *Trail { return &Trail{goal: g, screen: none} }

// Hear takes in a message that was logged under TrailTag.
func (t *Trail) Hear(message string) {
	var m move
	var number int
	steps := t.goal.model.Recording.Steps
	switch _, err := fmt.Sscan(message, &m.how, &number); {
	case err != nil:
	case m.how == showing:
		t.screen = number
	case within(number, len(steps)):
		m.step = steps[number]
		// Each key is an edit, and only what the field is left with counts.
		if last := len(t.made) - 1; last >= 0 && m.Action == setText && m.repeats(t.made[last].step) {
			t.made = t.made[:last]
		}
		t.made = append(t.made, m)
	}
}

// Made returns how many of the goal's actions have been made in their order, whatever came between.
func (t *Trail) Made() (count int) {
	for _, m := range t.made {
		if count == len(t.goal.legs) {
			break
		}
		if l := t.goal.legs[count]; slices.ContainsFunc(l.ways, func(way step) bool { return m.makes(way, t.goal.asksFor(l, way.Text)) }) {
			count++
		}
	}
	return count
}

func (m move) makes(way step, withItsText bool) bool {
	return m.repeats(way) && m.how != emptied && (!withItsText || m.how == typedSame && strings.EqualFold(m.Text, way.Text))
}

// asksFor reports whether the goal's sentence has a recorded text. It does so only
// by chance if the task names another for that action.
func (g *Goal) asksFor(l leg, text string) bool {
	return text != "" && strings.Contains(strings.ToLower(g.Sentence), strings.ToLower(text)) && (l.input == "" || strings.EqualFold(l.input, text))
}

// Hint is the way on from a screen that a goal passes through.
type Hint struct {
	// Step is the number of the action that the screen stands before, from 0.
	Step int
	// Scroll is up or down if the action was recorded on another part of the page. The rest is then empty.
	Scroll      string
	Typed, Long bool
	Input       string // what was typed
	Class, ID   string // of the element
	Text, Desc  string
	Bounds      image.Rectangle
}

// Next returns false if the app is off the goal's path, or at its end.
func (t *Trail) Next() (Hint, bool) {
	made := t.Made()
	if made == len(t.goal.legs) {
		return Hint{}, false
	}
	for number, l := range slices.Backward(t.goal.legs[:made+1]) {
		here := slices.Index(l.screens, t.screen)
		if here < 0 {
			continue
		}
		at := slices.IndexFunc(l.ways, func(way step) bool { return way.From == t.screen })
		switch {
		case at < 0 && slices.Index(l.screens, l.ways[0].From) > here:
			return Hint{Step: number, Scroll: string(scrollDown)}, true
		case at < 0:
			return Hint{Step: number, Scroll: string(scrollUp)}, true
		}
		way := l.ways[at]
		n := &t.goal.model.Recording.Screens[way.From].Views[way.View]
		return Hint{
			Step: number, Typed: way.Action == setText, Long: way.Action == longPress, Input: way.Text,
			Class: n.Class, ID: n.ID, Text: n.Text, Desc: n.Desc, Bounds: n.rect(),
		}, true
	}
	return Hint{}, false
}
