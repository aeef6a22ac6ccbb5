package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/superfarm/superfarm/internal/platform/suggest"
)

// anyName stands in a key, or in a default, for the name of an entry of a table.
const anyName = "<name>"

// kind is the shape of a setting's value.
type kind int

const (
	text kind = iota
	integer
	number
	boolean
	list     // of texts
	group    // has fixed keys
	table    // has keys of the user's choice, all with the same kind of value
	anything // any YAML value
)

// setting is a node of the schema, made from a field of Config and its tags.
type setting struct {
	name string
	key  string // dotted, with anyName for an entry of a table
	kind kind

	fields []*setting // of a group
	entry  *setting   // of a table
	orList *setting   // of a boolean that may be a list instead

	def, check, must, note, doc          string
	choices                              []string // for a table, the names that its entries may have
	min, max                             float64
	active, restart, immutable, required bool
}

var schema = sync.OnceValue(func() *setting {
	root := &setting{}
	root.describe(reflect.TypeFor[Config]())
	return root
})

// describe gives s the shape of the Go type t.
func (s *setting) describe(t reflect.Type) {
	if t == reflect.TypeFor[LAN]() {
		s.kind, s.orList = boolean, &setting{key: s.key, kind: list, check: "lan"}
		return
	}
	switch t.Kind() {
	case reflect.String:
		if s.kind = text; t == reflect.TypeFor[Pattern]() {
			s.check = "regexp"
		}
	case reflect.Int:
		s.kind = integer
	case reflect.Float64:
		s.kind = number
	case reflect.Bool:
		s.kind = boolean
	case reflect.Slice:
		s.kind = list
	case reflect.Map:
		s.kind, s.entry = table, s.below(anyName)
		s.entry.describe(t.Elem())
	case reflect.Struct:
		s.kind = group
		for f := range t.Fields() {
			child := s.below(f.Tag.Get("json"))
			child.readTags(f.Tag)
			child.describe(f.Type)
			s.fields = append(s.fields, child)
		}
	default:
		s.kind, s.entry = anything, s
	}
}

func (s *setting) below(name string) *setting {
	return &setting{name: name, key: strings.TrimPrefix(s.key+"."+name, "."), active: s.active, restart: s.restart}
}

func (s *setting) readTags(tag reflect.StructTag) {
	s.def, s.check, s.must = tag.Get("default"), tag.Get("check"), tag.Get("must")
	s.note, s.doc = tag.Get("note"), tag.Get("doc")
	if choices := tag.Get("choices"); choices != "" {
		s.choices = strings.Split(choices, "|")
	}
	if limits := tag.Get("range"); limits != "" {
		if _, err := fmt.Sscan(strings.Replace(limits, "..", " ", 1), &s.min, &s.max); err != nil {
			panic("config: bad range of " + s.key)
		}
	}
	is := strings.Split(tag.Get("is"), ",")
	s.active = (s.active || slices.Contains(is, "active")) && !strings.HasPrefix(s.note, "is unused")
	s.restart = s.restart || slices.Contains(is, "restart")
	s.immutable = slices.Contains(is, "immutable")
	s.required = slices.Contains(is, "required")
}

// hasKeys reports whether the setting's value is a mapping.
func (s *setting) hasKeys() bool { return s.kind == group || s.kind == table }

// leaves returns the settings at or below s that the reference lists.
func (s *setting) leaves() []*setting {
	if s.kind == table && s.entry.kind == group {
		return s.entry.leaves()
	}
	if s.kind != group {
		return []*setting{s}
	}
	var all []*setting
	for _, f := range s.fields {
		all = append(all, f.leaves()...)
	}
	return all
}

// path is a key in its parts. The last may hold dots, as a property's name does.
type path []string

func (p path) String() string { return strings.Join(p, ".") }

// id tells apart the paths that String does not.
func (p path) id() string { return strings.Join(p, "\x00") }

func (p path) with(name string) path { return append(slices.Clip(p), name) }

func (p path) within(q path) bool { return len(p) >= len(q) && slices.Equal(p[:len(q)], q) }

func sameKey(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b)) }

// child returns the setting that name leads to from s, and name as it is stored.
func (s *setting) child(name string) (*setting, string, error) {
	switch {
	case s.kind == group:
		for _, f := range s.fields {
			if sameKey(f.name, name) {
				return f, f.name, nil
			}
		}
		return nil, "", fmt.Errorf("there is no such setting; %s", s.advice(name))
	case s.entry == nil:
		return nil, "", fmt.Errorf("there is no such setting; %s has no keys below it", s.key)
	case s.choices != nil:
		name, err := s.choose(name)
		return s.entry, name, err
	case s.entry.kind == group:
		return s.entry, name, checkName(name)
	default:
		return s.entry, name, checkLabel(name)
	}
}

// advice says what may have been meant by a key that the group s does not have.
func (s *setting) advice(name string) string {
	if first, rest, dotted := strings.Cut(name, "."); dotted {
		if f, _, err := s.child(first); err == nil && f.hasKeys() {
			return fmt.Sprintf("write each part of a dotted key on a line of its own: %q, and below it, indented, %.60q", f.name+":", rest+":")
		}
	}
	var names, elsewhere []string
	for _, f := range s.fields {
		names = append(names, f.name)
	}
	for _, leaf := range schema().leaves() {
		if strings.EqualFold(leaf.name, name) {
			elsewhere = append(elsewhere, leaf.key)
		}
	}
	if near := suggest.Closest(name, names); near != "" && len(elsewhere) != 1 {
		return fmt.Sprintf("did you mean %q?", s.below(near).key)
	}
	if len(elsewhere) > 0 {
		return fmt.Sprintf(`did you mean "%s"?`, strings.Join(elsewhere, `" or "`))
	}
	return fmt.Sprintf("%s has %s", cmp.Or(s.key, "the top level"), strings.Join(names, ", "))
}

// cutName takes from a dotted key the name of a child of s. In a table a name
// may have dots of its own, as ro.build.type and gpt-4.1 do.
func (s *setting) cutName(key string) (name, rest string, more bool) {
	if s.kind == table && s.entry.kind == text {
		return key, "", false
	}
	if parts := strings.Split(key, "."); s.kind == table && s.entry.kind == group {
		for i := 1; i < len(parts); i++ {
			if slices.ContainsFunc(s.entry.fields, func(f *setting) bool { return sameKey(f.name, parts[i]) }) {
				return strings.Join(parts[:i], "."), strings.Join(parts[i:], "."), true
			}
		}
		if last := parts[len(parts)-1]; last != "" && '0' <= last[0] && last[0] <= '9' {
			return key, "", false
		}
	}
	return strings.Cut(key, ".")
}

// find returns the setting that a dotted key names.
func find(key string) (*setting, path, error) {
	s, at := schema(), path{}
	for rest, more := strings.TrimSpace(key), true; more; {
		var name string
		name, rest, more = s.cutName(rest)
		var err error
		if s, name, err = s.child(name); err != nil {
			return nil, nil, invalid("", []problem{{at: path{key}, cause: err.Error()}})
		}
		at = at.with(name)
	}
	return s, at, nil
}
