package repair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/train"
)

// change puts some actions in the place of some steps. Steps count from 0.
type change struct {
	actions []api.RecordedStep
	// at is the step ahead of which they go.
	at      int
	removed []int
	// heir is the removed step whose timeout and label the last action takes over, or -1.
	heir int
	// optional is set if the actions are for a screen that does not always come.
	optional bool
}

// drives reports whether a step only finds the way through the app, as the Pilot does.
// Any other is what the flow is for, or a person's work, and is never removed.
func drives(s flow.Step) bool {
	switch a := s.Action.(type) {
	case flow.Tap, flow.Type, flow.Clear, flow.Key, flow.Back, flow.Home, flow.Swipe, flow.ScrollTo:
		return !s.Optional
	case flow.Wait:
		_, forElement := a.For.(flow.Visible)
		return forElement && !s.Optional
	}
	return false
}

func isAssert(s flow.Step) bool {
	_, is := s.Action.(flow.Assert)
	return is
}

// newChange puts actions ahead of the step at, from where the flow goes on with the step resume.
func newChange(steps []flow.Step, at, resume int, actions []api.RecordedStep) change {
	c := change{actions: actions, at: at, heir: -1}
	for i := at; i < resume; i++ {
		if drives(steps[i]) {
			c.removed = append(c.removed, i)
		}
	}
	if len(c.removed) > 0 && len(actions) > 0 {
		if last := c.removed[len(c.removed)-1]; kindOf(steps[last]) == actions[len(actions)-1].Kind {
			c.heir = last
		}
	}
	return c
}

func kindOf(s flow.Step) api.TaughtKind {
	switch a := s.Action.(type) {
	case flow.Tap:
		if a.Hold > 0 {
			return api.TaughtLongPress
		}
		return api.TaughtTap
	case flow.Type:
		return api.TaughtType
	}
	return ""
}

// changes returns the ways to write that some actions lead from a step to a later one, the shortest first.
func changes(steps []flow.Step, at, resume int, actions []api.RecordedStep) (ways []change) {
	// A step that scrolls to its element needs no help with that.
	lean := actions
	if _, scrolls := steps[resume].Action.(flow.ScrollTo); scrolls {
		for len(lean) > 0 && lean[len(lean)-1].Scroll != "" {
			lean = lean[:len(lean)-1]
		}
	}
	// Where the Pilot began by going back, the steps that led there are a detour now.
	from, onward := at, lean
	for len(onward) > 0 && undone(steps, from, onward[0]) < from {
		from, onward = undone(steps, from, onward[0]), onward[1:]
	}
	if from < at {
		ways = append(ways, newChange(steps, from, resume, onward))
	}
	if len(lean) < len(actions) {
		ways = append(ways, newChange(steps, at, resume, lean))
	}
	ways = append(ways, newChange(steps, at, resume, actions))
	return slices.DeleteFunc(ways, func(c change) bool { return len(c.actions)+len(c.removed) == 0 })
}

// undone returns the first of the steps ahead of one that an action takes back.
func undone(steps []flow.Step, at int, a api.RecordedStep) int {
	goes := drives
	if a.Kind != api.TaughtLaunch {
		if !strings.EqualFold(a.Key, "back") || at == 0 || !drives(steps[at-1]) || kindOf(steps[at-1]) != api.TaughtTap {
			return at
		}
		at, goes = at-1, isScroll
	}
	for at > 0 && goes(steps[at-1]) {
		at--
	}
	return at
}

// dismissal returns the change that makes some taps ahead of a step only if their
// screen comes. A key or a position cannot be absent, so ok is false for those.
func dismissal(at int, actions []api.RecordedStep) (c change, ok bool) {
	blind := slices.ContainsFunc(actions, func(a api.RecordedStep) bool { return a.Kind != api.TaughtTap || a.Selector == "" })
	return change{actions: actions, at: at, heir: -1, optional: true}, len(actions) > 0 && !blind
}

func isScroll(s flow.Step) bool {
	_, is := s.Action.(flow.ScrollTo)
	return is && drives(s)
}

// lost returns the removed steps that type or use a value, and for which no action does.
func (c change) lost(steps []flow.Step) (lost []int) {
	typings := 0
	for _, a := range c.actions {
		if a.Kind == api.TaughtType {
			typings++
		}
	}
	unused := func(name string) bool {
		return !slices.ContainsFunc(c.actions, func(a api.RecordedStep) bool {
			return a.Dynamic == name || strings.Contains(a.Selector, "{"+name+"}")
		})
	}
	for _, i := range c.removed {
		types := kindOf(steps[i]) == api.TaughtType
		if types {
			typings--
		}
		if types && typings < 0 || slices.ContainsFunc(steps[i].Uses, unused) {
			lost = append(lost, i)
		}
	}
	return lost
}

// words says what a change does.
func (c change) words(steps []flow.Step, f train.Fragment) string {
	var old, added []string
	for _, i := range c.removed {
		old = append(old, named(steps, i))
	}
	for _, s := range f.Steps {
		added = append(added, s.Intent)
	}
	switch {
	case c.optional:
		return fmt.Sprintf("before %s, %s, if it is there", named(steps, c.at), strings.Join(added, ", then "))
	case len(added) == 0:
		return "remove " + strings.Join(old, " and ")
	case len(old) == 0:
		return fmt.Sprintf("before %s, %s", named(steps, c.at), strings.Join(added, ", then "))
	}
	return fmt.Sprintf("in place of %s, %s", strings.Join(old, " and "), strings.Join(added, ", then "))
}

func named(steps []flow.Step, i int) string {
	return fmt.Sprintf("step %d (%s)", i+1, steps[i].Summary(nil))
}

// described returns the steps of program.json after a change, or nil if they are not those of the flow.
func (c change) described(steps []flow.Step, old, added []api.ProgramStep) (now []api.ProgramStep) {
	if leaves(steps) != len(old) {
		return nil
	}
	for i := range steps {
		if i == c.at {
			now = append(now, added...)
		}
		n := leaves(steps[i : i+1])
		if !slices.Contains(c.removed, i) {
			now = append(now, old[:n]...)
		}
		old = old[n:]
	}
	for i := range now {
		now[i].ID = i + 1
	}
	return now
}

// leaves counts the steps of a program that the trainer writes as these.
func leaves(steps []flow.Step) (n int) {
	for _, s := range steps {
		switch a := s.Action.(type) {
		case flow.ScrollTo: // it is a part of the next
		case flow.If:
			n += leaves(a.Then)
		default:
			n++
		}
	}
	return n
}
