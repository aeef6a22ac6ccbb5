package flow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// Condition is something that holds or does not. It is one of the types below.
type Condition interface {
	// Describe writes the condition for a message, with the values that may be shown.
	Describe(Values) string
}

type (
	// Visible holds while the element is on screen.
	Visible struct{ Element *Element }
	// Gone holds while it is not.
	Gone struct{ Element *Element }
	// Activity holds while a regular expression is found in the foreground "package/activity".
	Activity struct{ Pattern Text }
	// App holds while a package is in the foreground.
	App struct{ Package Text }
	// Equals holds if two texts are the same.
	Equals struct{ A, B Text }
	// Any holds if one of its conditions does.
	Any []Condition
	// All holds if each of its conditions does.
	All []Condition
	// Not holds if its condition does not.
	Not struct{ Condition Condition }
)

// Describe implements Condition.
func (c Visible) Describe(v Values) string { return c.Element.Describe(v) }

// Describe implements Condition.
func (c Gone) Describe(v Values) string { return c.Element.Describe(v) + " gone" }

// Describe implements Condition.
func (c Activity) Describe(v Values) string { return fmt.Sprintf("activity %q", c.Pattern.Expand(v)) }

// Describe implements Condition.
func (c App) Describe(v Values) string { return "app " + c.Package.Expand(v) }

// Describe implements Condition.
func (c Equals) Describe(v Values) string {
	return fmt.Sprintf("%q equals %q", c.A.Expand(v), c.B.Expand(v))
}

// Describe implements Condition.
func (c Any) Describe(v Values) string { return describeAll(c, " or ", v) }

// Describe implements Condition.
func (c All) Describe(v Values) string { return describeAll(c, " and ", v) }

// Describe implements Condition.
func (c Not) Describe(v Values) string { return "not " + c.Condition.Describe(v) }

func describeAll(conditions []Condition, joint string, v Values) string {
	const most = 8
	var parts []string
	for _, c := range conditions[:min(len(conditions), most)] {
		parts = append(parts, c.Describe(v))
	}
	if len(conditions) > most {
		parts = append(parts, fmt.Sprintf("%d more", len(conditions)-most))
	}
	return "(" + strings.Join(parts, joint) + ")"
}

var conditionKeys = []string{"visible", "gone", "activity", "app", "equals", "any", "all", "not"}

// condition reads the condition under a key, or returns nil if the key is absent.
func (m mapping) condition(key string) Condition {
	if n := m.get(key); n != nil {
		return m.p.condition(n, key, 1)
	}
	return nil
}

func (p *parser) condition(n *yamldoc.Node, what string, depth int) Condition {
	switch {
	case depth > maxNesting:
		p.problem(n, "conditions are nested too deeply here: the limit is %d levels", maxNesting)
		return All{}
	case n.Kind == yamldoc.List:
		p.problem(n, "%s takes one condition, not a list; write {all: [...]} or {any: [...]}", what)
		return All{}
	case len(n.Fields) == 0:
		return Visible{p.element(n, what, 1)}
	case p.bareVariable(n):
		return All{}
	}
	kinds := slices.Clone(conditionKeys)
	s := elementShape()
	s.name, s.keys = "a condition", slices.Concat(kinds, s.keys)
	s.advice["notvisible"] = `write "gone"`
	m := p.mapping(n, s)
	kinds = slices.DeleteFunc(kinds, func(kind string) bool { return m.get(kind) == nil })
	if len(kinds) == 0 {
		return Visible{p.elementMapping(m, 1)}
	}
	if len(m.values) > 1 {
		p.problem(n, "%q stands alone in a condition; to combine it with others write {all: [...]} or {any: [...]}", kinds[0])
	}
	return p.conditionOfKind(kinds[0], m.get(kinds[0]), depth)
}

func (p *parser) conditionOfKind(kind string, n *yamldoc.Node, depth int) Condition {
	switch kind {
	case "visible":
		return Visible{p.element(n, kind, 1)}
	case "gone":
		return Gone{p.element(n, kind, 1)}
	case "activity":
		return Activity{p.pattern(n, kind)}
	case "app":
		return App{p.checkedText(n, kind, device.CheckPackage)}
	case "equals":
		if len(n.Items) != 2 {
			p.problem(n, `equals takes a list of two texts, such as ["{answer}", yes]`)
			return All{}
		}
		return Equals{p.text(n.Items[0], kind), p.text(n.Items[1], kind)}
	case "not":
		return Not{p.condition(n, kind, depth+1)}
	}
	if len(n.Items) == 0 {
		p.problem(n, "%s takes a list of conditions, such as [Save, {gone: Loading}]", kind)
	}
	var conditions []Condition
	for _, item := range n.Items {
		conditions = append(conditions, p.condition(item, kind, depth+1))
	}
	if kind == "any" {
		return Any(conditions)
	}
	return All(conditions)
}
