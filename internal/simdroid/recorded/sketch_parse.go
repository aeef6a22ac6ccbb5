package recorded

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

const (
	sketchVersion = 1
	maxProblems   = 20
)

// elementKeys lists, for each kind of element, the keys that it takes besides
// its own, id and desc.
var elementKeys = map[string][]string{
	"text":     {"tap", "if", "else"},
	"button":   {"tap", "if", "else"},
	"item":     {"tap", "if", "else", "summary"},
	"field":    {"value"},
	"password": {"value"},
	"switch":   {"checked"},
	"checkbox": {"checked"},
}

var namePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z][\w-]{0,99}$`) })

type problem struct {
	at      *yamldoc.Node
	message string
}

// sketchParser reads an app model, and collects every mistake in it.
type sketchParser struct {
	problems []problem
	screens  []string
	fields   map[string]string // each field's kind, by its id
	later    []func()          // checks that need every field known
}

func parseSketch(name string, data []byte) (*Model, error) {
	root, err := parseYAML(name, data, maxModelBytes)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(root.Fields, func(f yamldoc.Field) bool {
		return strings.EqualFold(f.Key.Value, "screens") || strings.EqualFold(f.Key.Value, "package")
	}) {
		return nil, fmt.Errorf(`%s: not an app model, which has "version", "package" and "screens"; give one, or a screen dump, or the folder of a recording`, name)
	}
	p := sketchParser{fields: map[string]string{}}
	m := p.model(root)
	for _, check := range p.later {
		check()
	}
	slices.SortStableFunc(p.problems, func(a, b problem) int { return cmp.Compare(a.at.Line, b.at.Line) })
	var errs []error
	for _, pr := range p.problems {
		errs = append(errs, fmt.Errorf("%s:%d:%d: %s", name, pr.at.Line, pr.at.Column, pr.message))
	}
	return m, errors.Join(errs...)
}

func (p *sketchParser) fail(at *yamldoc.Node, format string, args ...any) {
	if len(p.problems) < maxProblems {
		p.problems = append(p.problems, problem{at, fmt.Sprintf(format, args...)})
	}
}

// unknown reports a word that is not among the choices.
func (p *sketchParser) unknown(at *yamldoc.Node, what, word string, choices []string) {
	if len(p.problems) >= maxProblems {
		return
	}
	hint := suggest.Hint(word, choices)
	if hint == "" && len(choices) > 0 {
		hint = "; use one of: " + strings.Join(choices[:min(len(choices), 12)], ", ")
	}
	p.fail(at, "unknown %s %.60q%s", what, word, hint)
}

// mapping returns n's values by key. Keys are read in any letter case.
func (p *sketchParser) mapping(n *yamldoc.Node, what string, keys ...string) map[string]*yamldoc.Node {
	if n.Kind != yamldoc.Map {
		p.fail(n, "%s must be a mapping with keys such as %s, not %s", what, keys[0], n.Kind)
	}
	values := map[string]*yamldoc.Node{}
	for _, f := range n.Fields {
		switch key := strings.ToLower(f.Key.Value); {
		case !slices.Contains(keys, key):
			p.unknown(f.Key, "key", f.Key.Value, keys)
		case values[key] != nil:
			p.fail(f.Key, "%q is given twice; remove one", key)
		default:
			values[key] = f.Value
		}
	}
	return values
}

// text returns a scalar's text, or "" for a key that is absent.
func (p *sketchParser) text(n *yamldoc.Node) string {
	if n == nil {
		return ""
	}
	if n.Kind == yamldoc.List || n.Kind == yamldoc.Map {
		p.fail(n, "expected text, not %s; put it in quotes if it has a colon or brackets", n.Kind)
	}
	return n.Value
}

func (p *sketchParser) flag(n *yamldoc.Node) bool {
	if n == nil {
		return false
	}
	value, ok := n.Bool()
	if !ok {
		p.fail(n, "expected true or false")
	}
	return value
}

// label is text in which ${id} stands for what a field holds.
func (p *sketchParser) label(n *yamldoc.Node) string {
	text := p.text(n)
	substitute(text, func(id string) string {
		p.later = append(p.later, func() {
			if p.field(n, id) == "password" {
				p.fail(n, "%q is a password, which is never shown; make it a field", id)
			}
		})
		return ""
	})
	return text
}

// field returns the kind of the field with that id.
func (p *sketchParser) field(at *yamldoc.Node, id string) string {
	if p.fields[id] == "" && len(p.problems) < maxProblems {
		p.unknown(at, "field id", id, slices.Sorted(maps.Keys(p.fields)))
	}
	return p.fields[id]
}

func (p *sketchParser) screenName(n *yamldoc.Node, also ...string) string {
	name := p.text(n)
	if n != nil && !slices.Contains(p.screens, name) && !slices.Contains(also, name) {
		p.unknown(n, "screen", name, slices.Concat(p.screens, also))
	}
	return name
}

func (p *sketchParser) model(root *yamldoc.Node) *Model {
	top := p.mapping(root, "an app model", "version", "package", "label", "start", "screens")
	if top["version"] == nil {
		p.fail(root, `no version; add "version: %d"`, sketchVersion)
	} else if version, _ := top["version"].Int(); version != sketchVersion {
		p.fail(top["version"], "this sf reads version %d of app models, not %.20q", sketchVersion, top["version"].Value)
	}
	pkg := p.text(top["package"])
	if !isPackage(pkg) {
		p.fail(cmp.Or(top["package"], root), `the app needs a package name, such as "package: com.example.shop"`)
	}
	m := &Model{Info: newInfo(pkg), Sketch: &sketch{Screens: map[string]sketchScreen{}}}
	m.Info.Label = cmp.Or(p.text(top["label"]), m.Info.Label)

	screens := top["screens"]
	if screens == nil || len(screens.Fields) == 0 {
		p.fail(cmp.Or(screens, root), `"screens" must map at least one name to a screen, such as "home: {title: Home}"`)
		return m
	}
	for _, f := range screens.Fields {
		if !namePattern().MatchString(f.Key.Value) || f.Key.Value == goBack {
			p.fail(f.Key, "a screen's name is a letter, then letters, digits, _ or -, and is not %q", goBack)
		}
		p.screens = append(p.screens, f.Key.Value)
	}
	m.Sketch.Start = cmp.Or(p.screenName(top["start"]), p.screens[0])
	for _, f := range screens.Fields {
		m.Sketch.Screens[f.Key.Value] = p.screen(f.Value)
	}
	return m
}

func (p *sketchParser) screen(n *yamldoc.Node) sketchScreen {
	keys := p.mapping(n, "a screen", "title", "dialog", "elements")
	s := sketchScreen{Title: p.label(keys["title"]), Dialog: p.flag(keys["dialog"])}
	if list := keys["elements"]; list != nil {
		if list.Kind != yamldoc.List && list.Kind != yamldoc.Null {
			p.fail(list, `"elements" must be a list; begin each element with "- "`)
		}
		for _, item := range list.Items {
			s.Elements = append(s.Elements, p.element(item))
		}
	}
	return s
}

func (p *sketchParser) element(n *yamldoc.Node) element {
	if len(n.Fields) == 0 {
		p.fail(n, `an element is a kind and its text, such as "- button: OK"`)
		return element{}
	}
	i := slices.IndexFunc(n.Fields, func(f yamldoc.Field) bool { return elementKeys[strings.ToLower(f.Key.Value)] != nil })
	if i < 0 {
		p.unknown(n.Fields[0].Key, "kind of element", n.Fields[0].Key.Value, slices.Sorted(maps.Keys(elementKeys)))
		return element{}
	}
	kind := strings.ToLower(n.Fields[i].Key.Value)
	keys := p.mapping(n, "an element", slices.Concat([]string{kind, "id", "desc"}, elementKeys[kind])...)
	e := element{
		Kind: kind, Label: p.label(keys[kind]), ID: p.text(keys["id"]), Desc: p.label(keys["desc"]),
		Summary: p.label(keys["summary"]), Value: p.text(keys["value"]), Checked: p.flag(keys["checked"]),
		Tap: p.screenName(keys["tap"], goBack), If: p.condition(keys["if"]), Else: p.screenName(keys["else"], goBack),
	}
	switch {
	case keys["id"] != nil && !namePattern().MatchString(e.ID):
		p.fail(keys["id"], "an id is a letter, then letters, digits, _ or -")
	case e.isField() && e.ID == "":
		p.fail(n, `a %s needs an id, such as "id: email"`, kind)
	case e.isField() && p.fields[e.ID] != "":
		p.fail(keys["id"], "another field has the id %q; give each its own", e.ID)
	case e.isField():
		p.fields[e.ID] = kind
	case keys["if"] != nil && keys["tap"] == nil, keys["else"] != nil && keys["if"] == nil:
		p.fail(n, `"if" needs a "tap", and "else" needs an "if"`)
	}
	return e
}

func (p *sketchParser) condition(n *yamldoc.Node) map[string]string {
	if n == nil {
		return nil
	}
	if len(n.Fields) == 0 {
		p.fail(n, `"if" maps field ids to what they must hold, such as "if: {code: 1234}"`)
	}
	want := map[string]string{}
	for _, f := range n.Fields {
		want[f.Key.Value] = p.text(f.Value)
		p.later = append(p.later, func() { p.field(f.Key, f.Key.Value) })
	}
	return want
}
