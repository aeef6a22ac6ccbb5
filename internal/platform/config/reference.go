package config

import (
	_ "embed"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
)

// Settings describes every setting, in the order of the reference page.
func Settings() []api.Setting {
	var all []api.Setting
	for _, s := range schema().leaves() {
		all = append(all, s.public(s.path()))
	}
	return all
}

// Describe describes one dotted key. A group is a map that is active, needs a
// restart or is immutable if any setting in it is.
func Describe(key string) (api.Setting, error) {
	s, at, err := find(key)
	if err != nil {
		return api.Setting{}, err
	}
	return s.public(at), nil
}

func (s *setting) public(at path) api.Setting {
	described := api.Setting{Key: at.String(), Type: s.typeName(), Default: s.defaultAt(at), Choices: slices.Clone(s.choices), Description: s.doc}
	if s.kind == integer || s.kind == number {
		described.Min, described.Max = new(s.min), new(s.max)
	}
	for _, leaf := range s.leaves() {
		described.Active = described.Active || leaf.active
		described.Restart = described.Restart || leaf.restart
		described.Immutable = described.Immutable || leaf.immutable
	}
	return described
}

func (s *setting) path() path { return strings.Split(s.key, ".") }

func (s *setting) typeName() string {
	return map[kind]string{text: "string", integer: "integer", number: "number", boolean: "boolean", list: "list", group: "map", table: "map", anything: "map"}[s.kind]
}

// Remark returns what to tell someone who has just changed a key: that it has
// no effect, or none until a restart. It is "" for a setting that applies at once.
func Remark(key string) string {
	s, at, err := find(key)
	if err != nil {
		return ""
	}
	return s.remark(at)
}

// Remarks is Remark for all that Set changes with a typed value, which may be a
// whole group, or for what Unset does if typed is nil.
func Remarks(key string, typed *string) string {
	if typed == nil {
		if s, err := Describe(key); err == nil && s.Restart {
			return s.Key + atRestart
		}
		return ""
	}
	changes, _ := planSet(key, *typed) // what Set refuses has changed nothing
	var remarks []string
	for _, c := range changes {
		if c.value != nil {
			remarks = append(remarks, c.setting.remark(c.at))
		}
	}
	return strings.Join(slices.DeleteFunc(remarks, func(r string) bool { return r == "" }), "; ")
}

const atRestart = " takes effect when the daemon next starts"

func (s *setting) remark(at path) string {
	switch {
	case s.note != "":
		return fmt.Sprintf("%s %s", at, s.note)
	case !s.public(at).Active:
		return fmt.Sprintf("%s has no effect in this version", at)
	case s.restart:
		return at.String() + atRestart
	}
	return ""
}

// RestartRequired returns the keys that a daemon reads only at start, and that
// now differ from what it started with.
func RestartRequired(started, now *Config) []string {
	a, b := convert[any](started), convert[any](now)
	var keys []string
	for _, s := range schema().leaves() {
		was, _ := dig(a, s.path())
		is, _ := dig(b, s.path())
		if s.restart && !reflect.DeepEqual(was, is) {
			keys = append(keys, s.key)
		}
	}
	return keys
}

//go:embed reference.md
var introduction string

// Markdown returns the reference page of config.yaml.
func Markdown() string {
	var page strings.Builder
	page.WriteString(introduction)
	page.WriteString("\n## Settings that this version reads\n")
	writeTables(&page, true)
	page.WriteString("\n## Settings without effect\n\nWhat is here is checked and stored, so that a `config.yaml` of [the original Super Farm](differences.md) loads, and is never read.\n")
	writeTables(&page, false)
	return page.String()
}

// writeTables writes a table for each top-level group, of its active or its other settings.
func writeTables(page *strings.Builder, active bool) {
	general := &setting{name: "General", kind: group}
	groups := []*setting{general}
	for _, s := range schema().fields {
		if s.kind == group {
			groups = append(groups, s)
		} else {
			general.fields = append(general.fields, s)
		}
	}
	for _, g := range groups {
		rows := slices.DeleteFunc(g.leaves(), func(s *setting) bool { return s.active != active })
		if len(rows) == 0 {
			continue
		}
		fmt.Fprintf(page, "\n### %s\n\n", g.name)
		if g.doc != "" && (active || len(rows) == len(g.leaves())) {
			fmt.Fprintf(page, "%s\n\n", g.doc)
		}
		page.WriteString("| Key | Default | Values | Meaning |\n|---|---|---|---|\n")
		for _, s := range rows {
			fmt.Fprintf(page, "| `%s` | %s | %s | %s |\n", s.key, s.defaultCell(), s.valuesCell(), s.meaningCell())
		}
	}
}

func (s *setting) defaultCell() string {
	switch {
	case s.required:
		return "required"
	case s.def == "":
		return ""
	case s.kind == list:
		return "`" + render(splitList(s.def)) + "`"
	}
	return "`" + s.def + "`"
}

func (s *setting) valuesCell() string {
	switch choices := "`" + strings.Join(s.choices, "`, `") + "`"; {
	case s.choices != nil && s.kind == list:
		return "list of " + choices
	case s.choices != nil:
		return choices
	case s.min < s.max:
		return fmt.Sprintf("%s, %s to %s", s.typeName(), formatNumber(s.min), formatNumber(s.max))
	}
	return s.typeName()
}

func (s *setting) meaningCell() string {
	meaning := s.doc
	if s.restart {
		meaning += " **Needs a restart.**"
	}
	if s.immutable {
		meaning += " **Not through the API.**"
	}
	return meaning
}
