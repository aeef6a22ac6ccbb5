package flow

import (
	"errors"
	"slices"

	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// Element is an element.Query that still lacks its variables.
type Element struct {
	fixed  element.Query // the flags and the index
	texts  []elementText
	within *Element
}

type elementText struct {
	key   string
	value Text
}

// Query fills in the variables.
func (e *Element) Query(values Values) (element.Query, error) {
	q := e.fixed
	for _, t := range e.texts {
		var err error
		if q, err = q.WithText(t.key, t.value.Expand(values)); err != nil {
			return q, err
		}
	}
	if e.within == nil {
		return q, nil
	}
	container, err := e.within.Query(values)
	return q.Within(container), err
}

// Describe writes the element for a message.
func (e *Element) Describe(values Values) string {
	q, err := e.Query(values)
	if err != nil {
		return "a regular expression" // which does not compile with a "{name}" left in it
	}
	return q.String()
}

func elementKeys() []string {
	return slices.Concat(element.TextKeys(), element.FlagKeys(), []string{"index", "within"})
}

func elementShape() shape {
	const beside = "it belongs beside the action, on a line of its own"
	return shape{
		name: "an element", keys: elementKeys(), unsupported: []string{"role"},
		advice: map[string]string{
			"class": `write "cls"`, "regex": `write "text_regex"`, "resourceid": `write "id"`, "contentdesc": `write "desc"`, "description": `write "desc"`,
			"timeout": beside, "optional": beside, "label": beside, "ms": beside, "direction": beside, "maxswipes": beside,
			"message": beside, "then": beside, "else": beside, "in": `write "within", or for scroll_to put it beside the action`,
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
	s, ok := p.scalar(n, what)
	if !ok {
		return &Element{}
	}
	key, value, err := element.Split(s)
	if err != nil {
		p.problem(n, "%v", err)
		return &Element{}
	}
	return &Element{texts: []elementText{p.elementText(n, key, value, true)}}
}

func (p *parser) elementMapping(m mapping, depth int) *Element {
	e := &Element{}
	keys := slices.DeleteFunc(element.TextKeys(), func(key string) bool { return m.get(key) == nil })
	for _, key := range keys {
		if s, ok := p.scalar(m.get(key), key); ok {
			e.texts = append(e.texts, p.elementText(m.get(key), key, s, len(m.values) == 1))
		}
	}
	if m.get(element.Text) != nil && m.get(element.TextRegex) != nil {
		p.problem(m.node, "an element takes text or text_regex, not both; remove one")
	}
	for _, key := range element.FlagKeys() {
		if m.get(key) != nil {
			e.fixed = e.fixed.WithFlag(key, m.flag(key))
		}
	}
	if m.get("index") != nil {
		e.fixed = e.fixed.WithIndex(m.whole("index", 0, -9999, 9999))
		if len(m.values) == 1 && !m.faulty {
			p.problem(m.node, "index counts the matches of an element; add id, text or desc to say which")
		}
	}
	if n := m.get("within"); n != nil {
		e.within = p.element(n, "within", depth+1)
	}
	return e
}

// elementText reads one of an element's texts. alone is set if the element has nothing else.
func (p *parser) elementText(at *yamldoc.Node, key, value string, alone bool) elementText {
	t := p.split(at, value, key == element.TextRegex)
	p.checkTwice(at, t, func(value string) error {
		if value == "" && alone {
			return errors.New("the element is empty, so it would match nearly anything; give it a value")
		}
		_, err := element.Query{}.WithText(key, value)
		return err
	})
	return elementText{key, t}
}
