package flow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/match"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// Element is an element.Query that still lacks its variables and its role.
type Element struct {
	Line, Column int
	// Like, if not nil, is how the element looked when it was recorded.
	Like *match.Signature

	role, like string
	texts      []elementText
	flags      []elementFlag
	index      *int
	within     *Element
}

type elementText struct {
	key   string
	value Text
	alone bool // the element has nothing else
}

type elementFlag struct {
	key  string
	want bool
}

var errEmptyElement = errors.New("the element is empty, so it would match nearly anything; give it a value")

func (t elementText) narrow(q element.Query, value string) (element.Query, error) {
	if value == "" && t.alone {
		return q, errEmptyElement
	}
	return q.WithText(t.key, value)
}

// Exact reports whether e says anything besides what it is like.
func (e *Element) Exact() bool {
	return e.role != "" || len(e.texts)+len(e.flags) > 0 || e.within != nil
}

// Varies reports whether e uses a variable.
func (e *Element) Varies() bool { return len(e.Variables(nil)) > 0 }

// Variables returns the names that e uses, by itself or through one of roles.
func (e *Element) Variables(roles Roles) (names []string) {
	if e == nil {
		return nil
	}
	for _, t := range e.texts {
		names = append(names, t.value.Variables()...)
	}
	return slices.Concat(names, e.within.Variables(roles), roles[e.role].Variables(nil))
}

// Query fills in the variables and the role.
func (e *Element) Query(values Values, roles Roles) (q element.Query, err error) {
	if e.role != "" {
		base := roles[e.role]
		if base == nil {
			return q, fmt.Errorf("there is no role %q%s", e.role, suggest.Hint(e.role, roles.names()))
		}
		if q, err = base.Query(values, nil); err != nil {
			return q, err
		}
	}
	for _, t := range e.texts {
		if q, err = t.narrow(q, t.value.Expand(values)); err != nil {
			return q, err
		}
	}
	for _, f := range e.flags {
		q = q.WithFlag(f.key, f.want)
	}
	if e.index != nil {
		q = q.WithIndex(*e.index)
	}
	if e.within == nil {
		return q, nil
	}
	container, err := e.within.Query(values, roles)
	return q.Within(container), err
}

// Describe writes the element for a message.
func (e *Element) Describe(values Values) string {
	if !e.Exact() && e.like != "" {
		return "{like: " + e.like + "}"
	}
	rest := *e
	rest.role, rest.within = "", nil
	q, err := rest.Query(values, nil)
	if err != nil {
		return "an element that its variables spoil" // such as a pattern with a "{name}" left in it
	}
	if e.role == "" && e.within == nil {
		return q.String()
	}
	parts := q.Terms()
	if e.within != nil {
		parts = append(parts, "within: "+e.within.Describe(values))
	}
	if len(parts) == 0 {
		return strconv.Quote("@" + e.role)
	} else if e.role != "" {
		parts = slices.Insert(parts, 0, "role: "+e.role)
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// Edited writes the element that would take e's place if q named it.
func (e *Element) Edited(q element.Query) string {
	if e.like == "" {
		return q.YAML()
	}
	return q.YAMLWith("like: " + e.like)
}

func elementKeys() []string {
	return slices.Concat(element.TextKeys(), element.FlagKeys(), []string{"index", "within", "role", "like"})
}

func elementShape() shape {
	const beside = "it belongs beside the action, on a line of its own"
	const position = "a position is written tap: {at: [x, y]}, with each from 0 to 1"
	return shape{
		name: "an element", keys: elementKeys(),
		advice: map[string]string{
			"class": `write "cls"`, "regex": `write "text_regex"`, "resourceid": `write "id"`, "contentdesc": `write "desc"`, "description": `write "desc"`,
			"timeout": beside, "optional": beside, "label": beside, "ms": beside, "direction": beside, "maxswipes": beside,
			"message": beside, "then": beside, "else": beside, "in": `write "within", or for scroll_to put it beside the action`,
			"point": position, "x": position, "y": position, "at": "only tap and long_press take a position",
		},
	}
}

// element reads the element under a key, or returns nil if the key is absent.
func (m mapping) element(key string) *Element {
	if n := m.get(key); n != nil {
		return m.p.element(n, key, 1)
	}
	return nil
}

func (p *parser) element(n *yamldoc.Node, what string, depth int) *Element {
	switch {
	case depth > maxNesting:
		p.problem(n, "elements are nested too deeply here: the limit is %d levels", maxNesting)
	case p.bareVariable(n):
	case len(n.Fields) > 0:
		return p.elementMapping(p.mapping(n, elementShape()), depth)
	case n.Kind == yamldoc.Scalar || n.Value != "":
		return p.elementString(n, what)
	case n.Kind == yamldoc.List:
		p.problem(n, "%s takes one element, not a list; if this is text, put it in quotes", what)
	default:
		p.problem(n, "%s needs an element, such as Save or {id: title}; text that starts with # must be in quotes", what)
	}
	return &Element{}
}

func (p *parser) elementString(n *yamldoc.Node, what string) *Element {
	e := &Element{Line: n.Line, Column: n.Column}
	s, ok := p.scalar(n, what)
	if !ok {
		return e
	}
	if role, ok := strings.CutPrefix(s, "@"); ok {
		e.role = p.useRole(n, role)
	} else if key, value, err := element.Split(s); err != nil {
		p.problem(n, "%v", err)
	} else {
		e.texts = []elementText{p.elementText(n, key, value, true)}
	}
	return e
}

func (p *parser) elementMapping(m mapping, depth int) *Element {
	e := &Element{Line: m.node.Line, Column: m.node.Column}
	exact := len(m.values) // the keys that a node must match
	if n := m.get("like"); n != nil {
		exact--
		if e.like, e.Like = p.useRecorded(n); depth > 1 {
			p.problem(n, `"like" belongs to the element itself, not to the one that it is within`)
		}
	}
	for _, key := range slices.DeleteFunc(element.TextKeys(), func(key string) bool { return m.get(key) == nil }) {
		if s, ok := p.scalar(m.get(key), key); ok {
			e.texts = append(e.texts, p.elementText(m.get(key), key, s, exact == 1))
		}
	}
	if m.get(element.Text) != nil && m.get(element.TextRegex) != nil {
		p.problem(m.node, "an element takes text or text_regex, not both; remove one")
	}
	for _, key := range element.FlagKeys() {
		if m.get(key) != nil {
			e.flags = append(e.flags, elementFlag{key, m.flag(key)})
		}
	}
	if m.get("index") != nil {
		e.index = new(m.whole("index", 0, -9999, 9999))
		if exact == 1 && !m.faulty {
			p.problem(m.node, "index counts the matches of an element; add id, text or desc to say which")
		}
	}
	if n := m.get("within"); n != nil {
		e.within = p.element(n, "within", depth+1)
	}
	if n := m.get("role"); n != nil {
		if role, ok := p.scalar(n, "role"); ok {
			e.role = p.useRole(n, strings.TrimPrefix(role, "@"))
		}
	}
	return e
}

// elementText reads one of an element's texts. alone is set if the element has nothing else.
func (p *parser) elementText(at *yamldoc.Node, key, value string, alone bool) elementText {
	t := elementText{key, p.split(at, value, key == element.TextRegex), alone}
	p.checkTwice(at, t.value, func(value string) error {
		_, err := t.narrow(element.Query{}, value)
		return err
	})
	return t
}

// readRecorded reads how elements looked when they were recorded.
func (p *parser) readRecorded(n *yamldoc.Node) {
	p.recorded = map[string]*match.Signature{}
	for _, f := range p.named(n, "recorded", "names, each with what the trainer wrote under it", maxSteps) {
		signature, err := match.Read(f.Value)
		if err != nil {
			p.reportYAML(err)
		}
		p.recorded[f.Key.Value] = &signature
	}
}

func (p *parser) useRecorded(n *yamldoc.Node) (string, *match.Signature) {
	name, ok := p.scalar(n, "like")
	if ok && p.recorded[name] == nil {
		hint := suggest.Hint(name, slices.Sorted(maps.Keys(p.recorded)))
		p.problem(n, `there is no entry %.70q under "recorded"%s`, name, cmp.Or(hint, `; remove "like", or train the program again`))
	}
	return name, p.recorded[name]
}
