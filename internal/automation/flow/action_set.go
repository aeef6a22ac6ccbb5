package flow

import (
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// Set gives a variable a value: from an element, from a pool, or else Value.
type Set struct {
	Variable string
	From     *Element
	// Attr is what to take of From: element.Text, element.Desc or element.ID.
	Attr  string
	Pool  string
	Value Text
	// Pattern, unless it is zero, keeps only its first group, or all that it matches.
	Pattern Text
}

func readSet(m mapping) Action {
	p := m.p
	a := Set{From: m.element("from"), Variable: p.settable(m.required("var", `a name, as in set: {var: total, from: "id:sum"}`))}
	sources := slices.DeleteFunc([]string{"from", "value", "pool"}, func(key string) bool { return m.get(key) == nil })
	if len(sources) == 0 {
		m.required("value", "one of from, value and pool")
	} else if len(sources) > 1 {
		p.problem(m.get(sources[1]), "set takes one of from, value and pool; remove %s or %s", sources[0], sources[1])
	}
	if n := m.get("value"); n != nil {
		a.Value = p.text(n, "value")
	}
	if n := m.get("pool"); n != nil {
		if name, ok := p.scalar(n, "pool"); ok && p.checkName(n, name, "a pool") {
			a.Pool = name
			p.flow.pools = append(p.flow.pools, p.reference(name, n))
		}
	}
	a.Attr = value(m, "attr", element.Text, "text, desc or id", func(n *yamldoc.Node) (string, bool) {
		attr := lookUp(n.Value, []string{element.Text, element.Desc, element.ID})
		return attr, attr != ""
	})
	if n := m.get("attr"); n != nil && a.From == nil && !m.faulty {
		p.problem(n, "attr says what to take of an element; add from, or remove attr")
	}
	if n := m.get("regex"); n != nil {
		a.Pattern = p.pattern(n, "regex")
	}
	return a
}

// settable reads the name of a variable that a step gives a value. n may be nil.
func (p *parser) settable(n *yamldoc.Node) string {
	if n == nil {
		return ""
	}
	if name, ok := p.scalar(n, "var"); name == instanceID || name == serial {
		p.problem(n, "the farm sets %q for each Android; choose another name", name)
	} else if ok && p.checkName(n, name, "a variable") {
		p.use(name, n).set = true
		return name
	}
	return ""
}

// The value is left out: a later step may type it into a password field.
func (a Set) summary(v Values) string {
	words := []string{"set", a.Variable}
	if a.From != nil {
		words = append(words, "from", a.From.Describe(v))
	} else if a.Pool != "" {
		words = append(words, "from the pool", a.Pool)
	}
	return strings.Join(words, " ")
}
