// Package steer decides what a Pilot run does next. It words the question for
// the model, reads the answer, and backs out of what leads nowhere. It touches
// no device: whoever runs it makes each action, and tells it what came of that.
package steer

import (
	"context"
	"errors"

	"github.com/superfarm/superfarm/internal/ai/pilot/atlas"
	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/platform/llm"
)

// Steerer guides one run. It is not safe for concurrent use.
type Steerer interface {
	// Next chooses an action. The error is Ask's, or wraps ErrBadAnswer.
	Next(context.Context, Sight) (Action, error)
	// Did says that an action was made, and what the screen then came to. It
	// need not be one that Next chose: a person may have taken over.
	Did(before Sight, a Action, after Sight)
	// Refused says why an action was not made, or a claim to be done not believed.
	// The model is told why, so it must have none of the device's text.
	Refused(a Action, why string)
	// Reached says that the goal was verified, and by which of the calls of Did,
	// counted from 0.
	Reached(kept []int)
}

// ErrBadAnswer says that the model's answer was none of the valid actions. The next question tells it so.
var ErrBadAnswer = errors.New("the model's answer is no valid action")

// Options describes a run.
type Options struct {
	Goal string
	// App is the package that the run starts in.
	App string
	// Others are the packages that it may pass through.
	Others []string
	// Values may be typed by name. The model never learns more of them.
	Values []Value
	// Checked says that a check ends the run, so that Done needs no evidence.
	Checked bool
	// Aim tells this goal and check from others in the Map.
	Aim string
	// Map is shared with other runs.
	Map *atlas.Map

	Ask func(context.Context, Question) (llm.Message, error)
	// Tools asks for a call of a tool instead of JSON that is held to a schema.
	Tools       bool
	MaxElements int
	// Withheld, if not nil, is told the label of what was not offered, because it may cost something, on a screen that had nothing else left.
	Withheld func(label string)
}

// Value is the name of a text.
type Value struct {
	Name   string
	Secret bool
}

// Question is one call of the model.
type Question struct {
	// Request is all that a model gets.
	llm.Request
	// Offers are the valid answers, for a stand-in that does not read.
	Offers []Offer
}

// Offer is an action, and the answer that chooses it. Where the model is free
// to write a text, Action.Text is empty and Answer writes the one it is given.
type Offer struct {
	Action
	Answer func(text string) llm.Message
}

// Sight is a screen that has come to rest.
type Sight struct {
	Listing  *view.Listing
	Activity string
	Screen   atlas.Screen
	// Picture is nil unless the model reads pictures.
	Picture func(context.Context) (view.Picture, error)
}

// Look makes a Sight of a listing, and of the activity that is in front.
func Look(l *view.Listing, activity string) Sight {
	return Sight{Listing: l, Activity: activity, Screen: atlas.Recognise(l, activity)}
}

// Kind is what an action does.
type Kind string

// The kinds of action.
const (
	Tap       Kind = "tap"
	LongPress Kind = "long_press"
	Type      Kind = "type" // into Row, in place of what it holds
	Key       Kind = "key"
	Swipe     Kind = "swipe"  // Direction is the finger's
	Scroll    Kind = "scroll" // Direction is where the content that comes into sight lies
	Wait      Kind = "wait"
	Launch    Kind = "launch" // the run's app, afresh
	Done      Kind = "done"   // Row is the evidence
	GiveUp    Kind = "give_up"
	// More asks for the elements that were left out. It is offered, and Next never returns it.
	More Kind = "more"
)

// The keys that a model may press.
const (
	Back  = "back"
	Home  = "home"
	Enter = "enter"
)

// Action is one step of a run.
type Action struct {
	Kind Kind
	// Row is the element, in the Sight's listing. For a scroll or a swipe it is
	// the list, or nil for the whole screen.
	Row *view.Row
	// Text is what the model wrote for a field, and Value else names what is typed.
	Text, Value string
	Key         string
	Direction   string // up, down, left or right
	Reason      string
	// Stray marks typing that nothing in the goal or on the screen called for.
	Stray bool
	// Own says that no model chose it. Such an action is only ever Back, Launch or GiveUp.
	Own bool
}
