package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// scalar checks a single value, or one item of a list, and returns it as a
// string, int, float64 or bool.
func (s *setting) scalar(n *yamldoc.Node) (any, error) {
	if n.Kind != yamldoc.Scalar {
		return nil, fmt.Errorf("this is %s; %s", n.Kind, s.wants())
	}
	trimmed := &yamldoc.Node{Value: strings.TrimSpace(n.Value)}
	switch s.kind {
	case boolean:
		if b, ok := trimmed.Bool(); ok {
			return b, nil
		}
		return nil, fmt.Errorf("%.60q is neither true nor false; %s", n.Value, s.wants())
	case integer, number:
		return s.number(trimmed)
	default:
		// A block of text (| or >) ends with a line break that nobody means.
		return s.text(strings.TrimRight(n.Value, "\n"))
	}
}

func (s *setting) number(n *yamldoc.Node) (any, error) {
	f, ok := n.Float()
	switch {
	case !ok:
		return nil, fmt.Errorf("%.60q is not a number; %s, with no unit or separator", n.Value, s.wants())
	case s.key == "version" && f > Version:
		return nil, fmt.Errorf("format %.20s is for a newer Super Farm, and this one reads format %d; upgrade sf", n.Value, Version)
	case f < s.min || f > s.max:
		return nil, fmt.Errorf("%.60s is out of range; %s", n.Value, s.wants())
	case s.kind == number:
		return f, nil
	case f != math.Trunc(f):
		return nil, fmt.Errorf("%.60s has a fraction; %s", n.Value, s.wants())
	}
	return int(f), nil
}

func (s *setting) text(v string) (string, error) {
	if s.choices != nil {
		return s.choose(v)
	}
	if s.check != "" {
		v = strings.TrimSpace(v)
	}
	switch {
	case !excerpt.IsPlain(v):
		return "", fmt.Errorf("%.60q holds a line break, a control character or broken UTF-8; give one line of text", v)
	case v == "" && s.kind == list && s.check != "":
		return "", errors.New("an item is empty; remove it")
	case v == "" && s.kind == text && (s.def != "" || s.required):
		return "", errors.New("this cannot be empty; give it a value, or unset it")
	case v == "" || s.check == "":
		return v, nil
	}
	if err := checkText(s.check, v); err != nil {
		return "", err
	}
	if s.check == "origin" {
		v = originOf(v)
	}
	return v, nil
}

// choose returns the choice that v is, in any letter case.
func (s *setting) choose(v string) (string, error) {
	v = strings.TrimSpace(v)
	truth, isTruth := (&yamldoc.Node{Value: v}).Bool()
	for _, choice := range s.choices {
		// Other YAML tools rewrite the choices off and no as false.
		b, ok := (&yamldoc.Node{Value: choice}).Bool()
		if strings.EqualFold(v, choice) || ok && isTruth && b == truth {
			return choice, nil
		}
	}
	return "", fmt.Errorf("%.60q is not one of %s%s", v, strings.Join(s.choices, ", "), suggest.Hint(v, s.choices))
}

// wants says what kind of value to give.
func (s *setting) wants() string {
	switch s.kind {
	case boolean:
		return "give true or false"
	case integer:
		return fmt.Sprintf("give a whole number from %s to %s", formatNumber(s.min), formatNumber(s.max))
	case number:
		return fmt.Sprintf("give a number from %s to %s", formatNumber(s.min), formatNumber(s.max))
	case list:
		return "give a list of texts, as in [a, b], with quotes around any that holds a colon or a bracket"
	case group:
		return fmt.Sprintf("give its settings as key: value, such as %s", s.fields[0].key)
	case table:
		return "give name: value pairs"
	}
	if s.choices != nil {
		return "give one of " + strings.Join(s.choices, ", ")
	}
	return "give one text, in quotes if it holds a colon or a bracket"
}

func formatNumber(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

// splitList reads a list that was typed as "a, b".
func splitList(v string) []string {
	items := []string{}
	for item := range strings.SplitSeq(v, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// defaultAt returns the value that the setting s has at a path when it is not
// set, or nil for an entry of a table, which then does not exist.
func (s *setting) defaultAt(at path) any {
	if s.name == anyName && s.kind != group {
		return nil
	}
	n := yamldoc.Node{Value: s.def}
	switch s.kind {
	case boolean:
		b, _ := n.Bool()
		return b
	case integer:
		i, _ := n.Int()
		return i
	case number:
		f, _ := n.Float()
		return f
	case list:
		return splitList(s.def)
	case group, table:
		m := map[string]any{}
		for _, f := range s.fields {
			m[f.name] = f.defaultAt(at.with(f.name))
		}
		for _, name := range s.choices {
			m[name] = s.entry.defaultAt(at.with(name))
		}
		return m
	}
	if i := slices.Index(strings.Split(s.key, "."), anyName); i >= 0 {
		return strings.ReplaceAll(s.def, anyName, at[i])
	}
	return s.def
}

// untyped reads a value that has no schema, as YAML would type it.
func untyped(n *yamldoc.Node) any {
	switch n.Kind {
	case yamldoc.Null:
		return nil
	case yamldoc.List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = untyped(item)
		}
		return items
	case yamldoc.Map:
		m := map[string]any{}
		for _, f := range n.Fields {
			m[f.Key.Value] = untyped(f.Value)
		}
		return m
	}
	if n.Quoted {
		return n.Value
	}
	if word := strings.ToLower(n.Value); word == "true" || word == "false" {
		return word == "true"
	}
	if i, ok := n.Int(); ok {
		return i
	}
	if f, ok := n.Float(); ok {
		if f == math.Trunc(f) && math.Abs(f) < math.MaxInt {
			return int(f) // as it reads back once written
		}
		return f
	}
	return n.Value
}
