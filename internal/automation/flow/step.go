package flow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// Step is one action, and how to take it.
type Step struct {
	Line   int
	Action Action
	Label  Text
	// Timeout is how long the step may wait, or nil for the usual time.
	Timeout *time.Duration
	// Optional is set if the step is skipped when what it waits for never comes.
	Optional bool
	// Uses names the variables that it needs, those of nested steps aside.
	Uses []string
}

// Summary gives the step in words, with the values that may be shown.
func (s Step) Summary(v Values) string {
	if !s.Label.IsZero() {
		return s.Label.Expand(v)
	}
	return s.Action.summary(v)
}

// Action is what a step does. It is one of the types in the action_*.go files.
type Action interface{ summary(Values) string }

// syntax is how an action is written.
type syntax struct {
	name string
	// fields are the keys of the action's own mapping. An action with none
	// takes an element or a condition, which read finds under the action's name.
	fields []string
	// bare is the field that a value fills when it is not a mapping.
	bare string
	// beside are the keys that the action adds to its step.
	beside []string
	// read is given the fields and the keys beside, in one mapping.
	read func(mapping) Action
	// doc is what an editor shows.
	doc string
}

func syntaxes() []syntax {
	return []syntax{
		{name: "launch", fields: []string{"package", "activity", "fresh", "wait"}, bare: "package", read: readLaunch, doc: "Open an app."},
		{name: "stop_app", fields: []string{"package"}, bare: "package", read: readStopApp, doc: "Force-stop an app."},
		{name: "tap", read: readTap, doc: "Tap an element, or a position."},
		{name: "long_press", beside: []string{"ms"}, read: readLongPress, doc: "Hold an element, or a position."},
		{name: "type", fields: []string{"text", "into", "clear", "enter", "secret"}, bare: "text", read: readType, doc: "Type into a field, and read it back."},
		{name: "clear", read: readClear, doc: "Empty a field, by default the focused one."},
		{name: "key", fields: []string{"name"}, bare: "name", read: readKey, doc: "Press a key, such as enter."},
		{name: "home", read: readHome, doc: "Press Home."},
		{name: "back", fields: []string{"until", "presses"}, read: readBack, doc: "Press Back."},
		{name: "swipe", fields: []string{"direction", "distance", "ms", "in", "from", "to"}, bare: "direction", read: readSwipe, doc: "Move a finger."},
		{name: "scroll_to", beside: []string{"direction", "max_swipes", "in"}, read: readScrollTo, doc: "Scroll until an element is in view."},
		{name: "wait_for", read: readWaitFor, doc: "Wait for a condition."},
		{name: "wait_gone", read: readWaitGone, doc: "Wait until an element is gone."},
		{name: "assert", beside: []string{"message"}, read: readAssert, doc: "Wait for a condition; never skipped."},
		{name: "if", beside: []string{"then", "else"}, read: readIf, doc: "Take one of two lists of steps."},
		{name: "repeat", fields: []string{"times", "until", "steps"}, bare: "times", beside: []string{"until", "steps"}, read: readRepeat, doc: "Take steps a number of times, or until a condition holds."},
		{name: "call", fields: []string{"flow", "with"}, bare: "flow", beside: []string{"with"}, read: readCall, doc: "Take the steps of another flow."},
		{name: "set", fields: []string{"var", "from", "value", "pool", "attr", "regex"}, read: readSet, doc: "Give a variable a value."},
		{name: "http", fields: []string{"url", "method", "headers", "body", "status", "save"}, bare: "url", read: readHTTP, doc: "Send a request from the farm, and perhaps keep a part of the answer."},
		{name: "screenshot", fields: []string{"name"}, bare: "name", read: readScreenshot, doc: "Keep a picture with the report."},
		{name: "sleep", fields: []string{"seconds"}, bare: "seconds", read: readSleep, doc: "Pause. Steps wait by themselves, so few flows need this."},
		{name: "fail", fields: []string{"message"}, bare: "message", read: readFail, doc: "Fail the run."},
	}
}

var stepKeys = []string{"timeout", "optional", "label"}

func (p *parser) steps(n *yamldoc.Node, what string) []Step {
	if len(n.Items) == 0 {
		p.problem(n, `%s takes a list of steps, at least one, each on a line that starts with "- "`, what)
		return nil
	}
	if p.stepDepth == maxNesting {
		p.problem(n, "steps are nested too deeply here: the limit is %d levels", maxNesting)
		return nil
	}
	p.stepDepth++
	defer func() { p.stepDepth-- }()
	var steps []Step
	for _, item := range n.Items {
		if p.stepCount++; p.stepCount == maxSteps+1 {
			p.problem(item, "the flow has too many steps: the limit is %d; split it into several", maxSteps)
		}
		if p.stepCount > maxSteps {
			break
		}
		steps = append(steps, p.step(item))
	}
	return steps
}

func (p *parser) step(n *yamldoc.Node) Step {
	if n.Kind == yamldoc.Scalar { // "- home" is "- home:"
		nothing := &yamldoc.Node{Line: n.Line, Column: n.Column}
		n = &yamldoc.Node{Kind: yamldoc.Map, Line: n.Line, Column: n.Column, Fields: []yamldoc.Field{{Key: n, Value: nothing}}}
	}
	syn, ok := p.actionOf(n)
	if !ok {
		return Step{}
	}
	outer := shape{name: "a " + syn.name + " step", keys: slices.Concat([]string{syn.name}, syn.beside, stepKeys), advice: map[string]string{}}
	for _, other := range syntaxes() {
		outer.advice[fold(other.name)] = `a step has one action; start a new step with "- "`
	}
	inside := syn.fields
	if inside == nil {
		inside = elementKeys()
	}
	for _, key := range inside {
		outer.advice[fold(key)] = "it belongs inside the action, as in " + syn.name + ": {" + key + ": ...}"
	}
	m := p.mapping(n, outer)
	step := Step{Line: n.Line, Optional: m.flag("optional")}
	defer func(outer *[]string) { p.stepUses = outer }(p.stepUses)
	p.stepUses = &step.Uses
	if label := m.get("label"); label != nil {
		step.Label = p.text(label, "label")
	}
	if m.get("timeout") != nil {
		step.Timeout = new(m.seconds("timeout", 0, maxTimeout))
	}
	if syn.fields != nil {
		m = p.fields(m.get(syn.name), syn).joined(m, syn.beside)
	}
	m.name = syn.name
	step.Action = syn.read(m)
	return step
}

// actionOf finds the action among a step's keys.
func (p *parser) actionOf(n *yamldoc.Node) (syntax, bool) {
	if len(n.Fields) == 0 {
		p.problem(n, `this step has no action; write one such as "tap: Save"`)
		return syntax{}, false
	}
	all := syntaxes()
	names := make([]string, len(all))
	for i, syn := range all {
		names[i] = syn.name
	}
	for _, f := range n.Fields {
		if i := slices.Index(names, lookUp(f.Key.Value, names)); i >= 0 {
			return all[i], true
		}
	}
	// The key to blame is the first that could have been meant for an action.
	key := n.Fields[0].Key
	for _, f := range slices.Backward(n.Fields) {
		if lookUp(f.Key.Value, stepKeys) == "" {
			key = f.Key
		}
	}
	p.problem(key, "%s", unknownAction(key.Value, names))
	return syntax{}, false
}

func unknownAction(word string, names []string) string {
	if name := lookUp(word, append([]string{"then", "else", "until", "steps", "with"}, stepKeys...)); name != "" {
		return `"` + name + `" belongs to the step above; remove its "- " and line it up with that step's action`
	}
	// The rest of "type hunter2" is not repeated: it may be a secret.
	if i := strings.IndexAny(word, ": "); i > 0 {
		word = word[:i]
		if name := lookUp(word, names); name != "" {
			return `an action is followed by a colon and a space, as in "` + name + `: VALUE"`
		}
	}
	if fold(word) == "wait" {
		return fmt.Sprintf(`there is no action %q; use "wait_for" for an element, or "sleep" for a time`, word)
	}
	// What other tools call the same thing.
	synonym := map[string]string{
		"click": "tap", "tapon": "tap", "longpresson": "long_press", "launchapp": "launch", "open": "launch", "start": "launch",
		"input": "type", "inputtext": "type", "erasetext": "clear", "press": "key", "presskey": "key",
		"scroll": "scroll_to", "scrolluntilvisible": "scroll_to", "assertvisible": "assert", "assertnotvisible": "assert", "expect": "assert",
		"runflow": "call", "include": "call", "loop": "repeat", "while": "repeat", "takescreenshot": "screenshot", "copytextfrom": "set",
		"request": "http", "fetch": "http", "curl": "http",
	}[fold(word)]
	return fmt.Sprintf("there is no action %.40q", word) + cmp.Or(suggest.Hint(cmp.Or(synonym, word), names), "; the actions are "+listed(names))
}

// fields reads an action's own mapping, or the bare value that stands for it.
func (p *parser) fields(n *yamldoc.Node, syn syntax) mapping {
	s := shape{name: syn.name, keys: syn.fields, advice: map[string]string{}}
	for _, key := range stepKeys {
		s.advice[key] = "it belongs beside the action, on a line of its own"
	}
	switch {
	case p.bareVariable(n):
		return mapping{p: p, node: n, values: map[string]*yamldoc.Node{}, faulty: true}
	case syn.bare != "" && (n.Kind == yamldoc.Scalar || n.Kind == yamldoc.List):
		return mapping{p: p, node: n, values: map[string]*yamldoc.Node{syn.bare: n}}
	}
	return p.mapping(n, s)
}

// joined adds to an action's fields the keys that its step has beside it.
func (m mapping) joined(step mapping, beside []string) mapping {
	m.faulty = m.faulty || step.faulty
	for _, key := range beside {
		if n := step.get(key); n != nil && m.get(key) != nil {
			m.p.problem(n, "%q is already given on line %d; remove one", key, m.get(key).Line)
		} else if n != nil {
			m.values[key] = n
		}
	}
	return m
}
