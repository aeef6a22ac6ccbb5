package pilot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/pilot/atlas"
	"github.com/superfarm/superfarm/internal/ai/pilot/steer"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// step is an action that was made. Its index is that of its recorded step.
type step struct {
	action steer.Action
	// before and after are nil where the screen could not be read.
	before, after *scene
	listed        int // its index among the run's actions
	person        bool
	// told says that the Steerer knows of it.
	told bool
}

// attempt is an action on a screen.
type attempt struct {
	screen atlas.ID
	action steer.Action // without its row and reason
	row    int
}

// made notes an action that has just been recorded.
func (r *run) made(a steer.Action, listed api.PilotAction) {
	r.steps = append(r.steps, &step{action: a, before: r.now, listed: len(r.Actions), person: listed.By == api.ByPerson})
	r.Steps, r.bad, r.now = len(r.steps), 0, nil
	r.note(listed)
}

// arrive says that a step has led to the screen as it is now.
func (r *run) arrive(s *step) {
	defer r.show()
	s.after = r.now
	listed := &r.Actions[s.listed]
	same := s.before != nil && s.before.Screen.Exact == s.after.Screen.Exact
	switch {
	case r.outside(s.after) != nil:
		listed.Outcome, listed.Detail = api.PilotLeft, r.discreet(s.after.tree.Package())
	case same:
		listed.Outcome = api.PilotUnchanged
	default:
		listed.Outcome = api.PilotChanged
	}
	if s.before == nil {
		return
	}
	a := s.action
	if s.told = a.Kind != ""; s.told {
		r.steerer.Did(s.before.Sight, a, s.after.Sight)
	}
	key := attempt{s.before.Screen.Exact, steer.Action{Kind: a.Kind, Text: a.Text, Value: a.Value, Key: a.Key, Direction: a.Direction}, slices.Index(s.before.Listing.Rows, a.Row)}
	if r.idle++; s.person || !same || a.Kind != steer.Wait && !r.tried[key] {
		r.idle = 0
	}
	r.tried[key] = true
}

// hop describes the step at an index to atlas.Shorten. A screen that was not read is like no other.
func (s *step) hop(index int) atlas.Hop {
	screen := func(of *scene, side string) atlas.Screen {
		if of != nil {
			return of.Screen
		}
		id := atlas.Digest(fmt.Sprint(side, index))
		return atlas.Screen{Page: id, View: id, Exact: id}
	}
	a := s.action
	return atlas.Hop{
		From: screen(s.before, "before"), To: screen(s.after, "after"),
		Back: a.Kind == steer.Launch || a.Kind == steer.Key && a.Key == steer.Back, Typed: a.Kind == steer.Type, Stray: a.Stray,
	}
}

// list adds to the run's actions one that was not made, and shows it.
func (r *run) list(a api.PilotAction) {
	r.note(a)
	r.show()
}

func (r *run) note(a api.PilotAction) {
	a.N, a.Time = len(r.Actions)+1, time.Now().UTC()
	a.Words, a.Reason, a.Detail = r.discreet(a.Words), r.discreet(a.Reason), r.discreet(a.Detail)
	r.Actions = append(r.Actions, a)
}

func listing(a steer.Action, outcome api.PilotOutcome, detail string) api.PilotAction {
	by := api.ByModel
	if a.Own {
		by = api.ByPilot
	}
	return api.PilotAction{Kind: string(a.Kind), Words: words(a), Reason: a.Reason, By: by, Outcome: outcome, Detail: detail}
}

// words says what an action is. It quotes nothing with escapes, which would hide a value from its mask.
func words(a steer.Action) string {
	target := "the focused field"
	if row := a.Row; row != nil && len(row.Labels) > 0 && !row.Node.Editable {
		target = `"` + row.Labels[0] + `"`
	} else if row != nil {
		target = nameless(row.Node)
	}
	switch a.Kind {
	case steer.Tap:
		return "tap " + target
	case steer.LongPress:
		return "long-press " + target
	case steer.Type:
		if a.Value != "" {
			return "type {" + a.Value + "} into " + target
		}
		return `type "` + a.Text + `" into ` + target
	case steer.Key:
		return "press " + a.Key
	case steer.Swipe, steer.Scroll:
		return string(a.Kind) + " " + a.Direction
	case steer.Launch:
		return "open the app again"
	case steer.GiveUp:
		return "give up"
	case steer.Done:
		if a.Row != nil {
			return "done, as " + target + " shows"
		}
	}
	return string(a.Kind)
}

// nameless names a field, or an element without a label.
func nameless(n *uitree.Node) string {
	if n.Hint != "" {
		return `"` + n.Hint + `"`
	} else if n.ID != "" {
		return "id:" + uitree.ShortID(n.ID)
	}
	return cmp.Or(n.Class[strings.LastIndex(n.Class, ".")+1:], "an element")
}
