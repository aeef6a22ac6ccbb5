package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

const (
	// MaxBytes is the size of the largest config.yaml.
	MaxBytes = 256 << 10
	maxDepth = 16
	// maxShown is how many mistakes one error lists.
	maxShown = 20
)

func parseYAML(data []byte) (*yamldoc.Node, error) {
	return yamldoc.Parse(data, yamldoc.Limits{Bytes: MaxBytes, Depth: maxDepth})
}

// assignment gives one setting a checked value. A nil value unsets it, and
// everything below it.
type assignment struct {
	at      path
	setting *setting
	value   any
}

func (a assignment) isDefault() bool {
	return a.value == nil || reflect.DeepEqual(a.value, a.setting.defaultAt(a.at))
}

// problem is one mistake. Its line is 0 if it was not made in a file.
type problem struct {
	at           path
	line, column int
	cause        string // and the fix
}

func (p problem) isVersion() bool { return p.at.id() == "version" }

// invalid words problems as one error, a line each.
func invalid(file string, problems []problem) error {
	if len(problems) == 0 {
		return nil
	}
	// In another format, the other keys may mean anything.
	if i := slices.IndexFunc(problems, problem.isVersion); i >= 0 {
		problems = problems[i : i+1]
	}
	var lines []string
	var details []api.Problem
	for _, p := range problems[:min(len(problems), maxShown)] {
		message := p.cause
		if key := p.at.String(); !excerpt.IsPlain(key) || len(key) > maxLabel || key == "" && len(p.at) > 0 {
			message = fmt.Sprintf("%.100q: %s", key, message)
		} else if key != "" {
			message = key + ": " + message
		}
		details = append(details, api.Problem{File: file, Line: p.line, Column: p.column, Message: message})
		if p.line > 0 {
			message = fmt.Sprintf("%s:%d:%d: %s", file, p.line, p.column, message)
		} else if file != "" {
			message = file + ": " + message
		}
		lines = append(lines, message)
	}
	if more := len(problems) - maxShown; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return api.Errorf(api.CodeValidation, "%s", strings.Join(lines, "\n")).With("problems", details)
}

// reading is what a file, a patch or a typed value says, and what is wrong with it.
type reading struct {
	assignments []assignment
	problems    []problem
	// doubts are values that are taken as they stand, though pasting seems to have changed them.
	doubts []problem
	// partial is set for a patch, which need not repeat the required settings.
	partial bool
}

// readFile reads the content of a config.yaml.
func readFile(data []byte) *reading {
	r := &reading{}
	root, err := parseYAML(data)
	if e, ok := errors.AsType[*yamldoc.Error](err); ok {
		r.problems = []problem{{line: e.Line, column: e.Column, cause: e.Message}}
		return r
	}
	r.read(schema(), nil, root)
	if camera := r.config().Media.Camera; !isLoopback(camera.RTMPBind) && !camera.RTMPAllowRemote {
		at, n := path{"media", "camera", "rtmp_bind"}, root
		for _, name := range at {
			n = n.Fields[slices.IndexFunc(n.Fields, func(f yamldoc.Field) bool { return sameKey(f.Key.Value, name) })].Value
		}
		r.fail(at, n, errors.New("RTMP is not encrypted, and this address is not loopback; set media.camera.rtmp_allow_remote first"))
	}
	return r
}

func (r *reading) fail(at path, n *yamldoc.Node, err error) {
	r.problems = append(r.problems, problem{at, n.Line, n.Column, err.Error()})
}

// read takes n as the value of the setting s.
func (r *reading) read(s *setting, at path, n *yamldoc.Node) {
	if _, isBool := (&yamldoc.Node{Value: strings.TrimSpace(n.Value)}).Bool(); s.orList != nil && !isBool && n.Kind != yamldoc.Null && n.Kind != yamldoc.Map {
		if items, ok := r.readList(s.orList, at, n); ok {
			r.assignments = append(r.assignments, assignment{at, s, items})
		}
		return
	}
	var value any
	switch {
	case n.Kind == yamldoc.Null:
	case n.Kind == yamldoc.Map && (s.hasKeys() || s.kind == anything):
		r.readKeys(s, at, n)
		return
	case s.hasKeys():
		r.fail(at, n, fmt.Errorf("this is %s; %s", n.Kind, s.wants()))
		return
	case s.kind == anything:
		value = untyped(n)
	case s.kind == list && n.Kind != yamldoc.Map:
		items, ok := r.readList(s, at, n)
		if !ok {
			return
		}
		value = items
	default:
		var err error
		if value, err = s.scalar(n); err != nil {
			r.fail(at, n, err)
			return
		}
	}
	r.assignments = append(r.assignments, assignment{at, s, value})
}

func (r *reading) readKeys(s *setting, at path, n *yamldoc.Node) {
	seen := map[string]yamldoc.Field{}
	for _, f := range n.Fields {
		child, name, err := s.child(f.Key.Value)
		if err != nil {
			r.fail(at.with(f.Key.Value), f.Key, err)
			continue
		}
		if first, twice := seen[name]; twice {
			r.fail(at.with(name), f.Key, fmt.Errorf("this is set twice, as %.60q and as %.60q; remove one", first.Key.Value, f.Key.Value))
			continue
		}
		seen[name] = f
		before := len(r.problems)
		r.read(child, at.with(name), f.Value)
		for _, d := range child.doubts(f) {
			doubt := problem{at.with(name), d.Line, d.Column, d.Message}
			if len(r.problems) > before { // it is the likely cause
				r.problems = append(r.problems[:before], doubt)
				break
			}
			r.doubts = append(r.doubts, doubt)
		}
	}
	for _, f := range s.fields {
		if given, ok := seen[f.name]; f.required && !r.partial && (!ok || given.Value.Kind == yamldoc.Null) {
			r.fail(at.with(f.name), n, fmt.Errorf("this is required; set it first, or unset all of %s", at))
		}
	}
}

// doubts finds what pasting has done to a text or a list, where any word would pass.
// The farm's name is only shown, and may be anything.
func (s *setting) doubts(f yamldoc.Field) []*yamldoc.Error {
	if s.kind != text && s.kind != list || s.key == "farm_name" {
		return nil
	}
	value := *f.Value
	if s.check != "" || s.choices != nil {
		value.Value = strings.TrimSpace(value.Value) // as it will be
	}
	return yamldoc.Doubts(&yamldoc.Node{Kind: yamldoc.Map, Fields: []yamldoc.Field{{Key: f.Key, Value: &value}}})
}

func (r *reading) readList(s *setting, at path, n *yamldoc.Node) (items []string, ok bool) {
	nodes, before := n.Items, len(r.problems)
	for _, v := range splitList(n.Value) {
		nodes = append(nodes, &yamldoc.Node{Kind: yamldoc.Scalar, Line: n.Line, Column: n.Column, Value: v})
	}
	items = []string{}
	for _, item := range nodes {
		if v, err := s.scalar(item); err != nil {
			r.fail(at, item, err)
		} else {
			items = append(items, v.(string))
		}
	}
	if len(r.problems) == before && s.must != "" && !slices.Contains(items, s.must) {
		r.fail(at, n, fmt.Errorf("this must contain %s; add it", s.must))
	}
	return items, len(r.problems) == before
}

// changed returns the assignments that differ from the defaults, by their paths' ids.
func (r *reading) changed() map[string]assignment {
	m := map[string]assignment{}
	for _, a := range r.assignments {
		if !a.isDefault() {
			m[a.at.id()] = a
		}
	}
	return m
}

// values returns the settings as nested maps that are the caller's own.
func (r *reading) values(changedOnly bool) map[string]any {
	root := map[string]any{}
	if !changedOnly {
		root = schema().defaultAt(nil).(map[string]any)
	}
	for _, a := range r.changed() {
		// The first setting of a table's entry brings the defaults of the others.
		if i := slices.Index(a.setting.path(), anyName); !changedOnly && i >= 0 && i < len(a.at)-1 {
			if _, depth := dig(root, a.at[:i+1]); depth == i {
				entries, _, _ := find(a.at[:i].String())
				bury(root, a.at[:i+1], entries.entry.defaultAt(a.at[:i+1]))
			}
		}
		bury(root, a.at, clone(a.value))
	}
	return root
}

func clone(v any) any {
	switch v := v.(type) {
	case []string:
		return slices.Clone(v)
	case []any:
		return untyped(nodeOf(v))
	}
	return v
}

func (r *reading) config() *Config { return convert[*Config](r.values(false)) }

// convert passes between a Config and its nested maps, which have one JSON form.
func convert[T any](from any) (to T) {
	data, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(data, &to)
	}
	if err != nil {
		panic("config: checked settings do not fit their types: " + err.Error())
	}
	return to
}

// Default returns the settings of a farm that has no config.yaml. The result is
// the caller's own.
func Default() *Config { return new(reading).config() }

// nodeOf returns a value from JSON as if it had been read from YAML.
func nodeOf(v any) *yamldoc.Node {
	switch v := v.(type) {
	case nil:
		return &yamldoc.Node{}
	case string:
		return &yamldoc.Node{Kind: yamldoc.Scalar, Value: v, Quoted: true}
	case float64:
		return &yamldoc.Node{Kind: yamldoc.Scalar, Value: formatNumber(v)}
	case []string:
		return nodeOf(convert[[]any](v))
	case []any:
		n := &yamldoc.Node{Kind: yamldoc.List}
		for _, item := range v {
			n.Items = append(n.Items, nodeOf(item))
		}
		return n
	case map[string]any:
		n := &yamldoc.Node{Kind: yamldoc.Map}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			n.Fields = append(n.Fields, yamldoc.Field{Key: nodeOf(key), Value: nodeOf(v[key])})
		}
		return n
	}
	return &yamldoc.Node{Kind: yamldoc.Scalar, Value: fmt.Sprint(v)}
}
