package flow

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// shape says which keys a mapping takes.
type shape struct {
	name   string // for messages: "a flow", "launch"
	keys   []string
	advice map[string]string // for likely wrong keys, by their folded form
}

// mapping is a YAML mapping whose keys have been checked against a shape.
type mapping struct {
	p      *parser
	node   *yamldoc.Node
	name   string
	values map[string]*yamldoc.Node
	// faulty is set if a key was refused. It may be a misspelling of one that is
	// missing, which is then not a second mistake.
	faulty bool
}

func (p *parser) mapping(n *yamldoc.Node, s shape) mapping {
	m := mapping{p: p, node: n, name: s.name, values: map[string]*yamldoc.Node{}}
	if n.Kind != yamldoc.Map && n.Kind != yamldoc.Null {
		p.problem(n, "%s takes a mapping, not %s; its keys are %s", s.name, n.Kind, listed(s.keys))
		m.faulty = true
	}
	for _, f := range n.Fields {
		key := lookUp(f.Key.Value, s.keys)
		switch {
		case key == "":
			p.problem(f.Key, "%s", s.refusal(f.Key.Value))
			m.faulty = true
		case m.values[key] != nil:
			p.problem(f.Key, "%q is already given on line %d; remove one", key, m.values[key].Line)
		default:
			m.values[key] = f.Value
		}
	}
	return m
}

func (s shape) refusal(key string) string {
	message := fmt.Sprintf("%s has no key %.40q", s.name, key)
	if advice, ok := s.advice[fold(key)]; ok {
		return message + "; " + advice
	}
	if word, _, ok := strings.Cut(key, ":"); ok && lookUp(word, s.keys) != "" {
		return fmt.Sprintf("%q needs a space after its colon", word)
	}
	if len(s.keys) == 0 {
		return message + "; it takes none"
	}
	return message + cmp.Or(suggest.Hint(key, s.keys), "; its keys are "+listed(s.keys))
}

// fold makes scroll_to, Scroll-To and scrollTo the same word.
func fold(word string) string {
	return strings.Map(func(c rune) rune {
		if c == '_' || c == '-' || c == ' ' {
			return -1
		}
		return c
	}, strings.ToLower(word))
}

// lookUp returns the choice that word spells, or "".
func lookUp(word string, choices []string) string {
	word = fold(word)
	for _, choice := range choices {
		if word == strings.ReplaceAll(choice, "_", "") {
			return choice
		}
	}
	return ""
}

func listed(words []string) string { return strings.Join(words, ", ") }

// get returns a key's value, or nil if the key is absent.
func (m mapping) get(key string) *yamldoc.Node { return m.values[key] }

// given is get for a key that may also be left without a value.
func (m mapping) given(key string) *yamldoc.Node {
	if n := m.values[key]; n != nil && n.Kind != yamldoc.Null {
		return n
	}
	return nil
}

// required is get for a key that must be there. need ends the message if it is not.
func (m mapping) required(key, need string) *yamldoc.Node {
	n := m.values[key]
	if n == nil && !m.faulty {
		m.p.problem(m.node, "%s needs %s", m.name, need)
	}
	return n
}

// value reads a key with parse, or returns fallback if it is absent. want says
// what parse accepts.
func value[T any](m mapping, key string, fallback T, want string, parse func(*yamldoc.Node) (T, bool)) T {
	n := m.get(key)
	if n == nil {
		return fallback
	}
	v, ok := parse(n)
	switch {
	case ok:
		return v
	case n.Kind == yamldoc.Scalar:
		m.p.problem(n, "%s must be %s, not %.40q", key, want, n.Value)
	default:
		m.p.problem(n, "%s must be %s, not %s", key, want, n.Kind)
	}
	return fallback
}

func (m mapping) flag(key string) bool {
	return value(m, key, false, "true or false", (*yamldoc.Node).Bool)
}

func (m mapping) whole(key string, fallback, least, most int) int {
	return value(m, key, fallback, fmt.Sprintf("a whole number from %d to %d", least, most), func(n *yamldoc.Node) (int, bool) {
		v, ok := n.Int()
		return v, ok && least <= v && v <= most
	})
}

func (m mapping) millis(fallback int) time.Duration {
	return time.Duration(m.whole("ms", fallback, 1, 60_000)) * time.Millisecond
}

// seconds reads a number of seconds, or a duration with its unit.
func (m mapping) seconds(key string, least, most time.Duration) time.Duration {
	want := fmt.Sprintf("from %g to %g seconds, written like 2.5, 500ms or 2m", least.Seconds(), most.Seconds())
	return value(m, key, 0, want, func(n *yamldoc.Node) (time.Duration, bool) {
		d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(n.Value, " ", "")))
		if seconds, ok := n.Float(); ok && seconds >= 0 && seconds <= most.Seconds() {
			d, err = time.Duration(seconds*float64(time.Second)), nil
		}
		return d, err == nil && least <= d && d <= most
	})
}

func (m mapping) direction(fallback Direction) Direction {
	return value(m, "direction", fallback, "up, down, left or right", func(n *yamldoc.Node) (Direction, bool) {
		d := Direction(strings.ToLower(n.Value))
		return d, d == Up || d == Down || d == Left || d == Right
	})
}
